"""Finds the cell that a lookup such as VLOOKUP leads to. A workbook stores only its value, which for a blank is 0."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple, Protocol

from leadline.sheets.references import Reference
from leadline.sheets.xlsx import StoredCell, StoredRow

_CALL = re.compile(r"\b([VHX]?LOOKUP|INDEX)\(")
_PIECE = re.compile(r""""[^"]*"|'[^']*'|.""", re.DOTALL)
_OPERATOR = re.compile(r"[-+*/^&(=<>]")
_QUOTED = re.compile(r"'[^']*'|\[[^\]]*\]")
_EXACT = ("0", "FALSE", "FALSE()", "")

Key = str | float
Cells = Mapping[int, StoredCell]


class Book(Protocol):
    """A workbook whose formulas are written as in Excel."""

    @property
    def sheets(self) -> Mapping[str, object]:
        """By name."""

    @property
    def names(self) -> Mapping[str, str]:
        """What each defined name, in lower case, stands for."""

    def rows(self, sheet: str) -> Iterator[StoredRow]:
        """A sheet's rows."""

    def inputs(self, sheet: str, cell: StoredCell) -> list[Reference]:
        """What a cell's formula refers to."""

    def text(self, cell: StoredCell) -> str:
        """That of a cell which holds no number."""


class Place(NamedTuple):
    """A cell. Its row and its column count from 0."""

    sheet: str
    row: int
    column: int


class NoEntry(Exception):
    """A lookup's key is not in its table. The argument is that key."""


class _TooInvolved(Exception):
    """Only a spreadsheet program could work it out."""


class _Area(NamedTuple):
    sheet: str
    rows: range
    columns: range

    def place(self, down: int, right: int) -> Place:
        if not (0 <= down < len(self.rows) and 0 <= right < len(self.columns)):
            raise _TooInvolved
        return Place(self.sheet, self.rows[down], self.columns[right])

    def along(self, position: int) -> Place:
        return self.place(0, position) if len(self.rows) == 1 else self.place(position, 0)


class Lookups:
    """Follows the lookups of a workbook. A sheet is read when the first one leads to it."""

    def __init__(self, book: Book) -> None:
        self._book = book
        self._sheet = cache(lambda sheet: {row.row: row.cells for row in book.rows(sheet)})
        self._positions = cache(self._positions_in)

    def row(self, sheet: str, row: int) -> Cells:
        """Its cells, by column."""
        return self._sheet(sheet).get(row, {})

    def targets(self, sheet: str, cell: StoredCell) -> Iterator[Place | NoEntry | None]:
        """For each lookup in the cell's formula, where it leads. None where that cannot be told."""
        formula = cell.formula or ""
        for call in _CALL.finditer(formula):
            try:
                yield self._target(call[1], _split(formula[call.end() :], ","), sheet, cell)
            except NoEntry as missing:
                yield missing
            except _TooInvolved:
                yield None

    def _target(self, function: str, arguments: list[str], sheet: str, cell: StoredCell) -> Place:
        def area(text: str) -> _Area:
            return self._area(text, sheet, cell)

        def position(text: str) -> int:
            match _split(text.removeprefix("MATCH("), ",") if text.startswith("MATCH(") else None:
                case [key, keys, *mode] if text.endswith(")"):
                    return self._find(self._key(key, sheet, cell), area(keys), _is_exact(mode))
            if isinstance(number := self._key(text, sheet, cell), str):
                raise _TooInvolved
            return int(number) - 1

        match function, arguments:
            case "INDEX", [table, index]:
                return area(table).along(position(index))
            case "INDEX", [table, down, right]:
                return area(table).place(position(down), position(right))
            case "VLOOKUP", [key, table, right, *mode]:
                keys = area(table)._replace(columns=area(table).columns[:1])
                return area(table).place(
                    self._find(self._key(key, sheet, cell), keys, _is_exact(mode)), position(right)
                )
            case "HLOOKUP", [key, table, down, *mode]:
                keys = area(table)._replace(rows=area(table).rows[:1])
                return area(table).place(position(down), self._find(self._key(key, sheet, cell), keys, _is_exact(mode)))
            case "XLOOKUP" | "LOOKUP", [key, table, results, *options] if len(options) < 3:
                exact = function == "XLOOKUP" and _is_exact(options[1:] or ["0"])
                return area(results).along(self._find(self._key(key, sheet, cell), area(table), exact))
        raise _TooInvolved

    def _area(self, text: str, sheet: str, cell: StoredCell) -> _Area:
        text = self._book.names.get(text.casefold(), text)
        match self._book.inputs(sheet, cell._replace(formula=text)):
            case [area] if (area.sheet or sheet) in self._book.sheets and not _OPERATOR.search(_QUOTED.sub("", text)):
                return _Area(area.sheet or sheet, area.rows, area.columns)
        raise _TooInvolved

    def _key(self, text: str, sheet: str, cell: StoredCell) -> Key:
        """The value of a number, a text, a cell, or several of those joined by &."""
        if len(parts := _split(text, "&")) > 1:
            keys = [self._key(part, sheet, cell) for part in parts]
            return "".join(key if isinstance(key, str) else f"{key:.15g}" for key in keys)
        if re.fullmatch(r'"[^"*?]*"', text):
            return text[1:-1].casefold()
        if re.fullmatch(r"\d+(\.\d+)?", text):
            return float(text)
        area = self._area(text, sheet, cell)
        found = self.row(area.sheet, area.rows[0]).get(area.columns[0])
        if len(area.rows) * len(area.columns) > 1 or found is None or not found.value:
            raise _TooInvolved
        return self._value(found)

    def _value(self, cell: StoredCell) -> Key:
        return float(cell.value or 0) if cell.kind == "n" else self._book.text(cell).casefold()

    def _find(self, key: Key, keys: _Area, exact: bool) -> int:
        with suppress(KeyError):
            return self._positions(keys)[key]
        raise NoEntry(key) if exact else _TooInvolved

    def _positions_in(self, line: _Area) -> dict[Key, int]:
        """The first position of each value in a part of a row or a column."""
        positions: dict[Key, int] = {}
        for row, cells in self._sheet(line.sheet).items():
            for column, cell in cells.items() if row in line.rows else ():
                if column in line.columns and cell.value:
                    positions.setdefault(self._value(cell), row - line.rows[0] + column - line.columns[0])
        return positions


def _is_exact(mode: list[str]) -> bool:
    return bool(mode) and mode[0] in _EXACT


def _split(text: str, separator: str) -> list[str]:
    """The parts up to the parenthesis that closes the text, such as a call's arguments."""
    parts, depth = [""], 0
    for piece in _PIECE.findall(text):
        depth += (piece in "([{") - (piece in ")]}")
        if depth < 0:
            break
        if piece == separator and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts]
