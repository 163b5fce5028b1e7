"""What a new row takes over from those above it: the formats and the formulas of its columns."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from leadline.sheets.xlsx import Package, StoredCell, copied_formula
from leadline.tables.appending.ranges import Ranges


class Template:
    """What most of the last experiments have in each column. A highlighted or overtyped cell is not copied."""

    def __init__(self, package: Package, ranges: Ranges, rows: Sequence[Mapping[int, StoredCell]]) -> None:
        self._package, self._ranges, self._sheet = package, ranges, ranges.sheet
        self.styles: dict[int, int] = {}
        self._formulas: dict[int, StoredCell] = {}
        for column in ranges.placement.columns if rows else ():
            cells = [row.get(column) for row in reversed(rows)]
            styles = Counter(
                style for cell in cells if (style := cell.style if cell else 0) not in package.struck_styles
            )
            self.styles[column] = max(styles, key=styles.__getitem__, default=0)
            calculated = [cell for cell in cells if cell and package.inputs(ranges.sheet, cell)]
            if 2 * len(calculated) >= len(rows):
                self._formulas[column] = calculated[0]

    def formulas(self, row: int, filled: Collection[int], results: Collection[int]) -> dict[int, str]:
        """The formulas for the cells of a row that are not `filled`.

        A result's formula must leave the row pending, or the spreadsheet would make a measurement out of nothing.
        """
        cells = {column: cell for column, cell in self._formulas.items() if column not in filled}
        return {
            column: copied_formula(self._updated(cell), row - cell.row)
            for column, cell in cells.items()
            if column not in results
            or self._waits(cell, filled, {column})
            or (len(results) > 1 and self._needs_only_its_sheet(cell))  # such as a price
        }

    def _updated(self, cell: StoredCell) -> str:
        return self._ranges.in_formula(cell.formula or "", self._sheet, in_an_experiment=True)

    def _waits(self, cell: StoredCell, filled: Collection[int], seen: set[int]) -> bool:
        """Whether the formula uses a cell of its row that will be blank."""

        def will_be_blank(column: int) -> bool:
            if column in filled or column in seen:
                return False
            return column not in self._formulas or self._waits(self._formulas[column], filled, seen | {column})

        areas = self._package.inputs(self._sheet, cell)
        return any(all(map(will_be_blank, area.columns)) for area in areas if cell.is_beside(area, self._sheet))

    def _needs_only_its_sheet(self, cell: StoredCell) -> bool:
        return all(area.sheet in (None, self._sheet) for area in self._package.inputs(self._sheet, cell))
