"""Reads the items of `learn_from=`: studies, storages and tables. Nothing is written here."""

import logging
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from hashlib import blake2b
from pathlib import Path
from time import time
from typing import Any, cast

import msgspec
import numpy as np

from leadline.errors import InvalidType, InvalidValue, LeadlineError, StorageError, near_match
from leadline.search import Goal
from leadline.search.curves import final_results
from leadline.space import Space
from leadline.storage import DEFAULT_NAME, Location, location_of, open_log, study_names
from leadline.storage.events import DeclareEvent, EarlierEvent, as_builtin
from leadline.study.earlier import has_a_parameter, is_related
from leadline.study.ledger import Ledger
from leadline.study.matching import Experiment
from leadline.trial import Trial

logger = logging.getLogger("leadline")

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_TAKES = (
    "learn_from= takes a Leadline Study, a storage such as 'runs.db', a file that ends in .csv, .tsv or .xlsx, a data"
    " frame, or a list of those. For an Optuna study, see leadline.optuna.from_optuna."
)


def read_learn_from(space: Space, goal: Goal, options: Mapping[str, Any]) -> list[EarlierEvent]:
    """One copy of each earlier study, in order, for the study that `StudyOptions` declare. It may not exist yet."""
    if not (items := items_of(options["learn_from"])):
        return []
    own_origin, stored = _stored(options["storage"], options["name"])
    copies: dict[str, EarlierEvent] = {}
    for place, item in enumerate(items, 1):
        if any(_has_gone(item, event) for event in stored):
            logger.warning("learn_from= names %s, which is gone. The study's own copy of it is used.", item)
            continue
        if is_table(item):
            events = usable([copy_table(item, space, goal, options["words"], place)], space, goal)
        elif _is_same_storage(item, options["storage"]):
            events = _neighbours(item, own_origin, space, goal)
        else:
            events = usable([event for event in copy_studies(item, place) if event.origin != own_origin], space, goal)
        for event in events:
            copies.setdefault(event.origin, event)
    named = _named_apart(list(copies.values()))
    for event in named:
        if event.digest not in {each.digest for each in stored}:
            _mention_unmatched(event, space)
    return named


def items_of(learn_from: Any) -> list[Any]:
    """One item needs no list. A dict of columns becomes a list of rows."""
    if learn_from is None:
        return []
    is_one = isinstance(learn_from, str | Mapping) or is_table(learn_from)
    items = list(learn_from) if isinstance(learn_from, Iterable) and not is_one else [learn_from]
    return [_as_rows(item) if _is_dict_of_columns(item) else item for item in items]


def is_table(item: Any) -> bool:
    if isinstance(item, str | os.PathLike):
        from leadline.sheets.workbook import WORKBOOK_SUFFIXES

        return Path(item).suffix.lower() in (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES) and "://" not in str(item)
    return hasattr(item, "columns") or _is_list_of_rows(item)


def copy_studies(item: Any, place: int = 1) -> list[EarlierEvent]:
    """A `Study`, or every study of a storage. One in memory is named by its `place` among the items."""
    study = getattr(item, "study", getattr(item, "study_", item))  # a run's result and a fitted search have one
    if isinstance(ledger := getattr(study, "_ledger", None), Ledger):
        return [_copy_study(ledger, place)]
    if not isinstance(item, str | os.PathLike):
        package = type(item).__module__.partition(".")[0]
        kind = type(item).__name__ if package == "builtins" else f"{package}.{type(item).__name__}"
        raise InvalidType(f"There is nothing to learn from an item of the type {kind}. {_TAKES}")
    if _is_missing(item):
        raise StorageError(f"learn_from= names {os.fspath(item)!r}, but there is no such file. Check the path.")
    try:
        names = study_names(item)
    except LeadlineError as error:
        raise type(error)(f"{error} {_TAKES}") from None
    copies = []
    for name in names:
        with closing(open_log(item, name, "read")) as log:
            copies.append(_copy_study(Ledger(log, None), place))
    return copies


def copy_table(
    table: Any,
    space: Space,
    goal: Goal,
    words: Mapping[str, Any] | None = None,
    place: int = 1,
    notify: Callable[[str], None] = logger.warning,
) -> EarlierEvent:
    """The columns of a file or data frame that a study has too."""
    from leadline.tables import read_earlier

    path = Path(table).expanduser() if isinstance(table, str | os.PathLike) else None
    found = read_earlier(path or table, space, goal, words=words, notify=notify)
    name, source = (path.name, str(path.resolve())) if path else (f"table {place}", None)
    objective, sign = (None, 1) if found.objective is None else (goal.objectives[0], found.objective[1])
    return _copy(name, source, source, found.rows, [row.metrics for row in found.rows], objective, sign)


def usable(events: Sequence[EarlierEvent], space: Space, goal: Goal) -> list[EarlierEvent]:
    """A storage may hold studies of other things too. But an item that gives nothing at all is a mistake."""
    related = [event for event in events if is_related(event, space, goal)]
    if events and not related:
        raise InvalidValue(f"learn_from= has nothing to learn from {events[0].name!r}: {_why(events[0], space, goal)}")
    return related


def _why(event: EarlierEvent, space: Space, goal: Goal) -> str:
    if not event.points:
        return "it has no finished trial. Leave it out."
    if not has_a_parameter(event, space):
        theirs = list(dict.fromkeys(name for point in event.points for name in point))
        return (
            f"it has no parameter in common with this study. Parameters match by name, and a range needs numbers. It"
            f" has {theirs}, and this study has {list(space.parameters)}."
        )
    return (
        f"this study needs the results {list(goal.objectives)}, and it has {list(event.results)}. Results match by"
        " name, unless both sides have one objective."
    )


def _stored(storage: Location | None, name: str | None) -> tuple[str | None, list[EarlierEvent]]:
    """The study's origin and its copies, unless it is new. If it cannot be read, opening it will say why."""
    if storage is not None:
        with suppress(LeadlineError), closing(open_log(storage, name or DEFAULT_NAME, "read")) as log:
            events = [event for entry in log.read(0) for event in entry]
            copies = {event.origin: event for event in events if type(event) is EarlierEvent}
            return _origin(log.name, cast(DeclareEvent, events[0])), list(copies.values())
    return None, []


def _is_missing(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) and "://" not in str(item) and not Path(item).expanduser().exists()


def _has_gone(item: Any, copy: EarlierEvent) -> bool:
    """Whether the item is the file that was copied. A relative path still matches once the project has moved."""
    if not (copy.source and _is_missing(item)):
        return False
    given, source = Path(item).expanduser(), Path(copy.source)
    parts = tuple(part for part in given.parts if part != "..")
    return given.resolve() == source or source.parts[-len(parts) :] == parts


def _is_same_storage(item: Any, storage: Location | None) -> bool:
    with suppress(LeadlineError):
        return storage is not None and location_of(item) == location_of(storage)
    return False


def _neighbours(storage: Location, own_origin: str | None, space: Space, goal: Goal) -> list[EarlierEvent]:
    """The other studies of its own storage. The first has none, and none that comes later may keep it from resuming."""
    try:
        study_names(storage)
    except StorageError:
        return []
    events = [event for event in copy_studies(storage) if event.points and event.origin != own_origin]
    if own_origin is None:
        return usable(events, space, goal)
    return [event for event in events if is_related(event, space, goal)]


def _named_apart(events: Sequence[EarlierEvent]) -> list[EarlierEvent]:
    """Such as jan/study.db and feb/study.db, where both would be study.db."""
    counts, named = Counter(event.name for event in events), []
    for event in events:
        if counts[event.name] > 1 and event.source:
            source = Path(event.source)
            where = f"{source.parent.name}/{source.name}"
            event = msgspec.structs.replace(
                event, name=where if event.name == source.name else f"{event.name} in {where}"
            )
        named.append(event)
    return named


def _mention_unmatched(event: EarlierEvent, space: Space) -> None:
    """A parameter that was renamed would otherwise be lost in silence."""
    theirs = {name for point in event.points for name in point}
    optional = {*space.constants, *space.conditions, *space.context}
    if lacking := [name for name in space.parameters if name not in theirs | optional]:
        hint = near_match(lacking[0], theirs - space.parameters.keys())
        logger.warning(
            "The earlier study %r says nothing about %s. Parameters match by name.%s", event.name, lacking, hint
        )


def _is_dict_of_columns(item: Any) -> bool:
    """As `Study.to_columns` gives, and scikit-learn's `cv_results_`. A row has a result, which is no column."""
    return isinstance(item, Mapping) and bool(item) and all(map(_is_column, item.values()))


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _as_rows(table: Mapping[str, Any]) -> list[dict[str, Any]]:
    lengths = {name: len(column) for name, column in table.items()}
    if len(set(lengths.values())) > 1:
        raise InvalidValue(f"learn_from= has a dict whose columns differ in length: {lengths}.")
    columns = [column.tolist() if hasattr(column, "tolist") else column for column in table.values()]
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]


def _is_list_of_rows(item: Any) -> bool:
    rows = item if isinstance(item, list | tuple) else ()
    return bool(rows) and all(isinstance(row, Mapping) and not _is_dict_of_columns(row) for row in rows)


def _origin(name: str, first: DeclareEvent) -> str:
    """What tells a study from every other, wherever it has been copied or moved to."""
    return f"{name} {first.time!r} {first.seed}"


def _copy_study(ledger: Ledger, place: int) -> EarlierEvent:
    with ledger.lock:
        history, log = ledger.sync(), ledger.log
        trials = [trial for trial in history.trials if trial.state in ("complete", "stopped", "failed")]
        goal, metrics = history.goal, _final_metrics(ledger, trials)
    objective = goal.objectives[0] if len(goal.objectives) == 1 else None
    if objective in goal.match:
        measured, objective = objective, f"distance from the match of {objective}"
        for each in metrics:
            if measured in each:
                each[objective] = float(goal.loss(measured, each[measured]))
    name = log.name if log.name != DEFAULT_NAME else Path(log.location).name if log.location else f"study {place}"
    return _copy(name, _origin(log.name, history.created), log.location, trials, metrics, objective, goal.signs[0])


def _final_metrics(ledger: Ledger, trials: Sequence[Trial]) -> list[dict[str, float]]:
    """A stopped trial counts with what it was expected to end at, as it did in its own study."""
    if not any(trial.stopped for trial in trials):
        return [dict(trial.metrics) for trial in trials]
    goal, rows = ledger.history.goal, np.array([trial.number for trial in trials])
    with ledger.searching() as search:
        finals = {name: final_results(search.history, rows, name).tolist() for name in goal.measured}
    metrics = []
    for place, trial in enumerate(trials):
        measured = dict(trial.metrics)
        if trial.stopped:
            measured |= {name: values[place] for name, values in finals.items() if math.isfinite(values[place])}
            measured |= goal.derive(trial.point, measured)
        metrics.append(measured)
    return metrics


def _copy(
    name: str,
    origin: str | None,
    source: str | None,
    experiments: Sequence[Experiment],
    metrics: Sequence[Mapping[str, float]],
    objective: str | None,
    sign: int,
) -> EarlierEvent:
    """A data frame has no origin, and so is known by what it holds."""
    points = [dict(each.point) for each in experiments]
    failed = [each.state == "failed" for each in experiments]
    names = {result for each in metrics for result in each} | ({objective} if objective else set())
    results = {result: [each.get(result) for each in metrics] for result in sorted(names)}
    content = msgspec.json.encode([points, results, failed, objective, sign], enc_hook=as_builtin, order="sorted")
    digest = blake2b(content, digest_size=16).hexdigest()
    return EarlierEvent(time(), name, origin or digest, digest, points, results, failed, objective, sign, source)
