"""A table's rows as trials, and the trials as a table's columns."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from time import time
from typing import TYPE_CHECKING, Any

from leadline.errors import needs_extra
from leadline.search import Search
from leadline.space import Choice, Space
from leadline.storage.events import Event, Result, Start
from leadline.study.history import History
from leadline.trial import Point, Trial

if TYPE_CHECKING:
    import pandas

    from leadline.tables import Row


def events_for_rows(history: History, rows: Sequence["Row"], study_seed: int) -> list[Event]:
    """What the rows add to the history.

    Each row is paired with a trial of its own, so that replicates are all kept. A row that a trial already matches adds
    nothing, a row that fills in a pending or partly measured trial completes it, and any other is a new trial.
    """
    unpaired = set(range(len(history.trials)))
    names = {name for row in rows for name in row.metrics}

    def content(record: "Row | Trial") -> Hashable:
        measured = record.metrics.items() if record.state == "complete" else ()
        return _key(record.point), record.state, frozenset(item for item in measured if item[0] in names)

    by_content: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for trial in history.trials:
        for form in (trial, *history.imported.get(trial.number, ())):  # an amended row is still the same row
            by_content[content(form)].append(trial.number)
    fresh = []
    for row in rows:
        matches = by_content.get(content(row))
        while matches and matches[0] not in unpaired:
            matches.popleft()
        if matches:
            unpaired.remove(matches.popleft())
        else:
            fresh.append(row)

    unfinished: defaultdict[Hashable, list[Trial]] = defaultdict(list)
    for number in sorted(unpaired - history.leased.keys()):
        trial = history.trials[number]
        if trial.state == "pending" or (trial.state == "complete" and not names <= trial.metrics.keys()):
            unfinished[_key(trial.point)].append(trial)

    events: list[Event] = []
    now, count = time(), len(history.trials)
    for row in fresh:
        waiting = unfinished.get(_key(row.point), [])
        old = next((trial for trial in waiting if _fills_in(row, trial, names)), None)
        metrics = {name: float(value) for name, value in row.metrics.items()}
        if old is None:
            number, count, errors = count, count + 1, {}
            events.append(Start(now, number, dict(row.point), history.seed_for(study_seed, number), "added"))
        else:
            waiting.remove(old)
            number, metrics, errors = old.number, {**old.metrics, **metrics}, dict(old.standard_errors)
        if row.state != "pending":
            failure = "marked as failed in the table" if row.state == "failed" else None
            events.append(Result(now, number, metrics, errors, failure, from_table=True))
    return events


def _key(point: Point) -> str:
    return repr(sorted(point.items()))  # as text, because 1, 1.0 and True are three choices


def _fills_in(row: "Row", trial: Trial, names: set[str]) -> bool:
    if trial.state == "pending":
        return row.state != "pending"
    known = names & trial.metrics.keys()
    return row.state == "complete" and all(row.metrics.get(name) == trial.metrics[name] for name in known)


def to_columns(history: History, search: Search, off: object = None) -> dict[str, list[Any]]:
    """One list a column, one place a trial. Parameters and results keep their own names; the rest gives way."""
    trials = history.trials
    parameters = {name: [trial.point.get(name, off) for trial in trials] for name in history.space.parameters}
    needed = [name for name in history.goal.results if name != "seconds" or name in history.result_names]
    results = {
        name: [trial.metrics.get(name) for trial in trials]
        for name in dict.fromkeys([*needed, *sorted(history.result_names)])
    }
    errors = {
        f"{name}_standard_error": [trial.standard_errors.get(name) for trial in trials]
        for name in sorted({name for trial in trials for name in trial.standard_errors})
    }

    def fields(*names: str) -> dict[str, list[Any]]:
        return {name: [getattr(trial, name) for trial in trials] for name in names}

    details: dict[str, list[Any]] = (
        {"feasible": [search.is_feasible(trial) for trial in trials]} if history.goal.constraints else {}
    )
    details |= fields("outside", "reason", "origin", "seed", "worker", "started", "finished")
    for name in ("started", "finished"):
        details[name] = [None if each is None else datetime.fromtimestamp(each, UTC) for each in details[name]]
    if "seconds" not in results:
        details |= fields("seconds")

    taken = set(parameters)
    results, errors = _renamed(results, "result_", taken), _renamed(errors, "result_", taken)
    head, details = _renamed(fields("number", "state"), "trial_", taken), _renamed(details, "trial_", taken)
    return head | parameters | results | errors | details


def _renamed(columns: Mapping[str, list[Any]], prefix: str, taken: set[str]) -> dict[str, list[Any]]:
    renamed = {}
    for name, column in columns.items():
        while name in taken:
            name = prefix + name
        taken.add(name)
        renamed[name] = column
    return renamed


def to_dataframe(history: History, search: Search) -> "pandas.DataFrame":
    with needs_extra("pandas", "to_dataframe()"):
        import pandas

    columns: dict[str, Any] = to_columns(history, search, off=float("nan"))
    for name, column in columns.items():
        if name in history.space.parameters:
            columns[name] = pandas.Series(column, dtype=_dtype(history.space, name, column))
        elif name in history.result_names or name in history.goal.results:
            columns[name] = pandas.Series(column, dtype=float)
    return pandas.DataFrame(columns)


def _dtype(space: Space, name: str, column: Iterable[object]) -> str | None:
    """Keeps pandas from making floats of integers that have gaps, or one type of choices that have several."""
    parameter, types = space.parameters[name], set(map(type, column))
    if isinstance(parameter, Choice):
        return None if len(types) == 1 else "object"
    return "Int64" if types == {int, float} and all(type(each) is int or each != each for each in column) else None
