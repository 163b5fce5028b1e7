"""Which trials are feasible when a constrained result is noisy.

Among many noisy results near a limit, the best-looking one has usually met it by luck. So such a trial counts only
where the constraint's model, or the trial's own replicates, leave little doubt.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, stdtr

from leadline.arrays import Array, Mask, Rows, tamed
from leadline.search.fitted_models import FittedModels
from leadline.search.history import COMPLETE, History
from leadline.search.observations.constraint_noise import shows_noise, std_factor

CONFIDENCE = 0.95
LEAST_CHANCE = 0.25  # where no trial reaches the confidence, the likeliest one counts if it has this much
SURE_ERRORS = 3.5  # a result this many of its own standard errors inside a limit is no luck, even among hundreds
BLOCK = 2_000  # rows predicted at a time


def feasible(history: History, models: Callable[[], FittedModels], declared: bool, presumed: bool = False) -> Mask:
    """Which trials meet the outcome constraints.

    Args:
        models: Only called where the results show noise.
        declared: Whether the user has declared noise, in which case the models are always asked.
        presumed: Ask them also where the results can neither show noise nor rule it out.
    """
    met = history.verdict.meets_constraints
    shown = [declared or shows_noise(history, i) for i in range(len(history.goal.clauses))]
    in_doubt = [i for i, is_noisy in enumerate(shown) if is_noisy or (is_noisy is None and presumed)]
    rows = np.flatnonzero(met & (history.state == COMPLETE))
    if not in_doubt or not len(rows):
        return met
    chance = np.ones(len(met))
    for i in in_doubt:
        chance[rows] *= np.where(_sure_by_itself(history, i)[rows], 1.0, _modelled_chance(models(), i, rows))
    likeliest = chance[history.eligible].max(initial=0.0)
    confirmed: Mask = met & (chance >= np.clip(likeliest, LEAST_CHANCE, CONFIDENCE))
    return confirmed


def _modelled_chance(models: FittedModels, constraint: int, rows: Rows) -> Array:
    """That the trials' true results meet the constraint, given that their measured ones do."""
    if (model := models.noisy_constraint(constraint)) is None:
        return np.ones(len(rows))
    blocks = (models.comparable_inputs(rows[start : start + BLOCK]) for start in range(0, len(rows), BLOCK))
    mean, std = np.concatenate([model.posterior.predict(x) for x in blocks], axis=1)
    chance: Array = ndtr((model.warp(np.zeros(1)) - mean) / (std * std_factor(models.history, constraint)))
    return chance


def _sure_by_itself(history: History, constraint: int) -> Mask:
    """Whether a point's own measurements settle it: by their standard errors, or else by a one-sided t-test."""
    violations, errors = history.violations[:, constraint], history.violation_errors[:, constraint]
    sure: Mask = violations == -np.inf  # the constraint does not apply there
    rows = np.flatnonzero((history.state == COMPLETE) & np.isfinite(violations))
    violations, errors = tamed(violations[rows]), errors[rows]
    points = np.unique(history.point[rows], return_inverse=True)[1]
    count = np.bincount(points)
    mean = np.bincount(points, violations) / count
    told_error = np.sqrt(np.bincount(points, errors**2)) / count
    degrees = np.maximum(count - 1, 1)
    seen_error = np.sqrt(np.bincount(points, (violations - mean[points]) ** 2) / degrees / count)
    passes_test = (count > 1) & (stdtr(degrees, -mean / (seen_error + 1e-150)) >= CONFIDENCE)
    sure[rows] = np.where(np.isnan(told_error), passes_test, mean <= -SURE_ERRORS * told_error)[points]
    return sure
