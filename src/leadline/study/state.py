"""The state of a study, as a fold over its events. No checks, no I/O and no clock."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from operator import attrgetter
from pathlib import Path
from typing import Any

from leadline.errors import LeadlineError
from leadline.plain import thaw_point
from leadline.search import Goal
from leadline.space import Choice, Parameter, Space
from leadline.storage.events import (
    AbandonEvent,
    BudgetEvent,
    DeclareEvent,
    EarlierEvent,
    EnqueueEvent,
    Event,
    NoteEvent,
    ReportEvent,
    ResultEvent,
    SourceEvent,
    StartEvent,
    StopEvent,
)
from leadline.study.attempts import Attempts
from leadline.trial import CurvePoint, FrozenDict, GrowingCurve, Point, State, Trial, teach_yaml

NOTHING: Mapping[str, Any] = FrozenDict()


class StudyState:
    """Every trial and what waits to become one, seen through today's space and goal.

    Attributes:
        declared: The latest declaration in the log.
        created: The first one.
        earlier: The copies of earlier studies, by origin.
        source: What the results come from, where that was recorded.
        budget: That of the latest run.
        last_event: When the log last grew.
        trials: By number.
        changed: A trial's number for each change, in order. Whoever has seen a prefix catches up from the rest.
        queue: The enqueued points that wait, by ticket.
        leased: The lease of each pending trial that a runner holds.
        last_heard: When each of those started, or last reported.
        attempts: The interrupted trials and their retries.
        imported: For each trial, every form in which a table has given it.
        tables: For each of those trials, which table gave it last.
        result_names: Every name that a result has had.
        calls: Complete, stopped and failed trials that were not added.
        successes: The complete and stopped ones among them.
    """

    def __init__(self, space: Space, goal: Goal, folder: Path) -> None:
        teach_yaml()
        self.space, self.goal, self._folder = space, goal, folder
        self.declared: DeclareEvent
        self.created: DeclareEvent
        self.earlier: dict[str, EarlierEvent] = {}
        self.source: dict[str, Any] | None = None
        self.budget = BudgetEvent(0.0)
        self.last_event = 0.0
        self.trials: list[Trial] = []
        self.changed: list[int] = []
        self.queue: dict[int, dict[str, Any]] = {}
        self.leased: dict[int, str] = {}
        self.last_heard: dict[int, float] = {}
        self.attempts = Attempts()
        self.imported: defaultdict[int, list[Trial]] = defaultdict(list)
        self.tables: dict[int, str] = {}
        self.result_names: set[str] = set()
        self.calls = self.successes = 0
        self._tickets = 0
        self._retyped: set[str] = set()  # parameters that were once of another kind, such as a Float that is an Int now
        self._objective = goal.objectives[0] if len(goal.objectives) == 1 else None
        self._needs_seconds = "seconds" in goal.measured
        self._derives = goal.measured != goal.results

    def is_open(self, trial: Trial) -> bool:
        """Whether its result may still arrive."""
        return trial.state == "pending" or trial.number in self.attempts.interrupted

    def deaths(self, number: int) -> int:
        """How many earlier attempts at a trial's point have died since its curve last got further."""
        attempt = self.attempts.of(number)
        return 0 if attempt.got_further(self.trials[number]) else attempt.deaths

    def seed_for(self, study_seed: int, number: int) -> int:
        """A new trial's own seed. Retries are left out of the count, so that an interruption changes no seed."""
        digest = blake2b(b"%d %d" % (study_seed, number - self.attempts.retries), digest_size=4).digest()
        return int.from_bytes(digest) >> 1  # 31 bits, which every library takes

    def apply(self, event: Event) -> None:
        self.last_event = event.time
        match event:
            case StartEvent():
                self._start(event)
            case ResultEvent():
                self._result(event)
            case ReportEvent():
                self._report(event)
            case StopEvent():
                self._stop(event)
            case AbandonEvent():
                self._abandon(event)
            case EnqueueEvent():
                self.queue[self._tickets] = thaw_point(event.point)
                self._tickets += 1
            case NoteEvent():
                old = self.trials[event.trial]
                self._update(replace(old, notes=_merged(old.notes, event.notes)))
            case BudgetEvent():
                self.budget = event
            case EarlierEvent():
                self.earlier[event.origin] = event
            case SourceEvent():
                self.source = event.source
            case DeclareEvent():
                self._declare(event)

    def reported(self, event: ReportEvent) -> Trial:
        """The trial with one more point on its curve."""
        trial = self.trials[event.trial]
        measured = {name: math.nan if value is None else value for name, value in event.metrics.items()}
        metrics = self._metrics(trial.point, measured)
        curve = trial.curve
        if curve and event.step <= curve[-1].step:  # a retry has gone back to its checkpoint
            curve = curve[: bisect_left(curve, event.step, key=attrgetter("step"))]
        return replace(trial, curve=GrowingCurve.extending(curve, CurvePoint(event.step, metrics)))

    def _place(self, stored: Mapping[str, Any]) -> tuple[Mapping[str, Any], Mapping[str, Any], bool]:
        """A stored point as today's `params`, `point` and `outside`."""
        values = thaw_point(stored)
        for name in self._retyped & values.keys():
            with suppress(LeadlineError):  # such as 0.5 for an Int, which stays as it is and lies outside
                values[name] = self.space.parameters[name].check(values[name], name)
        point = FrozenDict(self.space.adopt(values))
        return self.space.present(point), point, not self.space.contains(point)

    def _declare(self, event: DeclareEvent) -> None:
        self.created = getattr(self, "created", event)
        self.declared = event
        self.changed.extend(range(len(self.trials)))  # another space can move any trial in or out
        for name, old in Space.from_description(event.space).parameters.items():
            if name in self.space.parameters and _kind(old) != _kind(self.space.parameters[name]):
                self._retyped.add(name)

    def _start(self, event: StartEvent) -> None:
        number = len(self.trials)
        if event.trial != number:
            raise ValueError(f"trial {event.trial} starts where trial {number} should")
        params, point, outside = self._place(event.point)
        trial = Trial(
            number, params, point, "pending", NOTHING, NOTHING, bounds=NOTHING, notes=NOTHING,
            origin=event.origin, outside=outside, seed=event.seed, started=event.time,
            folder=None if event.origin == "added" else self._folder / str(number),
        )  # fmt: skip
        if event.retry_of is not None:
            old = self.trials[event.retry_of]
            trial = replace(trial, attempt=old.attempt + 1)
            if event.resumes:
                trial = replace(trial, folder=old.folder, curve=old.curve, notes=old.notes)
            self.attempts.retry(old, trial)
        elif self.attempts.waiting and event.origin == "proposed":
            self.attempts.proposed(point)
        self.trials.append(trial)
        self.changed.append(number)
        if event.lease is not None:
            self.leased[number], self.last_heard[number] = event.lease, event.time
        if event.ticket is not None:
            del self.queue[event.ticket]

    def _report(self, event: ReportEvent) -> None:
        self._update(self.reported(event))
        self.attempts.of(event.trial).replaying = False
        if event.trial in self.leased:
            self.last_heard[event.trial] = event.time

    def _result(self, event: ResultEvent) -> None:
        old = self.trials[event.trial]
        params, point, outside = (
            (old.params, old.point, old.outside) if event.point is None else self._place(event.point)
        )
        amended = not self.is_open(old)
        seconds = old.seconds if amended else _seconds(old, event.time) if event.seconds is None else event.seconds
        state: State = "failed" if event.failure is not None else "stopped" if old.stopped else "complete"
        metrics = self._metrics(point, event.metrics, seconds, event.bounds)
        trial = Trial(
            old.number, params, point, state, metrics, _merged(NOTHING, event.errors),
            value=None if state == "failed" else self._value(metrics),
            reason=old.reason if state == "stopped" else event.failure,
            curve=tuple(old.curve), origin=old.origin, outside=outside, seed=old.seed,
            worker=event.worker or old.worker,
            started=old.started, finished=old.finished if amended else event.time, seconds=seconds,
            bounds=_merged(NOTHING, event.bounds), notes=_merged(old.notes, event.notes),
            attempt=old.attempt, folder=old.folder, traceback=event.traceback,
        )  # fmt: skip
        self._end(old, trial)
        if event.from_table:
            self.imported[trial.number].append(trial)
            self.tables[trial.number] = event.table or f"the table that was added at {event.time}"

    def _stop(self, event: StopEvent) -> None:
        old = self.trials[event.trial]
        step, last = old.curve[-1]
        seconds = _seconds(old, event.time)
        finite = {name: value for name, value in last.items() if math.isfinite(value)}
        metrics = self._metrics(old.point, finite, seconds)
        reason = f"stopped early at step {step}"
        trial = replace(
            old, state="stopped", metrics=metrics, value=self._value(metrics), reason=reason,
            curve=tuple(old.curve), finished=event.time, seconds=seconds,
        )  # fmt: skip
        self._end(old, trial)

    def _abandon(self, event: AbandonEvent) -> None:
        old = self.trials[event.trial]
        trial = replace(
            old, state="abandoned", metrics=NOTHING, standard_errors=NOTHING, value=None, reason=event.reason,
            bounds=NOTHING, curve=tuple(old.curve), finished=old.finished or event.time,
        )  # fmt: skip
        self._end(old, trial)
        if event.from_table:
            del self.imported[old.number], self.tables[old.number]
        if event.retry:
            self.attempts.interrupt(trial, died=event.died)

    def _update(self, trial: Trial) -> None:
        self.trials[trial.number] = trial
        self.changed.append(trial.number)

    def _end(self, old: Trial, new: Trial) -> None:
        self._update(new)
        self.leased.pop(new.number, None)
        self.last_heard.pop(new.number, None)
        self.attempts.settle(new.number)
        self.result_names.update(new.metrics)
        if new.origin != "added":
            self.calls += (new.state != "abandoned") - (old.state not in ("pending", "abandoned"))
            self.successes += (new.state in ("complete", "stopped")) - (old.state in ("complete", "stopped"))

    def _metrics(
        self, point: Point, told: Mapping[str, float], seconds: float | None = None, bounds: Mapping[str, str] = NOTHING
    ) -> Mapping[str, float]:
        """What was told, with the results that today's goal works out from it."""
        if self._needs_seconds and seconds is not None and "seconds" not in told:
            told = {**told, "seconds": seconds}
        if not self._derives:
            return FrozenDict(told)
        measured = {name: value for name, value in told.items() if not self.goal.is_derived(name)}
        return FrozenDict(measured | self.goal.derive(point, measured, bounds))

    def _value(self, metrics: Mapping[str, float]) -> float | None:
        return None if self._objective is None else metrics.get(self._objective)


def _seconds(trial: Trial, now: float) -> float | None:
    """The time since the trial was asked for. How long an added trial took is unknown."""
    return None if trial.origin == "added" or trial.started is None else max(0.0, now - trial.started)


def _kind(parameter: Parameter) -> str:
    return "choice" if isinstance(parameter, Choice) else "integer" if parameter.integer else "float"


def _merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> Mapping[str, Any]:
    return FrozenDict({**old, **new}) if new else old
