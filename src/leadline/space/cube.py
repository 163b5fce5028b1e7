"""A space as arrays, one column for each parameter.

point    a dict of plain values
values   the user's numbers; a choice is its index; NaN where a parameter is inactive
unit     values scaled to [0, 1], on a log scale where declared; each level of a grid gets an equal slice
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from leadline.arrays import Array, Mask
from leadline.plain import is_number
from leadline.space.constraints import Constraint
from leadline.space.parameters import Choice, Fidelity, Parameter
from leadline.trial import Point

if TYPE_CHECKING:
    from leadline.space.system import ConstraintSystem

BELOW_LOG_SCALE = -0.1  # where 0 lies in the unit cube: a penalty of 0 acts much like the smallest one


class Cube:
    """Converts between points, values and the unit cube, many rows at a time.

    Attributes:
        low, high: The smallest and the largest value that may be proposed.
        step: The distance between two levels, or 0 for a continuous parameter.
        levels: How many values each parameter has; infinite for a continuous one.
        categorical: Which parameters have no order.
        choices: The columns of every `Choice`, ordered or not.
        is_fidelity: Which column, if any, is the `Fidelity`.
        context: Which parameters are measured and not set. They are NaN where unknown.
        tunable: Which other parameters have more than one value.
        ranged: Which of those have an order, and so a middle and two ends.
        conditions: For each conditional column, parents first: its parents' columns and the values that activate it.
    """

    def __init__(
        self,
        parameters: Mapping[str, Parameter],
        conditions: Mapping[str, Mapping[str, Mapping[Any, Any]]],
        constraints: Sequence[Constraint],
    ) -> None:
        self.parameters, self.constraints = parameters, constraints
        self.column = {name: i for i, name in enumerate(parameters)}
        self.size = len(parameters)
        self.low, self.high, self.step, self._digits, log = np.array([_axis(p) for p in parameters.values()]).T
        self.log, self.discrete = log > 0, self.step > 0
        self.categorical = np.array([isinstance(p, Choice) and not p.ordered for p in parameters.values()])
        self.choices = [i for i, p in enumerate(parameters.values()) if isinstance(p, Choice)]
        self.periodic = np.array([not isinstance(p, Choice) and p.periodic for p in parameters.values()])
        self.is_fidelity = np.array([isinstance(p, Fidelity) for p in parameters.values()])
        self.context = np.array([p.context for p in parameters.values()])
        self.tunable = (self.low < self.high) & ~self.is_fidelity & ~self.context
        self.ranged = self.tunable & ~self.categorical
        self._safe_step = np.where(self.discrete, self.step, 1.0)
        self.levels = np.where(self.discrete, np.rint((self.high - self.low) / self._safe_step) + 1, np.inf)
        self._any_log, self._any_discrete = bool(self.log.any()), bool(self.discrete.any())
        margin = self.step / 2
        self._origin = self._scaled(self.low - np.where(self.log, np.minimum(margin, self.low / 2), margin))
        self._span = self._scaled(self.high + margin) - self._origin
        self.conditions = {
            self.column[name]: [
                (self.column[parent], self.from_points([{parent: v} for v in on.values()])[:, self.column[parent]])
                for parent, on in parents.items()
            ]
            for name, parents in conditions.items()
        }

    def from_points(self, points: Sequence[Point]) -> Array:
        columns = [
            [p.index(point[name]) if name in point else math.nan for point in points]
            if isinstance(p, Choice)
            else [value if is_number(value := point.get(name)) else math.nan for point in points]
            for name, p in self.parameters.items()
        ]
        values: Array = np.array(columns, float).T + 0.0
        return values  # -0.0 becomes 0.0, so that equal rows have equal bytes

    def to_point(self, values: Array) -> dict[str, Any]:
        return {
            name: p.labels[round(value)] if isinstance(p, Choice) else int(value) if p.integer else value
            for (name, p), value in zip(self.parameters.items(), values.tolist(), strict=True)
            if not math.isnan(value)
        }

    def to_unit(self, values: Array) -> Array:
        """Values far outside their range are drawn in, so that they cannot swamp a model."""
        unit: Array = (self._scaled(values) - self._origin) / self._span
        if self._any_log:
            unit = np.where(self.log & (values <= 0), BELOW_LOG_SCALE, unit)
        return np.minimum(np.maximum(unit, -2.0), 3.0)

    def to_values(self, unit: Array) -> Array:
        """The nearest values that may be proposed, but for conditions and constraints."""
        values = self._origin + unit * self._span
        if self._any_log:
            np.exp(values, out=values, where=self.log)
            values = np.where(unit <= 0, self.low, np.where(unit >= 1, self.high, values))  # exp(log(x)) is not x
        return self.rounded(values)

    def rounded(self, values: Array, columns: Any = slice(None)) -> Array:
        """On the grid and within the bounds. `columns` is each value's parameter, where they are no whole rows."""
        low = self.low[columns]
        if self._any_discrete:
            step, digits = self._safe_step[columns], self._digits[columns]
            grid = low + np.rint((values - low) / step) * step
            values = np.where(self.discrete[columns], np.rint(grid * digits) / digits, values)
        within: Array = np.minimum(np.maximum(values, low), self.high[columns]) + 0.0
        return within

    def at_full_level(self, values: Array) -> Array:
        """The same rows, with the `Fidelity` at its highest value."""
        return np.where(self.is_fidelity, self.high, values)

    def is_active(self, column: int, values: Array) -> Mask:
        """In which rows a parameter's condition holds."""
        active = np.ones(len(values), bool)
        for parent, activating in self.conditions.get(column, ()):
            levels = np.rint(values[:, parent]) if parent in self.choices else values[:, parent]
            active &= (levels[:, None] == activating).any(axis=1)
        return active

    def deactivate(self, values: Array) -> Array:
        """Sets to NaN, in place, each parameter whose condition does not hold."""
        for column in self.conditions:
            values[~self.is_active(column, values), column] = np.nan
        return values

    def columns(self, values: Array, names: Sequence[str]) -> dict[str, Array]:
        return {name: values[:, self.column[name]] for name in names if name in self.column}

    @cached_property
    def system(self) -> "ConstraintSystem":
        """The parameter constraints, of which there must be some."""
        from leadline.space.system import ConstraintSystem  # scipy.sparse is slow to import

        return ConstraintSystem(self.parameters, [clause for each in self.constraints for clause in each.clauses])

    def allows(self, values: Array, rounded: bool = False) -> Mask:
        """Which rows meet the parameter constraints."""
        return self.system.allows(values, rounded) if self.constraints else np.ones(len(values), bool)

    def grid(self, fixed: Array, most: int) -> Array | None:
        """Every allowed point that has the values in `fixed` (NaN: any), or None if that takes over `most` rows."""
        rows, free = fixed[None].copy(), np.isnan(fixed) & ~self.context
        order = [i for i in range(self.size) if i not in self.conditions] + list(self.conditions)
        for place, column in enumerate(order):
            if free[column] and self.constraints and self.discrete[column] and len(rows) * self.levels[column] > most:
                rows = self._pruned(rows, [i for i in order[place:] if free[i] or i in self.conditions], most)
            active = self.is_active(column, rows)
            rows[~active, column] = np.nan
            if not active.any() or not free[column]:
                continue
            if active.sum() * self.levels[column] > most:
                return None
            grown = np.repeat(rows[active], int(self.levels[column]), axis=0)
            grown[:, column] = np.tile(self._levels_of(column), active.sum())
            rows = np.vstack([rows[~active], grown])
        held = ~np.isnan(fixed) & ~self.context
        allowed: Array = rows[self.allows(rows) & ~np.isnan(rows[:, held]).any(axis=1)]
        return allowed

    def _pruned(self, rows: Array, undecided: list[int], most: int) -> Array:
        """The rows that some levels of the undecided columns may complete to an allowed point."""
        if (self.levels[undecided] > most).any():
            return rows
        names = list(self.parameters)
        levels = {names[i]: self._levels_of(i) for i in undecided}
        for column in self.conditions.keys() & undecided:  # it may turn out inactive, or keep a value that is held
            levels[names[column]] = np.concatenate([levels[names[column]], [np.nan], rows[:1, column]])
        kept: Array = rows[self.system.may_allow(rows, levels)]
        return kept

    def _levels_of(self, column: int) -> Array:
        return self.rounded(self.low[column] + self.step[column] * np.arange(self.levels[column]), column)

    def _scaled(self, values: Array) -> Array:
        if not self._any_log:
            return values
        return np.log(np.maximum(values, 1e-300), out=values.copy(), where=self.log)


def row_keys(values: Array) -> Iterator[bytes]:
    """A key for each row, equal for equal points."""
    return (row.tobytes() for row in np.where(np.isnan(values), np.inf, values))


def _axis(parameter: Parameter) -> tuple[float, float, float, float, bool]:
    """Lowest and highest value, step, the power of ten that makes every level whole, and `log`."""
    if isinstance(parameter, Choice):
        return 0, len(parameter.labels) - 1, 1, 1, False
    low, high, step = parameter.low, parameter.high, parameter.step
    if low == high:
        return low, high, abs(low) or 1, 1, False
    if step is None:
        return low, high, 0, 1, parameter.log
    places = max(0, *(-int(Decimal(repr(number)).as_tuple().exponent) for number in (low, step)))
    count = math.floor((high - low) / step + 1e-9)
    top = min(round(low + count * step, places), high)
    if parameter.periodic and count > 1 and math.isclose(top, high):
        top = round(top - step, places)  # the same angle as `low`
    return low, high if isinstance(parameter, Fidelity) else top, step, 10.0 ** min(places, 300), parameter.log
