"""Finds the cells of an .xlsx sheet whose stored value would mislead, and the rows that are marked."""

import re
from collections.abc import Mapping
from typing import Any
from zipfile import ZipFile

from leadline.sheets.cells import Percent, Unreadable, move_decimal_mark
from leadline.sheets.grid import Marks
from leadline.sheets.references import Reference
from leadline.sheets.unfilled import SUMS_UP, UnfilledFormulas
from leadline.sheets.xlsx import HAS_A_FORMULA, Package, StoredCell, is_true

UNCALCULATED = Unreadable(
    "its formula has never been worked out. Open the workbook in a spreadsheet program, recalculate it and save it"
)
_HAS_A_HIDDEN_ROW = re.compile(rb'hidden="(?:1|true)"|ht="0"')
_FILTER = re.compile(rb'autoFilter\b[^<>]*?\sref="([\w:]+)"[^<>]*>\s*<(?:\w+:)?filterColumn')
_SCRIPTS_CALCULATION_ID = "124519"  # what XlsxWriter, and so pandas, writes


def xlsx_marks(archive: ZipFile, sheet: str) -> Marks:
    """The marks of a sheet."""
    package, marks = Package(archive), Marks()
    xml = archive.read(package.sheets[sheet])
    tables = [table for table in package.tables if table.sheet == sheet]
    marks.totals = {table.area.rows[-1] for table in tables if table.has_total_row}
    if not (
        package.percent_styles or package.struck_styles or HAS_A_FORMULA.search(xml) or _HAS_A_HIDDEN_ROW.search(xml)
    ):
        return marks
    filters = [Reference.parse(area.decode()) for area in _FILTER.findall(xml)]
    filters += [table.area for table in tables if table.is_filtered]

    formulas = _Formulas(package, sheet)
    for row, hidden, cells in package.rows(sheet):
        if hidden:
            (marks.filtered if any(row in area.rows for area in filters) else marks.hidden).add(row)
        replaced = formulas.without_a_value(cells)
        for column, cell in cells.items():
            if cell.value and cell.style in package.struck_styles:
                marks.struck.setdefault(row, set()).add(column)
            if cell.value and cell.kind == "n" and cell.style in package.percent_styles:
                replaced.setdefault(column, Percent(move_decimal_mark(float(cell.value), 2)))
        if replaced:
            marks.cells[row] = replaced
    for cell in formulas.placeholders():
        marks.cells.setdefault(cell.row, {})[cell.column] = UNCALCULATED
    marks.summaries, marks.inputs = formulas.summaries, formulas.inputs
    return marks


class _Formulas:
    """Judges the formulas of a sheet, a row at a time.

    Attributes:
        summaries: By row, the columns whose formula sums up the cells above it.
        inputs: For each column, the columns that its formulas use in their own row.
    """

    def __init__(self, package: Package, sheet: str) -> None:
        self._package, self._sheet = package, sheet
        self._unfilled = UnfilledFormulas(package)
        self._zeros: list[StoredCell] = []
        self._calculated_columns: set[int] = set()
        self.summaries: dict[int, set[int]] = {}
        self.inputs: dict[int, set[int]] = {}

    def without_a_value(self, cells: Mapping[int, StoredCell]) -> dict[int, Any]:
        """The formulas of a row that wait for a blank cell, or were never worked out."""
        inputs = {c: self._package.inputs(self._sheet, cell) for c, cell in cells.items() if cell.formula is not None}
        found: dict[int, Any] = self._unfilled.in_row(self._sheet, cells, inputs)
        for column, areas in inputs.items():
            cell = cells[column]
            if SUMS_UP.search(cell.formula or "") and any(self._is_above(area, cell) for area in areas):
                self.summaries.setdefault(cell.row, set()).add(column)
            for area in areas:
                if cell.is_beside(area, self._sheet):
                    self.inputs.setdefault(column, set()).update(area.columns)
            if column in found:
                continue
            if cell.value is None or (cell.value == "" and cell.kind != "str"):
                found[column] = UNCALCULATED
            elif not cell.is_zero:
                self._calculated_columns.add(column)
            elif not self._has_a_typed_zero(column, inputs, cells):
                self._zeros.append(cell)
        return found

    def placeholders(self) -> list[StoredCell]:
        """A script stores 0 for each formula, and asks the spreadsheet program to calculate when it opens the file."""
        settings = self._package.book.find("{*}calcPr")
        if settings is None or not is_true(settings.get("fullCalcOnLoad")):
            return []
        by_a_script = settings.get("calcId") == _SCRIPTS_CALCULATION_ID
        return [cell for cell in self._zeros if by_a_script or cell.column not in self._calculated_columns]

    def _has_a_typed_zero(
        self, start: int, inputs: Mapping[int, list[Reference]], row: Mapping[int, StoredCell]
    ) -> bool:
        """Whether a formula draws on a typed 0 in its row, which explains a result of 0."""
        reached = [start]
        for column in reached:
            areas = [area for area in inputs.get(column, ()) if row[start].is_beside(area, self._sheet)]
            reached += [c for c in row if c not in reached and any(c in area.columns for area in areas)]
        return any(column not in inputs and row[column].is_zero for column in reached)

    def _is_above(self, area: Reference, cell: StoredCell) -> bool:
        in_its_column = area.sheet in (None, self._sheet) and area.columns == range(cell.column, cell.column + 1)
        is_running = area.first.fixed_row != area.last.fixed_row  # as in MAX(A$1:A5) + 1
        return in_its_column and len(area.rows) > 1 and area.rows[0] < cell.row and not is_running
