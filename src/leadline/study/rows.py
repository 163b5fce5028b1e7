"""A table's rows as trials. A table may be given again whenever it has grown, been filled in or been corrected."""

import math
import os
from collections import defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain
from time import time
from typing import TYPE_CHECKING

from leadline.errors import InvalidValue
from leadline.search import Goal
from leadline.storage.events import AbandonEvent, Event, ResultEvent, StartEvent
from leadline.study.matching import SAME_NUMBER, Experiment, Keys
from leadline.study.results import Measurement
from leadline.study.state import StudyState
from leadline.trial import Trial

if TYPE_CHECKING:
    from leadline.tables import Row

MOST_TRIALS_SHOWN = 5


def events_for_rows(history: StudyState, rows: Sequence["Row"], study_seed: int, replace: bool | None) -> list[Event]:
    """What the rows add to the history. `Study.add_table` documents `replace`.

    Each row is paired with a trial of its own, so that replicates are all kept. A row that a trial already matches adds
    nothing. Any other fills in a pending or partly measured trial, corrects a row that has vanished, or is a new trial.
    """
    pairing = _Pairing(history, rows)
    equal = pairing.pair_equal_rows()
    completed = pairing.fill_in()
    earlier_versions = pairing.earlier_versions({trial.number for trial in completed.values()})
    vanished = [] if replace is False else pairing.vanished(earlier_versions)
    corrected = pairing.correct(vanished)
    completed |= {index: trial for index, trial in equal.items() if _has_new_errors(history, rows[index], trial)}
    deleted = [trial for trial in vanished if trial.number in pairing.trials]
    if replace is None:
        in_doubt = deleted or [trial for trial in vanished if not earlier_versions[history.tables[trial.number]]]
        if in_doubt:
            raise _vanished_rows(history, in_doubt, pairing.names)

    now, count = time(), len(history.trials)
    unnamed = (table for table in earlier_versions if not _is_file(table))
    frame = next(unnamed, f"the data frame that was added after {len(history.changed)} changes")
    events: list[Event] = [
        AbandonEvent(now, trial.number, "its row was deleted from the table", from_table=True) for trial in deleted
    ]
    for index, row in enumerate(rows):
        old = completed.get(index) or corrected.get(index)
        if old is None and index not in pairing.rows:
            continue
        if old is None:
            number, count = count, count + 1
            events.append(StartEvent(now, number, dict(row.point), history.seed_for(study_seed, number), "added"))
        else:
            number = old.number
        if row.state != "pending":
            told = _measurement(row, old, history.goal, cleared=pairing.names if index in corrected else set())
            moved = old is not None and pairing.keys.point(old) != pairing.keys.point(row)
            events.append(
                ResultEvent(
                    now, number, told.metrics, told.errors,
                    failure="marked as failed in the table" if row.state == "failed" else None,
                    point=dict(row.point) if moved else None,
                    bounds=told.bounds, from_table=True, table=_file_of(row) or frame,
                )
            )  # fmt: skip
    return events


class _Pairing:
    """Pairs rows off with trials.

    Attributes:
        rows: Those that have no trial yet, by their place in the table.
        trials: Those that have no row yet, by number.
        names: The results that the table has.
    """

    def __init__(self, history: StudyState, rows: Sequence["Row"]) -> None:
        self._history = history
        self._files = {file for row in rows if (file := _file_of(row))}
        self.rows = dict(enumerate(rows))
        self.trials = {trial.number: trial for trial in history.trials}
        self.names = {name for row in rows for name in row.metrics}
        self._all_rows = rows

    @cached_property
    def keys(self) -> Keys:
        """They take most of the time, and a study's first table needs none."""
        return Keys(chain(self._all_rows, self._history.trials, *self._history.imported.values()))

    def pair_equal_rows(self) -> dict[int, Trial]:
        """A row that was amended or abandoned in the study is still the same row, and so is one in an older copy."""
        history = self._history
        alike: defaultdict[Hashable, list[int]] = defaultdict(list)
        # The lists are used from their ends: a file's own trials first, and of those the oldest.
        for trial in sorted(history.trials, key=lambda each: (self._is_own(each), -each.number)):
            forms = history.imported.get(trial.number, [])
            if self._is_own(trial):
                forms = forms[-1:]  # in the file itself, a return to an older form is a correction too
            for form in (trial, *forms):
                alike[form.state, self.keys.content(form, self.names)].append(trial.number)
        pairs = {}
        for index, row in list(self.rows.items()) if alike else ():
            matches = alike.get((row.state, self.keys.content(row, self.names)), [])
            while matches and matches[-1] not in self.trials:
                matches.pop()
            if matches:
                pairs[index] = self.trials.pop(matches.pop())
                del self.rows[index]
        return pairs

    def fill_in(self) -> dict[int, Trial]:
        """The pending or partly measured trial that each row completes. Those with most results are paired first."""
        stages: defaultdict[frozenset[str], list[Trial]] = defaultdict(list)
        for trial in self.trials.values():
            waits = trial.state == "pending" and trial.number not in self._history.leased
            if waits or (trial.state == "complete" and not self.names <= trial.metrics.keys()):
                stages[frozenset(self.names & trial.metrics.keys())].append(trial)
        pairs: dict[int, Trial] = {}
        for stage in sorted(stages, key=lambda names: (-len(names), sorted(names))):
            pairs |= self._pair(stages[stage], partial(self.keys.content, names=stage))
        return pairs

    def earlier_versions(self, filled_in: Container[int]) -> dict[str, bool]:
        """The tables added before that this one seems to be a later version of, and whether that is beyond doubt."""
        members: defaultdict[str, list[Trial]] = defaultdict(list)
        for number, table in self._history.tables.items():
            if (trial := self._history.trials[number]).state != "abandoned":
                members[table].append(trial)
        if not members:
            return {}
        new_points = {self.keys.point(row) for row in self.rows.values()}
        new_results = {self.keys.results(row, self.names) for row in self.rows.values()}

        versions = {}
        for table, trials in members.items():
            gone = [trial for trial in trials if trial.number in self.trials]
            kept = len(trials) - len(gone)
            remeasured = sum(self.keys.point(trial) in new_points for trial in gone)
            if table in self._files:
                # With nothing in common, the file has been used again for another batch.
                moved = all(self.keys.results(trial, self.names) in new_results for trial in gone)
                if kept or remeasured or moved:
                    versions[table] = kept >= len(gone)
                continue
            # A table that fills in some rows of another need not repeat the rest.
            equal = kept - sum(trial.number in filled_in for trial in trials)
            is_corrected_frame = not _is_file(table) and remeasured == len(gone) and (equal or kept > len(gone))
            if 2 * equal >= len(trials) or is_corrected_frame:
                versions[table] = False  # it may also be another plate that is much like that one
        return versions

    def vanished(self, tables: Container[str]) -> list[Trial]:
        """The trials that came from those tables, and have no row now."""
        origins = self._history.tables
        return [
            trial
            for number, trial in self.trials.items()
            if number in origins and origins[number] in tables and trial.state != "abandoned"
        ]

    def correct(self, vanished: Sequence[Trial]) -> dict[int, Trial]:
        """The trial that each row corrects: one with the same settings, or else one with the same results."""
        pairs = self._pair(vanished, self.keys.point)
        return pairs | self._pair(vanished, lambda each: (each.state, self.keys.results(each, self.names)))

    def _is_own(self, trial: Trial) -> bool:
        """Whether it came from this very file."""
        return self._history.tables.get(trial.number) in self._files

    def _pair(self, trials: Iterable[Trial], key: Callable[[Experiment], Hashable]) -> dict[int, Trial]:
        waiting: defaultdict[Hashable, deque[Trial]] = defaultdict(deque)
        for trial in trials:
            if trial.number in self.trials:
                waiting[key(trial)].append(trial)
        pairs = {}
        for index, row in list(self.rows.items()) if waiting else ():
            if row.state != "pending" and (queue := waiting.get(key(row))):
                pairs[index] = queue.popleft()
                del self.rows[index], self.trials[pairs[index].number]
        return pairs


def _has_new_errors(history: StudyState, row: "Row", trial: Trial) -> bool:
    """Whether a row that still stands as it was added has been given other standard errors."""
    if not row.errors or trial.number not in history.tables:
        return False
    added = history.imported[trial.number][-1]
    is_unamended = (added.metrics, added.standard_errors) == (trial.metrics, trial.standard_errors)
    return is_unamended and _holds(trial.metrics, row.metrics) and not _holds(trial.standard_errors, row.errors)


def _holds(known: Mapping[str, float], numbers: Mapping[str, float]) -> bool:
    return all(math.isclose(value, known.get(name, math.nan), rel_tol=SAME_NUMBER) for name, value in numbers.items())


def _measurement(row: "Row", old: Trial | None, goal: Goal, cleared: Iterable[str]) -> Measurement:
    """The row's results, with the trial's other ones but for those that are `cleared`."""
    goal.require_possible(row.metrics)
    metrics = {name: float(value) for name, value in row.metrics.items()}
    told = Measurement(metrics, dict(row.errors), dict(row.bounds), dict.fromkeys(cleared, "blank"), {})
    return told if old is None else told.over(old, goal)


def _file_of(row: "Row") -> str | None:
    return None if row.source is None else row.source.table


def _is_file(table: str) -> bool:
    return os.path.isabs(table)


def _vanished_rows(history: StudyState, trials: Sequence[Trial], names: Container[str]) -> InvalidValue:
    table = history.tables[trials[0].number]
    lines = [f"This table looks like {table if _is_file(table) else 'one'} that was added before, but lacks its rows:"]
    for trial in trials[:MOST_TRIALS_SHOWN]:
        results = {name: value for name, value in trial.metrics.items() if name in names}
        lines.append(f"  trial {trial.number}: {dict(trial.point)} with {results or trial.state}")
    if len(trials) > MOST_TRIALS_SHOWN:
        lines.append(f"  and {len(trials) - MOST_TRIALS_SHOWN:,} more")
    lines.append(
        "Nothing was added. If those rows were corrected or deleted, give the table again with replace=True. If they"
        " still hold, and this table has further experiments, give it with replace=False."
    )
    return InvalidValue("\n".join(lines))
