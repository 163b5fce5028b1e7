"""A runner's hold on a study: what the run loop calls. `running.protocol.Lease` says what each method promises."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from time import monotonic, time
from typing import Any

from leadline.errors import SpaceExhausted
from leadline.running import messages
from leadline.running.protocol import Budget, Tally
from leadline.search import Remaining, Search
from leadline.storage.events import AbandonEvent, BudgetEvent, Entry, Event, ResultEvent
from leadline.study import asking, changes
from leadline.study.ledger import Ledger
from leadline.study.outages import check_for_outage
from leadline.study.state import StudyState
from leadline.trial import Trial

SECONDS_BETWEEN_RECOVERIES = 1.0
MAX_DEATHS = 3  # of processes at one step of one trial, after which its point is blamed


class StudyLease:
    """Starts and ends trials in one runner's name, and recovers those of runners that have died.

    Args:
        ledger: The study.
        fixed: Values that some parameters have in each of its trials.
        max_seconds: The run's, which is recorded with its budget.
    """

    def __init__(self, ledger: Ledger, fixed: Mapping[str, Any] | None = None, max_seconds: float = math.inf) -> None:
        self._ledger = ledger
        self._fixed = {} if fixed is None else asking.checked_wish(ledger.declaration.space, fixed)
        self._deadline = time() + max_seconds
        self._id = os.urandom(8).hex()
        self._last_recovery = -math.inf
        self._has_started = False
        self._seen_interrupted: set[int] = set()
        self.seconds = ledger.log.lease_seconds
        self.renew()

    def claim(self, budget: Budget) -> Trial | None:
        ledger = self._ledger
        with ledger.lock:
            if monotonic() - self._last_recovery > SECONDS_BETWEEN_RECOVERIES:
                self._recover()
            check_for_outage(ledger, _calls_left(ledger.current(), budget))
            try:
                return self._start(budget)
            except SpaceExhausted:
                if not check_for_outage(ledger, calls_left=1):  # an outage may have used the points up
                    raise
                return self._start(budget)

    def argument(self, trial: Trial) -> dict[str, Any] | list[Any]:
        return self._ledger.declaration.space.argument(trial.point)

    def report(self, trial: Trial, result: object, step: object) -> Trial:
        return changes.report(self._ledger, trial, result, step, leased=True)

    def note(self, trial: Trial, notes: Mapping[str, Any]) -> Trial:
        return changes.note(self._ledger, trial, notes)

    def tell(self, trial: Trial, result: object, *, seconds: float | None, worker: str | None) -> Trial:
        return changes.tell(self._ledger, trial, result, ran=changes.Execution(seconds, worker))

    def set_aside(self, trial: Trial, result: object, *, seconds: float | None, worker: str | None) -> Path | None:
        if self._ledger.log.location is None or (file := _unstored_result(trial)) is None:
            return None
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(".tmp")
        draft.write_text(messages.dumps([trial.seed, result, seconds, worker]), encoding="ascii")
        return draft.replace(file)

    def fail(
        self, trial: Trial, reason: str, *, seconds: float | None, worker: str | None, traceback: str = ""
    ) -> Trial:
        return changes.fail(self._ledger, trial, reason, changes.Execution(seconds, worker), traceback)

    def abandon(self, trial: Trial, reason: str, *, retry: bool) -> Trial:
        return changes.abandon(self._ledger, trial, reason, leased=True, retry=retry)

    def record_death(self, trial: Trial, reason: str) -> Trial:
        number = trial.number
        with self._ledger.lock:
            self._ledger.commit(lambda history: [_death(history, number, reason)] if number in history.leased else [])
            return self._ledger.history.trials[number]

    def tally(self) -> Tally:
        ledger = self._ledger
        with ledger.lock:
            history = ledger.current()
            return Tally(history.calls, history.successes, len(history.leased), ledger.consult(Search.cost_spent))

    def owes_full_level(self) -> bool:
        return self._ledger.consult(Search.owes_full_level)

    def converged(self) -> bool:
        return self._ledger.consult(Search.converged)

    def renew(self) -> None:
        self._ledger.log.renew(self._id)

    def release(self) -> None:
        def decide(history: StudyState) -> Entry:
            own = [number for number, lease in history.leased.items() if lease == self._id]
            return [AbandonEvent(time(), number, "the run was interrupted", retry=True) for number in own]

        try:
            self._ledger.commit(decide)
        finally:
            self._ledger.log.release(self._id)

    def _start(self, budget: Budget) -> Trial | None:
        ledger = self._ledger
        request = asking.Request(ledger, 1, self._fixed, lease=self._id)

        def decide(history: StudyState) -> Entry:
            calls = _calls_left(history, budget)
            cost = budget.cost if math.isinf(budget.cost) else budget.cost - ledger.consult(Search.cost_spent)
            if calls <= 0 or cost <= 0:
                return ()
            opening = [] if self._has_started else [self._budget_event(budget)]
            for old in (history.trials[number] for number in history.attempts.waiting):
                if all(old.point.get(name, value) == value for name, value in self._fixed.items()):
                    return [*opening, asking.retry_event(history, old, self._id)]
            return [*opening, *request.starts(history, Remaining(calls=calls, cost=cost, confirm=budget.confirm))]

        if not ledger.commit(decide):
            return None
        self._has_started = True
        return ledger.history.trials[-1]

    def _budget_event(self, budget: Budget) -> BudgetEvent:
        calls = None if math.isinf(budget.calls) else int(budget.calls)
        cost, deadline = (None if math.isinf(limit) else limit for limit in (budget.cost, self._deadline))
        return BudgetEvent(time(), calls, cost, deadline)

    def _recover(self) -> None:
        # The log is read first. A lease is taken before it starts a trial, so one that is then missing has ended.
        history = self._ledger.sync()
        others = {number: lease for number, lease in history.leased.items() if lease != self._id}
        ended = self._ledger.log.ended_leases(set(others.values())) if others else ()
        orphans = {number for number, lease in others.items() if lease in ended}
        self._tell_unstored(orphans | (history.attempts.interrupted - self._seen_interrupted))

        def decide(history: StudyState) -> Entry:
            held = Counter(history.leased.values())
            return [
                _death(history, number, "its runner died")
                if held[lease] == 1  # of several trials, none can be singled out as the cause
                else AbandonEvent(time(), number, "its runner died", retry=True)
                for number, lease in history.leased.items()
                if number in orphans
            ]

        if orphans:
            self._ledger.commit(decide)
        self._seen_interrupted = set(self._ledger.history.attempts.interrupted)
        self._last_recovery = monotonic()

    def _tell_unstored(self, numbers: Iterable[int]) -> None:
        """Tells the results that `set_aside` has left for these trials."""
        for number in sorted(numbers):
            trial = self._ledger.history.trials[number]
            if (file := _unstored_result(trial)) and file.exists():
                with suppress(TypeError, ValueError):  # the file is damaged or the result refused: the retry will do
                    seed, result, seconds, worker = messages.loads(file.read_bytes())
                    if seed == trial.seed:
                        self.tell(trial, result, seconds=seconds, worker=worker)
                        file.unlink(missing_ok=True)


def _calls_left(history: StudyState, budget: Budget) -> float:
    return budget.calls - history.calls - len(history.leased)


def _death(history: StudyState, number: int, reason: str) -> Event:
    if history.deaths(number) + 1 < MAX_DEATHS:
        return AbandonEvent(time(), number, reason, retry=True, died=True)
    return ResultEvent(time(), number, failure=f"{MAX_DEATHS} attempts died on this point: {reason}")


def _unstored_result(trial: Trial) -> Path | None:
    return trial.folder and trial.folder / f"unstored-result-{trial.number}.json"
