"""Results that are only bounds, as a model learns them: each is replaced by what it probably was.

A Gaussian process takes in the bounds by expectation propagation (Groot and Lucas, 2012). Each censored result then
becomes its posterior mean, with its posterior deviation as its standard error, so that any surrogate can learn from it.
"""

import numpy as np
from scipy.special import erfcx

from leadline.arrays import Array, tamed
from leadline.models import GP, Dataset, Inputs
from leadline.models.gp_prior import Hyperparameters
from leadline.search.goals.shapes import Interval

ROUNDS = 8
WARM_STEPS = 1  # of the hyperparameters' fit, in each round
DAMPING = 0.5  # all sites are updated at once, so neighbours would overshoot together
LEAST_PRECISION = 1e-4  # of a site whose bound tells nothing new


def imputed(inputs: Inputs, unit: Array, y: Array, errors: Array, sides: Array, possible: Interval) -> Array:
    """(2, n) the results `y` at the unit rows and their standard errors, with an estimate for each bound."""
    return propagated(inputs, possible, unit, y, errors, sides)[0] if sides.any() else np.array([y, errors])


def propagated(
    inputs: Inputs,
    possible: Interval,
    unit: Array,
    y: Array,
    errors: Array,
    sides: Array,
    given: Hyperparameters | None = None,
) -> tuple[Array, Hyperparameters | None]:
    """`imputed`, and the hyperparameters that it used. Those are fitted unless they are `given`."""
    estimates = np.array([y, errors])
    known = ~np.isnan(y)
    y, errors, sides = tamed(y[known]), errors[known], sides[known]
    bounded = sides != 0
    if not len(y) or not np.ptp(y):
        return estimates, None

    centre, scale = y.mean(), y.std() + 1e-150
    standard = (y - centre) / scale
    bound, sides, told = standard[bounded], sides[bounded], np.minimum(errors / scale, 1e3) ** 2
    data = Dataset(inputs, inputs.encode(unit[known]), standard, np.where(bounded, 1.0, told))
    posterior = GP().fit(data, given, steps=0) if given else GP().fit(data)
    if not bounded.any():
        return estimates, posterior.hyperparameters
    # A site is the normal pseudo-observation that stands for a bound: its precision, and that times its value.
    precision, weighted = np.ones(len(bound)), bound
    for _ in range(ROUNDS):
        mean, variance = (part[bounded] for part in posterior.leave_one_out(data.y))
        noise = np.where(np.isnan(told[bounded]), posterior.noise, told[bounded]) + 1e-8
        variance = np.maximum(variance - data.noise[bounded], 0.0) + noise
        estimate, deviation = truncated_normal(mean, np.sqrt(variance), bound, sides)
        new_precision = np.maximum(deviation**-2 - 1 / variance, LEAST_PRECISION)
        new_weighted = new_precision * estimate + (estimate - mean) / variance
        precision = DAMPING * precision + (1 - DAMPING) * new_precision
        weighted = DAMPING * weighted + (1 - DAMPING) * new_weighted
        data = data._replace(y=data.y.copy(), noise=data.noise.copy())
        data.y[bounded], data.noise[bounded] = weighted / precision, 1 / precision + noise
        posterior = GP().fit(data, posterior.hyperparameters, steps=0 if given else WARM_STEPS)

    rows = np.flatnonzero(known)[bounded]
    room = np.abs(np.where(sides < 0, possible.low, possible.high) - y[bounded])
    estimates[:, rows] = np.clip(centre + scale * estimate, *possible), np.minimum(scale * deviation, room / 2)
    return estimates, posterior.hyperparameters


def truncated_normal(mean: Array, std: Array, bound: Array, side: Array) -> tuple[Array, Array]:
    """The mean and the deviation of a normal variable, given that it lies above (side 1) or below (−1) the bound."""
    z = np.clip(side * (bound - mean) / std, -20.0, 100.0)
    hazard = (2 / np.pi) ** 0.5 / erfcx(z * 0.5**0.5)
    shifted = np.where(z > 0, bound + side * std * (hazard - z), mean + side * std * hazard)
    return shifted, std * np.sqrt(1 - hazard * (hazard - z))
