"""Adds rows to an .xlsx file by editing its XML. A library that loads and saves one drops charts and stored values."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from leadline.errors import InvalidValue
from leadline.plain import is_number
from leadline.sheets.cells import column_letters, move_decimal_mark
from leadline.sheets.references import Reference
from leadline.sheets.table import Sheet
from leadline.sheets.xlsx import related_parts
from leadline.tables.appending.carrying import Template
from leadline.tables.appending.edit import Edit
from leadline.tables.appending.placement import WAY_OUT, NewRows, Placement
from leadline.tables.appending.ranges import Ranges
from leadline.tables.appending.sheet_xml import SheetXml
from leadline.tables.appending.stale import Address, stale_formulas
from leadline.tables.reading import Reading

_TEMPLATE_ROWS = 20
_CHART = re.compile(r".*/charts/chart\w*\.xml")
_AFTER_CALCULATION_SETTINGS = (
    "oleSize|customWorkbookViews|pivotCaches|smartTagPr|smartTagTypes|webPublishing|fileRecoveryPr|webPublishObjects"
    "|extLst"
)


def append_to_workbook(readings: Sequence[Reading], new: NewRows, placement: Placement, draft: Path) -> None:
    """Writes the file with the new rows, on the sheet of the last reading, to `draft`."""
    table = readings[-1].table
    assert isinstance(table, Sheet)
    extended = io.BytesIO()
    with zipfile.ZipFile(table.grid.path) as archive:
        edit = Edit(archive)
        ranges = Ranges(str(table.grid.sheet), placement)
        _update_cell_formulas(edit, ranges)
        edit.sheet(ranges.sheet).move_rows(placement.moved)
        _write_rows(edit, readings[-1], new, ranges)
        _update_ranges(edit, ranges)
        edit.save(extended)
    with zipfile.ZipFile(extended) as archive:
        edit = Edit(archive)
        changed = [(ranges.sheet, row, column) for row in placement.rows for column in placement.columns]
        trusted = {address for reading in readings for address in _cells_read(reading)}
        for sheet, row, column in stale_formulas(edit.package, changed, trusted):
            edit.sheet(sheet).forget_value(row, column)
        if any(map(edit.package.formulas, edit.package.sheets)):
            edit.change(edit.package.book_part, _calculating_on_load)
        edit.save(draft)


def _update_cell_formulas(edit: Edit, ranges: Ranges) -> None:
    placement = ranges.placement
    for sheet in edit.package.sheets:
        own = sheet == ranges.sheet
        cells = edit.package.formulas(sheet)
        updated = []
        for cell in cells:
            in_a_row = own and placement.experiments.start <= cell.row < placement.inserted.start
            in_a_row = in_a_row and cell.column in placement.columns
            updated.append(ranges.in_formula(cell.formula or "", sheet, in_an_experiment=in_a_row))
        if updated != [cell.formula for cell in cells] or (own and placement.inserted):
            for cell, formula in zip(cells, updated, strict=True):  # all, since some may share one that changes
                edit.sheet(sheet).change_formula(cell.row, cell.column, formula, ranges.moved if own else str)


def _write_rows(edit: Edit, reading: Reading, new: NewRows, ranges: Ranges) -> None:
    placement, package, xml = ranges.placement, edit.package, edit.sheet(ranges.sheet)
    last_experiments = (reading.columns.numbers[reading.used][-_TEMPLATE_ROWS:] - 1).tolist()
    prepared = range(placement.rows.start, placement.inserted.start)
    stored = {row: cells for row, _, cells in package.rows(ranges.sheet) if row in prepared or row in last_experiments}
    models = [stored[row] for row in last_experiments or prepared[:1] if row in stored]
    template = Template(package, ranges, models)
    _require_no_merged_cells(reading, xml, new, ranges)

    for row, values in zip(placement.rows, new.cells, strict=True):
        old = stored.get(row, {})
        kept = {column for column, cell in old.items() if cell.value or cell.formula is not None}
        for column in kept & values.keys():
            cell = f"{column_letters(column)}{row + 1}"
            raise InvalidValue(f"{reading.table} has a formula in {cell}, which would be lost. {WAY_OUT}")
        formulas = template.formulas(row, kept | values.keys(), reading.layout.result_columns)
        for column in set(placement.columns) - kept:
            style = (old[column].style if column in old else 0) or template.styles.get(column, 0)
            value: Any = values.get(column)
            if column in formulas:
                xml.set_formula(row, column, formulas[column], style)
            elif style in package.percent_styles and is_number(value):
                xml.set_value(row, column, move_decimal_mark(value, -2 if column in new.to_a_hundred else 0), style)
            elif value is not None or style:
                xml.set_value(row, column, new.as_typed(column, value), style)


def _require_no_merged_cells(reading: Reading, xml: SheetXml, new: NewRows, ranges: Ranges) -> None:
    rows = ranges.placement.rows
    for merged in re.findall(r'mergeCell\b[^>]*?ref="([\w:]+)"', xml.after):
        area = Reference.parse(ranges.moved(merged))
        if any(row in area.rows for row in rows) and any(column in area.columns for column in new.cells[0]):
            raise InvalidValue(f"{reading.table} has merged cells at {merged}, where the new rows go. {WAY_OUT}")


def _update_ranges(edit: Edit, ranges: Ranges) -> None:
    package = edit.package
    for sheet, part in package.sheets.items():
        edit.change(part, partial(ranges.in_formulas_of, on_sheet=sheet))
    for part in (package.book_part, *filter(_CHART.fullmatch, package.archive.namelist())):
        edit.change(part, partial(ranges.in_formulas_of, on_sheet=None))

    own_part = package.sheets[ranges.sheet]
    edit.change(own_part, ranges.in_areas_of)
    for kind, part in related_parts(package.archive, own_part).values():
        if kind in ("table", "comments", "threadedComment"):
            edit.change(part, ranges.in_areas_of)
        elif kind in ("drawing", "vmlDrawing"):
            edit.change(part, ranges.in_anchors_of)
    for kind, part in related_parts(package.archive, package.book_part).values():
        if kind == "calcChain" and ranges.placement.inserted:  # it lists formulas by their cells, and Excel rebuilds it
            edit.remove(part)
        elif kind == "pivotCacheDefinition":
            edit.change(part, ranges.in_pivot_source_of)


def _cells_read(reading: Reading) -> Iterator[Address]:
    """The settings and results so far keep their values, or the file could not be read until it is saved again."""
    assert isinstance(reading.table, Sheet)
    sheet = str(reading.table.grid.sheet)
    for number in reading.columns.numbers[reading.left_out.in_table].tolist():
        yield from ((sheet, number - 1, column) for column in reading.columns.readers)


def _calculating_on_load(book: str) -> str:
    """Asks the spreadsheet program to work out every formula when it opens the file."""
    if not re.search(r"<(?:\w+:)?calcPr\b", book):
        successor = rf"<((?:\w+:)?)(?:{_AFTER_CALCULATION_SETTINGS})\b|</((?:\w+:)?)workbook>"
        book = re.sub(successor, r"<\1\2calcPr/>\g<0>", book, count=1)
    book = re.sub(r'\sfullCalcOnLoad="\w+"', "", book)
    return re.sub(r"(<(?:\w+:)?calcPr\b[^<>]*?)\s*(/?>)", r'\1 fullCalcOnLoad="1"\2', book)
