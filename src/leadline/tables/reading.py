"""One table, read and checked. Either all of it is read, or an error names the cells to mend."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from leadline.arrays import Array, Mask
from leadline.errors import InvalidValue
from leadline.sheets.cells import Unfilled, fold, text_of
from leadline.sheets.choices import ChoiceColumn
from leadline.sheets.numbers import NumberColumn, ResultColumn, settle_marks
from leadline.sheets.table import Frame, SheetNames, Table, encoding_hint, names_in, open_tables
from leadline.sheets.words import Words
from leadline.sheets.xlsx_marks import UNCALCULATED
from leadline.space import UNSET, Choice, Space
from leadline.tables.columns import TableColumns
from leadline.tables.layout import Layout, required_columns
from leadline.tables.left_out import LeftOut

if TYPE_CHECKING:
    from leadline.search import Goal

Notify = Callable[[str], None]
"""Takes a sentence about what was left out, or was read in a way that the user may not expect."""
log = logging.getLogger("leadline")

_MOST_SHOWN = 10
_NO_COLUMN = -1


def fitting_tables(source: Any, required: Sequence[str], sheet: SheetNames, notify: Notify) -> Sequence[Table]:
    """The named sheets, or else all that have the `required` columns, or else the one that comes closest."""
    tables = open_tables(source, required, sheet)
    if sheet or len(tables) == 1:
        return tables
    lacking = [[name for name in required if fold(name) not in names_in(table.header)] for table in tables]
    if all(lacking):
        return [tables[lacking.index(min(lacking, key=len))]]
    for table, names in zip(tables, lacking, strict=True):
        if names:
            notify(f"{table} was not read, since it has no column {names[0]!r}.")
    return [table for table, names in zip(tables, lacking, strict=True) if not names]


class Reading:
    """A table as arrays, with an index for each of its rows.

    Attributes:
        settings: As `Space.to_values` gives them, but the position of an unlisted choice follows the listed ones.
        used: The rows that hold an experiment that counts.
    """

    def __init__(
        self, table: Table, layout: Layout, space: Space, goal: "Goal | None", words: Words, *, lenient: bool = False
    ) -> None:
        """A `lenient` reading takes blank settings, any value of a choice, and a word in a range as a blank."""
        self.table, self.layout, self.space = table, layout, space
        self.columns = columns = TableColumns(table, layout, space, goal, words, lenient=lenient)
        required = [layout.parameters[name] for name in required_columns(space, []) if name in layout.parameters]
        self.left_out = LeftOut(columns, required)
        self.used = self.left_out.counts

        numeric = [(r, columns.values[c]) for c, r in columns.readers.items() if isinstance(r, NumberColumn)]
        settle_marks(numeric, table.separator)
        for reader, values in numeric:
            reader.settle_units(values, self.used)
        self.settings = self._settings()

        problems = dict(self._unfit_results()) | ({} if lenient else dict(self._unfit_settings()))
        self._words_in_ranges = self._words_among_settings() if lenient else {}
        for (index, column), why in self._unread_cells():
            if index not in self._words_in_ranges.get(column, ()):
                problems[index, column] = why
        if problems or not columns.whole:
            raise InvalidValue(self._report(problems))

    def point(self, index: int) -> dict[str, Any]:
        """The settings of a row."""
        point = {}
        for (name, parameter), value in zip(self.space.parameters.items(), self.settings[index].tolist(), strict=True):
            if math.isnan(value):
                continue
            if not isinstance(parameter, Choice):
                point[name] = int(value) if parameter.integer and value.is_integer() else value
            elif value < len(parameter.labels):
                point[name] = parameter.labels[int(value)]
            else:
                point[name] = self.choice_readers[name].label(value)
        return point

    @cached_property
    def choice_readers(self) -> dict[str, ChoiceColumn]:
        """By the name of the parameter."""
        return {reader.name: reader for reader in self.columns.readers.values() if isinstance(reader, ChoiceColumn)}

    def is_unlisted(self, name: str) -> Mask:
        """Where a choice has a value that the space does not list."""
        return self.used & (self.settings[:, self.space.cube.column[name]] >= len(self.choice_readers[name].labels))

    def rows_named(self, indices: Any) -> str:
        """Such as "rows 4, 7 and 9"."""
        numbers = [str(number) for number in self.columns.numbers[sorted(indices)[:_MOST_SHOWN]]]
        if len(indices) > _MOST_SHOWN:
            numbers.append(f"{len(indices) - _MOST_SHOWN:,} more")
        return f"rows {', '.join(numbers[:-1])} and {numbers[-1]}" if len(numbers) > 1 else f"row {numbers[0]}"

    def place(self, index: int, column: int | None = None) -> str:
        """Where to look."""
        return self.table.place(int(self.columns.numbers[index]), column)

    def remarks(self) -> Iterator[str]:
        """What the user should know about how the table was read."""
        by_reason = defaultdict(list)
        for index, why in self.left_out.reasons.items():
            by_reason[why].append(index)
        for why, indices in by_reason.items():
            if why:
                yield f"Left out {self.rows_named(indices)} of {self.table}: {why}."
        for column, rows in self._words_in_ranges.items():
            title = text_of(self.table.header[column])
            yield f"{title!r} is no number in {self.rows_named(rows)} of {self.table}, so it is taken as unknown."
        marks = self.table.marks
        filtered = np.flatnonzero(self.used & np.isin(self.columns.numbers - 1, list(marks.filtered)))
        if len(filtered):
            yield (
                f"A filter hides {self.rows_named(filtered)} of {self.table}. Such rows still count; to leave one out,"
                " mark it in a column named `exclude`."
            )
        if not marks.known:
            yield (
                f"Any hidden or struck rows of {self.table} count too, and so does the 0 of a formula that uses a blank"
                " cell. They are left out if it is saved as .xlsx."
            )
        for column, reader in self.columns.readers.items():
            unfilled = reader.unfilled.items() if isinstance(reader, ResultColumn) else ()
            for index, cell in [(i, cell) for i, cell in unfilled if cell.shows_a_number and self.used[i]][:1]:
                yield (
                    f"{self.place(index, column)} is taken as not measured, like any formula that uses a blank cell."
                    f" If {cell.waits_for} is zero, type 0 there."
                )

    def _settings(self) -> Array:
        """A blank stands for `previously=`, for a constant's value, or for a choice of None or of empty text."""
        space = self.space
        settings = np.full((len(self.used), len(space.parameters)), np.nan)
        for place, (name, parameter) in enumerate(space.parameters.items()):
            values = settings[:, place]
            if name in self.layout.parameters:
                values[:] = self.columns.values[self.layout.parameters[name]]
            meanings = [parameter.previously, space.constants.get(name, UNSET)]
            meanings += [nothing for nothing in ("", None) if parameter.holds(nothing)]
            for meaning in meanings:
                if meaning is not UNSET:
                    values[np.isnan(values)] = space.to_values([{name: meaning}])[0, place]
        return space.cube.deactivate(settings)

    def _is_active(self) -> Mask:
        """Where a parameter's condition holds, be its cell blank or not."""
        filled = np.where(np.isnan(self.settings), -np.inf, self.settings)
        return ~np.isnan(self.space.cube.deactivate(filled))

    def _unread_cells(self) -> Iterator[tuple[tuple[int, int], str]]:
        """Those that matter. The cell of an inactive parameter may hold anything, such as a dash."""
        active = self._is_active() if self.space.conditions else None
        places = {column: self.space.cube.column[name] for name, column in self.layout.parameters.items()}
        for index, problems in self.columns.problems().items():
            results = [column for column in self.layout.result_columns if self.used[index]]
            unmeasured = all(math.isnan(self.columns.values[column][index]) for column in results)
            is_pending = unmeasured and any(column not in problems for column in results)
            for column, problem in problems.items() if self.used[index] else ():
                if column in places:
                    matters = active is None or active[index, places[column]]
                elif column in results:
                    matters = not (is_pending and problem.cell is UNCALCULATED)  # such as a new row's price
                else:  # a standard error, of which a single measurement has none: a dash, or #DIV/0!
                    matters = any(map(str.isdigit, text_of(problem.cell)))
                if matters:
                    yield (index, column), problem.why

    def _words_among_settings(self) -> dict[int, set[int]]:
        """By column, the rows with a word such as "auto". One that has a digit is more likely a mistyped number."""
        found, active = defaultdict(set), self._is_active()
        for name, column in self.layout.parameters.items():
            for index, cell, _ in self.columns.readers[column].problems:
                is_word = isinstance(cell, str) and not any(map(str.isdigit, cell))
                if is_word and self.used[index] and active[index, self.space.cube.column[name]]:
                    found[column].add(index)
        return dict(found)

    def _unfit_settings(self) -> Iterator[tuple[tuple[int, int], str]]:
        blank = np.isnan(self.settings) & self.used[:, None]
        if self.space.conditions:
            blank &= self._is_active()
        for place, (name, parameter) in enumerate(self.space.parameters.items()):
            column = self.layout.parameters.get(name, _NO_COLUMN)
            why = "it is blank. Fill in the setting, or delete the row"
            if column == _NO_COLUMN:
                why = f"it needs a value for {name!r}, which has no column"
            elif isinstance(self.table, Frame) and isinstance(parameter, Choice):
                why += ". pandas reads None and NA as blanks, unless it is given keep_default_na=False"
            if name not in self.space.context:
                for index in np.flatnonzero(blank[:, place]).tolist():
                    yield (index, column), self._why_unfilled(index, column) or why
            if not isinstance(parameter, Choice) and parameter.integer:
                values = self.settings[:, place]
                for index in np.flatnonzero(self.used & (np.abs(values - np.rint(values)) > 0)).tolist():
                    yield (index, column), f"{values[index]} is not a whole number. Mend it, or declare a float"

    def _why_unfilled(self, index: int, column: int) -> str | None:
        cell = self.table.marks.cells.get(self.columns.numbers[index] - 1, {}).get(column)
        if isinstance(cell, Unfilled):
            return f"its formula uses {cell.waits_for}, which is blank. Fill that in, with 0 if it is zero"
        return None

    def _unfit_results(self) -> Iterator[tuple[tuple[int, int], str]]:
        for column in self.layout.errors.values():
            for index in np.flatnonzero(self.used & (self.columns.values[column] < 0)).tolist():
                yield (index, column), "a standard error cannot be negative. Mend it, or clear it"
        for column, reader in self.columns.readers.items() if not self.table.marks.known else ():
            values = np.where(self.used, self.columns.values[column], np.nan)
            fractions = np.flatnonzero((values > 0) & (values < 1))
            if reader.unit == "%" and isinstance(reader, NumberColumn) and len(fractions):
                why = "it may be formatted as a percentage, which cannot be told in this kind of file. Save it as .xlsx"
                yield (int(fractions[0]), column), why

    def _report(self, problems: dict[tuple[int, int], str]) -> str:
        """A line for each cause in each column, so that one frequent word does not hide the others."""
        alike = defaultdict(list)
        for index, column in sorted(problems):
            alike[column, problems[index, column]].append(index)
        lines = []
        for (column, why), (first, *others) in islice(alike.items(), _MOST_SHOWN):
            likewise = f" Likewise in {self.rows_named(others)}." if others else ""
            lines.append(f"{self.place(first, None if column == _NO_COLUMN else column)}: {why}.{likewise}")
        if len(alike) > len(lines) or not self.columns.whole:
            lines.append(f"More cells of {self.table} need mending below these.")
        return "\n".join(lines) + encoding_hint(self.table)
