"""A result that the others make very unlikely, such as 247 typed for 24.7.

It may also be a sharp optimum, and only a new trial can tell. So the models leave it out, and the search tries a point
beside it. Once a neighbour is as extreme, it counts like any other result. What a run loop measured is never doubted.
"""

from typing import NamedTuple

import numpy as np

from leadline.arrays import Array, Rows, tamed
from leadline.models import GP, Dataset, Inputs
from leadline.search.history import ABANDONED, COMPLETE, PENDING, History
from leadline.space.cube import Cube, row_keys
from leadline.space.sampling import Region

FEWEST_RESULTS = 10
MOST_OUTLIERS = 3  # of one result; more are a pattern
GAP = 0.5  # of the other results' range: how far past all of them a result must lie to be left out
LEAST_MISS = 0.25  # of that range: a smaller miss is no typo, however sure the model is
UNLIKELY = 5.0  # standard deviations of the prediction from the other trials
CHECKS = 2  # trials beside an outlier
STEP = 0.01  # of a parameter's range: how far beside it
MOST_OPTIONS = 200


class Outlier(NamedTuple):
    """A trial's number, a column of `Goal.results`, and the 95% interval that the other trials predict for it."""

    row: int
    column: int
    expected: float
    low: float
    high: float


def set_aside(history: History, rows: Rows) -> list[Outlier]:
    """Those among the trials that would mislead the search.

    A very bad value of a plain objective does not: it is warped, and it is often real, as when training diverges.
    """
    goal, found = history.goal, []
    for name in goal.inputs(goal.objectives):
        if name not in goal.measured:
            continue
        column = goal.results.index(name)
        exact = exact_rows(history, rows, column)
        suspects = far_apart(history, exact, column)
        if len(suspects) and not goal.is_composite:
            suspects = suspects[history.results[suspects, column] < np.median(history.results[exact, column])]
        found += unlikely(history, exact, column, suspects)
    return found


def exact_rows(history: History, rows: Rows, column: int) -> Rows:
    """The complete trials that have the result, and not just a bound on it."""
    known = ~np.isnan(history.observed[rows, column]) & (history.sides[rows, column] == 0)
    exact: Rows = rows[known & (history.state[rows] == COMPLETE)]
    return exact


def far_apart(history: History, rows: Rows, column: int) -> Rows:
    """The few trials whose result lies far past all others, unless the nearest trial bears it out."""
    if len(rows) < FEWEST_RESULTS:
        return rows[:0]
    y = tamed(history.observed[rows, column])
    order, most = np.argsort(y, kind="stable"), min(MOST_OUTLIERS, len(rows) // FEWEST_RESULTS + 1)
    lone = []
    for outward in (order, order[::-1]):
        first, *last = y[[outward[0], *outward[-most - 1 :]]].tolist()
        for count, inner, outer in zip(range(most, 0, -1), last, last[1:], strict=False):
            if abs(outer - inner) > GAP * abs(inner - first) > 0:
                extreme = rows[outward[-count:]]
                typed = (row for row in extreme if history.trials[row].worker is None)
                lone += [row for row in typed if not _is_borne_out(history, row, extreme, rows)]
                break
    return np.array(lone, np.intp)


def unlikely(history: History, rows: Rows, column: int, suspects: Rows) -> list[Outlier]:
    """Those suspects that a Gaussian process of the other trials cannot explain."""
    if not len(suspects):
        return []
    others = np.setdiff1d(rows, suspects)
    y, doubted = (tamed(history.observed[each, column]) for each in (others, suspects))
    if not np.ptp(y):
        return []
    # On the scale that explains the others better: on a log scale, ten times the usual result may be quite ordinary.
    fits = [_ScaledFit(history, others, column, logarithmic) for logarithmic in (False, True)[: 1 + (y > 0).all()]]
    fit = max(fits, key=lambda each: each.log_likelihood)
    deviations = np.array([[0.0], [-1.96], [1.96], [-UNLIKELY], [UNLIKELY]])
    expected, low, high, least, greatest = fit.quantiles(suspects, deviations)
    leeway = UNLIKELY * np.nan_to_num(history.errors[suspects, column])
    is_unlikely = (doubted + leeway < least) | (doubted - leeway > greatest)
    is_unlikely &= np.abs(doubted - expected) > LEAST_MISS * np.ptp(y)
    bands = np.clip([expected, low, high], *history.goal.range_of(history.goal.results[column])).T
    return [Outlier(int(suspects[i]), column, *bands[i].tolist()) for i in np.flatnonzero(is_unlikely)]


def most_surprising(history: History, rows: Rows, column: int) -> Rows:
    """The one trial whose result is the most standard deviations from what the others predict."""
    fit = _ScaledFit(history, rows, column, logarithmic=False)
    mean, variance = fit.posterior.leave_one_out(fit.targets)
    return rows[[np.argmax((fit.targets - mean) ** 2 / variance)]]


def check(history: History, outliers: list[Outlier], region: Region, chosen: list[Array]) -> Array | None:
    """A new point beside an outlier that has too few trials near it and none under way, or None."""
    cube, in_batch = history.cube, set(row_keys(np.array(chosen)))
    for outlier in outliers:
        origin = history.unit[outlier.row]
        options = _neighbours(region, origin, np.random.default_rng(history.position))
        options = options[np.array([not (key in in_batch or history.is_taken(key)) for key in row_keys(options)], bool)]
        away = distances(cube, origin, cube.to_unit(options))
        away[away == 0] = np.inf
        if not np.isfinite(reach := 1.5 * away.min(initial=np.inf)):
            continue
        near = (distances(cube, origin, history.unit) <= reach) & (history.state != ABANDONED)
        under_way = np.vstack([history.values[near & (history.state == PENDING)], *chosen])
        if near.sum() <= CHECKS and not (distances(cube, origin, cube.to_unit(under_way)) <= reach).any():
            return np.array(options[away.round(9).argmin()])
    return None


class _ScaledFit:
    """A Gaussian process of one result, standardized, on its own scale or on a logarithmic one."""

    def __init__(self, history: History, rows: Rows, column: int, logarithmic: bool) -> None:
        self._history, self._inputs, self._logarithmic = history, Inputs(history.cube), logarithmic
        observed = tamed(history.observed[rows, column])
        y, slope = (np.log(observed), 1 / observed) if logarithmic else (observed, np.ones(len(rows)))
        self._centre, self._scale = y.mean(), y.std() + 1e-150
        self.targets = (y - self._centre) / self._scale
        noise = np.minimum(history.errors[rows, column] * slope / self._scale, 1e3) ** 2
        self.posterior = GP().fit(Dataset(self._inputs, self._inputs.encode(history.unit[rows]), self.targets, noise))
        self._noise = np.where(np.isnan(noise), self.posterior.noise, noise).mean()
        self.log_likelihood = self.posterior.log_likelihood + np.log(slope / self._scale).sum()

    def quantiles(self, rows: Rows, deviations: Array) -> Array:
        """The results that lie so many standard deviations, noise included, from what it expects of the trials."""
        mean, std = self.posterior.predict(self._inputs.encode(self._history.unit[rows]))
        y: Array = self._centre + self._scale * (mean + deviations * np.sqrt(std**2 + self._noise))
        return np.exp(np.minimum(y, 700.0)) if self._logarithmic else y


def _is_borne_out(history: History, row: int, extreme: Rows, rows: Rows) -> bool:
    """Whether another of the extreme trials is about as near to it as any trial is."""
    others = rows[rows != row]
    away = distances(history.cube, history.unit[row], history.unit[others])
    return bool(np.isin(others[away <= 2 * away.min()], extreme).any())


def _neighbours(region: Region, origin: Array, rng: np.random.Generator) -> Array:
    """Values near a unit row: candidates, or the row with one parameter moved by a step."""
    cube = region.cube
    if region.candidates is not None:
        return region.nearest(origin[None], MOST_OPTIONS)
    movable = np.flatnonzero(cube.tunable & ~np.isnan(origin))
    if not len(movable):
        return np.empty((0, cube.size))
    columns = rng.choice(movable, MOST_OPTIONS)
    moved = origin[columns] + rng.choice([-1, 1], MOST_OPTIONS) * np.maximum(STEP, 1 / cube.levels[columns])
    moved = np.where(cube.categorical[columns], rng.random(MOST_OPTIONS), moved)
    rows = np.tile(np.nan_to_num(origin, nan=0.5), (MOST_OPTIONS, 1))
    rows[np.arange(MOST_OPTIONS), columns] = moved
    values = region.to_feasible(rows, rng)
    return values[distances(cube, origin, cube.to_unit(values)) > STEP / 4]  # a repair may undo the step


def distances(cube: Cube, origin: Array, unit: Array) -> Array:
    """In the unit cube, where two categories are 1 apart. The context does not count."""
    gaps = np.nan_to_num(np.abs(unit - origin))[:, ~cube.context]
    norms: Array = np.linalg.norm(np.where(cube.categorical[~cube.context], gaps > 1e-9, gaps), axis=1)
    return norms
