"""Reads the numbers that describe each value of a choice, such as the descriptors of ligands."""

import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from leadline.arrays import Array, Rows
from leadline.errors import InvalidValue, near_match
from leadline.sheets.cells import column_letters, fold, text_of
from leadline.sheets.choices import ChoiceColumn
from leadline.sheets.numbers import ResultColumn, settle_marks
from leadline.sheets.table import Frame, Sheet, Table, find_columns, open_tables
from leadline.sheets.titles import is_id
from leadline.sheets.workbook import workbook_grids

logger = logging.getLogger("leadline")

_WORD = re.compile(r"\s*#?[^\W\d]")  # such as n.d. or #DIV/0!, where 1O.5 is a mistyped number
_SIGNED = re.compile(r"\s*(\([\d.,]+\)|[\d.,]+[-−])\s*")  # (0.21) and 0.21-, as accounts write a negative number
_FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class _Keyed(NamedTuple):
    """A table's cells by column, and the position of each row's value among the labels, or else their count."""

    table: Table
    numbers: list[int]
    cells: list[list[Any]]
    key_column: int | None  # None for a frame's index
    keys: list[Any]
    positions: Rows
    found: set[int]


def read_features(
    source: Any,
    labels: Sequence[Any],
    *,
    key: str | None = None,
    columns: Sequence[str] | None = None,
    sheet: str | None = None,
) -> dict[Any, list[float]]:
    """The descriptors of each label, in the order of `labels`. A blank is NaN.

    Args:
        source: A data frame, a list of dicts, or the path of a CSV or Excel file.
        labels: The values to describe. Rows for other values are ignored.
        key: The column that holds the labels. By default, the column or the frame's index that has them all.
        columns: The descriptors. By default, each column of numbers that has one value for each label.
        sheet: Which sheet of a workbook. By default, the first that has the labels.
    """
    keyed = _find_labels(source, labels, key, columns or (), sheet)
    table, rows = keyed.table, np.flatnonzero(keyed.positions < len(labels))
    if columns:
        chosen = list(find_columns(table, columns, columns).values())
    else:
        chosen = [c for c, title in enumerate(table.header) if c != keyed.key_column and _may_describe(fold(title))]

    features, conflicts = [], []
    for column, values in _numeric_columns(keyed, chosen, rows, are_named=bool(columns)):
        by_label, conflict = _one_for_each_label(values, keyed.positions[rows], len(labels))
        if conflict is None:
            features.append(by_label)
        else:
            conflicts.append((rows[conflict], column))

    lists_experiments = len(rows) >= 2 * len(labels)  # then its other settings and its results are expected to vary
    if conflicts and (columns or not lists_experiments or not features):
        row, column = conflicts[0]
        way_out = "Keep one value."
        if lists_experiments and not columns:
            way_out = "Give each value one row and each descriptor one column, as pandas' `pivot` does."
        raise InvalidValue(
            f"{table.place(keyed.numbers[row], column)} differs from another row for"
            f" {labels[keyed.positions[row]]!r}. {way_out}"
        )
    if not features:
        raise InvalidValue(f"There is no column of numbers in {table}. It needs one for each descriptor.")
    return dict(zip(labels, np.column_stack(features).tolist(), strict=True))


def _may_describe(title: str) -> bool:
    """pandas writes its row numbers without a title, and reads them back as "Unnamed: 0"."""
    is_a_name = is_id(title) and not title.endswith(" number")  # such as an atomic or a coordination number
    return bool(title) and not title.startswith("unnamed:") and not is_a_name


def _numeric_columns(keyed: _Keyed, chosen: list[int], rows: Rows, *, are_named: bool) -> Iterator[tuple[int, Array]]:
    """A word among numbers is a blank: Mordred and its like write the cause where they cannot compute one."""
    table, read, words = keyed.table, {}, []
    for column in chosen:
        reader = ResultColumn(text_of(table.header[column]))
        values = reader.read([_plain(keyed.cells[column][row]) for row in rows])
        signed = sum(bool(_SIGNED.fullmatch(text_of(cell))) for _, cell, _ in reader.problems)
        if are_named or np.isfinite(values).sum() + signed > len(reader.problems) - signed:
            read[column] = reader, values
    settle_marks(list(read.values()), table.separator)
    for column, (reader, values) in read.items():
        reader.settle_units(values, np.isfinite(values))
        for row, cell, why in reader.problems:
            place = table.place(keyed.numbers[rows[row]], column)
            if are_named or not (isinstance(cell, str) and _WORD.match(cell)):
                why = f"{text_of(cell)!r} is not a number" if np.isnan(values[row]) else why
                raise InvalidValue(f"{place}: {why}. Mend it, or clear it.")
            words.append(f"{place}: {cell[:80]!r} is no number, so it is taken as unknown.")
        yield column, np.where(np.isfinite(values), values, np.nan)
    if words:
        logger.warning("%s%s", words[0], f" Likewise in {len(words) - 1:,} more cells." * (len(words) > 1))


def _plain(cell: Any) -> Any:
    """1 or 0 for a yes or a no, and text for a whole array."""
    if isinstance(cell, str | bool):
        return _FLAGS.get(str(cell).strip().casefold(), cell)
    return "an array" if isinstance(cell, np.ndarray) else cell


def _find_labels(
    source: Any, labels: Sequence[Any], key: str | None, columns: Sequence[str], sheet: str | None
) -> _Keyed:
    tried = []
    for table in _tables(source, [*([key] if key else []), *columns], sheet):
        tried.append(keyed := _keyed(table, labels, key))
        if len(keyed.found) < len(labels) and isinstance(table, Sheet) and not (key or columns):
            tried.append(keyed := _keyed(_without_header(table), labels, key))
        if len(keyed.found) == len(labels):
            return keyed
    keyed = max(tried, key=lambda each: len(each.found))
    missing = [label for position, label in enumerate(labels) if position not in keyed.found]
    if sum(fold(title) in map(fold, labels) for title in tried[0].table.header) > 1:
        way_out = " The values head its columns: transpose it."
    elif len(missing) == len(labels):
        way_out = " One column must hold the values."
    else:
        others = [cell for cell, position in zip(keyed.keys, keyed.positions, strict=True) if position >= len(labels)]
        way_out = f"{near_match(missing[0], others[:1000])} Add a row for each value; its numbers may be blank."
    raise InvalidValue(f"There is no row for {', '.join(map(repr, missing[:5]))} in {keyed.table}.{way_out}")


def _tables(source: Any, names: Sequence[str], sheet: str | None) -> Iterator[Table]:
    """Where no name tells the sheet of a workbook, each in turn: there may be one for each choice."""
    likeliest = open_tables(source, names, sheet)[0]
    if names or sheet or not isinstance(likeliest, Sheet) or likeliest.grid.sheet is None:
        yield likeliest
        return
    for grid in workbook_grids(likeliest.grid.path, None):
        if next(grid.rows(), None) is not None:
            yield open_tables(source, names, grid.sheet)[0]


def _without_header(table: Sheet) -> Sheet:
    """Where the titles are numbers, or there are none, the first row of data passes for the header."""
    return Sheet(table.grid, table.header_row - 1, [column_letters(column) for column in range(len(table.header))])


def _keyed(table: Table, labels: Sequence[Any], key: str | None) -> _Keyed:
    """By the column, or the level of a frame's index, that has most of the labels."""
    numbers: list[int] = []
    cells: list[list[Any]] = [[] for _ in table.header]
    for block in table.blocks(range(len(cells))) if cells else ():
        numbers += block.numbers
        for so_far, part in zip(cells, block.columns, strict=True):
            so_far.extend(part.tolist() if isinstance(part, np.ndarray) else part)

    options = []
    for column, keys in _possible_keys(table, cells, labels, key):
        reader = ChoiceColumn("", labels, typed=isinstance(table, Frame))
        reader.refuses_typos = False
        positions = np.fmin(reader.read(keys), len(labels)).astype(int)
        options.append(_Keyed(table, numbers, cells, column, keys, positions, set(positions.tolist()) - {len(labels)}))
    best = max(options, key=lambda each: len(each.found))
    for other in options:
        is_a_row_count = other.key_column is None and other.keys == numbers
        if len(other.found) == len(labels) and (other.positions != best.positions).any() and not is_a_row_count:
            raise InvalidValue(
                f"In {table}, both {_title(best)} and {_title(other)} hold the values, in different rows. Take out the"
                " one that does not name them, or give `key` in a study file."
            )
    return best


def _possible_keys(
    table: Table, cells: list[list[Any]], labels: Sequence[Any], key: str | None
) -> list[tuple[int | None, list[Any]]]:
    if key is not None:
        column = find_columns(table, [key], [key])[key]
        return [(column, cells[column])]
    options: list[tuple[int | None, list[Any]]] = list(enumerate(cells))
    if isinstance(table, Frame) and hasattr(table.data, "iloc"):
        options += [(None, table.data.index.get_level_values(n).tolist()) for n in range(table.data.index.nlevels)]
    if all(isinstance(label, str) and not label[:1].isdigit() for label in labels):  # saves a look at each number
        options = [(column, keys) for column, keys in options if any(map(_is_name, keys))] or options[:1]
    return options or [(None, [])]


def _is_name(cell: Any) -> bool:
    return isinstance(cell, str) and bool(cell.strip("0123456789+-.,eE "))


def _title(keyed: _Keyed) -> str:
    return "the index" if keyed.key_column is None else repr(text_of(keyed.table.header[keyed.key_column]))


def _one_for_each_label(values: Array, positions: Rows, count: int) -> tuple[Array, int | None]:
    """Each label's value, and the first row that contradicts another. A blank contradicts nothing."""
    known = np.flatnonzero(~np.isnan(values))[::-1]
    by_label = np.full(count, np.nan)
    by_label[positions[known]] = values[known]
    differs = ~np.isnan(values) & ~np.isclose(values, by_label[positions], rtol=1e-6, atol=0)
    return by_label, int(differs.argmax()) if differs.any() else None
