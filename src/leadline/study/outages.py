"""Tells an outage from a region of failure, by experiment.

Several failures in a row fit both: a service is down, or the search has walked into a region where the objective
fails. No statistic separates the two, since the search reacts to each failure by going elsewhere. But a point that has
both failed and succeeded does. So once trials succeed again, one of the failed points is tried again. And where they
keep failing, the last point that succeeded is.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from time import time
from typing import NamedTuple

import numpy as np

from leadline.arrays import Array
from leadline.storage.events import AbandonEvent, EnqueueEvent, Entry
from leadline.study.ledger import Ledger
from leadline.study.state import StudyState
from leadline.trial import Point, Trial

REASON_PREFIX = "outage: "  # begins the reason of a failure that has been put down to one
MIN_STREAK = 5  # failures in a row. Fewer are common at the edge of a region, and not worth a trial
MIN_NETWORK_STREAK = 3  # where each reason speaks of the network
CONTROL_AFTER = 10  # early enough to be done before the run loop gives up
RECENT_TRIALS = 100  # among which a streak must end
LOOK_BACK = 1000  # that are looked at in all
_NETWORK = re.compile("connect|unreachable|unavailable|timeout|timed out", re.IGNORECASE)


class Streak(NamedTuple):
    """Failures with no success between them, the success before them, and all the trials after them."""

    failures: list[Trial]
    before: Trial | None
    after: Sequence[Trial]

    @property
    def is_over(self) -> bool:
        return any(map(_succeeded, self.after))


class Diagnosis(NamedTuple):
    """The failed trials that an outage explains, and the point whose trial would show whether there was one."""

    excused: list[Trial]
    probe: Point | None


def check_for_outage(ledger: Ledger, calls_left: float | None = None) -> bool:
    """Abandons the failed trials that an outage explains, or enqueues a point that would show one.

    Args:
        ledger: The study.
        calls_left: What remains of a run's budget. None outside a run.

    Returns:
        Whether it did either.
    """

    def decide(history: StudyState) -> Entry:
        excused, probe = _diagnose(
            history.trials,
            lambda: ledger.consult(lambda search: search.history.unit),
            list(history.queue.values()),
            calls_left,
        )
        if excused:
            return [AbandonEvent(time(), trial.number, f"{REASON_PREFIX}{trial.reason}") for trial in excused]
        return [] if probe is None else [EnqueueEvent(time(), dict(probe))]

    with ledger.lock:
        history = ledger.current()
        return history.calls > history.successes > 0 and bool(decide(history)) and bool(ledger.commit(decide))


def _diagnose(
    trials: Sequence[Trial], unit: Callable[[], Array], queued: Sequence[Point], calls_left: float | None
) -> Diagnosis:
    """Looks at the recent streaks of failures.

    Args:
        trials: All of them, by number.
        unit: Gives their points in the unit cube.
        queued: The points that are about to be tried anyway.
        calls_left: What remains of a run's budget. None outside a run, where nothing hurries the verdict.
    """
    trials = trials[-LOOK_BACK:]
    excused: list[Trial] = []
    probe = None
    is_spent = calls_left is not None and calls_left <= 0
    for streak in _streaks(trials):
        if witness := _witness(streak):
            # While it lasts its failures stay, or the search would propose one and the same point again and again.
            if streak.is_over or is_spent:
                excused += _explained(streak, witness, trials)
        elif not is_spent and not _is_probed(streak, queued):
            probe = probe or _probe(streak, trials, unit, calls_left)
    return Diagnosis(excused, probe)


def _streaks(trials: Sequence[Trial]) -> Iterator[Streak]:
    """Latest first. Results from elsewhere have no place in time."""
    first = trials[0].number
    failures: list[Trial] = []

    def finished(before: Trial | None) -> Iterator[Streak]:
        if _are_enough(failures) and any(trial.state == "failed" for trial in failures):
            yield Streak(failures[::-1], before, trials[failures[0].number - first + 1 :])

    for age, trial in enumerate(reversed(trials)):
        if _succeeded(trial):
            yield from finished(before=trial)
            if age >= RECENT_TRIALS:
                return
            failures = []
        elif _failed(trial):
            failures.append(trial)
    yield from finished(before=None)


def _are_enough(failures: Sequence[Trial]) -> bool:
    if len(failures) >= MIN_STREAK:
        return True
    return len(failures) >= MIN_NETWORK_STREAK and all(_NETWORK.search(str(trial.reason)) for trial in failures)


def _witness(streak: Streak) -> Trial | None:
    """A failure of the streak whose point has also succeeded."""
    good = [trial.point for trial in streak.after if trial.origin == "enqueued" and _succeeded(trial)]
    if streak.before:
        good.append(streak.before.point)
    return next((trial for trial in streak.failures if trial.point in good), None)


def _explained(streak: Streak, witness: Trial, trials: Sequence[Trial]) -> list[Trial]:
    """All but the failures of another kind than the witness's that has also occurred at other times."""
    during = {trial.number for trial in streak.failures}
    usual = {_kind(trial) for trial in trials if trial.state == "failed" and trial.number not in during}
    usual.discard(_kind(witness))
    return [trial for trial in streak.failures if trial.state == "failed" and _kind(trial) not in usual]


def _is_probed(streak: Streak, queued: Sequence[Point]) -> bool:
    started = [trial.point for trial in streak.after if trial.origin == "enqueued"]
    if streak.is_over:
        return any(trial.point in started or trial.point in queued for trial in streak.failures)
    return streak.before is not None and streak.before.point in [*started, *queued]


def _probe(
    streak: Streak, trials: Sequence[Trial], unit: Callable[[], Array], calls_left: float | None
) -> Point | None:
    if streak.is_over:
        surprises = _surprises(streak, trials, unit())
        return surprises[0].point if _are_enough(surprises) else None
    is_due = calls_left is not None and (calls_left == 1 or len(streak.failures) >= CONTROL_AFTER)
    if is_due and streak.before and _are_enough(_surprises(streak, trials, unit())):
        return streak.before.point
    return None


def _surprises(streak: Streak, trials: Sequence[Trial], unit: Array) -> list[Trial]:
    """The streak's failures whose nearest trial outside it succeeded. The nearest to a success comes first."""
    from scipy.spatial.distance import cdist  # slow to import

    during = {trial.number for trial in streak.failures}
    others = [trial for trial in trials if trial.number not in during and (_succeeded(trial) or _failed(trial))]
    proposed = [trial for trial in streak.failures if trial.origin == "proposed"]
    here, there = (np.nan_to_num(unit[[trial.number for trial in group]], nan=0.5) for group in (proposed, others))
    distances = cdist(here, there, "cityblock")
    surprises = [row for row, nearest in enumerate(distances.argmin(axis=1)) if others[nearest].state != "failed"]
    return [proposed[row] for row in sorted(surprises, key=lambda row: distances[row].min())]


def _succeeded(trial: Trial) -> bool:
    return trial.state in ("complete", "stopped") and trial.origin != "added"


def _failed(trial: Trial) -> bool:
    if trial.state == "abandoned":
        return str(trial.reason).startswith(REASON_PREFIX)
    return trial.state == "failed" and trial.origin != "added"


def _kind(trial: Trial) -> str:
    """Such as the name of the exception."""
    return str(trial.reason).removeprefix(REASON_PREFIX).partition(":")[0]
