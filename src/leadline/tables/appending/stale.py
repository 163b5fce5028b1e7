"""Finds the formulas whose stored values no longer hold once some cells have changed."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from leadline.sheets.cells import fold
from leadline.sheets.references import Reference
from leadline.sheets.xlsx import Package, StoredCell

Address = tuple[str, int, int]
"""A sheet, a row and a column."""

_UNKNOWN_INPUTS = re.compile(r"\b(INDIRECT|OFFSET)\(")
_NAME = re.compile(r"[^\W\d][\w.]*")
_MOST_ROUNDS = 20


def stale_formulas(package: Package, changed: Iterable[Address], trusted: set[Address]) -> set[Address]:
    """The formulas that depend on the `changed` cells, directly or through others, but for the `trusted` ones."""
    named = _named_ranges(package)
    waiting: dict[Address, list[Reference]] = {}
    stale: set[Address] = set()
    for sheet in package.sheets:
        for cell in package.formulas(sheet):
            if (address := (sheet, cell.row, cell.column)) in trusted:
                continue
            if _UNKNOWN_INPUTS.search(cell.formula or ""):
                stale.add(address)
            else:
                waiting[address] = [*package.inputs(sheet, cell), *_by_name(cell, named)]
    news = {*changed, *stale}
    for _ in range(_MOST_ROUNDS):
        rows = _rows_by_column(news)
        news = {address for address, areas in waiting.items() if any(_touches(a, address[0], rows) for a in areas)}
        if not news:
            return stale
        stale |= news
        waiting = {address: areas for address, areas in waiting.items() if address not in news}
    return stale | waiting.keys()  # a long chain is not worth following to its end


def _named_ranges(package: Package) -> dict[str, list[Reference]]:
    named = defaultdict(list)
    for table in package.tables:
        named[table.name.casefold()].append(table.whole)
    for entry in package.book.iterfind("{*}definedNames/{*}definedName"):
        areas = package.inputs("", StoredCell(0, 0, 0, "n", None, entry.text or ""))
        named[entry.attrib["name"].casefold()] += areas
    return named


def _by_name(cell: StoredCell, named: Mapping[str, list[Reference]]) -> Iterator[Reference]:
    formula = cell.formula or ""
    for name in _NAME.finditer(formula) if named else ():
        if not formula.startswith(("[", "(", "!"), name.end()):
            yield from named.get(name[0].casefold(), ())


def _rows_by_column(cells: Iterable[Address]) -> dict[str, dict[int, list[int]]]:
    rows: defaultdict[str, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for sheet, row, column in sorted(cells):
        rows[fold(sheet)][column].append(row)
    return dict(rows)


def _touches(area: Reference, on_sheet: str, changed: Mapping[str, Mapping[int, list[int]]]) -> bool:
    for column, rows in changed.get(fold(area.sheet or on_sheet), {}).items():
        if column in area.columns and bisect_left(rows, area.rows.start) < bisect_left(rows, area.rows.stop):
            return True
    return False
