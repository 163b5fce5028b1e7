"""The default maximizer: rate many candidates, then climb from the best few, all in one batch."""

import numpy as np

from leadline.acquisition.landscape import Landscape, Rated
from leadline.space.constraints import Array
from leadline.space.cube import Mask

UNIFORM, LOCAL, FOLLOW_UP = 150, 250, 150  # candidates
STARTS, STEPS = 4, 8
ENOUGH = 0.04  # a step that gains less, in log score, is the last
TRIES = np.array([0.1, 0.4, 1.0, 2.5])  # multiples of a step, tried together: one call costs the same for 4 or 16 rows
FEWEST_LEVELS = 8  # a grid with more is climbed as if it were continuous, then rounded and rated again


def multi_start_gradient(land: Landscape) -> Rated:
    cube = land.region.cube
    rated = land.rate(np.vstack([land.uniform(UNIFORM), land.around(land.leaders, LOCAL)]))
    smooth = land.region.free & ~cube.categorical & (cube.levels >= FEWEST_LEVELS)
    for parents in cube.switches.values():
        smooth[[parent for parent, _ in parents]] = False
    if (smooth != land.region.free).any():
        rated = rated.plus(land.rate(land.around(rated.best(STARTS).unit, FOLLOW_UP)))
    if len(rated.unit) and smooth.any() and (tops := climb(land, rated.best(STARTS).unit, smooth)) is not None:
        rated = rated.plus(land.rate(np.where(np.isnan(tops), 0.5, tops)))
        if not cube.constraints:
            return rated
    for _ in range(3 if smooth.any() else 1):  # where no gradient leads, or it leads out of the constraints
        rated = rated.plus(land.rate(land.around(rated.best(STARTS).unit, FOLLOW_UP)))
    return rated


def climb(land: Landscape, starts: Array, movable: Mask) -> Array | None:
    """Projected conjugate gradients from every start at once, or None if the score has no gradient."""
    scores, gradient = land.slope(starts)
    if gradient is None:
        return None
    here, rows = starts, np.arange(len(starts))
    free = movable & ~np.isnan(starts)
    length = np.full(len(starts), 0.1 * float((land.high - land.low).max()))
    direction, before = np.zeros(starts.shape), np.ones(starts.shape)
    for _ in range(STEPS):
        uphill = np.where(free & np.where(gradient > 0, here < land.high, here > land.low), gradient, 0.0)
        turn = np.vecdot(uphill, uphill - before) / (np.vecdot(before, before) + 1e-300)
        direction = uphill + np.minimum(np.maximum(turn, 0), 10)[:, None] * direction
        step = direction * (length / np.sqrt(np.vecdot(direction, direction) + 1e-300))[:, None]
        tried = np.minimum(np.maximum(here + TRIES[:, None, None] * step, land.low), land.high)
        new_scores, new_gradient = land.slope(tried.reshape(-1, starts.shape[1]))
        assert new_gradient is not None
        new_scores = new_scores.reshape(len(TRIES), -1)
        winner = new_scores.argmax(axis=0)
        gain = new_scores[winner, rows] - scores
        better = gain > 0
        here = np.where(better[:, None], tried[winner, rows], here)
        gradient = np.where(better[:, None], new_gradient[winner * len(rows) + rows], gradient)
        scores, before = scores + gain * better, uphill
        length *= np.where(better, TRIES[winner], 0.04)
        if gain.max() < ENOUGH and better[scores.argmax()]:
            break
    return here
