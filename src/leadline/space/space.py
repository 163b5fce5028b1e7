"""A dict or list of parameters, checked as a whole."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from leadline.arrays import Array
from leadline.errors import InvalidType, InvalidValue, near_match
from leadline.plain import identity, is_number, is_plain, thaw, unwrap
from leadline.space.constraints import Constraint
from leadline.space.cube import Cube
from leadline.space.nesting import Path, flatten, leaves, nest
from leadline.space.parameters import UNSET, Choice, Fidelity, Float, Parameter, Range, parameter_from_description
from leadline.trial import FrozenDict, Point

MAX_PARAMETERS = 10_000
MAX_CONSTRAINTS = 1_000


class Space:
    """The parameters of a study, their conditions, and its constraints.

    Attributes:
        parameters: Each parameter by name, in the order declared. A nested one has a dotted name, and a constant is
            a `Choice` of one value.
        is_list: Whether the objective takes a list, whose entries are named x0, x1, ...
        conditions: For each conditional parameter, parents before children: the values of each parent that activate it.
        constraints: The parameter constraints, which every proposal obeys.
        result_constraints: The outcome constraints, which name a result and are learned from the trials.
        fidelity: The name of the `Fidelity`, or None.
        context: The names of the parameters that are measured and not set.
        constants: The value of each parameter that has only one.
    """

    def __init__(self, declared: Mapping[str, Any] | Sequence[Any], constraints: Iterable[str] | None = ()) -> None:
        if isinstance(declared, np.ndarray):
            declared = declared.tolist()
        if isinstance(declared, str) or not isinstance(declared, Mapping | Sequence):
            raise InvalidType(f"A space is a dict of parameters or a list of (low, high), not {declared!r}.")
        self.is_list = not isinstance(declared, Mapping)
        named = declared if isinstance(declared, Mapping) else {f"x{i}": item for i, item in enumerate(declared)}
        entries = [((name,), item) for name, item in named.items()] if self.is_list else list(leaves(named))
        if not 0 < len(entries) <= MAX_PARAMETERS:
            raise InvalidValue(f"A space needs 1 to {MAX_PARAMETERS:,} parameters, but has {len(entries):,}.")
        self._paths = _dotted([path for path, _ in entries])
        self._groups = frozenset(".".join(path[:end]) for path in self._paths.values() for end in range(1, len(path)))
        items = {name: item for name, (_, item) in zip(self._paths, entries, strict=True)}
        self.parameters = {name: self._parameter(name, item) for name, item in items.items()}
        self.context = tuple(name for name, parameter in self.parameters.items() if parameter.context)
        if all(name in self.context or _is_constant(item) for name, item in items.items()):
            raise InvalidValue("The space has only constants and contexts. Add a Float, an Int or a Choice to search.")
        pinned = {name: p.only_value for name, p in self.parameters.items() if not p.context}
        self.constants = {name: value for name, value in pinned.items() if value is not UNSET}
        self.conditions = self._conditions()
        levels = [name for name, parameter in self.parameters.items() if isinstance(parameter, Fidelity)]
        if len(levels) > 1 or len(levels) == len(self.parameters):
            raise InvalidValue(f"A space has at most one Fidelity, beside other parameters, but has {levels}.")
        self.fidelity = levels[0] if levels else None
        if constraints is not None and not isinstance(constraints, Iterable):
            raise InvalidType(f"constraints={constraints!r} must be a list of texts such as 'a + b <= 1'.")
        texts = [constraints] if isinstance(constraints, str) else list(constraints or ())
        if len(texts) > MAX_CONSTRAINTS:
            raise InvalidValue(f"There are {len(texts):,} constraints; the limit is {MAX_CONSTRAINTS:,}.")
        parsed = [Constraint(text, self.parameters) for text in texts]
        self.constraints = tuple(constraint for constraint in parsed if not constraint.results)
        self.result_constraints = tuple(constraint for constraint in parsed if constraint.results)
        self._labelled = {name: p for name, p in self.parameters.items() if isinstance(p, Choice) and p.objects}

    @classmethod
    def from_description(cls, description: Mapping[str, Any], constraints: Iterable[str] = ()) -> "Space":
        parameters = {name: parameter_from_description(entry) for name, entry in description["parameters"]}
        if description["list"]:
            return cls(list(parameters.values()), constraints)
        paths = description.get("paths", {})
        return cls(nest(parameters, {name: tuple(paths.get(name, [name])) for name in parameters}), constraints)

    def with_parameters(self, parameters: Mapping[str, Parameter]) -> "Space":
        """The same space, nesting and constraints, with these parameters in place of those of the same names."""
        parameters = {**self.parameters, **parameters}
        return Space(list(parameters.values()) if self.is_list else self.nested(parameters), self.constraint_texts)

    @property
    def constraint_texts(self) -> list[str]:
        """Those on parameters, and then those on results."""
        return [constraint.text for constraint in (*self.constraints, *self.result_constraints)]

    def describe(self) -> dict[str, Any]:
        """The space as plain data, without its constraints."""
        entries = {name: parameter.describe() for name, parameter in self.parameters.items()}
        for name, condition in self.conditions.items():
            entries[name]["when"] = {parent: list(values.values()) for parent, values in condition.items()}
        description = {"list": self.is_list, "parameters": [[name, entry] for name, entry in entries.items()]}
        if self._groups:
            description["paths"] = {name: list(path) for name, path in self._paths.items() if len(path) > 1}
        return description

    @cached_property
    def cube(self) -> Cube:
        """The space as arrays."""
        return Cube(self.parameters, self.conditions, self.constraints)

    def to_values(self, points: Sequence[Point]) -> Array:
        """One row for each point: numbers as they are, a choice as its index, NaN where a parameter is inactive."""
        return self.cube.from_points(points)

    def check(self, params: Any, partial: bool = False, unlisted: bool = False) -> dict[str, Any]:
        """The point that a user's dict or list stands for. Numbers may lie outside their range.

        Args:
            partial: Any parameter may be missing, and not only a context or a constant.
            unlisted: A `Choice` may have any plain value, such as one that has left its list.
        """
        if hasattr(params, "keys") and not (self.is_list and 0 in params.keys()):  # noqa: SIM118, a pandas row too
            params = dict(params)
        if self.is_list and not isinstance(params, Mapping | str) and isinstance(params, Iterable):
            if len(params := list(params)) != len(self.parameters):
                raise InvalidValue(f"{params!r} has {len(params)} values, but the space has {len(self.parameters)}.")
            params = dict(zip(self.parameters, params, strict=True))
        if not isinstance(params, Mapping):
            raise InvalidType(f"Parameters are given as a dict from names to values, not as {params!r}.")
        params = self.flat(params) if self._groups else params
        for name in params:
            if name not in self.parameters:
                raise InvalidValue(f"The space has no parameter {name!r}.{near_match(name, self.parameters)}")
        point: dict[str, Any] = {}
        for name in self._parents_first:
            if not self.is_active(name, point, partial):
                continue
            if name in params and not (name in self.context and self._is_unknown(name, params[name])):
                point[name] = self._measured(name, params[name], unlisted)
            elif partial or name in self.context:
                continue
            elif name in self.constants:
                point[name] = self.constants[name]
            else:
                raise InvalidValue(f"The parameter {name!r} is missing from {dict(params)!r}. Give it a value.")
        return {name: point[name] for name in self.parameters if name in point} if self.conditions else point

    def contains(self, point: Point, ignore_pins: bool = False) -> bool:
        """Whether a point is within today's bounds, choices, conditions and parameter constraints.

        A parameter's `previously=` value counts as within, and so does any context.

        Args:
            ignore_pins: So does any value of a parameter that has only one today.
        """
        for name, parameter in self.parameters.items():
            if parameter.context or (ignore_pins and name in self.constants):
                continue
            if self.is_active(name, point) != (name in point):
                return False
            if name in point and not parameter.holds(value := point[name]):
                was_so = parameter.previously is not UNSET and value == parameter.previously
                if not was_so and not parameter.holds(parameter.planned(value)):
                    return False
        return not self.constraints or bool(self.cube.allows(self.to_values([point]), rounded=True)[0])

    def require_inside(self, point: Point) -> None:
        """Refuses a point, whole or partial, that may not be proposed."""
        for name, value in point.items():
            if name not in self.context and not self.parameters[name].holds(value):
                raise InvalidValue(f"{name}={value!r} lies outside {self.parameters[name]!r}. Change it, or the range.")
        for constraint in self.constraints:
            undecided = any(name not in point and self.is_active(name, point, True) for name in constraint.names)
            if not undecided and not constraint.holds(point):
                raise InvalidValue(f"{dict(point)!r} breaks the constraint {constraint.text!r}. Change one of them.")

    def is_active(self, name: str, point: Point, partial: bool = False) -> bool:
        """Whether the parameter's condition holds at a point or, at a `partial` one, can still come to hold."""
        return name not in self.conditions or all(
            identity(self.parameters[parent].planned(point[parent])) in values
            if parent in point
            else partial and self.is_active(parent, point, True)
            for parent, values in self.conditions[name].items()
        )

    def adopt(self, point: Point) -> Point:
        """A point of an earlier version of the space, with the `previously=` values of the new parameters."""
        for name, value in self._previous_values.items():
            if name not in point and self.is_active(name, point):
                point = FrozenDict({**point, name: value})
        return point

    def objects(self, point: Point) -> Mapping[str, Any]:
        """The point with objects in place of their labels."""
        if not self._labelled:
            return point
        return FrozenDict({k: self._labelled[k].present(v) if k in self._labelled else v for k, v in point.items()})

    def flat(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """A user's nested or dotted dict by the parameters' names. Its entries are not checked."""
        return flatten(params, self._groups)

    def nested(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """Values by their parameters' names, in dicts that nest as the declared ones do."""
        return nest(point, self._paths) if self._groups else dict(point)

    def present(self, point: Point) -> Mapping[str, Any]:
        """The point as a trial's `params`: nested, and with objects."""
        return nest(self.objects(point), self._paths, FrozenDict) if self._groups else self.objects(point)

    def argument(self, point: Point) -> dict[str, Any] | list[Any]:
        """What the objective is called with: its own dict or list."""
        params = self.objects(point)
        return [params[name] for name in self.parameters] if self.is_list else self.nested(params)

    @cached_property
    def _parents_first(self) -> list[str]:
        return [name for name in self.parameters if name not in self.conditions] + list(self.conditions)

    @cached_property
    def _previous_values(self) -> dict[str, Any]:
        values = {name: self.parameters[name].previously for name in self._parents_first}
        return {name: value for name, value in values.items() if value is not UNSET}

    def _is_unknown(self, name: str, value: Any) -> bool:
        value = unwrap(value)
        return (value is None and not self.parameters[name].holds(None)) or (is_number(value) and math.isnan(value))

    def _measured(self, name: str, value: Any, unlisted: bool) -> Any:
        parameter = self.parameters[name]
        try:
            return parameter.measured(value, f"The parameter {name!r}")
        except InvalidValue:
            if unlisted and isinstance(parameter, Choice) and is_plain(label := unwrap(thaw(value))):
                return label
            raise

    def _parameter(self, name: str, item: Any) -> Parameter:
        if isinstance(item, Range | Choice):
            if (item.when or item.context) and self.is_list:
                keyword = "when=" if item.when else "context="
                raise InvalidValue(f"{name} has {keyword}, but a list has no room for a missing entry. Use a dict.")
            return item
        if _is_constant(item) and not self.is_list:
            return Choice([item])
        pair = isinstance(item, tuple) or (self.is_list and isinstance(item, list))
        if pair and len(item) == 2 and all(map(is_number, ends := unwrap(tuple(item)))):
            if not self.is_list and all(isinstance(end, int) for end in ends):
                raise InvalidValue(f"{name}={item!r} could mean Int{ends!r} or Float{ends!r}. Write the one you mean.")
            return Float(*ends)
        if isinstance(item, list):
            raise InvalidValue(
                f"{name}={item!r} is a bare list. Write Choice({item!r}), or Float or Int for a range,"
                f" or Choice([{thaw(item)!r}]) for a constant."
            )
        raise InvalidType(
            f"{name}={item!r} is no parameter. Write Float, Int, Choice, Fidelity or (low, high). In a dict, a number"
            " or a string is a constant, and so is Choice({'a label': any_object})."
        )

    def _conditions(self) -> dict[str, dict[str, dict[Any, Any]]]:
        conditions = {
            name: {
                (parent := self._parent(name, key)): self._activating_values(name, parent, values)
                for key, values in parameter.when.items()
            }
            for name, parameter in self.parameters.items()
            if parameter.when
        }
        try:
            return {
                name: conditions[name] for name in TopologicalSorter(conditions).static_order() if name in conditions
            }
        except CycleError as error:
            raise InvalidValue(f"The when= conditions form a loop: {' -> '.join(error.args[1])}. Remove one.") from None

    def _parent(self, name: str, key: str) -> str:
        """The parameter that a key of when= names: one in the same dict, or else in the nearest dict around it."""
        path = self._paths[name]
        for depth in reversed(range(len(path))):
            parent = ".".join([*path[:depth], str(key)])
            if parent in self.parameters and (parent != name or not depth):
                return parent
        raise InvalidValue(f"when= of {name!r} names no parameter: {key!r}.{near_match(key, self.parameters)}")

    def _activating_values(self, name: str, parent: str, values: Any) -> dict[Any, Any]:
        """The parent's values that activate `name`, by their identity."""
        switch = self.parameters[parent]
        if switch.context:
            raise InvalidValue(f"when= of {name!r} names {parent!r}, but a context may be unknown. Name another.")
        if isinstance(switch, Fidelity) or (isinstance(switch, Range) and switch.step is None):
            raise InvalidValue(f"when= of {name!r} names {parent!r}, but a parent is a Choice, an Int or has a step.")
        several = isinstance(values, list | set | frozenset | range | tuple)
        listed = list(values) if several and not switch.holds(unwrap(values)) else [values]
        if not listed:
            raise InvalidValue(f"when= of {name!r} lists no value of {parent!r}, so it would never be active.")
        checked = [switch.check(thaw(value), f"{parent!r} in when= of {name!r}") for value in listed]
        for value in checked:
            steps = (value - switch.low) / switch.step if isinstance(switch, Range) and switch.step else 0
            if not switch.holds(value) or abs(steps - round(steps)) > 1e-9:
                raise InvalidValue(f"when= of {name!r} waits for {parent}={value!r}, which {switch!r} never gives.")
        return {identity(value): value for value in checked}


def _is_constant(item: Any) -> bool:
    return is_plain(value := unwrap(item)) and not isinstance(value, tuple)


def _dotted(paths: list[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in paths:
        if named.setdefault(name := ".".join(path), path) != path:
            raise InvalidValue(f"The space has {name!r} twice, nested and by its dotted name. Keep one.")
    return named
