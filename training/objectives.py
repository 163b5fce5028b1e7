"""Synthetic objectives that resemble measurements. No benchmark problem is among them.

A shape maps (m, d) latent coordinates in [0, 1] to (m,) losses on any scale.
"""

from collections.abc import Callable
from copy import copy

import numpy as np
from scipy.special import expit

import leadline as ll
from leadline.arrays import Array
from leadline.space.cube import Cube

Rng = np.random.Generator
Shape = Callable[[Array], Array]


def log_uniform(rng: Rng, low: float, high: float, size: int | tuple[int, ...] = ()) -> Array:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def random_space(rng: Rng) -> dict[str, ll.Float | ll.Int | ll.Choice]:
    """Ranges, a mix with some conditions, a screen of categories, or a grid."""
    size = int(rng.choice([1, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 7, 7, 8, 8, 10, 12, 15, 20]))
    kinds = [(1, 0, 0), (0.6, 0.25, 0.15), (0, 0.1, 0.9), (0, 0.6, 0.4)][rng.choice(4, p=[0.42, 0.3, 0.18, 0.1])]
    if not kinds[0]:
        size = int(np.clip(size, 3, 10))
    most_choices = 6 if kinds[0] else np.clip(2500 ** (1.5 / size), 3, 24)
    space: dict[str, ll.Float | ll.Int | ll.Choice] = {}
    branches = size >= 5 and 0 < kinds[0] < 1 and rng.random() < 0.25
    if branches:
        space["branch"] = ll.Choice([0, 1, 2])
    for index, kind in enumerate(rng.choice(3, size - branches, p=kinds)):
        when = {"branch": rng.choice(3, rng.integers(1, 3), replace=False).tolist()} if branches and index % 2 else None
        if kind == 0:
            space[f"x{index}"] = ll.Float(0, 1, when=when)
        elif kind == 1:
            space[f"x{index}"] = ll.Int(1, int(log_uniform(rng, 3, 40 if kinds[0] else 16)), when=when)
        else:
            space[f"x{index}"] = ll.Choice(list(range(round(float(log_uniform(rng, 2, most_choices))))), when=when)
    return space


def on_grid(cube: Cube, unit: Array) -> Array:
    """The nearest unit rows that are points of the space."""
    return cube.to_unit(cube.deactivate(cube.to_values(unit)))


def gaussian_process(rng: Rng, weights: Array, optimum: Array) -> Shape:
    """A draw with a Matérn kernel, by random Fourier features."""
    smoothness = rng.choice([1.5, 2.5, 2.5, 20])
    frequencies = rng.normal(size=(len(weights), 64)) / np.sqrt(rng.gamma(smoothness, 1 / smoothness, 64))
    frequencies *= weights[:, None] * log_uniform(rng, 1.5, 9)
    phases, heights = rng.uniform(0, 2 * np.pi, 64), rng.normal(size=64)
    return lambda x: np.cos(x @ frequencies + phases) @ heights


def main_effects(rng: Rng, weights: Array, optimum: Array) -> Shape:
    """One lopsided valley for each parameter, which may level off. They add, or compound."""
    size = len(weights)
    left, right = np.exp(rng.normal(0, rng.uniform(0.2, 1.2), (2, size)))
    power, saturation = rng.uniform(1, 3, size), log_uniform(rng, 0.05, 10, size)
    compounding = log_uniform(rng, 0.05, 4) * rng.choice([-1, 1])

    def shape(x: Array) -> Array:
        effects = np.abs((x - optimum) * np.where(x > optimum, right, left)) ** power
        effects = weights * np.tanh(effects * saturation) / np.tanh(saturation)
        return np.expm1(compounding * effects).sum(axis=1) / compounding

    return shape


def bowl(rng: Rng, weights: Array, optimum: Array) -> Shape:
    """Rotated, ill-conditioned, bent and rippled to random degrees."""
    size = len(weights)
    rotation = np.eye(size) + rng.normal(size=(size, size)) * max(rng.uniform(-0.8, 2.5), 0) / size**0.5
    stretch = np.exp(rng.normal(0, rng.uniform(0, 1.3), size))
    bend = rng.normal(0, 1.5, size) * (rng.random() < 0.3)
    lopsided = np.exp(rng.normal(0, 1, size) * (rng.random() < 0.3))
    ripple, wavenumber = log_uniform(rng, 0.002, 0.06) * (rng.random() < 0.3), log_uniform(rng, 12, 70)
    root = rng.choice([1, 1, 0.5, 0.35])

    def shape(x: Array) -> Array:
        z = ((x - optimum) * np.sqrt(weights * size**0.5)) @ rotation
        z = z + bend * np.roll(z, 1, axis=1) ** 2
        heights = (z * stretch * np.where(z > 0, lopsided, 1)) ** 2 + ripple * (1 - np.cos(z * wavenumber))
        return heights.sum(axis=1) ** root

    return shape


def wells(rng: Rng, weights: Array, optimum: Array) -> Shape:
    """Several basins of different depths."""
    count = rng.integers(2, 12)
    centres, depths = rng.uniform(0, 1, (count, len(weights))), rng.uniform(0.3, 1.3, count)
    narrowness = np.exp(rng.normal(0, 0.8, centres.shape)) * weights**2 * log_uniform(rng, 6, 60)
    return lambda x: -np.linalg.norm(depths * np.exp(-((x[:, None] - centres) ** 2 * narrowness).sum(axis=2)), axis=1)


def trade_offs(rng: Rng, weights: Array, optimum: Array) -> Shape:
    """Parameters act through a few sums, such as a model's capacity, of which too little and too much both hurt."""
    size, count = len(weights), rng.integers(1, 4)
    directions = rng.normal(size=(size, count)) * weights[:, None] * (rng.random((size, count)) < 0.7) * 5
    too_much, importance = np.exp(rng.normal(-0.3, 1.2, count)), log_uniform(rng, 0.15, 1, count)
    slopes = rng.normal(size=size) * weights * log_uniform(rng, 0.02, 0.5)

    def shape(x: Array) -> Array:
        sums = (x - optimum) @ directions
        return np.log1p((sums * np.where(sums > 0, too_much, 1)) ** 2) @ importance + x @ slopes

    return shape


def thresholds(rng: Rng, weights: Array, optimum: Array) -> Shape:
    """Each parameter is harmless on one side of a threshold, and spoils the result on the other."""
    size = len(weights)
    steepness = rng.choice([-1, 1], size) * log_uniform(rng, 5, 25, size)
    threshold, harm = rng.uniform(0.1, 0.9, size), np.minimum(weights * rng.uniform(0.8, 2), 0.97)
    remainder = main_effects(rng, weights**0.5 / size**0.25, optimum)
    share = log_uniform(rng, 0.03, 0.5)
    return lambda x: share * remainder(x) - (1 - harm * expit(steepness * (x - threshold))).prod(axis=1)


def interactions(rng: Rng, weights: Array, optimum: Array) -> Shape:
    """A small random network."""
    size = len(weights)
    first = rng.normal(size=(size, 16)) * weights[:, None] * log_uniform(rng, 1.5, 8) * (rng.random((size, 16)) < 0.7)
    bias, second, last = rng.normal(size=16), rng.normal(size=(16, 16)), rng.normal(size=16)
    return lambda x: np.logaddexp(0, np.tanh((x - 0.5) @ first + bias) @ second) @ last


def steps(rng: Rng, weights: Array, optimum: Array) -> Shape:
    """A sum of boxes, as in a forest: flat pieces with jumps between them."""
    columns = rng.choice(len(weights), (40, 2), p=weights / weights.sum())
    cuts, sides = rng.uniform(-0.1, 1.1, (40, 2)), rng.choice([-1, 1], (40, 2))
    heights = rng.standard_t(3, 40)
    return lambda x: ((x[:, columns] - cuts) * sides > 0).all(axis=2) @ heights


SHAPES = (gaussian_process, main_effects, bowl, wells, trade_offs, thresholds, interactions, steps)
SHAPE_SHARES = (0.1, 0.2, 0.17, 0.06, 0.19, 0.14, 0.1, 0.04)
RESPONSES: tuple[Shape, ...] = (
    lambda z: z,
    lambda z: z,
    lambda z: np.exp(np.minimum(0.7 * z, 12)),  # a few results are huge
    expit,  # a yield or an accuracy
    lambda z: np.logaddexp(0, 1.5 * z),  # a plateau of good results
    lambda z: -np.logaddexp(0, -1.5 * z),  # a plateau of useless ones
)


def _ripples(unit: Array, wavenumbers: Array) -> Array:
    return np.sin(np.nan_to_num(unit) @ wavenumbers).sum(axis=1) / 2


class Objective:
    """A mix of shapes, on skewed ranges, through a monotone response, with roughness and a region that fails.

    Attributes:
        noise: The standard deviation to add to what the search is told.
        sample: Its values at random points.
    """

    def __init__(self, cube: Cube, rng: Rng) -> None:
        self._cube, size = cube, cube.size
        self._skew = rng.normal(0, 2.5, size) * (rng.random(size) < rng.choice([0, 0.5])) + 1e-6
        self._inactive, self._shift = rng.random(size), np.zeros(size)
        self._additions: tuple[Callable[[Array], Array], ...] = ()
        self._is_mixture = 3 <= size <= 8 and not cube.discrete.any() and rng.random() < 0.1
        self._levels = rng.random((2, size, 41))  # what each value of a choice amounts to, in two respects
        self._jagged = np.where(cube.categorical, 1.0, log_uniform(rng, 0.02, 0.6, size) * (cube.levels <= 16))
        self._jagged = np.where(cube.categorical | cube.discrete.all(), self._jagged, 0.0)

        weights = np.exp(rng.normal(0, rng.uniform(0.1, 1.3), size))
        weights *= np.where(rng.random(size) < rng.choice([0, 0, 0.3, 0.6]), 0.05, 1)
        weights /= np.linalg.norm(weights)
        optimum = 0.5 + rng.uniform(-1, 1, size) * rng.choice([0.4, 0.4, 0.7, 0.7, 1.1])  # often past a bound
        self._shapes = [SHAPES[i](rng, weights, optimum) for i in rng.choice(len(SHAPES), 3, p=SHAPE_SHARES)]
        shares = np.array([1, *log_uniform(rng, 0.03, 0.7, 2) * (rng.random(2) < 0.4)])
        shares[2] = max(shares[2], rng.uniform(0.1, 0.8) * cube.categorical.mean())

        unit = on_grid(cube, rng.random((300, size)))
        parts = self._parts(unit)
        self._shares = shares / (parts.std(axis=1) + 1e-12) / np.linalg.norm(shares)
        self._offset = self._shares @ parts.mean(axis=1) + rng.normal(0, 0.7)
        self._response, self._gain = RESPONSES[rng.integers(len(RESPONSES))], rng.uniform(0.5, 2.5)

        rough = cube.discrete.all() or rng.random() < 0.4
        self._roughness = log_uniform(rng, *((0.04, 0.4) if cube.discrete.all() else (0.005, 0.2))) * rough
        self._wavenumbers = rng.normal(0, rng.choice([30, 3000]), (size, 8))
        self._crash, self._hole = rng.normal(size=size) * (rng.random(size) < 0.6), rng.uniform(0.2, 0.8, size)
        self._hole_share = rng.choice([0, 0, 8, -8]) * (self._crash != 0)
        crash_share = rng.uniform(0.1, 0.55) * (rng.random() < 0.14)
        self._crash_at = np.quantile(self._risk(unit), 1 - crash_share) if crash_share else np.inf
        self._grain = 0.0
        self.sample = self(unit)
        spread = np.nanmedian(self.sample) - np.nanmin(self.sample)
        self._grain = spread * log_uniform(rng, 0.004, 0.06) * (rng.random() < 0.12)  # as with a count of errors
        self.noise = spread * log_uniform(rng, 0.01, 0.25) * (rng.random() < 0.15)

    def __call__(self, unit: Array) -> Array:
        """The true losses at unit rows; NaN where the trial fails."""
        z = self._shares @ self._parts(unit) - self._offset + sum(addition(unit) for addition in self._additions)
        z += self._roughness * _ripples(unit, self._wavenumbers)
        losses = self._response(self._gain * z)
        losses = np.round(losses / self._grain) * self._grain if self._grain else losses
        return np.where(self._risk(unit) > self._crash_at, np.nan, losses)

    def relative(self, distance: float, rng: Rng) -> "Objective":
        """The same task on other data, say. At a distance of 2 little is left in common."""
        other, size, cube = copy(self), self._cube.size, self._cube
        moved, mixed, roughened = distance * rng.uniform(0.1, 1, 3)
        other._shift = self._shift + rng.normal(0, 0.25 * moved, size) * ~cube.categorical
        other._levels = (self._levels + rng.normal(0, 0.25 * moved, self._levels.shape)).clip(0, 1)
        other._offset, other._gain = (
            self._offset + rng.normal(0, 0.5 * distance),
            self._gain * np.exp(rng.normal(0, 0.3)),
        )
        stranger, wavenumbers = Objective(cube, rng), rng.permuted(self._wavenumbers) * rng.uniform(0.8, 1.2)
        level = stranger._shares @ stranger._parts(on_grid(cube, rng.random((30, size)))).mean(axis=1)
        other._additions = (
            *self._additions,
            lambda unit: 0.8 * mixed * (stranger._shares @ stranger._parts(unit) - level),
            lambda unit: self._roughness * (0.3 + roughened) * _ripples(unit, wavenumbers),
        )
        return other

    def _risk(self, unit: Array) -> Array:
        """It is high on one side of a plane, or inside or outside an ellipse."""
        plain = np.nan_to_num(unit)
        return plain @ self._crash + (plain - self._hole) ** 2 @ self._hole_share

    def _parts(self, unit: Array) -> Array:
        cube = self._cube
        level = (np.nan_to_num(unit) * np.minimum(cube.levels, 40)).astype(int)
        smooth = np.expm1(self._skew * unit) / np.expm1(self._skew)
        if self._is_mixture:
            smooth = (unit + 1e-9) / (unit + 1e-9).sum(axis=1, keepdims=True) * cube.size**0.5
        latent = smooth + self._jagged * (self._levels[:, np.arange(cube.size), level] - smooth)
        first, second = np.where(np.isnan(unit), self._inactive, latent + self._shift)
        return np.array([shape(x) for shape, x in zip(self._shapes, (first, first, second), strict=True)])
