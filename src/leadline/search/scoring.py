"""The score of a next point, as a sum of logs: improvement + feasibility + success + priors − cost."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from leadline.acquisition import EI, PI, Acquisition, terms
from leadline.acquisition.terms import Term
from leadline.arrays import Array, Rows
from leadline.defaults import DEFAULTS
from leadline.search import costs, fronts, guesses
from leadline.search.fitted_models import FittedModels
from leadline.search.fitting import FittedModel
from leadline.search.goals import composite

INCUMBENTS = 5
FANTASIES = 8
PI_MARGINS = (0.3, 0.03, 0.003)  # in turn, in deviations of the warped results: else the surest step is the shortest

Improvement = Callable[[Array | float], Term]
"""The improvement term, given what multiplies the standard deviation of a single objective's model."""


class Score(NamedTuple):
    """The terms of the sum.

    Attributes:
        improvement: None while no trial is feasible.
        usable: The log chances of meeting each outcome constraint, and of success.
        priors: What is known beforehand about the optimum, and the cost.
        incumbents: The trials near which the score is likely to be high, best first.
    """

    improvement: Improvement | None
    usable: list[Term]
    priors: list[Term]
    incumbents: Rows

    def total(self, std_scale: Array | float = 1.0) -> Term:
        improvement = [self.improvement(std_scale)] if self.improvement else []
        return terms.total([*improvement, *self.usable, *self.priors])


def score(models: FittedModels, acquisition: Acquisition, pending: Array, rng: np.random.Generator) -> Score | None:
    """Given the unit rows of the pending trials. None while nothing has been learned."""
    history, inputs = models.history, models.fitter.inputs
    waiting = inputs.encode(pending)
    improvement: Improvement | None = None
    if found := _improvement(models, acquisition, waiting, rng):
        improvement, incumbents = found
    elif models.constraints and not len(models.feasible):
        incumbents = _nearest_misses(models)
    else:
        return None

    usable = []
    for model in models.constraints:
        # With no improvement term to keep a batch apart, its points are presumed to miss the constraints.
        posterior = model.posterior if improvement else model.expecting(waiting, np.full(len(waiting), 2.0))
        usable.append(terms.chance_below(posterior, float(model.warp(np.zeros(1))[0])))
    if failure := models.failure:
        usable.append(terms.chance_below(failure.posterior, 0.0, DEFAULTS.success_weight))

    priors = costs.cheapness(models, models.comparable_inputs(incumbents[:1])[0]) if history.goal.cost else []
    if guess := guesses.prior(history, inputs, history.unit[incumbents[0]]):
        priors.append(guess)
    if transfer := models.fitter.transfer:
        priors += transfer.usable()
    return Score(improvement, usable, priors, incumbents)


def _improvement(
    models: FittedModels, acquisition: Acquisition, waiting: Array, rng: np.random.Generator
) -> tuple[Improvement, Rows] | None:
    goal = models.history.goal
    if not len(models.feasible):
        return None
    found: tuple[Term, Rows] | None
    if goal.is_composite:
        found = composite.improvement(models, acquisition, waiting, rng)
    elif len(goal.objectives) in fronts.MOST_ON_FRONT and isinstance(acquisition, EI):
        found = fronts.expected_hypervolume_improvement(models, waiting, rng)
    else:
        model = models.result(0) if len(goal.objectives) == 1 else fronts.scalarized(models, rng)
        return _single_improvement(models, model, acquisition, waiting, rng)
    return found and (lambda _: found[0], found[1])


def _single_improvement(
    models: FittedModels, model: FittedModel | None, acquisition: Acquisition, waiting: Array, rng: np.random.Generator
) -> tuple[Improvement, Rows] | None:
    """Over the best posterior mean, not the best result, so that a lucky result does not stall the search."""
    if not model or not (np.ptp(model.data.y) or models.failure or models.constraints):
        return None
    means = model.posterior.predict(models.comparable_inputs(models.feasible))[0]
    order = np.argsort(means, kind="stable")[:INCUMBENTS]
    incumbents, best, posterior = models.feasible[order], means[order[:1]], model.posterior
    if hasattr(acquisition, "draw"):  # a random function differs from the last one, so it needs no fantasies
        drawn: Term = acquisition.draw(posterior, best, rng)
        return lambda _: drawn, incumbents
    if len(waiting):
        strata = rng.permuted(np.tile(np.arange(FANTASIES), (len(waiting), 1)), axis=1).T
        posterior = model.expecting(waiting, ndtri((strata + 0.5) / FANTASIES))
        rivals = np.vstack([models.comparable_inputs(incumbents), waiting[models.likely_usable(waiting)]])
        best = posterior.predict(rivals)[0].min(axis=-1, keepdims=True)
    if margin := getattr(acquisition, "xi", 0):
        best = model.warp(model.warp.invert(best) - margin)
    if isinstance(acquisition, PI):
        best = best - PI_MARGINS[models.history.position % len(PI_MARGINS)]
    return partial(terms.improvement, posterior, acquisition, best), incumbents


def _nearest_misses(models: FittedModels) -> Rows:
    """The trials whose worst rank among the constraints' violations is best."""
    rows = models.training_set.rows
    ranks = np.nan_to_num(models.history.violations[rows], nan=np.inf).argsort(axis=0).argsort(axis=0)
    return rows[np.argsort(ranks.max(axis=1), kind="stable")[:INCUMBENTS]]
