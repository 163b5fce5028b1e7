"""What a study optimizes, and how its objectives follow from the measured results."""

import math
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from leadline.arrays import Array
from leadline.errors import InvalidType, InvalidValue, near_match
from leadline.search.goals.bounds import SIDES, Columns, just_inside, worst_case
from leadline.search.goals.shapes import Interval, Ramp, beyond_plateaus, desirability
from leadline.space import Constraint, Formula, Parameter, Space
from leadline.space.constraints import as_columns
from leadline.trial import Point

Names = str | Iterable[str] | None
ByName = Mapping[str, Any] | None

DESIRABILITY = "desirability"
UNLIMITED = Interval(-math.inf, math.inf)


@dataclass(frozen=True)
class Goal:
    """The objectives, the outcome constraints, and the results that they are worked out from.

    Attributes:
        objectives: Those to minimize, those to maximize, those to match, and then "desirability".
        signs: For each objective, 1 to minimize it and -1 to maximize it. A match has 1, for its distance.
        constraints: The outcome constraints.
        cost: The result that says what a trial cost.
        match: The interval that each matched result should lie in.
        desirability: The ramp of each result that counts in the objective "desirability".
        computed: The formula of each computed result, after those that it uses.
        result_ranges: The values that each result can have.
    """

    objectives: tuple[str, ...]
    signs: tuple[int, ...]
    constraints: tuple[Constraint, ...] = ()
    cost: str | None = None
    match: Mapping[str, Interval] = field(default_factory=dict)
    desirability: Mapping[str, Ramp] = field(default_factory=dict)
    computed: Mapping[str, Formula] = field(default_factory=dict)
    result_ranges: Mapping[str, Interval] = field(default_factory=dict)
    parameters: Mapping[str, Parameter] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def declare(
        cls,
        space: Space,
        minimize: Names = None,
        maximize: Names = None,
        cost: str | None = None,
        match: ByName = None,
        desirability: ByName = None,
        weights: ByName = None,
        computed: ByName = None,
        result_ranges: ByName = None,
    ) -> "Goal":
        """The goal that a user's keywords state, checked against the space."""
        if cost is not None and (not isinstance(cost, str) or not cost):
            raise InvalidType(f"cost={cost!r} must be the name of a result, such as 'seconds'.")
        lower, higher = _names(minimize, "minimize"), _names(maximize, "maximize")
        matched = _intervals(match, "match", "{'pH': 7.4, 'size': (70, 90)}")
        ramps = _ramps(desirability, weights)
        overall = (DESIRABILITY,) if ramps else ()
        higher = tuple(name for name in higher if name not in overall)
        if not (lower or higher or matched or ramps):
            lower = ("value",)
        goal = cls(
            objectives=(*lower, *higher, *matched, *overall),
            signs=(1,) * len(lower) + (-1,) * len(higher) + (1,) * len(matched) + (-1,) * len(overall),
            constraints=space.result_constraints,
            cost=cost,
            match=matched,
            desirability=ramps,
            computed=_formulas(computed, space),
            result_ranges=_intervals(result_ranges, "result_ranges", "{'yield': (0, 100)}"),
            parameters=space.parameters,
        )
        goal._require_distinct_names()
        goal._require_reachable()
        for text in goal._expressions:
            text.require_quoted([*goal.results, *goal.result_ranges])
        return goal

    def describe(self) -> dict[str, Any]:
        """The keywords that declare it, as plain data. Those that are empty are left out."""
        plain = {name: sign for name, sign in self._signs.items() if name not in self.match}
        keywords = {
            "minimize": [name for name, sign in plain.items() if sign > 0],
            "maximize": [name for name, sign in plain.items() if sign < 0 and not self._is_desirability(name)],
            "cost": self.cost,
            "match": {name: interval.describe() for name, interval in self.match.items()},
            "desirability": {name: list(ramp.points) for name, ramp in self.desirability.items()},
            "weights": {name: ramp.weight for name, ramp in self.desirability.items() if ramp.weight != 1},
            "computed": {name: formula.text for name, formula in self.computed.items()},
            "result_ranges": {name: interval.describe() for name, interval in self.result_ranges.items()},
        }
        return {keyword: value for keyword, value in keywords.items() if value}

    @cached_property
    def aims(self) -> dict[str, str]:
        """Each objective in words, such as "minimize loss" or "match size 70 to 90"."""
        aims = {name: f"{'minimize' if sign > 0 else 'maximize'} {name}" for name, sign in self._signs.items()}
        aims |= {name: f"match {name} {interval}" for name, interval in self.match.items()}
        if self.desirability:
            *others, last = self.desirability
            aims[DESIRABILITY] += f" of {', '.join(others)} and {last}" if others else f" of {last}"
        return aims

    @cached_property
    def results(self) -> tuple[str, ...]:
        """Every result that the search uses, objectives first."""
        in_formulas = (name for formula in self.computed.values() for name in formula.results)
        cost = [self.cost] if self.cost else []
        names = [*self.objectives, *self.desirability, *self.constrained, *cost, *in_formulas, *self.computed]
        return tuple(dict.fromkeys(names))

    @cached_property
    def constrained(self) -> tuple[str, ...]:
        """The results that the outcome constraints name."""
        return tuple(dict.fromkeys(name for constraint in self.constraints for name in constraint.results))

    @cached_property
    def clauses(self) -> tuple[Constraint, ...]:
        """The outcome constraints, split at each "and". Each side of `70 <= size <= 90` is smooth; the whole is not."""
        parts = []
        for constraint in self.constraints:
            for clause in constraint.clauses:
                parts.append(part := copy(constraint))
                part.clauses = (clause,)
        return tuple(parts)

    @cached_property
    def measured(self) -> tuple[str, ...]:
        """The results that the user gives. The others are derived from these and from the parameters."""
        return tuple(name for name in self.results if not self.is_derived(name))

    def is_derived(self, name: str) -> bool:
        return name in self.computed or self._is_desirability(name)

    @property
    def is_composite(self) -> bool:
        """Whether an objective is a known function of what is measured, and so needs no model of its own."""
        return bool(self.match) or any(map(self.is_derived, self.objectives))

    def inputs(self, names: Iterable[str]) -> tuple[str, ...]:
        """The measured results and the parameters that these results depend on."""
        needed = dict.fromkeys(names)
        if self.desirability and DESIRABILITY in needed:
            needed |= dict.fromkeys(self.desirability)
        for name, formula in reversed(list(self.computed.items())):
            if name in needed:
                needed |= dict.fromkeys(formula.names)
        return tuple(name for name in needed if not self.is_derived(name))

    def measured_inputs(self, names: Iterable[str]) -> list[str]:
        """`inputs` without the parameters."""
        return [name for name in self.inputs(names) if name in self.measured]

    def is_known(self, names: Iterable[str]) -> bool:
        """Whether formulas give these results from the parameters alone, so that nothing needs to be measured."""
        names = list(names)
        in_formulas = all(name in self.computed for name in names)
        return in_formulas and all(name in self.parameters for name in self.inputs(names))

    def range_of(self, name: str) -> Interval:
        """The values that a result can have."""
        return self.result_ranges.get(name, Interval(0.0, 1.0) if self._is_desirability(name) else UNLIMITED)

    def require_possible(self, metrics: Mapping[str, float]) -> None:
        """Refuses a result outside its `result_ranges`."""
        for name, possible in self.result_ranges.items():
            if name in metrics and possible.signed_distance(metrics[name]) > 0:
                raise InvalidValue(
                    f"The result {name!r} is {metrics[name]:.12g}, but result_ranges says that it is {possible}."
                    " Correct the result, or widen the range."
                )

    def loss(self, name: str, values: Any) -> Any:
        """A result's values, turned so that lower is better. For a match, their distance from it."""
        if name in self.match:
            return np.maximum(self.match[name].signed_distance(values), 0.0)
        return self._signs.get(name, 1) * values

    def ranking_loss(self, name: str, results: Columns) -> Array:
        """`loss`, which for the desirability goes on below 0 and above 1, so that it ranks those trials too."""
        loss: Array = self.loss(name, results.get(name, np.nan))
        return loss - beyond_plateaus(self.desirability, results) if self._is_desirability(name) else loss

    def losses(self, point: Point, metrics: Mapping[str, float]) -> list[float]:
        """The `ranking_loss` of each objective for one set of measured results. NaN where it is unknown."""
        if not self.is_composite:
            return [sign * metrics.get(name, math.nan) for name, sign in self._signs.items()]
        columns = self.with_derived(self.columns(point, metrics))
        return [float(self.ranking_loss(name, columns)) for name in self.objectives]

    def columns(self, point: Point, metrics: Mapping[str, float]) -> dict[str, Array]:
        """One trial's measured results, and those of its parameters that the goal uses."""
        return as_columns(self.parameters, {**metrics, **point}, [*self.used_parameters, *self.measured])

    @cached_property
    def used_parameters(self) -> tuple[str, ...]:
        """The parameters that a formula or an outcome constraint names."""
        names = (name for text in self._expressions for name in text.names)
        return tuple(dict.fromkeys(name for name in names if name in self.parameters))

    def derive(
        self, point: Point, metrics: Mapping[str, float], bounds: Mapping[str, str] | None = None
    ) -> dict[str, float]:
        """One trial's computed results and desirability, as far as its measured results determine them."""
        if not self.computed and not self.desirability:
            return {}
        sides = {name: np.array(SIDES[side]) for name, side in (bounds or {}).items() if name in self.measured}
        columns = self.with_derived(self.columns(point, metrics), sides)
        derived = {name: float(columns[name]) for name in self.results if self.is_derived(name)}
        return {name: value for name, value in derived.items() if math.isfinite(value)}

    def with_derived(self, measured: Columns, sides: Columns | None = None) -> dict[str, Array]:
        """The columns, and each derived result whose inputs are among them.

        Args:
            measured: Measured results and parameters.
            sides: Which results are only bounds, as in `SIDES`. The desirability is then the least that it can be.
        """
        columns = dict(measured)
        for name, formula in self.computed.items():
            if all(each in columns for each in formula.names):
                values = formula.evaluate(columns)
                columns[name] = np.where(np.isfinite(values), np.clip(values, *self.range_of(name)), np.nan)
        if self.desirability and all(name in columns for name in self.desirability):
            columns[DESIRABILITY] = -worst_case(
                lambda results: -desirability(self.desirability, results),
                columns,
                self.with_derived_sides(columns, sides or {}),
                self.range_of,
            )
        return columns

    def with_derived_sides(self, columns: Columns, sides: Columns) -> dict[str, Array]:
        """`sides`, and those of the computed results: a formula of a bound is a bound too."""
        sides = dict(sides)
        for name, formula in self.computed.items():
            if bounded := {each: sides[each] for each in formula.names if each in sides}:
                change = formula.evaluate(just_inside(columns, bounded)) - formula.evaluate(columns)
                sides[name] = np.sign(np.nan_to_num(change))
        return sides

    @property
    def _expressions(self) -> list[Formula | Constraint]:
        return [*self.computed.values(), *self.constraints]

    @cached_property
    def _signs(self) -> dict[str, int]:
        return dict(zip(self.objectives, self.signs, strict=True))

    def _is_desirability(self, name: str) -> bool:
        return name == DESIRABILITY and bool(self.desirability)

    def _require_distinct_names(self) -> None:
        for name in self.objectives:
            if self.objectives.count(name) > 1:
                raise InvalidValue(f"{name!r} is an objective twice. Name it once: in minimize, maximize or match.")
        for name in (*self.results, *self.result_ranges):
            if name in self.parameters and (name != "value" or self.is_derived(name)):
                raise InvalidValue(f"{name!r} names both a parameter and a result. Rename one of them.")
        in_formulas = [name for formula in self.computed.values() for name in formula.names]
        if any(map(self._is_desirability, [*self.desirability, *self.computed, *in_formulas])):
            raise InvalidValue(
                "'desirability' is the name of the overall objective, so no part of it can use that name."
            )

    def _require_reachable(self) -> None:
        for name, possible in self.result_ranges.items():
            if possible.is_single:
                raise InvalidValue(f"result_ranges of {name!r} must be the lowest and the highest possible value.")
            wanted = self.match.get(name, UNLIMITED)
            if wanted.low > possible.high or wanted.high < possible.low:
                raise InvalidValue(f"{name!r} cannot match {wanted}, since result_ranges says that it is {possible}.")


class Remaining(NamedTuple):
    """What a run has left, the next trial included, and how many of its last calls measure the best points again."""

    calls: float = math.inf
    cost: float = math.inf
    confirm: int = 0


def _names(given: Names, keyword: str) -> tuple[str, ...]:
    if given is None:
        return ()
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(name, str) and name for name in names):
        raise InvalidType(f"{keyword}={given!r} must be a result's name, or a list of names. A bare number is 'value'.")
    return names


def _by_name(given: ByName, keyword: str, example: str) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) and name for name in given):
        raise InvalidType(f"{keyword}={given!r} must have an entry for each result's name, as in {example}.")
    return dict(given)


def _intervals(given: ByName, keyword: str, example: str) -> dict[str, Interval]:
    entries = _by_name(given, keyword, example)
    return {name: Interval.declare(entry, f"{keyword} of {name!r}") for name, entry in entries.items()}


def _ramps(given: ByName, weights: ByName) -> dict[str, Ramp]:
    points = _by_name(given, "desirability", "{'yield': (60, 95), 'pH': (6.8, 7.4, 8.0)}")
    weights = _by_name(weights, "weights", "{'yield': 2}")
    for name in weights:
        if name not in points:
            hint = near_match(name, points) or " Give it one, or leave the weight out."
            raise InvalidValue(f"weights names {name!r}, which has no desirability.{hint}")
    return {name: Ramp.declare(name, entry, weights.get(name, 1.0)) for name, entry in points.items()}


def _formulas(given: ByName, space: Space) -> dict[str, Formula]:
    """Each after those that it uses."""
    texts = _by_name(given, "computed", "{'output': '`yield` * conc'}")
    formulas = {name: Formula(text, space.parameters) for name, text in texts.items()}
    uses = {name: [each for each in formula.results if each in formulas] for name, formula in formulas.items()}
    try:
        return {name: formulas[name] for name in TopologicalSorter(uses).static_order()}
    except CycleError as error:
        raise InvalidValue(
            f"The computed results form a loop: {' -> '.join(error.args[1])}. Give the measured one another name."
        ) from None
