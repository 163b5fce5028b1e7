"""Finds the percentages, the struck cells, the hidden rows and the unfilled formulas of an OpenDocument sheet."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from leadline.sheets.cells import Percent, move_decimal_mark
from leadline.sheets.grid import Marks
from leadline.sheets.references import LAST_COLUMN, LAST_ROW, Reference, references
from leadline.sheets.unfilled import UnfilledFormulas
from leadline.sheets.xlsx import StoredCell, StoredRow

_ADDRESS = r"\$?('(?:[^']|'')+'|[^.\]]*)\.([$\w]+)(?::[^\]]*\.([$\w]+))?"
_TOKEN = re.compile(rf'"[^"]*"|;|\[{_ADDRESS}\]')


def ods_marks(archive: ZipFile, sheet: str) -> Marks:
    """The marks of a sheet."""
    marks, book = Marks(), _Document(fromstring(archive.read("content.xml")))
    struck_styles = {
        _attribute(style, "name")
        for style in book.content.iterfind(".//{*}style")
        if any(_attribute(part, "text-line-through-style") not in (None, "none") for part in style)
    }
    formulas = UnfilledFormulas(book)
    for row, element, filled in book.filled_rows(sheet):
        if struck := {column for column, cell in filled.items() if _attribute(cell, "style-name") in struck_styles}:
            marks.struck[row] = struck
        percentages = {
            column: Percent(move_decimal_mark(float(_attribute(cell, "value") or 0), 2))
            for column, cell in filled.items()
            if _attribute(cell, "value-type") == "percentage"
        }
        has_formulas = any(_attribute(cell, "formula") for cell in filled.values())
        if replaced := {**percentages, **(formulas.in_row(sheet, _stored(row, filled)) if has_formulas else {})}:
            marks.cells[row] = replaced
        if (visibility := _attribute(element, "visibility")) in ("collapse", "filter"):
            (marks.filtered if visibility == "filter" else marks.hidden).add(row)
    return marks


class _Document:
    """An OpenDocument file as a `Book`."""

    def __init__(self, content: Element) -> None:
        self.content = content
        self.sheets = {_attribute(table, "name") or "": table for table in content.iterfind(".//{*}table")}
        self.names = {
            (_attribute(entry, "name") or "").casefold(): _as_in_excel(f"[{_attribute(entry, 'cell-range-address')}]")
            for entry in content.iterfind(".//{*}named-range")
        }

    def filled_rows(self, sheet: str) -> Iterator[tuple[int, Element, dict[int, Element]]]:
        for rows, element in _repeated(
            self.sheets[sheet].iterfind(".//{*}table-row"), "number-rows-repeated", LAST_ROW
        ):
            filled = {
                column: cell
                for columns, cell in _repeated(iter(element), "number-columns-repeated", LAST_COLUMN)
                if _attribute(cell, "value-type") or _attribute(cell, "formula")
                for column in columns
            }
            for row in rows if filled else ():
                yield row, element, filled

    def rows(self, sheet: str) -> Iterator[StoredRow]:
        return (StoredRow(row, False, _stored(row, filled)) for row, _, filled in self.filled_rows(sheet))

    def inputs(self, sheet: str, cell: StoredCell) -> list[Reference]:
        return list(references(cell.formula or ""))

    def text(self, cell: StoredCell) -> str:
        return cell.value or ""


def _stored(row: int, filled: dict[int, Element]) -> dict[int, StoredCell]:
    cells = {}
    for column, element in filled.items():
        number, formula = _attribute(element, "value"), _attribute(element, "formula")
        text = "".join(piece for paragraph in element.iterfind("{*}p") for piece in paragraph.itertext())
        kind = "n" if number is not None else "e" if text.startswith("#") else "str"
        cells[column] = StoredCell(row, column, 0, kind, number or text, formula and _as_in_excel(formula))
    return cells


def _as_in_excel(formula: str) -> str:
    """Such as VLOOKUP(A2,HPLC!A:B,2,0) for of:=VLOOKUP([.A2];[$HPLC.A:.B];2;0)."""

    def translated(token: re.Match[str]) -> str:
        sheet, first, last = token.groups()
        if first is None:
            return "," if token[0] == ";" else token[0]
        return (f"{sheet}!" if sheet else "") + first + (f":{last}" if last else "")

    return _TOKEN.sub(translated, formula.removeprefix("of:="))


def _repeated(elements: Iterator[Element], count: str, last: int) -> Iterator[tuple[range, Element]]:
    """Equal neighbours are stored once, with their count."""
    start = 0
    for element in elements:
        stop = min(start + int(_attribute(element, count) or 1), last + 1)
        yield range(start, stop), element
        start = stop


def _attribute(element: Element, name: str) -> str | None:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), None)
