"""A kernel for a function that repeats, with periods that are learned. A column's length scale is its period.

log k(a, b) = Σ  SHARPNESS · (cos 2π(a − b) − 1) − DRIFT · (a − b)² / 2
"""

from typing import NamedTuple

import numpy as np

from leadline.arrays import Array
from leadline.models.gp_fit import NegativeLogPosterior
from leadline.models.gp_prior import Hyperparameters
from leadline.models.kernels import squared_distances
from leadline.models.protocol import Dataset

SHARPNESS = 0.5  # how much detail there is within one period
DRIFT = 0.002  # lets one period differ a little from the next
CYCLES = np.concatenate([[0.1, 0.25, 0.5], np.arange(0.75, 12.1, 0.25)])  # in a range: the periods that are tried


class Periodic:
    def __call__(self, a: Array, b: Array) -> "PeriodicGram":
        wound = _wound(a), _wound(b)
        values = np.exp(-0.5 * squared_distances(*wound))
        return PeriodicGram(a, b, values, *wound)

    def frequencies(self, count: int, columns: int, rng: np.random.Generator) -> Array:
        up, down = rng.poisson(SHARPNESS / 2, (2, count, columns))
        waves: Array = 2 * np.pi * (up - down) + DRIFT**0.5 * rng.standard_normal((count, columns))
        return waves

    def first_hyperparameters(self, data: Dataset, ard: bool) -> Hyperparameters:
        """The evidence has a peak near every multiple of a period, so each parameter's are tried in turn."""
        evidence = NegativeLogPosterior(data, self, ard)
        theta = evidence.centre.copy()
        theta[: evidence.groups], theta[-1] = np.log(4.0), -3.0  # noise stands in for the periods not yet found
        for group in np.unique(evidence.owner[data.inputs.numeric]):
            tried = np.tile(theta, (len(CYCLES), 1))
            tried[:, group] = -np.log(CYCLES)
            theta = min(tried, key=lambda row: evidence.loss(row)[1])
        return evidence.loss(theta)[0].hyperparameters


class PeriodicGram(NamedTuple):
    a: Array
    b: Array
    values: Array
    wound_a: Array
    wound_b: Array

    def input_gradient(self, weights: Array) -> Array:
        return self._pulled(self.values * weights, np.ones(self.b.shape))

    def length_scale_gradient(self, weights: Array) -> Array:
        mixed = self.values * weights
        return self._pulled(mixed, self.b) - self.a * self._pulled(mixed, np.ones(self.b.shape))

    def _pulled(self, mixed: Array, factors: Array) -> Array:
        """Σⱼ mixedᵢⱼ · factorsⱼ · ∂ log k(aᵢ, bⱼ) / ∂aᵢ, for each column."""
        cos, sin, line = np.split(self.wound_a, 3, axis=1)
        cos_b, sin_b, line_b = (mixed @ (part * factors) for part in np.split(self.wound_b, 3, axis=1))
        by_inputs: Array = 2 * np.pi * (cos * sin_b - sin * cos_b) + DRIFT**0.5 * (line_b - line * (mixed @ factors))
        return by_inputs


def _wound(x: Array) -> Array:
    """Each column wound on a helix. The kernel is an RBF there."""
    turn = 2 * np.pi * x
    return np.hstack([SHARPNESS**0.5 * np.cos(turn), SHARPNESS**0.5 * np.sin(turn), DRIFT**0.5 * x])
