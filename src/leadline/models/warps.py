"""Monotone maps of results that make them look like draws from a Gaussian process."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from leadline.arrays import Array

STRAIGHT = 1e3
FAR = 6.0  # times the median's distance from the best: past it, results are drawn in whatever the bend


class Shape(NamedTuple):
    """A kind of warp.

    Attributes:
        bend: Small for a sharp logarithm, `STRAIGHT` for none.
        presumed: The quantile of the results that an unexplored point is presumed to give.
        sign: 1 stretches the low results and draws in the high ones; −1 does the opposite.
        margin: An unexplored point is presumed to be worse than that by so many standard deviations of the results.
    """

    bend: float
    presumed: float = 0.85
    sign: int = 1
    margin: float = 0.0


MILD = Shape(1.0)
UNBENT = Shape(STRAIGHT, 0.5)
LABELS = Shape(np.inf)
TWO_SIDED = (UNBENT, *(Shape(bend, 0.5, sign) for sign in (1, -1) for bend in (1.0, 0.2)))


class Warp(NamedTuple):
    """Roughly log(1 + (y − best) / (bend · spread)), standardized. It is straight below the best.

    Attributes:
        best: The lowest result; the highest under a negative sign.
        spread: From there to the median, with its sign.
        bend: As in `Shape`.
        origin: The bent value that maps to 0.
        scale: The bent distance that maps to 1, with the same sign as `spread`.
    """

    best: float
    spread: float
    bend: float
    origin: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, y: Array, shape: Shape) -> "Warp":
        if shape is LABELS:
            return cls(0.0, 1.0, STRAIGHT)
        ranked = np.sort(y)[:: shape.sign]
        best = float(ranked[0])
        others = ranked[ranked != best]
        spread = float(others[(len(others) - 1) // 2]) - best if len(others) else shape.sign * (abs(best) or 1.0)
        spread = shape.sign * max(abs(spread), 1e-150)
        bent = cls(best, spread, shape.bend)(ranked)
        deviation = float(bent.std())
        origin = float(bent[:: shape.sign][round(shape.presumed * (len(bent) - 1))]) + shape.margin * deviation
        return cls(best, spread, shape.bend, origin, shape.sign * (deviation or 1.0))

    def __call__(self, y: Array) -> Array:
        u = (y - self.best) / self.spread
        bent = np.log1p(np.maximum(u, 0) / self.bend) * self.bend + np.minimum(u, 0)
        edge = np.log1p(FAR / self.bend) * self.bend
        beyond = np.log1p(np.log1p(np.maximum(bent - edge, 0) / edge)) * edge
        warped: Array = (np.minimum(bent, edge) + beyond - self.origin) / self.scale
        return warped

    def invert(self, z: Array) -> Array:
        bent, edge = z * self.scale + self.origin, np.log1p(FAR / self.bend) * self.bend
        bent = np.minimum(bent, edge) + np.expm1(np.expm1(np.clip(bent / edge - 1, 0, 5))) * edge
        u = np.expm1(np.clip(bent / self.bend, 0, 300)) * self.bend + np.minimum(bent, 0)
        raw: Array = self.best + self.spread * u
        return raw

    def width(self, y: Array, error: Array) -> Array:
        """How large a standard error around `y` is after warping."""
        return (self(y + error) - self(y - error)) / 2


def mid_ranks(values: Array) -> Array:
    """Between 0 and 1; ties share their mean."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(values))


def rank_correlation(first: Array, second: Array) -> float:
    """Spearman's; 0 where either is constant."""
    first, second = mid_ranks(first) - 0.5, mid_ranks(second) - 0.5
    return float(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-30))


def rank_scores(targets: Array, mean: Array, variance: Array) -> Array:
    """For each row of (warps, n) targets, the log probability that left-out predictions put each near its true rank.

    Ranks mean the same under every warp, so that no Jacobian is needed and ties do no harm.
    """
    order = np.argsort(targets[0], kind="stable")
    ranked, mean, variance = targets[:, order], mean[:, order], variance[order]
    count = len(order)
    std = np.sqrt(variance * ((ranked - mean) ** 2 / variance).mean(axis=1, keepdims=True) + 1e-12)
    ends = np.full((len(targets), 1), np.inf)
    fences = np.hstack([-ends, ranked, ends])
    below = fences[:, np.searchsorted(ranked[0], ranked[0], "left")]
    above = fences[:, np.searchsorted(ranked[0], ranked[0], "right") + 1]
    chance = ndtr((above - mean) / std) - ndtr((below - mean) / std)
    scores: Array = np.log(chance + 0.02 / count) @ np.linspace(1.0, 0.5, count)
    return scores
