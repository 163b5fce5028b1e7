"""The candidates that the network judges: maxima of expected improvement, from timid to bold, and points near them."""

from collections.abc import Callable

import numpy as np

from leadline.acquisition.optimizers.gradient import movable_columns, optimize_locally
from leadline.acquisition.optimizers.screening import screen
from leadline.acquisition.problem import AcquisitionProblem
from leadline.acquisition.terms import Term
from leadline.arrays import Array
from leadline.space.cube import row_keys

SIZE = 64
UNIFORM, LOCAL, FOLLOW_UP = 70, 110, 100  # random points, and mutations of the best trials and of the best points
STEPS = 5
STD_SCALES = np.array([1, 2, 1, 3, 0.3, 1.5])  # from the four best points, the incumbent, and the best uniform point
LINE_MAXIMA = [0, 0, 1, 1, 3, 4, 4, 5]  # points lie on the line from the incumbent to these maxima,
LINE_SHARES = np.array([[0.5, 1.7, 0.25, 0.5, 0.5, 1.6, 2.5, 0.5]]).T  # this share of the way


def shortlist(
    problem: AcquisitionProblem, scaled_score: Callable[[Array], Term], is_taken: Callable[[bytes], bool]
) -> Array:
    """Up to `SIZE` new rows of values. `scaled_score` is the problem's score with its standard deviation multiplied."""
    region, variations = problem.region, problem.leaders[:0]
    if region.candidates is not None or region.is_small:
        rated = screen(problem)
    else:
        rated = problem.rate(np.vstack([problem.uniform(UNIFORM), problem.around(problem.leaders, LOCAL)]))
        if not len(rated.unit):
            return rated.values
        far, movable = rated.unit[rated.scores[:UNIFORM].argmax()], movable_columns(region)
        if (movable != region.free).any():
            rated = rated.plus(problem.rate(problem.around(rated.best(4).unit, FOLLOW_UP)))
        if movable.any():
            starts = np.vstack([rated.best(4).unit, problem.leaders[0].clip(problem.low, problem.high), far])
            maxima = optimize_locally(problem._replace(score=scaled_score(STD_SCALES)), starts, movable, STEPS)
            variations = region.to_feasible(_variations(problem, starts if maxima is None else maxima), problem.rng)

    order, wanted = np.argsort(-rated.scores, kind="stable"), SIZE - len(variations)
    if region.cube.discrete.all():  # many of the best points are tried or occur twice
        order = order[first_new(rated.values[order[:600]], is_taken)]
    if len(order) > wanted:  # most from the top, and some from far down
        order = order[np.arange(wanted) + ((len(order) - wanted) * np.linspace(0, 0.85, wanted) ** 4).astype(int)]
    values = np.vstack([variations, rated.values[order]])
    return values[first_new(values, is_taken)]


def _variations(problem: AcquisitionProblem, maxima: Array) -> Array:
    """The maxima, points on lines to them, their crosses with the incumbent, and their mutations."""
    maxima, rng = np.resize(np.where(np.isnan(maxima), 0.5, maxima), (len(STD_SCALES), maxima.shape[1])), problem.rng
    incumbent, ends = np.where(np.isnan(problem.leaders[0]), 0.5, problem.leaders[0]), maxima[LINE_MAXIMA]
    lines = np.where(problem.region.cube.categorical, ends, incumbent + LINE_SHARES * (ends - incumbent))
    twice = np.concatenate([maxima, maxima])
    crosses = np.where(rng.random(twice.shape) < 0.55, twice, incumbent)
    steps = rng.standard_normal(twice.shape) * 10 ** rng.uniform(-1.8, -0.3, (len(twice), 1))
    mutations = twice + steps * (rng.random(twice.shape) < 0.5)
    return np.concatenate([maxima, lines, crosses, mutations]).clip(problem.low, problem.high)


def first_new(values: Array, is_taken: Callable[[bytes], bool]) -> list[int]:
    """The index of the first row of each point that is not taken."""
    first: dict[bytes, int] = {}
    for row, key in enumerate(row_keys(values)):
        if not is_taken(key):
            first.setdefault(key, row)
    return list(first.values())
