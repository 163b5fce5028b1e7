"""Whether the results under an outcome constraint show noise, without asking a model: one calls rough results noisy."""

import numpy as np

from leadline.arrays import tamed
from leadline.search.history import COMPLETE, History

FAINT_NOISE = 1e-3  # of the modelled results' variance: less counts as none
LEARNED_NOISE_FACTOR = 1.7
LATEST = 60  # trials that are compared with each other
NEAR = 0.01  # of each parameter's range
FEWEST_PAIRS = 6
STEEP = 4.0  # times the slope between distant trials


def shows_noise(history: History, constraint: int) -> bool | None:
    """By a standard error, by replicates that differ, or by neighbours that differ more than a slope explains.

    None where no trials are near enough to each other to tell.
    """
    if has_errors(history, constraint):
        return True
    columns = [history.goal.results.index(name) for name in history.goal.clauses[constraint].results]
    replicates_differ = (np.abs(history.observed[:, columns] - history.pooled[:, columns]) > 0).any()
    return bool(replicates_differ) or _neighbours_differ(history, constraint)


def has_errors(history: History, constraint: int) -> bool:
    return bool((history.violation_errors[:, constraint] > 0).any())


def std_factor(history: History, constraint: int) -> float:
    """By how much to widen a model's uncertainty. Noise that it learns through a warp comes out too low."""
    return 1.0 if has_errors(history, constraint) else LEARNED_NOISE_FACTOR


def _neighbours_differ(history: History, constraint: int) -> bool | None:
    """A search crowds its trials at a limit. There, noise sets nearly all neighbours apart, and a step only some."""
    rows = np.flatnonzero((history.state == COMPLETE) & np.isfinite(history.violations[:, constraint]))[-LATEST:]
    if len(rows) < 2 * FEWEST_PAIRS:
        return None
    unit, violations = np.nan_to_num(history.unit[rows], nan=-1.0), history.violations[rows, constraint]
    first, second = np.triu_indices(len(rows), 1)
    distances = np.abs(unit[first] - unit[second]).max(axis=1)
    slopes = tamed(np.abs(violations[first] / 2 - violations[second] / 2)) / (distances + 1e-100)
    is_near, is_far = distances <= NEAR, distances > 10 * NEAR
    if is_near.sum() < FEWEST_PAIRS or not is_far.any():
        return None
    return bool(np.quantile(slopes[is_near], 0.25) > STEEP * np.median(slopes[is_far]))
