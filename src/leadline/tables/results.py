"""A table as a study's experiments."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import permutations
from typing import TYPE_CHECKING, Any

import numpy as np

from leadline.errors import InvalidValue
from leadline.sheets.cells import text_of
from leadline.sheets.numbers import FAILED, ResultColumn
from leadline.sheets.table import Sheet, SheetNames, encoding_hint
from leadline.sheets.words import Words
from leadline.space import Space
from leadline.tables.layout import find_layout, required_columns
from leadline.tables.reading import Notify, Reading, fitting_tables, log
from leadline.tables.rows import Row, RowSource
from leadline.tables.vocabulary import is_counter, is_remark
from leadline.trial import Bound

if TYPE_CHECKING:
    from leadline.search import Goal


def read_results(
    table: Any,
    space: Space,
    goal: "Goal",
    sheet: SheetNames = None,
    *,
    words: Words = None,
    notify: Notify = log.warning,
) -> list[Row]:
    """The experiments in a data frame, or in a CSV, TSV or Excel file.

    Args:
        table: A data frame, a list of dicts or a path.
        space: Its parameters name the columns of the settings.
        goal: Its measured results name the columns of the results. A row in which they are blank is pending.
        sheet: The name of a workbook's sheet, or a list of names. By default, each visible one that has the columns.
        words: What the lab's own words mean, such as `{"n.d.": "<0.05", "rt": 22}`.
        notify: Is given a sentence about each thing that was left out, or that the user may not expect.
    """
    readings = results_readings(table, space, goal, sheet, words, notify)
    rows_by_sheet = [list(rows_of(reading, goal, among_sheets=len(readings) > 1)) for reading in readings]
    for reading, rows in zip(readings, rows_by_sheet, strict=True):
        _require_possible(reading, rows, goal)
    if len(readings) > 1 and not sheet:
        _require_no_copies(readings, rows_by_sheet)
        names = [reading.table.grid.sheet for reading in readings if isinstance(reading.table, Sheet)]
        notify(f"Read the sheets {names} of {table}. To read fewer, name them.")
    for reading in readings:
        for remark in (*reading.remarks(), *_former_choices(reading)):
            notify(remark)
    return [row for rows in rows_by_sheet for row in rows]


def results_readings(
    table: Any, space: Space, goal: "Goal", sheet: SheetNames, words: Words, notify: Notify
) -> list[Reading]:
    """A reading of each sheet that holds the study's experiments."""
    names = [name for name in goal.measured if name not in space.parameters]
    required = required_columns(space, names)
    return [
        Reading(each, find_layout(each, space, names, required), space, goal, words)
        for each in fitting_tables(table, required, sheet, notify)
    ]


def rows_of(reading: Reading, goal: "Goal", *, among_sheets: bool = False) -> Iterator[Row]:
    """A row for each experiment, and for each of its replicates."""
    table, layout, columns = reading.table, reading.layout, reading.columns
    path, sheet = (table.grid.path.resolve(), table.grid.sheet) if isinstance(table, Sheet) else (None, None)
    id_title, ids = _ids(reading)
    replicates = layout.replicates()
    places = [layout.parameters | results for results in replicates]
    for index in np.flatnonzero(reading.used).tolist():
        state = "" if layout.state is None else text_of(columns.texts[layout.state][index])
        if state in ("abandoned", "stopped"):
            continue
        measured = [n for n, results in enumerate(replicates) if _has_its_own_result(reading, index, results)]
        for replicate in measured or [0]:
            number, name = int(columns.numbers[index]), ids.get(index)
            source = RowSource(path, sheet, number, name, id_title, replicate, places[replicate], among_sheets)
            yield _row(reading, goal, index, replicates[replicate], source, has_failed=state == "failed")


def _has_its_own_result(reading: Reading, index: int, results: dict[str, int]) -> bool:
    own = [column for name, column in results.items() if len(reading.layout.results[name]) > 1]
    return any(not math.isnan(reading.columns.values[column][index]) for column in own)


def _row(
    reading: Reading, goal: "Goal", index: int, results: dict[str, int], source: RowSource, *, has_failed: bool
) -> Row:
    columns = reading.columns
    values = {name: float(columns.values[column][index]) for name, column in results.items()}
    metrics = {name: value for name, value in values.items() if math.isfinite(value)}
    errors: dict[str, float] = {}
    bounds: dict[str, Bound] = {}
    for name in metrics:
        reader = columns.readers[results[name]]
        assert isinstance(reader, ResultColumn)
        error = reader.errors.get(index, math.nan)
        if name in reading.layout.errors and math.isnan(error):
            error = float(columns.values[reading.layout.errors[name]][index])
        if math.isfinite(error):
            errors[name] = error
        side: str | None = reader.bounds.get(index)
        if name in reading.layout.bounds:
            side = side or text_of(columns.texts[reading.layout.bounds[name]][index])
        if side in ("<", ">"):
            bounds[name] = "<" if side == "<" else ">"
    if has_failed or (FAILED in values.values() and not _says_how_good(metrics, goal)):
        return Row(reading.point(index), metrics, "failed", errors, bounds, source)
    return Row(reading.point(index), metrics, "complete" if metrics else "pending", errors, bounds, source)


def _says_how_good(metrics: dict[str, float], goal: "Goal") -> bool:
    """Whether a result is more than a cost or the subject of a constraint."""
    return any(name in goal.objectives or name not in {*goal.constrained, goal.cost} for name in metrics)


def _ids(reading: Reading) -> tuple[str | None, dict[int, str]]:
    """The title and the cells of the first column that gives the rows different names."""
    for column in (*reading.layout.ids, *reading.layout.counters, *reading.layout.margin):
        cells, title = reading.columns.texts[column], text_of(reading.table.header[column])
        ids = {index: text for index in np.flatnonzero(reading.used).tolist() if (text := text_of(cells[index]))}
        are_names = column in reading.layout.ids or _are_names(title, ids.values())
        if ids and are_names and len(set(ids.values())) == len(ids):
            return title, ids
    return None, {}


def _are_names(title: str, cells: Collection[str]) -> bool:
    """Such as F-01 under `batch`. A column of numbers may be a setting that the study does not use."""
    if not title or is_remark(title):
        return False
    return is_counter(title) or all(re.search(r"[^\W\d].*\d|\d[^\W\d]", cell) for cell in cells)


def _require_possible(reading: Reading, rows: Sequence[Row], goal: "Goal") -> None:
    problems = []
    for row in rows if goal.result_ranges else ():
        for name in goal.result_ranges.keys() & row.metrics.keys():
            try:
                goal.require_possible({name: row.metrics[name]})
            except InvalidValue as error:
                assert row.source is not None
                problems.append(f"{reading.table.place(row.source.row, row.source.columns[name])}: {error}")
    if problems:
        raise InvalidValue("\n".join(problems[:10]))


def _require_no_copies(readings: Sequence[Reading], rows_by_sheet: Sequence[Sequence[Row]]) -> None:
    """A backup or a list of the best rows would count its experiments twice."""
    contents = [
        Counter(repr((row.point, row.metrics)) for row in rows if row.state == "complete") for rows in rows_by_sheet
    ]
    for (copy, its_rows), (original, rows) in permutations(zip(readings, contents, strict=True), 2):
        if 2 * (its_rows & rows).total() > its_rows.total():
            raise InvalidValue(
                f"{copy.table} repeats the rows of {original.table}, so reading both would count them twice. Name the"
                " sheets to read, with --sheet or sheet=."
            )


def _former_choices(reading: Reading) -> Iterator[str]:
    for name, reader in reading.choice_readers.items():
        indices = np.flatnonzero(reading.is_unlisted(name))
        labels = dict.fromkeys(reading.point(index)[name] for index in indices[:100].tolist())
        if any(isinstance(label, str) for label in labels) and name not in reading.space.context:
            yield (
                f"In {reading.rows_named(indices)} of {reading.table}, {reader.name} is"
                f" {' or '.join(map(repr, list(labels)[:5]))}, which is not among its choices. Such a row is learned"
                f" from, but is never the best.{encoding_hint(reading.table)}"
            )
