"""What passes between a problem and an optimizer. It is all plain Python, so that it can cross environments."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    integer: bool = False


Space = dict[str, Range | tuple[str, ...]]
Point = dict[str, Any]
Results = dict[str, float]  # "loss", and whatever has a limit
History = Sequence[tuple[Point, float]]
Suggestions = Generator[Point, Results, None]


@dataclass(frozen=True)
class Task:
    """All that an optimizer is told."""

    space: Space
    limits: Mapping[str, float] = field(default_factory=dict)  # the highest allowed value of each result
    earlier: Sequence[History] = ()  # studies of other data
    history: History = ()  # of this study; only the timings have one

    def allows(self, results: Results) -> bool:
        return all(results[name] <= limit for name, limit in self.limits.items())


@dataclass(frozen=True)
class Objective:
    task: Task
    evaluate: Callable[[Point], Results]
