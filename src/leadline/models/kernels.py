"""Correlation between inputs that were already divided by their length scales."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from leadline.space.constraints import Array


class Gram(Protocol):
    """A kernel evaluated between (m, D) rows `a` and (n, D) rows `b`. `weights` broadcast to (m, n)."""

    @property
    def values(self) -> Array:
        """(m, n) correlations; 1 at distance 0."""

    def pull(self, weights: Array) -> Array:
        """(m, D): the derivative of each row's weighted sum by that row of `a`."""

    def stretch(self, weights: Array) -> Array:
        """(m, D): the derivative of each row's weighted sum by the log of each column's length scale."""


Kernel = Callable[[Array, Array], Gram]


class Radial(NamedTuple):
    """A kernel that depends on the distance alone, so that no derivative needs an m × n × D array.

    Attributes:
        profile: From squared distances, which it may overwrite, to the correlations and a function that gives their
            derivative by the squared distance.
    """

    profile: Callable[[Array], tuple[Array, Callable[[], Array]]]

    def __call__(self, a: Array, b: Array) -> "RadialGram":
        squared = (-2 * a) @ b.T
        squared += np.einsum("ij,ij->i", a, a)[:, None]
        squared += np.einsum("ij,ij->i", b, b)
        return RadialGram(a, b, *self.profile(np.abs(squared, out=squared)))


class RadialGram(NamedTuple):
    a: Array
    b: Array
    values: Array
    slope: Callable[[], Array]

    def pull(self, weights: Array) -> Array:
        mixed = self.slope() * weights
        return 2 * (self.a * mixed.sum(axis=1)[:, None] - mixed @ self.b)

    def stretch(self, weights: Array) -> Array:
        a, b, mixed = self.a, self.b, self.slope() * weights
        return -2 * (a * (a * mixed.sum(axis=1)[:, None] - 2 * (mixed @ b)) + mixed @ (b * b))


def _matern52(squared: Array) -> tuple[Array, Callable[[], Array]]:
    squared *= 5
    near = np.sqrt(squared)
    decay = np.exp(-near)
    near += 1
    near *= decay
    decay *= squared
    decay *= 1 / 3
    decay += near
    return decay, lambda: near * (-5 / 6)


MATERN52 = Radial(_matern52)
