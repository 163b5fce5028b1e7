"""Points that may be proposed: the part of a space that one request leaves open, and designs to start from."""

from functools import cached_property
from typing import Literal

import numpy as np

from leadline.arrays import Array
from leadline.errors import InvalidValue
from leadline.space.cube import Cube
from leadline.space.parameters import Choice

Design = Literal["sobol", "lhs", "random"]
LARGEST_GRID = 2_000_000  # entries: a finite space up to this size can be listed


class Region:
    """The space with some parameters held, or those rows of a candidate set that have the held values.

    Args:
        cube: The space.
        fixed: One row of values, NaN for each parameter that is free, and for a context that is unknown.
        candidates: The only rows that may be proposed, or None.
    """

    def __init__(self, cube: Cube, fixed: Array, candidates: Array | None = None) -> None:
        self.cube, self.fixed, self.free = cube, fixed, np.isnan(fixed) & ~cube.context
        self.has_fixed = not np.isnan(fixed).all()
        self._required = ~self.free & ~cube.context  # a point must have these, so they must be active
        if candidates is not None and self._required.any():
            candidates = candidates[
                np.isclose(candidates[:, self._required], fixed[self._required], 1e-9, 0).all(axis=1)
            ]
        if candidates is not None and cube.context.any():
            candidates = cube.deactivate(np.where(cube.context, fixed, candidates))
            candidates = candidates[cube.allows(candidates, rounded=True)]
        self.candidates = candidates

    @classmethod
    def whole(cls, cube: Cube, candidates: Array | None = None) -> "Region":
        """The whole space. Rows of the candidate set that lie outside it are left out."""
        if candidates is not None:
            candidates = cube.deactivate(candidates + 0.0)
            candidates[:, cube.context] = np.nan
            low, high = np.array(
                [(0, np.inf) if isinstance(p, Choice) else (p.low, p.high) for p in cube.parameters.values()]
            ).T
            kept = ~((candidates < low) | (candidates > high)).any(axis=1) & cube.allows(candidates, rounded=True)
            candidates = candidates if kept.all() else candidates[kept]
        return cls(cube, np.full(cube.size, np.nan), candidates).with_room()

    def with_fixed(self, fixed: Array) -> "Region":
        return Region(self.cube, fixed + 0.0, self.candidates).with_room()

    def at_full_level(self) -> "Region":
        """The region with a free fidelity held at its highest value."""
        if not (self.free & self.cube.is_fidelity).any():
            return self
        return Region(self.cube, self.cube.at_full_level(self.fixed))

    @cached_property
    def listed(self) -> Array | None:
        """Every point, where there are few enough."""
        if self.candidates is not None:
            return self.candidates
        return self.cube.grid(self.fixed, LARGEST_GRID // self.cube.size)

    @cached_property
    def is_small(self) -> bool:
        """Whether scoring every point is as quick as searching."""
        return self.candidates is None and self.cube.grid(self.fixed, 2000) is not None

    def to_feasible(self, unit: Array, rng: np.random.Generator, mend: bool = True) -> Array:
        """Rows of the unit cube as values that may be proposed. Rows that cannot be made so are left out."""
        values = self.cube.to_values(unit)
        if not self.free.all():
            values = np.where(self.free, values, self.fixed)
        if self.cube.conditions:
            values = self.cube.deactivate(values)
            values = values[~np.isnan(values[:, self._required]).any(axis=1)]
        if self.cube.constraints:
            from leadline.space.repair import repair  # scipy.sparse is slow to import

            values = repair(self.cube, values, self.free, rng) if mend else values[self.cube.allows(values)]
        return values

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Up to `count` random points: uniform ones where that is within reach, and repaired ones otherwise."""
        if self.candidates is not None:
            rows = self.candidates
            return rows[rng.integers(len(rows), size=count)] if len(rows) else rows
        unit = rng.random((count + 50 * bool(self.cube.constraints), self.cube.size))
        found = self.to_feasible(unit, rng, mend=False)
        if len(found) < count and self.cube.constraints:
            found = self.to_feasible(unit, rng)
        return found[:count]

    def nearest(self, unit: Array, count: int = 20) -> Array:
        """The rows of the candidate set nearest to the first of some unit rows, nearest first."""
        assert self.candidates is not None
        if not len(unit):
            return self.candidates[:0]
        distance = np.zeros(len(self.candidates), np.float32)
        for column, wanted, categorical in zip(self._candidate_columns, unit[0], self.cube.categorical, strict=True):
            gap = np.abs(column - np.float32(0.5 if np.isnan(wanted) else wanted))
            distance += (gap > 1e-6) * np.float32(0.3) if categorical else gap * gap
        near = np.argpartition(distance, min(count, len(distance) - 1))[:count]
        return self.candidates[near[np.argsort(distance[near], kind="stable")]]

    @cached_property
    def _candidate_columns(self) -> Array:
        assert self.candidates is not None
        columns = np.empty(self.candidates.shape[::-1], np.float32)
        for i in range(0, len(self.candidates), 50_000):
            columns[:, i : i + 50_000] = np.nan_to_num(self.cube.to_unit(self.candidates[i : i + 50_000]), nan=0.5).T
        return columns  # type: ignore[return-value]

    def with_room(self) -> "Region":
        """Refuses constraints, or held values, that leave no point."""
        rng = np.random.default_rng(0)
        if any(len(self.sample(count // self.cube.size + 1, rng)) for count in (100, 5_000, 100_000)):
            return self
        if self.listed is not None and len(self.listed):
            return self
        held = f" with fixed={self.cube.to_point(self.fixed)!r}" if self.has_fixed else ""
        if self.candidates is not None:
            raise InvalidValue(f"No row of candidates= lies inside the space{held}. Widen it, or add rows.")
        texts = [constraint.text for constraint in self.cube.constraints]
        named = ", ".join(map(repr, texts[:20])) + ", ..." * (len(texts) > 20) or "of when="
        raise InvalidValue(f"No point{held} was found that meets the constraints {named}. Loosen them or the bounds.")


def unit_design(kind: Design, count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """`count` well-spread rows of the unit cube."""
    if kind == "random":
        return rng.random((count, dimensions))
    if kind == "lhs":
        slices = rng.permuted(np.tile(np.arange(count), (dimensions, 1)), axis=1).T
        stratified: Array = (slices + rng.random((count, dimensions))) / count
        return stratified
    from scipy.stats.qmc import Sobol  # slow to import

    points: Array = Sobol(dimensions, seed=rng).random_base2((count - 1).bit_length())[:count]
    return points
