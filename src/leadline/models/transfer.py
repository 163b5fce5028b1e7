"""A Gaussian process that starts from what earlier studies found.

    warped result = amplitude · (ρ · common(x) + Σₖ wₖ · meanₖ(x) + √(1 − ρ²) · residual(x) + level)

The common part has the earlier studies' posterior, so it is uncertain where they never looked. The means of all
their parts are features with weights around 0, so that a study that is more like this one than the others counts more.
"""

from copy import copy
from typing import NamedTuple

import numpy as np

from leadline.arrays import Array
from leadline.defaults import DEFAULTS
from leadline.models.earlier import EarlierModel
from leadline.models.gp_posterior import Conditioned, GPPosterior, invert_cholesky
from leadline.models.gp_prior import GPPrior, Hyperparameters, Moments
from leadline.models.kernels import MATERN52
from leadline.models.protocol import Dataset

FREE_LEVEL = 30.0  # a variance so large that any constant fits
CORRELATIONS = {0.9: 0.2, 0.7: 0.25, -0.8: 0.1}  # ρ, and its prior. The rest is for no relation at all


class TransferPrior:
    """Its rows are those of the data.

    Args:
        shape: The residual's hyperparameters, but for their overall size.
    """

    def __init__(
        self, earlier: EarlierModel, data: Dataset, shape: Hyperparameters, correlation: float, amplitude: float
    ) -> None:
        self.earlier, self.correlation, self.amplitude = earlier, correlation, amplitude
        self.hyperparameters = _like(earlier, shape).times((1 - correlation**2) * amplitude**2)
        self.hyperparameters = self.hyperparameters._replace(level=FREE_LEVEL * amplitude**2)
        self._residual = GPPrior(data, MATERN52, self.hyperparameters)
        self._common, self._share = earlier.prior.with_rows(data.x), (correlation * amplitude) ** 2
        self._mean, features = correlation * amplitude * earlier.common, amplitude * _features(earlier)
        # What is added to the covariance is a quadratic form in the covariances with the inducing points.
        self._form = features.T @ features - self._share * earlier.explained
        self._formed_rows = earlier.prior.moments(data.x).cross @ self._form

    def moments(self, x: Array) -> Moments:
        common, residual, share = self._common.moments(x), self._residual.moments(x), self._share
        inducing, direct = common.cross[:, : len(self._mean)], common.cross[:, len(self._mean) :]
        formed = inducing @ self._form

        def pullback(by_mean: Array | float, by_cross: Array, by_variance: Array) -> Array:
            by_inducing = np.outer(by_mean, self._mean) + by_cross @ self._formed_rows
            by_inducing += 2 * by_variance[:, None] * formed
            by_common = np.concatenate([by_inducing, share * by_cross], axis=1)
            return common.pullback(0.0, by_common, share * by_variance) + residual.pullback(0.0, by_cross, by_variance)

        cross = residual.cross + share * direct + inducing @ self._formed_rows.T
        variance = residual.variance + share * common.variance + np.vecdot(formed, inducing)
        return Moments(inducing @ self._mean, cross, variance, pullback)

    def with_rows(self, x: Array) -> "TransferPrior":
        extended = copy(self)
        extended._common, extended._residual = self._common.with_rows(x), self._residual.with_rows(x)
        extended._formed_rows = np.vstack([self._formed_rows, self.earlier.prior.moments(x).cross @ self._form])
        return extended

    def given(self, data: Dataset) -> Conditioned["TransferPrior"]:
        """The posterior after results at the prior's rows."""
        mean, covariance, *_ = self.moments(data.x)
        return Conditioned(self, data, self.hyperparameters, mean, covariance)


class Relation(NamedTuple):
    """A study's results, modelled with and without the earlier studies.

    Attributes:
        log_odds: That the studies are related, given the results.
    """

    alone: GPPosterior
    transferred: Conditioned[TransferPrior]
    log_odds: float


def relate(earlier: EarlierModel, alone: GPPosterior) -> Relation:
    """With the correlation and the amplitude that explain the results best."""
    data, count = alone.data, len(alone.data.y)
    shape = _between(earlier.hyperparameters, alone.hyperparameters, count / (count + DEFAULTS.transfer_trials))
    residual = GPPrior(data, MATERN52, (sized := _like(earlier, shape))._replace(level=0.0)).moments(data.x).cross
    residual += sized.noise * np.eye(count)
    inducing, common = np.hsplit(earlier.prior.with_rows(data.x).moments(data.x).cross, [len(earlier.common)])
    common = common - inducing @ earlier.explained @ inducing.T
    mean, features = inducing @ earlier.common, inducing @ _features(earlier).T
    rest = features @ features.T + FREE_LEVEL + np.diag(told := np.nan_to_num(data.noise))

    unrelated = _fit_amplitude(data.y, 0 * mean, residual + FREE_LEVEL + np.diag(told))[0]
    fits = []
    for correlation, prior in CORRELATIONS.items():
        covariance = correlation**2 * common + (1 - correlation**2) * residual + rest
        log_likelihood, amplitude = _fit_amplitude(data.y, correlation * mean, covariance)
        fits.append((log_likelihood + np.log(prior), correlation, amplitude))
    log_odds = np.logaddexp.reduce([fit[0] for fit in fits]) - unrelated - np.log(1 - sum(CORRELATIONS.values()))
    return Relation(alone, TransferPrior(earlier, data, shape, *max(fits)[1:]).given(data), float(log_odds))


def _fit_amplitude(y: Array, mean: Array, covariance: Array) -> tuple[float, float]:
    """The highest log likelihood of y under amplitude · N(mean, covariance), and that amplitude."""
    inverse, free = invert_cholesky(covariance), len(y) - 1  # the level costs one result
    results, expected = inverse @ y, inverse @ mean
    agreement, size = results @ expected, results @ results
    scale = (agreement + np.sqrt(agreement**2 + 4 * size * free)) / (2 * size)
    misfit = np.sum((scale * results - expected) ** 2)
    return float(free * np.log(scale) - misfit / 2 + np.log(inverse.diagonal()).sum()), float(1 / scale)


def _features(earlier: EarlierModel) -> Array:
    """The means of the common part and of the own parts, scaled so that their weights are standard normal."""
    own = earlier.own * (DEFAULTS.transfer_weight_std / len(earlier.own) ** 0.5)
    return np.vstack([DEFAULTS.transfer_slope_std * earlier.common, own])


def _like(earlier: EarlierModel, shape: Hyperparameters) -> Hyperparameters:
    """The shape, with as much variance as an earlier study has."""
    return shape.times((earlier.hyperparameters.signal + earlier.hyperparameters.trend) / (shape.signal + shape.trend))


def _between(start: Hyperparameters, end: Hyperparameters, share: float) -> Hyperparameters:
    lengths, *variances = (first ** (1 - share) * last**share for first, last in zip(start, end, strict=True))  # type: ignore[operator]
    return Hyperparameters(lengths, *variances)
