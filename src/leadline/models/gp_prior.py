"""A Gaussian process before it sees results.

    k(a, b) = signal · kernel(a / lengths, b / lengths) + trend · φ(a)ᵀφ(b) + level

n rows, m queries, D input columns
φ   (·, 2D)   each column and its square, scaled so that φᵀφ is near 1
"""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple, Protocol

import numpy as np

from leadline.arrays import Array
from leadline.defaults import DEFAULTS
from leadline.models.kernels import Gram, Kernel
from leadline.models.protocol import Dataset

CATEGORY_TREND = 2.5  # makes the main effect of a choice about as large as that of a range


class Hyperparameters(NamedTuple):
    """A length scale for each input column, and four variances."""

    lengths: Array
    signal: float
    trend: float
    noise: float
    level: float = DEFAULTS.level_variance

    def times(self, factor: float) -> "Hyperparameters":
        """With the variances multiplied."""
        return Hyperparameters(self.lengths, *(factor * variance for variance in self[1:]))


class Moments(NamedTuple):
    """A prior at some queries.

    Attributes:
        mean: (m,)
        cross: (m, n) covariances with the prior's rows.
        variance: (m,)
        pullback: From a score's derivatives by those three to its (m, D) derivative by the queries.
    """

    mean: Array | float
    cross: Array
    variance: Array
    pullback: Callable[[Array | float, Array, Array], Array]


class Prior(Protocol):
    def moments(self, x: Array) -> Moments: ...

    def with_rows(self, x: Array) -> "Prior":
        """The same prior, with more rows after its own."""


class GPPrior:
    """Its rows are those of the data. Its mean is 0."""

    def __init__(self, data: Dataset, kernel: Kernel, hyperparameters: Hyperparameters) -> None:
        self.kernel, self.hyperparameters, self._centre = kernel, hyperparameters, data.centre
        numeric, size = data.inputs.numeric, data.inputs.dimensions**-0.5
        zoom = np.where(numeric, 1 / data.width, 1.0)
        self._rates = zoom / hyperparameters.lengths
        self._linear = np.where(numeric, DEFAULTS.linear_trend, CATEGORY_TREND) * size * zoom
        if len(described := data.inputs.descriptors):  # so that the trend too learns which descriptors matter
            usual_length = DEFAULTS.category_length_scale * data.smoothness
            self._linear[described] *= usual_length / hyperparameters.lengths[described]
        self._squared, self._mean_square = numeric * DEFAULTS.quadratic_trend * size * zoom**2, data.width**2 / 12
        self.scaled, self.basis = self.expand(data.x)

    def expand(self, x: Array) -> tuple[Array, Array]:
        """The queries in units of their length scales, and their φ."""
        offset = x - self._centre
        basis = np.concatenate([offset * self._linear, (offset * offset - self._mean_square) * self._squared], axis=1)
        return offset * self._rates, basis

    def covariance(self, gram: Gram, basis: Array) -> Array:
        """(m, n), from the queries' correlations with the rows and their φ."""
        covariance = (self.hyperparameters.trend * basis) @ self.basis.T
        covariance += self.hyperparameters.signal * gram.values
        covariance += self.hyperparameters.level
        return covariance

    def moments(self, x: Array) -> Moments:
        _, signal, trend, _, level = self.hyperparameters
        scaled, basis = self.expand(x)
        gram, columns = self.kernel(scaled, self.scaled), x.shape[1]

        def pullback(by_mean: Array | float, by_cross: Array, by_variance: Array) -> Array:
            by_basis = by_cross @ self.basis + 2 * by_variance[:, None] * basis
            by_trend = by_basis[:, :columns] * self._linear
            by_trend += by_basis[:, columns:] * (x - self._centre) * (2 * self._squared)
            gradient: Array = gram.input_gradient(by_cross) * (signal * self._rates) + trend * by_trend
            return gradient

        return Moments(0.0, self.covariance(gram, basis), signal + level + trend * np.vecdot(basis, basis), pullback)

    def with_rows(self, x: Array) -> "GPPrior":
        extended, (scaled, basis) = copy(self), self.expand(x)
        extended.scaled, extended.basis = np.concatenate([self.scaled, scaled]), np.concatenate([self.basis, basis])
        return extended
