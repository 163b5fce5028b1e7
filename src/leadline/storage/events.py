"""The events of a study's log, and their form as JSON. docs/storage-internals.md describes the same format for readers.

Stored studies must open in every later release: add optional fields freely, and never change what one means.
"""

from collections.abc import Sequence
from typing import Any

import msgspec

from leadline.errors import InvalidValue
from leadline.trial import Bound, Origin

FORMAT = 2
"""Raised only for a change that an older release would misread."""


def _tag(class_name: str) -> str:
    return class_name.removesuffix("Event").lower()


class Record(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, tag_field="event", tag=_tag):
    """What every event has: its kind, and when it happened in seconds since the epoch."""

    time: float


class DeclareEvent(Record, frozen=True):
    """The study was created, or resumed with another declaration."""

    space: dict[str, Any]
    constraints: list[str]
    minimize: list[str]
    maximize: list[str]
    cost: str | None
    settings: dict[str, Any]
    seed: int
    candidates: list[list[float | None]] | int | None = None  # a library too large to store leaves only its size
    goal: dict[str, Any] = {}  # its other keywords, such as `match`
    labels: dict[str, dict[str, str]] = {}  # by parameter and label, a fingerprint of the object behind it


class EnqueueEvent(Record, frozen=True):
    """A point, or a part of one, waits for the next ask."""

    point: dict[str, Any]


class StartEvent(Record, frozen=True):
    """A trial began."""

    trial: int
    point: dict[str, Any]
    seed: int
    origin: Origin = "proposed"
    lease: str | None = None
    ticket: int | None = None  # which enqueued point it answers, counted from 0
    retry_of: int | None = None
    resumes: bool = False  # the retry takes over that trial's folder, curve and notes


class ReportEvent(Record, frozen=True):
    """One point of a learning curve. None stands for a value that was not finite.

    Any points of the curve from this step on are dropped: they came from an attempt that was interrupted.
    """

    trial: int
    step: int | float
    metrics: dict[str, float | None]


class StopEvent(Record, frozen=True):
    """Early stopping ended the trial at its last report."""

    trial: int


class ResultEvent(Record, frozen=True):
    """All that is known of a trial's outcome, in place of any earlier result. With a `failure`, the trial failed."""

    trial: int
    metrics: dict[str, float] = {}
    errors: dict[str, float] = {}
    failure: str | None = None
    point: dict[str, Any] | None = None  # what was really run
    seconds: float | None = None
    worker: str | None = None
    from_table: bool = False
    table: str | None = None  # which table, so that a later version of it can correct the row
    bounds: dict[str, Bound] = {}
    notes: dict[str, Any] = {}
    traceback: str | None = None


class NoteEvent(Record, frozen=True):
    """Notes on a trial, in place of any earlier ones of the same names."""

    trial: int
    notes: dict[str, Any]


class AbandonEvent(Record, frozen=True):
    """Nothing is to be learned from the trial. With `retry` it was interrupted, and a runner gives its point again."""

    trial: int
    reason: str
    retry: bool = False
    died: bool = False  # a process died under it, with no warning
    from_table: bool = False  # its row was deleted, and is a new experiment should it come back


class BudgetEvent(Record, frozen=True):
    """A run started its first trial. None is no limit."""

    n_calls: int | None = None
    max_cost: float | None = None
    deadline: float | None = None


class EarlierEvent(Record, frozen=True):
    """A copy of an earlier study to learn from, in place of any copy of the same origin.

    Attributes:
        origin: What tells the study or file from all others.
        digest: Of its points and results.
        results: One value for each point, None where there is none.
        objective: The result that was its only objective, and `sign` 1 or -1 for minimized or maximized.
        source: The file or storage that it was read from.
    """

    name: str
    origin: str
    digest: str
    points: list[dict[str, Any]]
    results: dict[str, list[float | None]]
    failed: list[bool]
    objective: str | None = None
    sign: int = 1
    source: str | None = None


class SourceEvent(Record, frozen=True):
    """What the results come from, such as a command line."""

    source: dict[str, Any]


Event = (
    DeclareEvent
    | EnqueueEvent
    | StartEvent
    | ReportEvent
    | StopEvent
    | ResultEvent
    | NoteEvent
    | AbandonEvent
    | BudgetEvent
    | EarlierEvent
    | SourceEvent
)
Entry = Sequence[Event]
"""The events of one call. They are stored together or not at all."""


def as_builtin(value: Any) -> str | int | float:
    """For subclasses, such as the NumPy string that a name taken from an array is."""
    return str(value) if isinstance(value, str) else int(value) if isinstance(value, int) else float(value)


_ENCODER = msgspec.json.Encoder(enc_hook=as_builtin)
_DECODER = msgspec.json.Decoder(list[Event])


def encode(entry: Entry) -> str:
    try:
        return _ENCODER.encode(entry).decode()
    except UnicodeEncodeError as error:
        raise InvalidValue(
            f"The text {error.object!r} is not valid Unicode, so it cannot be stored. Rename it."
        ) from None


def decode(text: str) -> Entry:
    """The inverse of `encode`. Raises ValueError for text that is not in the format."""
    return _DECODER.decode(text)
