"""The parts of an .xlsx file, for what the reading library does not tell and the writing library would lose."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from leadline.sheets.cells import fold
from leadline.sheets.references import Corner, Reference, position, references, rewrite, table_references

HAS_A_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_BUILT_IN_PERCENTAGES = ("9", "10")
_LITERAL_IN_A_FORMAT = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


class StoredCell(NamedTuple):
    """A cell as the file has it. `value` is None where none is stored, and a shared text is only its number."""

    row: int
    column: int
    style: int
    kind: str
    value: str | None
    formula: str | None

    @property
    def is_zero(self) -> bool:
        """Whether it holds the number 0."""
        return self.kind == "n" and bool(self.value) and float(self.value or 0) == 0

    def is_beside(self, area: Reference, sheet: str) -> bool:
        """Whether an area lies in the row of this cell, which is on `sheet`."""
        return area.sheet in (None, sheet) and area.rows == range(self.row, self.row + 1)


class StoredRow(NamedTuple):
    """A row, from 0, and its cells by column."""

    row: int
    hidden: bool
    cells: dict[int, StoredCell]


@dataclass(frozen=True)
class ExcelTable:
    """A range that was formatted as a table. `area` includes its header and its Total Row."""

    name: str
    sheet: str
    part: str
    area: Reference
    columns: list[str]
    has_total_row: bool
    is_filtered: bool

    @property
    def whole(self) -> Reference:
        """Its area, as any sheet would refer to it."""
        quoted = self.sheet.replace("'", "''")
        return replace(self.area, prefix=f"'{quoted}'!")


class Package:
    """An open .xlsx file."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.book_part = dict(related_parts(archive, "").values())["officeDocument"]
        self.book = ElementTree.fromstring(archive.read(self.book_part))
        self._formulas: dict[str, list[StoredCell]] = {}

    @cached_property
    def sheets(self) -> dict[str, str]:
        """The path of each sheet's XML, by the sheet's name."""
        related = related_parts(self.archive, self.book_part)
        return {
            entry.attrib["name"]: related[value][1]
            for entry in self.book.iterfind("{*}sheets/{*}sheet")
            for key, value in entry.items()
            if key.endswith("}id") and value in related
        }

    @cached_property
    def names(self) -> dict[str, str]:
        """What each of the workbook's defined names, in lower case, stands for. Those of one sheet are left out."""
        entries = self.book.iterfind("{*}definedNames/{*}definedName")
        return {
            entry.get("name", "").casefold(): entry.text or "" for entry in entries if not entry.get("localSheetId")
        }

    @cached_property
    def tables(self) -> list[ExcelTable]:
        """Those of all sheets."""
        tables = []
        for sheet, sheet_part in self.sheets.items():
            for kind, part in related_parts(self.archive, sheet_part).values():
                if kind == "table":
                    root = ElementTree.fromstring(self.archive.read(part))
                    columns = [fold(column.get("name")) for column in root.iterfind("{*}tableColumns/{*}tableColumn")]
                    area, has_total_row = Reference.parse(root.attrib["ref"]), root.get("totalsRowCount", "0") != "0"
                    is_filtered = root.find(".//{*}filterColumn") is not None
                    name = root.get("displayName", "")
                    tables.append(ExcelTable(name, sheet, part, area, columns, has_total_row, is_filtered))
        return tables

    @cached_property
    def percent_styles(self) -> set[int]:
        """The styles that show a number times a hundred. A percent sign in quotes is only a label."""
        codes = dict.fromkeys(_BUILT_IN_PERCENTAGES, "0%")
        for entry in self._styles.iterfind("{*}numFmts/{*}numFmt"):
            codes[entry.attrib["numFmtId"]] = entry.attrib["formatCode"]
        formats = {number for number, code in codes.items() if "%" in _LITERAL_IN_A_FORMAT.sub("", code)}
        return self._styles_with("numFmtId", formats)

    @cached_property
    def struck_styles(self) -> set[int]:
        """The styles whose font is struck through."""
        strikes = [font.find("{*}strike") for font in self._styles.iterfind("{*}fonts/{*}font")]
        fonts = {str(n) for n, strike in enumerate(strikes) if strike is not None and is_true(strike.get("val", "1"))}
        return self._styles_with("fontId", fonts)

    def _styles_with(self, attribute: str, values: set[str]) -> set[int]:
        styles = self._styles.iterfind("{*}cellXfs/{*}xf")
        return {number for number, style in enumerate(styles) if style.get(attribute, "0") in values}

    @cached_property
    def _styles(self) -> ElementTree.Element:
        return self._optional_part("styles")

    @cached_property
    def _shared_texts(self) -> list[str]:
        entries = self._optional_part("sharedStrings")
        return ["".join(t.text or "" for t in (*e.iterfind("{*}t"), *e.iterfind("{*}r/{*}t"))) for e in entries]

    def _optional_part(self, kind: str) -> ElementTree.Element:
        part = dict(related_parts(self.archive, self.book_part).values()).get(kind)
        return ElementTree.fromstring(self.archive.read(part) if part else "<empty/>")

    def text(self, cell: StoredCell) -> str:
        """That of a cell which holds no number."""
        return self._shared_texts[int(cell.value or 0)] if cell.kind == "s" else cell.value or ""

    def rows(self, sheet: str) -> Iterator[StoredRow]:
        """A sheet's rows. A formula that cells share is spelled out for each."""
        shared: dict[str, tuple[int, int, str]] = {}
        row = -1
        with self.archive.open(self.sheets[sheet]) as file:
            for _, element in ElementTree.iterparse(file):
                namespace, _, tag = element.tag.rpartition("}")
                if tag == "row" and "spreadsheetDrawing" not in namespace:
                    row = int(element.get("r", row + 2)) - 1
                    cells = {cell.column: cell for cell in _cells(element, f"{namespace}}}", row, shared)}
                    yield StoredRow(row, is_true(element.get("hidden")) or element.get("ht") == "0", cells)
                    element.clear()

    def formulas(self, sheet: str) -> list[StoredCell]:
        """The cells of a sheet that have one."""
        if sheet not in self._formulas:
            rows = self.rows(sheet) if HAS_A_FORMULA.search(self.archive.read(self.sheets[sheet])) else ()
            self._formulas[sheet] = [cell for row in rows for cell in row.cells.values() if cell.formula]
        return self._formulas[sheet]

    def inputs(self, sheet: str, cell: StoredCell) -> list[Reference]:
        """What a cell's formula refers to, by position or through the columns of a table."""
        found = list(references(cell.formula or ""))
        for name, this_row, titles in table_references(cell.formula or ""):
            for table in self.tables:
                holds_cell = table.sheet == sheet and cell.column in table.area.columns and cell.row in table.area.rows
                if fold(table.name) == fold(name) or (not name and holds_cell):
                    found.append(_part_of(table, titles, cell.row if this_row else None))
        return found


def _part_of(table: ExcelTable, titles: list[str], row: int | None) -> Reference:
    area = table.area
    named = [area.columns[table.columns.index(fold(title))] for title in titles if fold(title) in table.columns]
    columns, rows = named or area.columns, area.rows if row is None else [row]
    return replace(table.whole, first=Corner(rows[0], columns[0]), last=Corner(rows[-1], columns[-1]))


def _cells(
    element: ElementTree.Element, namespace: str, row: int, shared: dict[str, tuple[int, int, str]]
) -> Iterator[StoredCell]:
    column = -1
    for cell in element.iterfind(f"{namespace}c"):
        column = position(cell.attrib["r"])[1] if "r" in cell.attrib else column + 1
        value, formula = cell.findtext(f"{namespace}v"), cell.find(f"{namespace}f")
        if (inline := cell.find(f"{namespace}is")) is not None:
            value = "".join(inline.itertext())
        text = None if formula is None else formula.text or ""
        if formula is not None and formula.get("t") == "shared":
            top, left, text = shared.setdefault(formula.get("si", ""), (row, column, text or ""))
            text = copied_formula(text, row - top, column - left)
        yield StoredCell(row, column, int(cell.get("s", 0)), cell.get("t", "n"), value, text)


def copied_formula(formula: str, down: int, right: int = 0) -> str:
    """What a formula becomes when it is copied to another cell."""
    return rewrite(formula, lambda reference: reference.copied(down, right))


def is_true(attribute: str | None) -> bool:
    """The value of a boolean attribute."""
    return attribute in ("1", "true")


def relations_of(part: str) -> str:
    """The path of the part that lists what `part` refers to."""
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def related_parts(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the path of each part that `part` refers to, by the identifier of the reference."""
    folder, listing = posixpath.dirname(part), relations_of(part)
    if listing not in archive.namelist():
        return {}
    return {
        link.attrib["Id"]: (
            posixpath.basename(link.attrib["Type"]),
            posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
        )
        for link in ElementTree.fromstring(archive.read(listing))
    }
