"""What a study is after, and what is left to get there with."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from leadline.errors import InvalidType, InvalidValue
from leadline.space import Constraint, Space

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Goal:
    """The objectives, the constraints on results, and the result that says what a trial cost.

    Attributes:
        signs: For each objective, 1 to minimize it and -1 to maximize it.
    """

    objectives: tuple[str, ...]
    signs: tuple[int, ...]
    constraints: tuple[Constraint, ...] = ()
    cost: str | None = None

    @classmethod
    def declare(cls, space: Space, minimize: Names = None, maximize: Names = None, cost: str | None = None) -> "Goal":
        lower, higher = _names(minimize, "minimize"), _names(maximize, "maximize")
        lower = lower if lower or higher else ("value",)
        if cost is not None and (not isinstance(cost, str) or not cost):
            raise InvalidType(f"cost={cost!r} must be the name of a result, such as 'seconds'.")
        for name in lower + higher:
            if (lower + higher).count(name) > 1:
                raise InvalidValue(f"{name!r} is an objective twice. Name it once, in minimize= or in maximize=.")
        for name in (*lower, *higher, cost or ""):
            if name in space.parameters and name != "value":
                raise InvalidValue(f"{name!r} names both a parameter and a result. Rename one of them.")
        return cls(lower + higher, (1,) * len(lower) + (-1,) * len(higher), space.result_constraints, cost)

    @cached_property
    def results(self) -> tuple[str, ...]:
        """Every result that the search uses, objectives first."""
        limited = (name for rule in self.constraints for name in rule.results)
        return tuple(dict.fromkeys([*self.objectives, *limited, *([self.cost] if self.cost else [])]))


class Remaining(NamedTuple):
    """What a run has left, the next trial included, and how many of its last calls measure the leaders again."""

    calls: float = math.inf
    cost: float = math.inf
    confirm: int = 0


def _names(given: Names, keyword: str) -> tuple[str, ...]:
    names = (
        ()
        if given is None
        else tuple(given)
        if isinstance(given, Iterable) and not isinstance(given, str)
        else (given,)
    )
    if not all(isinstance(name, str) and name for name in names):
        raise InvalidType(f"{keyword}={given!r} must be a result's name, or a list of names. A bare number is 'value'.")
    return names
