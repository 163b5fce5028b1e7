"""The rows of a table that hold no experiment, or one that is not to count."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from leadline.arrays import Mask
from leadline.sheets.cells import fold, is_blank, text_of
from leadline.sheets.choices import ChoiceColumn
from leadline.sheets.numbers import NumberColumn
from leadline.sheets.units import is_unit, standard_unit
from leadline.tables.columns import TableColumns
from leadline.tables.vocabulary import NOTE, SUMMARY

_STARTS_AS_A_NUMBER = re.compile(r"[-+<>~.,\s]*\d")
_SUBTOTAL = re.compile(r"\b((sub)?total|average|mean)\b")
_NO = frozenset({"no", "n", "false", "0", "nein", "non", "falsch"})
_NOT_MARKED = _NO | {"", "-"}
_LEFT_OUT = _NO | {"exclude", "excluded"}


class LeftOut:
    """Finds those rows. A struck result in a row with other results is cleared, and the row stays.

    Attributes:
        reasons: By index, why a row is left out, or "" where that goes without saying.
        heading: The row of units, if there is one.
        counts: Which rows hold an experiment that counts.
        in_table: Which rows hold any experiment.
    """

    def __init__(self, columns: TableColumns, required: list[int]) -> None:
        """`required` are the columns of the settings that each experiment has."""
        self._columns = columns
        self._problems = columns.problems()
        self._known = {column: columns.is_known(column) for column in columns.readers}
        self._has_a_value = self._any(list(self._known.values()))
        self._filled = {column: ~np.isnan(values) for column, values in columns.values.items()}
        for index, problems in self._problems.items():
            for column in problems:
                self._filled[column][index] = True
        self._has_content = self._any(list(self._filled.values()))
        self._lacks_a_setting = self._any([~self._filled[column] for column in required])

        units = dict(self._units())
        self.heading = list(units)
        self.reasons = units | dict(self._summaries())
        self.reasons = dict(self._notes()) | self.reasons
        self.in_table = self._without_reasons()
        self.reasons = {index: why for index, why in self._marked() if self.in_table[index]} | self.reasons
        self.counts = self._without_reasons()

    def _any(self, masks: list[Mask]) -> Mask:
        return reduce(np.logical_or, masks, np.zeros(len(self._columns.numbers), bool))

    def _without_reasons(self) -> Mask:
        rest = self._has_content.copy()
        rest[list(self.reasons)] = False
        return rest

    def _units(self) -> Iterator[tuple[int, str]]:
        """The first row, if it has no value at all, and only words where numbers go. Its units then hold."""
        first = int(self._has_content.argmax()) if self._has_content.any() else None
        if first is None or self._has_a_value[first]:
            return
        readers = self._columns.readers
        problems = self._problems.get(first, {})
        words = {c: problem.cell for c, problem in problems.items() if isinstance(readers[c], NumberColumn)}
        if words and all(isinstance(word, str) and not _STARTS_AS_A_NUMBER.match(word) for word in words.values()):
            units = {column: unit for column, word in words.items() if is_unit(unit := standard_unit(word))}
            for column, unit in units.items():
                readers[column].unit = readers[column].unit or unit
            yield first, "" if units else "no values, so taken for units"

    def _summaries(self) -> Iterator[tuple[int, str]]:
        """A table's Total Row, or a row that the user made to sum up the others."""
        columns, marks = self._columns, self._columns.table.marks
        results = set(columns.layout.result_columns) or set(columns.readers)
        by_formula = marks.totals | {row for row, summed in marks.summaries.items() if summed & results}
        found = set(self._indices(by_formula))
        complete = self._has_a_value & ~self._lacks_a_setting
        labels = dict(self._summary_labels())
        is_ordinary = complete.copy()
        is_ordinary[[*labels, *found]] = False
        ordinary = np.flatnonzero(is_ordinary)
        ids = set(columns.layout.ids)
        uses = Counter(label[0] for label in labels.values())
        for index, label in labels.items():
            is_last = len(ordinary) and index > ordinary[-1] and uses[label[0]] == 1
            sums_up = is_last and (not label["extreme"] or self._is_extreme(index, ordinary))
            is_named_so = any(_SUBTOTAL.search(fold(columns.texts[c][index])) for c in columns.texts.keys() & ids)
            if sums_up or is_named_so or not complete[index]:
                found.add(index)
        for index in found:
            if self._has_content[index]:
                yield index, "a summary of the others" if self._has_a_value[index] else ""

    def _summary_labels(self) -> Iterator[tuple[int, re.Match[str]]]:
        columns = self._columns
        for column in {*columns.layout.margin, *columns.layout.ids} & columns.texts.keys():
            for index, cell in enumerate(columns.texts[column]):
                if isinstance(cell, str) and not cell.isdigit() and (label := SUMMARY.fullmatch(fold(cell))):
                    yield index, label
        first = min(columns.readers)
        for index in np.flatnonzero(self._filled[first] & ~self._known[first]).tolist():
            if label := SUMMARY.fullmatch(fold(self._text(index, first))):
                yield index, label

    def _is_extreme(self, index: int, others: Any) -> bool:
        """Tells a row of maxima from an experiment by someone called Max."""
        columns = self._columns
        numbers = [columns.values[c] for c, reader in columns.readers.items() if isinstance(reader, NumberColumn)]
        return all(np.isnan(values[index]) or values[index] in values[others] for values in numbers)

    def _notes(self) -> Iterator[tuple[int, str]]:
        """Text under or between the experiments that has strayed into their columns."""
        settings = list(self._columns.layout.parameters.values())
        has_a_setting = self._any([self._known[column] for column in settings])
        has_a_result = self._any([self._known[column] for column in self._columns.layout.result_columns])
        is_whole = has_a_setting & ~self._lacks_a_setting
        is_whole[[index for index in self._problems if not has_a_result[index]]] = False
        experiments = np.flatnonzero(is_whole & self._without_reasons())
        last = experiments[-1] if len(experiments) else len(is_whole)
        numbers = self._columns.numbers
        rows_with_content = np.cumsum(self._has_content)
        for index in np.flatnonzero(self._has_content & ~is_whole).tolist():
            opening = self._opening_text(index)
            below = index > last
            after_a_gap = below and numbers[index] - numbers[last] > rows_with_content[index] - rows_with_content[last]
            is_remark = below and NOTE.fullmatch(opening) is not None
            few_settings = 2 * sum(self._known[column][index] for column in settings) <= len(settings)
            is_partial = self._lacks_a_setting[index] or not has_a_result[index]
            if not self._has_a_value[index]:
                if self._lacks_a_setting[index]:
                    yield index, ""
                elif after_a_gap or is_remark:
                    yield index, "a note under the table"
            elif few_settings and is_partial and (is_remark or (opening and after_a_gap)):
                yield index, "a note under the table"

    def _opening_text(self, index: int) -> str:
        """What a row starts with, unless that is a number or a choice."""
        columns = self._columns
        for column in sorted([*columns.readers, *columns.texts]):
            if column in columns.texts and not is_blank(cell := columns.texts[column][index]):
                return "" if _STARTS_AS_A_NUMBER.match(text_of(cell)) else text_of(cell)
            if column in columns.readers and self._filled[column][index]:
                return "" if self._known[column][index] else self._text(index, column)
        return ""

    def _text(self, index: int, column: int) -> str:
        """A cell that is filled, but with no number and no listed choice."""
        reader = self._columns.readers[column]
        if problem := self._problems.get(index, {}).get(column):
            return text_of(problem.cell)
        return str(reader.label(self._columns.values[column][index])) if isinstance(reader, ChoiceColumn) else ""

    def _marked(self) -> Iterator[tuple[int, str]]:
        columns, layout, marks = self._columns, self._columns.layout, self._columns.table.marks
        yield from ((index, "hidden") for index in self._indices(marks.hidden))
        for index in self._indices(set(marks.struck)):
            if self._is_struck(index, marks.struck[columns.numbers[index] - 1]):
                yield index, "struck through"
        for reader in columns.readers.values():
            yield from ((index, "excluded") for index in reader.excluded)
        for column in layout.exclude:
            yield from (
                (i, "excluded") for i, cell in enumerate(columns.texts[column]) if fold(cell) not in _NOT_MARKED
            )
        for column in layout.include:
            yield from ((i, "excluded") for i, cell in enumerate(columns.texts[column]) if fold(cell) in _LEFT_OUT)

    def _is_struck(self, index: int, struck: set[int]) -> bool:
        columns, layout = self._columns, self._columns.layout
        results = {column for column in layout.result_columns if self._filled[column][index]}
        if struck & {*layout.parameters.values(), *layout.ids} or (results and results <= struck):
            return True
        for column in struck & results:
            columns.values[column][index] = np.nan
            reader = columns.readers[column]
            reader.problems = [problem for problem in reader.problems if problem.row != index]
        return False

    def _indices(self, rows: set[int]) -> list[int]:
        """Of a sheet's rows, which count from 0."""
        return np.flatnonzero(np.isin(self._columns.numbers - 1, list(rows))).tolist() if rows else []
