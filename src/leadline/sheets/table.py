"""Finds the table in a file or a data frame, and gives its columns a block of rows at a time."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from leadline.errors import InvalidType, InvalidValue, near_match
from leadline.sheets.cells import column_letters, fold, is_blank, parse_number, text_of
from leadline.sheets.files import require_file
from leadline.sheets.grid import Cells, Grid, Marks, text_grids
from leadline.sheets.titles import split_replicate
from leadline.sheets.workbook import WORKBOOK_SUFFIXES, workbook_grids

MAX_ROWS = 2_000_000
_HEADER_WITHIN_ROWS = 200
_BLOCK_CELLS = 20_000
SheetNames = str | Sequence[str] | None
NumberTypes = Callable[[], dict[int, str]]
"""Gives the NumPy type of each column whose next cells may come as numbers, and not as texts."""


class Block(NamedTuple):
    """Some rows of a table, by column."""

    numbers: Sequence[int]
    """What the user calls each row."""
    columns: list[Any]


@dataclass(frozen=True)
class Sheet:
    """A grid, and the row of it that names the columns."""

    grid: Grid
    header_row: int
    header: Cells

    def __str__(self) -> str:
        return str(self.grid)

    @property
    def separator(self) -> str | None:
        """What separates the cells of a text file."""
        return self.grid.text.separator if self.grid.text else None

    @property
    def marks(self) -> Marks:
        """What a workbook shows beside the values."""
        return self.grid.marks()

    def place(self, row: int, column: int | None = None) -> str:
        """Where to look, in the terms of a spreadsheet program."""
        if column is None:
            return f"{self}, row {row}"
        return f"{self}, row {row}, column {text_of(self.header[column])!r} (cell {column_letters(column)}{row})"

    def blocks(self, columns: Sequence[int], number_types: NumberTypes = dict) -> Iterator[Block]:
        """The rows below the header, but for copies of the header, as files that were joined have."""
        width = len(self.header)
        last, usual_length = self.header_row, 0
        for batch in self._batches(columns, number_types):
            numbers = range(last + 1, last + 1 + len(batch))
            last = numbers[-1]
            _require_few_rows(self, last - self.header_row)
            if isinstance(batch, np.ndarray):
                yield Block(numbers, [batch[str(column)] for column in columns])
                continue
            usual_length = usual_length or next((len(cells) for cells in batch if not all(map(is_blank, cells))), 0)
            if set(map(len, batch)) == {width} and self.header not in batch:
                by_column = list(zip(*batch, strict=True))
                yield Block(numbers, [by_column[column] for column in columns])
                continue
            kept = {n: cells for n, cells in zip(numbers, batch, strict=True) if cells != self.header}
            for number, cells in kept.items():
                if len(cells) > width and self.separator and any(map(parse_number, cells)):  # else it is a note
                    self._require_aligned(number, cells, usual_length)
            yield Block(list(kept), [_column(kept.values(), column) for column in columns])

    def _batches(self, columns: Sequence[int], number_types: NumberTypes) -> Iterator[Any]:
        size = _BLOCK_CELLS // len(self.header) + 1
        if self.grid.text is None:
            rows = islice(self.grid.rows(), self.header_row, None)
            return iter(lambda: list(islice(rows, size)), [])

        def types() -> list[str]:
            numbers = number_types()
            kinds = dict.fromkeys(columns, "O") | numbers
            return [kinds.get(column, "U1") for column in range(len(self.header))] if numbers else []

        return self.grid.text.batches(self.header_row, size, types)

    def _require_aligned(self, number: int, cells: Cells, usual_length: int) -> None:
        width = len(self.header)
        # An unquoted 12,5 pushes the cells after it one column on, even where the last of them is blank.
        if (self.separator == "," and len(cells) != usual_length) or not all(map(is_blank, cells[width:])):
            raise InvalidValue(
                f"{self.place(number)} has {len(cells)} cells, but the header has {width}, so its values may"
                f" be in the wrong columns. Put quotes around a cell that holds {self.separator!r}, or name the column."
            )


def _column(rows: Iterable[Cells], column: int) -> list[Any]:
    return [cells[column] if column < len(cells) else "" for cells in rows]


@dataclass(frozen=True)
class Frame:
    """A data frame of pandas or Polars, or a list of dicts."""

    data: Any
    header: Cells
    separator = ","  # its text is read as that of a plain CSV file
    marks = Marks()

    def __str__(self) -> str:
        return "the table"

    def place(self, row: int, column: int | None = None) -> str:
        """Where to look."""
        name = "" if column is None else f", column {text_of(self.header[column])!r}"
        return f"The table's row {row} (counted from 0){name}"

    def blocks(self, columns: Sequence[int], number_types: NumberTypes = dict) -> Iterator[Block]:
        """All rows."""
        _require_few_rows(self, len(self.data))
        names = [self.header[column] for column in columns]
        size = _BLOCK_CELLS // len(names) + 1
        for start in range(0, len(self.data), size):
            part = getattr(self.data, "iloc", self.data)[start : start + size]
            if isinstance(part, Sequence):
                cells = [[row.get(name) for row in part] for name in names]
            elif hasattr(part, "iloc"):  # by position, since pandas lets two columns share a name
                cells = [_cells_of(part.iloc[:, column]) for column in columns]
            else:
                cells = [_cells_of(part[name]) for name in names]
            yield Block(range(start, start + len(part)), cells)


def _cells_of(series: Any) -> Any:
    """NumPy would make integers of dates and durations in nanoseconds, which are the default before pandas 3."""
    cells = series.to_numpy()
    return cells.astype(f"{cells.dtype.kind}8[us]") if cells.dtype.kind in "mM" else cells


Table = Sheet | Frame


def open_tables(source: Any, names: Collection[str], sheet: SheetNames = None) -> Sequence[Table]:
    """The tables in a file, a data frame or a list of dicts. In a file, `names` tell which row is the header."""
    if isinstance(source, str | os.PathLike):
        return open_sheets(Path(os.path.expanduser(source)), names, sheet)
    if hasattr(source, "columns"):
        return [Frame(frame := _with_index_columns(source, names), list(frame.columns))]
    if isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        return [Frame(source, list({name: None for row in source for name in row}))]
    raise InvalidType(
        f"A table is a data frame, a list of dicts, or the path of a CSV or Excel file, not {type(source).__name__}."
    )


def _with_index_columns(frame: Any, names: Collection[str]) -> Any:
    """`set_index` and `groupby` of pandas move columns into the index. Those among `names` come back."""
    missing = set(map(fold, names)) - names_in(list(frame.columns))
    levels = [level for level in getattr(getattr(frame, "index", None), "names", ()) if fold(level) in missing]
    return frame.reset_index(levels) if levels else frame


def open_sheets(path: Path, names: Collection[str] = (), sheet: SheetNames = None) -> list[Sheet]:
    """The named sheets, or else the one that has most of `names`, and any others that have nearly the same ones.

    A sheet that lacks one of them is among these, so that a misspelled title is reported and loses no plate.
    Without `names`, it is the largest table in the file.
    """
    require_file(path)
    if sheet not in (None, [], ()) and not isinstance(sheet, str):
        return _named_sheets(path, names, sheet)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        grids = workbook_grids(path, str(sheet) if sheet else None)
    elif not sheet:
        grids = text_grids(path)
    else:
        raise InvalidValue(f"{path} is a text file, so it has no sheet {sheet!r}. Leave the sheet's name out.")
    wanted = {fold(name) for name in names}
    found = [scored for grid in grids if (scored := _best_header(grid, wanted))]
    if not found:
        for grid in grids[:1]:
            next(grid.rows(), None)  # the first row may be what is broken
        raise InvalidValue(f"{path} is empty. It needs a row of column names, such as {', '.join(names) or 'yield'}.")
    (most, _), best = max(found, key=lambda scored: scored[0])
    if best.grid.sheet is None or not most:
        return [best]
    enough = most - 1 if most > 2 else most
    return [table for (matches, _), table in found if matches >= enough]


def _named_sheets(path: Path, names: Collection[str], sheets: Any) -> list[Sheet]:
    if not isinstance(sheets, list | tuple) or not all(isinstance(name, str) and name for name in sheets):
        raise InvalidType(f"sheet={sheets!r} must be the name of a sheet, or a list of names.")
    tables = [open_sheets(path, names, name)[0] for name in sheets]
    if len({table.grid.sheet for table in tables}) < len(tables):
        raise InvalidValue(f"A sheet of {path} is named twice, which would count each of its rows twice. Name it once.")
    return tables


def _best_header(grid: Grid, wanted: set[str]) -> tuple[tuple[int, int], Sheet] | None:
    """The row with most of the wanted names, and a score to compare with other grids."""
    top: list[tuple[int, Cells]] = []
    try:
        for number, cells in enumerate(islice(grid.rows(), _HEADER_WITHIN_ROWS), 1):
            if not all(map(is_blank, cells)):
                top.append((number, cells))
            if wanted and wanted <= names_in(cells):
                return (len(wanted), 0), Sheet(grid, number, cells)
    except InvalidValue:
        if grid.sheet is not None:  # while quotes are expected to break under the wrong separator
            raise
    if not top:
        return None
    matches = [len(wanted and wanted & names_in(cells)) for _, cells in top]
    best = matches.index(max(matches)) if any(matches) else _likeliest_header([cells for _, cells in top])
    number, header = top[best]
    area = sum(len(cells) - 1 for _, cells in top[best:] if len(cells) == len(header))
    return (matches[best], area), Sheet(grid, number, header)


def _likeliest_header(rows: Sequence[Cells]) -> int:
    """A title has fewer cells than the rows below it, and a row of data has fewer words than the header."""
    lengths, words = Counter(map(len, rows)), []
    for cells in rows:
        words.append(len({fold(cell) for cell in cells if _is_word(cell)}) * (lengths[len(cells)] > 1))
        if words[0] >= 0.75 * max(lengths):  # no row can have many more
            break
    return next(index for index, count in enumerate(words) if count >= 0.75 * max(words))


def names_in(header: Cells) -> set[str]:
    """The folded names that a header offers. `yield 1` offers `yield` too."""
    titles = {fold(cell) for cell in header}
    return titles | {replicate[0] for title in titles if (replicate := split_replicate(title))}


def _is_word(cell: Any) -> bool:
    return isinstance(cell, str) and not is_blank(cell) and parse_number(cell) is None


def find_columns(table: Table, names: Collection[str], required: Collection[str] = ()) -> dict[str, int]:
    """The column of each name that has one. Letter case and spaces count only where they tell two names apart."""
    namesakes = Counter(map(fold, names))
    titled = defaultdict(list)
    for index, cell in enumerate(table.header):
        titled[fold(cell)].append(index)
    columns = {}
    for name in names:
        hits = titled[fold(name)]
        if namesakes[fold(name)] > 1:
            hits = [index for index in hits if text_of(table.header[index]) == name]
        if len(hits) > 1:
            raise InvalidValue(
                f"{table} has {len(hits)} columns named {name!r} ({' and '.join(map(column_letters, hits))}). Rename"
                " all but the one to read."
            )
        if hits:
            columns[name] = hits[0]
    if missing := [name for name in required if name not in columns]:
        raise InvalidValue(missing_columns(table, missing, columns.values()))
    return columns


def missing_columns(table: Table, missing: list[str], taken: Collection[int]) -> str:
    titles = [text_of(cell) for cell in table.header]
    spare = [title for index, title in enumerate(titles) if title and index not in taken]
    longer = [title for title in spare if fold(title).startswith(fold(missing[0]))]  # such as "yield (%)"
    hint = near_match(missing[0], spare) or "".join(f" Did you mean {title!r}?" for title in longer[:1])
    shown = ", ".join(repr(title[:60]) for title in titles[:40] if title)
    header = f"Its header, row {table.header_row}," if isinstance(table, Sheet) else "It"
    return (
        f"There is no column {' or '.join(map(repr, missing))} in {table}.{hint} {header} has {shown or 'none'}. Each"
        f" parameter and result needs a column of its name.{encoding_hint(table)}"
    )


def encoding_hint(table: Table) -> str:
    """A sentence for a message about text that may have been decoded wrongly."""
    text = table.grid.text if isinstance(table, Sheet) else None
    if text is None or text.encoding.lower().startswith("utf"):
        return ""
    return f" The file was read as {text.encoding}: if letters look wrong here, save it as CSV UTF-8."


def _require_few_rows(table: Table, count: int) -> None:
    if count > MAX_ROWS:
        raise InvalidValue(f"There are more than {MAX_ROWS:,} rows in {table}, which is the limit. Use a part of it.")
