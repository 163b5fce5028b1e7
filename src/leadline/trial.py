"""One evaluation, as an immutable record."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple, NoReturn, TypeVar, overload

from leadline.errors import InvalidType

State = Literal["pending", "complete", "stopped", "failed", "abandoned"]
Origin = Literal["proposed", "enqueued", "added"]
Bound = Literal["<", ">"]
Point = Mapping[str, Any]
"""Plain values by parameter name. A labelled choice is its label, and an inactive parameter is absent."""

Value = TypeVar("Value")


class FrozenDict(dict[str, Value]):
    """A dict that refuses changes, so that no caller can alter a study's history by accident."""

    __slots__ = ()

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise InvalidType("A trial is immutable. Change a copy instead, such as dict(trial.params).")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Value]]]:
        return dict, (dict(self),)  # a copy is the caller's own


@cache
def teach_yaml() -> None:
    """PyYAML dumps no subclass of dict, such as `trial.params`, unless it is told how."""
    with suppress(ImportError):
        import yaml

        for dumper in (yaml.SafeDumper, yaml.Dumper):
            dumper.yaml_representers[FrozenDict] = dumper.represent_dict


class CurvePoint(NamedTuple):
    """What a trial reported at one step of its learning curve."""

    step: float
    metrics: Mapping[str, float]


class GrowingCurve(Sequence[CurvePoint]):
    """The curve of a running trial. It acts as a tuple, but shares its points with its longer versions.

    Each report makes a new `Trial`, and with a new tuple in each a long curve would take quadratic time.
    """

    __slots__ = ("_length", "_points")

    def __init__(self, points: list[CurvePoint], length: int) -> None:
        self._points, self._length = points, length

    @classmethod
    def extending(cls, curve: Sequence[CurvePoint], point: CurvePoint) -> "GrowingCurve":
        """`curve` and one more point. `curve` itself stays as it is."""
        length = len(curve)
        points = curve._points if isinstance(curve, GrowingCurve) else list(curve)
        if len(points) == length:
            points.append(point)
        elif points[length] != point:  # another point was tried in this place
            points = [*curve, point]
        return cls(points, length + 1)

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> CurvePoint: ...

    @overload
    def __getitem__(self, index: slice) -> tuple[CurvePoint, ...]: ...

    def __getitem__(self, index: int | slice) -> CurvePoint | tuple[CurvePoint, ...]:
        places = range(self._length)[index]
        return self._points[places] if isinstance(places, int) else tuple(self._points[place] for place in places)

    def __iter__(self) -> Iterator[CurvePoint]:
        return islice(self._points, self._length)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | GrowingCurve) and len(other) == len(self) and tuple(other) == tuple(self)

    def __repr__(self) -> str:
        return repr(tuple(self))

    def __reduce__(self) -> tuple[type, tuple[list[CurvePoint]]]:
        return tuple, (list(self),)


@dataclass(frozen=True, slots=True)
class Trial:
    """One evaluation of the objective.

    Attributes:
        number: Its place in the study, from 0.
        params: The values that the objective gets. An inactive parameter is absent.
        point: `params` as they are stored: a labelled choice appears as its label.
        state: "pending", "complete", "stopped", "failed" or "abandoned".
        metrics: The results by name. For a stopped trial, the last point of its curve.
        standard_errors: The standard errors of those results that came with one.
        value: The result for the only objective, or None.
        reason: Why it failed, or was stopped or abandoned.
        curve: The reported points of its learning curve, by rising step.
        origin: "proposed" by the search, "enqueued" by the user, or "added" with its result.
        outside: Whether the point lies outside the current space. It is then learned from, but never the best.
        seed: A seed for the objective's own randomness, derived from the study's.
        worker: What ran it, where a run loop did.
        started: When it was asked for, in seconds since the epoch.
        finished: When it ended, in seconds since the epoch.
        seconds: How long the objective took.
        bounds: "<" or ">" for each metric that is only a bound on the result, as in "<0.1".
        notes: What `leadline.note` recorded, and the result's non-numeric values.
        attempt: 0, then 1 for the first retry of an interrupted trial.
        folder: Where its own files are; None for an added one.
            A retry has the folder of the attempt before it.
        traceback: Of the exception that made it fail.
    """

    number: int
    params: Mapping[str, Any]
    point: Point
    state: State = "pending"
    metrics: Mapping[str, float] = field(default_factory=FrozenDict)
    standard_errors: Mapping[str, float] = field(default_factory=FrozenDict)
    value: float | None = None
    reason: str | None = None
    curve: Sequence[CurvePoint] = ()
    origin: Origin = "proposed"
    outside: bool = False
    seed: int = 0
    worker: str | None = None
    started: float | None = None
    finished: float | None = None
    seconds: float | None = None
    bounds: Mapping[str, Bound] = field(default_factory=FrozenDict)
    notes: Mapping[str, Any] = field(default_factory=FrozenDict)
    attempt: int = 0
    folder: Path | None = field(default=None, compare=False)  # a copy of the storage holds the same trials
    traceback: str | None = field(default=None, repr=False)

    @property
    def stopped(self) -> bool:
        """Whether early stopping has ended it."""
        return self.state == "stopped"

    def __hash__(self) -> int:
        return hash((self.number, self.state))
