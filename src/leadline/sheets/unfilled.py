"""Finds the formulas that wait for a blank cell. A spreadsheet takes it for 0, but nothing has been measured."""

import re
from collections.abc import Container, Mapping

from leadline.sheets.cells import Unfilled, column_letters, text_of
from leadline.sheets.lookups import Book, Cells, Lookups, NoEntry, Place
from leadline.sheets.references import Reference
from leadline.sheets.xlsx import StoredCell

SUMS_UP = re.compile(r"\b(SUBTOTAL|AGGREGATE|SUM|AVERAGE|MEDIAN|MIN|MAX|COUNT|STDEV|VAR)[A-Z.]*\(")
_PASSES_OVER_BLANKS = re.compile(rf"\bIFS?\(|{SUMS_UP.pattern}")
_HAS_A_DEFAULT = re.compile(r"\b(IFERROR|IFNA|ISERROR|ISNA|XLOOKUP)\(")
_LONGEST_CHAIN = 50  # of rows that refer to each other


class UnfilledFormulas:
    """Follows formulas along their row, to other rows and sheets, and through lookups."""

    def __init__(self, book: Book) -> None:
        self._book, self._lookups = book, Lookups(book)
        self._rows: dict[tuple[str, int], dict[int, Unfilled]] = {}
        self._depth = 0

    def in_row(
        self, sheet: str, cells: Cells, inputs: Mapping[int, list[Reference]] | None = None
    ) -> dict[int, Unfilled]:
        """Those among a row's cells, by column. `inputs` is what its formulas refer to, if that is at hand."""
        if inputs is None:
            inputs = {c: self._book.inputs(sheet, cell) for c, cell in cells.items() if cell.formula is not None}
        found: dict[int, Unfilled] = {}
        count = None
        while count != len(found):  # a formula may wait for another, on either side of it
            count = len(found)
            for column in inputs.keys() - found.keys():
                if unfilled := self._unfilled(sheet, cells[column], inputs[column], cells, found):
                    found[column] = unfilled
        return found

    def _unfilled(
        self, sheet: str, cell: StoredCell, areas: list[Reference], row: Cells, waiting: Container[int]
    ) -> Unfilled | None:
        shows_a_number = cell.kind == "n" and bool(cell.value) and not cell.is_zero
        if cell.kind == "str" or (shows_a_number and _PASSES_OVER_BLANKS.search(cell.formula or "")):
            return None
        filled = [column for column, other in row.items() if column not in waiting and _is_filled(other)]
        beside = [area for area in areas if cell.is_beside(area, sheet)]
        for area in beside:
            if not any(column in area.columns for column in filled):
                return Unfilled(f"{column_letters(area.columns[0])}{cell.row + 1}", shows_a_number)

        targets = list(self._lookups.targets(sheet, cell))
        for place in targets:
            if isinstance(place, Place) and self._is_blank(place.sheet, place.row, [place.column]):
                return Unfilled(f"{place.sheet}!{column_letters(place.column)}{place.row + 1}", shows_a_number)
        if cell.is_zero and any(row[column].is_zero for column in filled for area in beside if column in area.columns):
            return None  # that explains the 0
        missing = [target for target in targets if isinstance(target, NoEntry)]
        if cell.is_zero and targets and missing == targets and _HAS_A_DEFAULT.search(cell.formula or ""):
            return Unfilled(f"the missing entry for {text_of(missing[0].args[0])!r}", shows_a_number=True)

        for area in areas:
            where = area.sheet or sheet
            # A fixed cell is a constant, and may be meant to be blank. One that moves with the row is a measurement.
            matters = not shows_a_number or (where != sheet and not area.first.fixed_row)
            is_elsewhere = area not in beside and len(area.rows) == 1 and where in self._book.sheets
            if matters and is_elsewhere and self._is_blank(where, area.rows[0], area.columns):
                return Unfilled(str(area), shows_a_number)
        return None

    def _is_blank(self, sheet: str, row: int, columns: Container[int]) -> bool:
        filled = [
            cell for cell in self._lookups.row(sheet, row).values() if cell.column in columns and _is_filled(cell)
        ]
        return all(cell.formula is not None and cell.column in self._waiting(sheet, row) for cell in filled)

    def _waiting(self, sheet: str, row: int) -> Container[int]:
        if (sheet, row) not in self._rows and self._depth < _LONGEST_CHAIN:
            self._rows[sheet, row] = {}  # until it is known, as two sheets may look each other up
            self._depth += 1
            self._rows[sheet, row] = self.in_row(sheet, self._lookups.row(sheet, row))
            self._depth -= 1
        return self._rows.get((sheet, row), ())


def _is_filled(cell: StoredCell) -> bool:
    """A formula that was never worked out may turn out to have a value."""
    return bool(cell.value) or (cell.formula is not None and cell.kind != "str")
