"""From the unit cube to the columns that models see."""

import numpy as np

from leadline.arrays import Array
from leadline.models.descriptors import distinct_descriptors
from leadline.models.kernels import squared_distances
from leadline.space.cube import Cube
from leadline.space.parameters import Choice

ONE_HOT = 0.5**0.5  # two different categories are then 1 apart, like the ends of a range
MOST_ONE_HOT = 100
# Where a choice has descriptors: the variance of a value's own effect, and that of theirs before any is learned. The
# first stays large, because descriptors explain little of most real screens: 0 to 25% of an untried value's effect.
OWN_SHARE, DESCRIBED_SHARE = 0.55, 0.35


class Inputs:
    """A number is its unit value, an angle a point on a circle, a category one-hot. An inactive one sits in the middle.

    Attributes:
        cube: The space.
        owner: For each column, the index of its parameter.
        group: For each column, the index of its length scale. A parameter's has that parameter's index, however many
            columns it has. Each descriptor of a choice has one more, so that the useful ones can stand out.
        group_owner: For each length scale, the index of its parameter.
        descriptors: The indices of the columns that are descriptors.
        numeric: Which columns are a number each.
        dimensions: How many parameters have more than one value; at least 1.
    """

    def __init__(self, cube: Cube) -> None:
        self.cube, self.dimensions = cube, max(int(np.count_nonzero(cube.low < cube.high)), 1)
        self._plain = np.flatnonzero(~cube.categorical & ~cube.periodic)
        self._angles = np.flatnonzero(cube.periodic)
        self._categories = np.flatnonzero(cube.categorical)
        choices = [p for p in cube.parameters.values() if isinstance(p, Choice) and not p.ordered]
        encodings = [_category_columns(choice) for choice in choices]
        self._tables = [_category_table(np.hstack(encoding)) for encoding in encodings]
        repeated = [np.full(table.shape[1], i) for i, table in zip(self._categories, self._tables, strict=True)]
        self.owner = np.concatenate([self._plain, self._angles, self._angles, *repeated])
        self.numeric = np.arange(len(self.owner)) < len(self._plain)
        is_descriptor = np.zeros(len(self.owner), bool)
        for column, (own, _) in zip(self._categories, encodings, strict=True):
            is_descriptor[np.flatnonzero(self.owner == column)[own.shape[1] :]] = True
        self.group = np.where(is_descriptor, cube.size + np.cumsum(is_descriptor) - 1, self.owner)
        self.group_owner = np.append(np.arange(cube.size), self.owner[is_descriptor])
        self.descriptors = np.flatnonzero(is_descriptor)

    def encode(self, unit: Array) -> Array:
        """(m, d) unit rows, NaN where inactive, to (m, D) model inputs."""
        parts = [unit if len(self._plain) == len(self.owner) else unit[:, self._plain]]
        if len(self._angles):
            turn = 2 * np.pi * unit[:, self._angles]
            parts += [0.5 + np.cos(turn) / np.pi, 0.5 + np.sin(turn) / np.pi]
        if self._tables:
            picked = unit[:, self._categories] * self.cube.levels[self._categories]
            picked = np.where(picked >= 0, picked, -1).astype(int).T
            parts += [table.take(rows, axis=0) for table, rows in zip(self._tables, picked, strict=True)]
        x = np.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]
        return np.where(np.isnan(x), 0.5, x)

    def decode(self, x: Array) -> Array:
        """Undoes `encode`. A parameter that was inactive gets some value."""
        unit = np.empty((len(x), self.cube.size))
        unit[:, self._plain] = x[:, self.numeric]
        for column in self._angles:
            cos, sin = x[:, self.owner == column].T - 0.5
            unit[:, column] = np.arctan2(sin, cos) / (2 * np.pi) % 1
        for column, table in zip(self._categories, self._tables, strict=True):
            nearest = squared_distances(x[:, self.owner == column], table[:-1]).argmin(axis=1)
            unit[:, column] = (nearest + 0.5) / self.cube.levels[column]
        return unit

    def input_gradient(self, unit: Array, gradient: Array) -> Array:
        """A derivative by the model inputs as one by the unit values; 0 for categories."""
        plain, angles = len(self._plain), len(self._angles)
        by_numbers = gradient[:, :plain]
        if plain == len(self.owner):
            return by_numbers
        by_inputs = np.zeros(unit.shape)
        by_inputs[:, self._plain] = by_numbers
        if angles:
            turn = 2 * np.pi * unit[:, self._angles]
            by_cos, by_sin = gradient[:, plain : plain + angles], gradient[:, plain + angles : plain + 2 * angles]
            by_inputs[:, self._angles] = 2 * (by_sin * np.cos(turn) - by_cos * np.sin(turn))
        return by_inputs


def _category_columns(choice: Choice) -> tuple[Array, Array]:
    """For each label: the columns that tell it from the others, and those of its descriptors."""
    count = len(choice.labels)
    if count <= MOST_ONE_HOT:
        own = np.eye(count) - 1 / count
    else:  # random signs are nearly as far from each other, in far fewer columns
        own = np.random.default_rng(0).choice([-1.0, 1.0], (count, MOST_ONE_HOT)) / MOST_ONE_HOT**0.5
    descriptors = distinct_descriptors(np.array(choice.features, float)) if choice.features else own[:, :0]
    if not descriptors.size:
        return own, descriptors
    return OWN_SHARE**0.5 * own, DESCRIBED_SHARE**0.5 * descriptors


def _category_table(columns: Array) -> Array:
    """One row for each label, around 0.5, and a last one for a choice that is inactive or a label no longer offered."""
    rows: Array = 0.5 + ONE_HOT * np.vstack([columns, np.zeros(columns.shape[1])])
    return rows
