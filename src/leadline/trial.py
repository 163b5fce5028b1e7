"""One evaluation, as an immutable record."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NoReturn, TypeVar

from leadline.errors import InvalidType

State = Literal["pending", "complete", "stopped", "failed", "abandoned"]
Origin = Literal["proposed", "enqueued", "added"]
Point = Mapping[str, Any]
"""Plain values by parameter name. A labelled choice is its label, and a parameter that is off is absent."""

Value = TypeVar("Value")


class FrozenDict(dict[str, Value]):
    """A dict that refuses changes, so that no caller can alter a study's history by accident."""

    __slots__ = ()

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise InvalidType("A trial is immutable. Change a copy instead, such as dict(trial.params).")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Value]]]:
        return dict, (dict(self),)  # a copy is the caller's own


class CurvePoint(NamedTuple):
    """What a trial reported at one step of its learning curve."""

    step: float
    metrics: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Trial:
    """One evaluation of the objective.

    Attributes:
        number: Its place in the study, from 0.
        params: The values that the objective gets. A parameter that is off is absent.
        point: `params` as they are stored: a labelled choice appears as its label.
        state: "pending", "complete", "stopped", "failed" or "abandoned".
        metrics: The results by name. For a stopped trial, the last point of its curve.
        standard_errors: The standard errors of those results that came with one.
        value: The result for the only objective, or None.
        reason: Why it failed, or was stopped or abandoned.
        curve: The reported points of its learning curve, by rising step.
        origin: "proposed" by the search, "enqueued" by the user, or "added" with its result.
        outside: Whether the point lies outside today's space. It is then learned from, but never the best.
        seed: A seed for the objective's own randomness, derived from the study's.
        worker: What ran it, where a run loop did.
        started: When it was asked for, in seconds since the epoch.
        finished: When it ended, in seconds since the epoch.
        seconds: How long the objective took.
    """

    number: int
    params: Mapping[str, Any]
    point: Point
    state: State = "pending"
    metrics: Mapping[str, float] = field(default_factory=FrozenDict)
    standard_errors: Mapping[str, float] = field(default_factory=FrozenDict)
    value: float | None = None
    reason: str | None = None
    curve: tuple[CurvePoint, ...] = ()
    origin: Origin = "proposed"
    outside: bool = False
    seed: int = 0
    worker: str | None = None
    started: float | None = None
    finished: float | None = None
    seconds: float | None = None

    @property
    def stopped(self) -> bool:
        """Whether early stopping has ended it."""
        return self.state == "stopped"

    def __hash__(self) -> int:
        return hash((self.number, self.state))
