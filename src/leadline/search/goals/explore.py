"""`acquisition="explore"`: each trial goes where it lowers the error of the predictions over the whole space most.

The design always comes from a Gaussian process of each measured result on its own scale, whatever the surrogate.
"""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from leadline.acquisition import terms
from leadline.acquisition.explore import variance_reduction
from leadline.arrays import Array
from leadline.models import GP, Dataset, Inputs
from leadline.models.gp_posterior import GPPosterior
from leadline.models.gp_prior import Hyperparameters
from leadline.search.fitted_models import FittedModels
from leadline.search.history import PENDING
from leadline.space.cube import row_keys
from leadline.space.sampling import Region

REFERENCE_POINTS = 400  # they stand for the whole space
OPTIONS = 400  # points that are scored. Any near the best one teaches as much, so it needs no optimizer
NEAR_BOUNDS = 1 / 3
MOST_PENDING = 400
PRIOR_SMOOTHNESS = 1.5  # a rough prior lines the points up on a grid, which repeats each parameter's values
SUCCESS_WEIGHT = 3.0  # a failure teaches nothing about the results
_fitted: WeakKeyDictionary[FittedModels, list[GPPosterior]] = WeakKeyDictionary()


def next_point(
    models: FittedModels, whole: Region, region: Region, chosen: list[Array], rng: np.random.Generator
) -> Array | None:
    """The new point of `region` that teaches most about `whole`, after those `chosen`. None if none was found."""
    history, cube, inputs = models.history, region.cube, Inputs(region.cube)
    region, in_batch = region.at_full_level(), set(row_keys(np.array(chosen)))
    options = _random_points(region, OPTIONS, rng)
    is_new = [key not in in_batch and not history.is_taken(key) for key in row_keys(options)]
    if not any(is_new):
        return None
    options = options[is_new]
    unit = cube.to_unit(options)

    pending = cube.to_unit(np.vstack([history.values[history.state == PENDING], *chosen])[-MOST_PENDING:])
    posteriors = _posteriors(models, inputs, pending)
    reference = cube.to_unit(history.in_context(_random_points(whole.at_full_level(), REFERENCE_POINTS, rng)))
    scores = variance_reduction(posteriors, inputs.encode(reference))(inputs.encode(unit))[0]
    if failure := models.failure:
        scores += terms.chance_below(failure.posterior, 0.0, SUCCESS_WEIGHT)(models.fitter.inputs.encode(unit))[0]
    if cost := models.log_cost:
        scores -= cost.warp.invert(cost.posterior.predict(models.fitter.inputs.encode(unit))[0])
    return np.array(options[scores.argmax()])


def _random_points(region: Region, count: int, rng: np.random.Generator) -> Array:
    """Mostly uniform. A share crowds towards the bounds, as Chebyshev nodes do, since a model errs most there."""
    if region.candidates is not None:
        return region.sample(count, rng)
    unit = rng.random((round(NEAR_BOUNDS * count), region.cube.size))
    is_range = ~region.cube.categorical & ~region.cube.periodic
    near_bounds = region.to_feasible(np.where(is_range, np.sin(np.pi / 2 * unit) ** 2, unit), rng)
    return np.vstack([near_bounds, region.sample(count - len(unit), rng)])


def _posteriors(models: FittedModels, inputs: Inputs, pending: Array) -> list[GPPosterior]:
    """Of each measured result, as if the pending points had theirs."""
    history, waiting = models.history, inputs.encode(pending)
    if models not in _fitted:
        _fitted[models] = [each for name in history.goal.measured if (each := _fit(models, inputs, name))]
    if fitted := _fitted[models]:
        return [each.fantasize(waiting, np.zeros(len(waiting))) if len(waiting) else each for each in fitted]
    tried = np.vstack([inputs.encode(history.unit[models.training_set.rows]), waiting])
    places = Dataset(inputs, tried, np.zeros(len(tried)), np.full(len(tried), np.nan), smoothness=PRIOR_SMOOTHNESS)
    return [GP().fit(places, steps=0)]


def _fit(models: FittedModels, inputs: Inputs, name: str) -> GPPosterior | None:
    """None while there are too few results to tell which parameters matter."""
    data = models.history.unit[models.training_set.rows], *models.observations(name)
    settled = models.fitter.at_refit_point(("explore", name), models.training_set, partial(_posterior, inputs), *data)
    return _posterior(inputs, *data, settled.hyperparameters if settled else None)


def _posterior(
    inputs: Inputs, unit: Array, y: Array, errors: Array, given: Hyperparameters | None = None
) -> GPPosterior | None:
    known = ~np.isnan(y)
    y, errors = y[known].clip(-1e100, 1e100), errors[known]
    if len(y) <= 2 * inputs.cube.size or not (scale := y.std()):
        return None
    data = Dataset(inputs, inputs.encode(unit[known]), (y - y.mean()) / scale, (errors / scale) ** 2)
    return GP().fit(data, given, steps=0) if given else GP().fit(data)
