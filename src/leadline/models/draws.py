"""Whole functions drawn from a posterior, so that a draw can be maximized like any other score.

A draw from the prior, plus the posterior mean of what that draw misses of the data, is a draw from the posterior
(Wilson et al., 2020). A stationary kernel's prior is a sum of waves with random frequencies.
"""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from leadline.arrays import Array
from leadline.models.gp_posterior import GPPosterior
from leadline.models.gp_prior import GPPrior
from leadline.models.kernels import MATERN52
from leadline.models.protocol import Drawn, Posterior
from leadline.models.regression import Features, Regression

WAVES = 256
FIELD_LENGTH = 0.15  # times √D, in the unit cube

Smooth = Callable[[Array], tuple[Array, Callable[[], Array]]]


def draw(posterior: Posterior, rng: np.random.Generator) -> Drawn:
    if hasattr(posterior, "draw"):
        own: Drawn = posterior.draw(rng)
        return own
    if isinstance(posterior, GPPosterior) and (prior := _gp_prior(posterior.prior, rng)):
        data, misses = posterior.data, copy(posterior)
        errors = np.sqrt(np.where(np.isnan(data.noise), posterior.noise, data.noise)) * rng.standard_normal(len(data.y))
        misses.weights = posterior.inverse_cholesky @ (data.y - prior(data.x)[0] - errors) @ posterior.inverse_cholesky
        return _updated(prior, misses)
    if isinstance(posterior, Regression) and isinstance(posterior.prior, Features):
        data = posterior.data
        prior = _weighted_features(posterior.prior, posterior.scale, data.x, rng)
        errors = np.sqrt(data.noise) * rng.standard_normal(len(data.y))
        return _updated(prior, posterior._replace(data=data._replace(y=data.y - prior(data.x)[0] - errors)))
    return _within_error_bars(posterior, rng)


def _updated(prior: Smooth, misses: GPPosterior | Regression) -> Drawn:
    def function(x: Array) -> tuple[Array, Callable[[], Array]]:
        (values, gradient), (update, _, pullback) = prior(x), misses.differentiate(x)
        return values + update, lambda: gradient() + pullback(np.ones(len(x)), np.zeros(len(x)))

    return function


def _waves(frequencies: Array, rng: np.random.Generator) -> Smooth:
    """A random function with variance 1."""
    phases = rng.uniform(0, 2 * np.pi, len(frequencies))
    heights = rng.standard_normal(len(frequencies)) * (2 / len(frequencies)) ** 0.5

    def function(x: Array) -> tuple[Array, Callable[[], Array]]:
        angles = x @ frequencies.T + phases
        return np.cos(angles) @ heights, lambda: (np.sin(angles) * -heights) @ frequencies

    return function


def _gp_prior(gp: GPPrior, rng: np.random.Generator) -> Smooth | None:
    """None for a kernel whose frequencies are unknown."""
    hyperparameters, columns = gp.hyperparameters, gp.scaled.shape[1]
    if (frequencies := gp.kernel.frequencies(max(WAVES, 2 * columns), columns, rng)) is None:
        return None
    waves, height = _waves(frequencies, rng), hyperparameters.signal**0.5
    trend = hyperparameters.trend**0.5 * rng.standard_normal(gp.basis.shape[1])
    level = hyperparameters.level**0.5 * rng.standard_normal()

    def function(x: Array) -> tuple[Array, Callable[[], Array]]:
        scaled, basis = gp.expand(x)
        values, slopes = waves(scaled)

        def gradient() -> Array:
            # Each expanded column is at most quadratic in one input column, so one central difference is exact.
            scaled_rate, basis_rate = map(np.subtract, gp.expand(x + 0.5), gp.expand(x - 0.5))
            by_trend = (basis_rate * trend).reshape(len(x), -1, columns).sum(axis=1)
            by_inputs: Array = height * slopes() * scaled_rate + by_trend
            return by_inputs

        return height * values + basis @ trend + level, gradient

    return function


def _weighted_features(prior: Features, scale: float, x: Array, rng: np.random.Generator) -> Smooth:
    weights = scale**0.5 * rng.standard_normal(prior.expand(x[:1])[0].shape[1])

    def function(x: Array) -> tuple[Array, Callable[[], Array]]:
        features, pullback = prior.expand(x)
        return features @ weights, lambda: pullback(np.tile(weights, (len(x), 1)))

    return function


def _within_error_bars(posterior: Any, rng: np.random.Generator) -> Drawn:
    """For a model that knows no covariances: its mean, plus its deviation times a smooth random function."""
    columns = posterior.data.x.shape[1]
    field = _waves(
        MATERN52.frequencies(WAVES, columns, rng) / (FIELD_LENGTH * columns**0.5 * posterior.data.width), rng
    )

    def function(x: Array) -> tuple[Array, Callable[[], Array]]:
        (mean, std, pullback), (z, slopes) = posterior.differentiate(x), field(x)
        return mean + std * z, lambda: pullback(np.ones(len(x)), z) + std[:, None] * slopes()

    return function
