"""Makes a workbook's ranges take in the new rows, and follow the rows that were moved down."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from html import escape, unescape

from leadline.sheets.cells import fold
from leadline.sheets.references import LAST_ROW, Corner, Reference, rewrite
from leadline.tables.appending.placement import Placement

_FORMULA = re.compile(r"(<(?:\w+:)?(?:f|formula[12]?|definedName|\w+Formula)\b[^<>]*(?<!/)>)([^<]+)")
_AREA = re.compile(r'(<(?:\w+:)?(\w+)\b[^<>]*?\s(?:ref|sqref)="|<(?:\w+:)?(sqref)>)([^"<]+)')
_ANCHOR = re.compile(r"(<(?:\w+:)?[Rr]ow>)(\d+)")
_COVERS_THE_TABLE = ("table", "autoFilter", "sortState", "sortCondition", "dimension", "worksheetSource")
_FORMATS_CELLS = ("conditionalFormatting", "dataValidation", "sqref")


@dataclass(frozen=True)
class Ranges:
    """The changes that new rows on one sheet bring."""

    sheet: str
    placement: Placement

    def in_formula(self, formula: str, on_sheet: str | None, *, in_an_experiment: bool = False) -> str:
        """A range that holds all the experiments holds the new ones too. One that ends at its own row stays so."""

        def change(area: Reference) -> Reference:
            if fold(area.sheet or on_sheet) != fold(self.sheet):
                return area
            holds_all = area.is_range and area.rows.start <= self.placement.experiments.start
            grows = holds_all and bool(self.placement.experiments) and (area.last.fixed_row or not in_an_experiment)
            return self._stretched(area) if grows else self._moved(area)

        return rewrite(formula, change)

    def in_formulas_of(self, xml: str, on_sheet: str | None) -> str:
        """Changes the formulas of charts, defined names, dropdowns and the like."""

        def change(found: re.Match[str]) -> str:
            old = unescape(found[2])
            new = self.in_formula(old, on_sheet)
            return found[0] if new == old else found[1] + escape(new, quote=False)

        return _FORMULA.sub(change, xml)

    def in_areas_of(self, xml: str) -> str:
        """Changes the areas of this sheet's tables, formats, dropdowns, merged cells, links and comments."""

        def change(found: re.Match[str]) -> str:
            element = found[2] or found[3]
            grows = element in _COVERS_THE_TABLE or (element in _FORMATS_CELLS and bool(self.placement.experiments))
            return found[1] + self._each(found[4], self._stretched if grows else self._moved)

        return _AREA.sub(change, xml)

    def in_pivot_source_of(self, xml: str) -> str:
        """Changes the area that a pivot table draws on, if that is on this sheet."""

        def change(source: re.Match[str]) -> str:
            return self.in_areas_of(source[0]) if unescape(source[1]) == self.sheet else source[0]

        return re.sub(r'<(?:\w+:)?worksheetSource\b[^<>]*?\ssheet="([^"]*)"[^<>]*>', change, xml)

    def in_anchors_of(self, xml: str) -> str:
        """Moves this sheet's pictures, charts and comments with the rows that they lie on."""
        return _ANCHOR.sub(lambda found: f"{found[1]}{self.placement.moved(int(found[2]))}", xml)

    def moved(self, areas: str) -> str:
        """Areas of this sheet, after the insertion of rows."""
        return self._each(areas, self._moved)

    def _each(self, areas: str, change: Callable[[Reference], Reference]) -> str:
        return " ".join(rewrite(area, change) for area in areas.split())

    def _moved(self, area: Reference) -> Reference:
        def move(corner: Corner) -> Corner:
            row = corner.row
            return corner if row is None else replace(corner, row=min(self.placement.moved(row), LAST_ROW))

        return replace(area, first=move(area.first), last=move(area.last))

    def _stretched(self, area: Reference) -> Reference:
        rows, columns = self.placement.rows, self.placement.columns
        area = self._moved(area)
        in_the_table = area.columns.start < columns.stop and columns.start < area.columns.stop
        if in_the_table and rows.start - 1 in area.rows and area.rows.stop < rows.stop:
            return replace(area, last=replace(area.last, row=rows[-1]), is_range=True)
        return area
