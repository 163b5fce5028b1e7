"""A column of numbers, as people type them: with decimal commas, units, percent signs, bounds and words."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from leadline.arrays import Array, Mask
from leadline.sheets.cells import (
    NOT_AVAILABLE,
    TWO_READINGS,
    Percent,
    Unfilled,
    fold,
    is_blank,
    move_decimal_mark,
    parse_number,
    split_bound,
)
from leadline.sheets.columns import BadCell, Column, Problem, require_a_value
from leadline.sheets.units import CELSIUS, is_unit, split_unit, standard_unit
from leadline.sheets.words import Words, how_to_declare
from leadline.trial import Bound

FAILED = math.inf
"""Stands for a failure in a column of results."""

_FAILURES = frozenset({"failed", "fail", "nan", "inf", "+inf", "-inf", "infinity", "-infinity"})
_NOT_IN_A_NUMBER = re.compile(r"[^-+0-9eE.,\n]")
_ONE_READING = re.compile(rf"^(?!{TWO_READINGS}$).*[.,]", re.MULTILINE)
_PLUS_MINUS = re.compile(r"±|\+/-")
_USUAL_MARKS: dict[str | None, str] = {",": ".", ";": ","}


class NumberColumn(Column):
    """Numbers. What one cell cannot tell, such as whether 1,234 is about one, waits until all have been read.

    Attributes:
        span: The declared range, if there is one.
        decimal_marks, group_marks: The marks whose use some cell has shown.
        ambiguous: By its mark, the rows with a number such as 1,234.
        units: By unit, the rows whose number is followed by it.
        suffix: What a new number needs after it, where the title names no unit and the cells do.
        holds_fractions: Whether 45% is 0.45 here.
    """

    def __init__(self, name: str, span: tuple[float, float] | None = None, words: Words = None) -> None:
        super().__init__(name, words)
        self.span = span
        self.decimal_marks: set[str] = set()
        self.group_marks: set[str] = set()
        self.ambiguous: defaultdict[str, list[int]] = defaultdict(list)
        self.units: defaultdict[str, list[int]] = defaultdict(list)
        self.suffix = ""
        self.holds_fractions = span is not None and span[1] <= 1 and self.unit != "%"
        self._as_typed: dict[str, str] = {}
        self._has_numbers_for_words = any(map(parse_number, self.words))  # such as -999 for a failure

    def number_type(self) -> str | None:
        if not self.count or self._has_numbers_for_words or self.group_marks or "," in self.decimal_marks:
            return None
        return "f8" if self.decimal_marks else "i8"  # until a decimal point has been seen, 1.234 is ambiguous

    def _read_at_once(self, cells: Any) -> Array | None:
        if self._has_numbers_for_words:
            return None
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "fiu":
            values: Array | None = cells.astype(float)
        elif (kinds := set(map(type, cells))) <= {float, int}:
            values = np.array(cells, float)
        else:
            values = self._read_plain_texts(cells) if kinds == {str} else None
        return None if values is None or np.isinf(values).any() else values

    def _read_plain_texts(self, cells: Sequence[str]) -> Array | None:
        text = "\n".join(cells)
        marks = {mark for mark in ".," if mark in text}
        if _NOT_IN_A_NUMBER.search(text) or len(marks) > 1 or (marks and not _ONE_READING.search(text)):
            return None
        if "," in marks or "" in cells:
            cells = [cell.replace(",", ".") or "nan" for cell in cells]
        try:
            values = np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            return None
        self.decimal_marks |= marks
        return values

    def _read_one(self, cell: Any, row: int) -> float:
        if is_blank(cell):
            return math.nan
        require_a_value(cell)
        meaning = self._meaning(cell)
        if isinstance(meaning, str):
            value = self._read_text(meaning.strip(), row, declared=meaning is not cell)
        elif isinstance(meaning, Percent):
            self.units["%"].append(row)
            value = meaning.shown
        elif hasattr(meaning, "__float__") and not isinstance(meaning, bool) and not np.ndim(meaning):
            value = float(meaning)
        else:
            raise BadCell(f"{cell!r:.80} is not a number")
        return self._infinity(cell) if math.isinf(value) else value

    def _infinity(self, cell: Any) -> float:
        raise BadCell(f"{cell!r} is not a finite number")

    def _read_text(self, text: str, row: int, *, declared: bool) -> float:
        value = self._read_number(text, row, declared=declared)
        if value is None:
            value = self._read_word(fold(text), row)
        if value is None and declared:
            raise BadCell(f"under [words] it means {text[:80]!r}, which cannot stand in this column. Mend that line")
        if value is None and re.search(r"\d", text):
            raise BadCell(f"{text[:80]!r} is not a number. Write one number, with no remark")
        if value is None:
            raise BadCell(f"{text[:80]!r} is not a number. {self._advice(text)}")
        return value

    def _read_number(self, text: str, row: int, *, declared: bool) -> float | None:
        """A number, with or without a unit. A `declared` one is from `words`, and says nothing about the file."""
        number, unit = parse_number(text), ""
        if number is None:
            digits, typed_unit = split_unit(text)
            number, unit = parse_number(digits), standard_unit(typed_unit)
            if number is None or not unit or not (unit == self.unit or is_unit(unit)):
                return None
            self.units[unit].append(row)
            self._as_typed.setdefault(unit, text[len(digits) :])
        if declared:
            return number.value
        if number.ambiguous and number.decimal_mark:
            self.ambiguous[number.decimal_mark].append(row)
        else:
            self.decimal_marks.update(number.decimal_mark or "")
            self.group_marks.update(number.group_mark or "")
        return number.value

    def _read_word(self, word: str, row: int) -> float | None:
        return math.nan if word in NOT_AVAILABLE else super()._read_word(word, row)

    def _advice(self, text: str) -> str:
        example = 22 if fold(text).replace(".", "") == "rt" else 0
        return f"Write the number alone, or {how_to_declare(text, example)}"

    def marks_shown_by_span(self, values: Array) -> Iterator[str]:
        """The marks that must be decimal marks, since 60,125 fits a range of 20 to 120 in one way only."""
        for mark, rows in self.ambiguous.items():
            if self._fits(values[rows]).all() and not self._fits(values[rows] * 1000).all():
                yield mark

    def settle_marks(self, values: Array, marks_elsewhere: Collection[str]) -> None:
        """Decides the ambiguous cells, in place, or adds them to the problems."""
        for mark, rows in self.ambiguous.items():
            small, large = values[rows], np.rint(values[rows] * 1000)
            if mark in self.group_marks:
                is_clear = mark not in self.decimal_marks
                values[rows] = large
            elif self.decimal_marks:
                is_clear = mark in self.decimal_marks
            else:
                only_large_fits = self._fits(large).all() and not self._fits(small).all()
                is_clear = set(marks_elsewhere) == {mark} and not only_large_fits
            if not is_clear:
                for row, value in zip(rows, small, strict=True):
                    self.problems.append(Problem(row, value, _two_readings(value, mark)))

    def settle_units(self, values: Array, used: Mask) -> None:
        """Checks the units in the `used` rows against the title's, or else against each other."""
        units = {unit: kept for unit, rows in self.units.items() if (kept := [row for row in rows if used[row]])}
        bare = used & np.isfinite(values)
        for rows in units.values():
            bare[rows] = False
        for unit, rows in units.items():
            why = None
            if unit == "%" and not is_unit(self.unit):
                why = self._settle_percentages(values, rows, values[bare])
            elif is_unit(self.unit) or unit == self.unit:
                why = None if unit == self.unit else f"it is in {unit}, but the column is in {self.unit}. Convert it"
            elif len(units) > 1 or (bare.any() and unit != CELSIUS):
                why = (
                    f"it is in {unit}, and the column's other numbers are not, or do not say. Give all of them in one"
                    f" unit, and name it in the title, as in '{self.name} ({unit})'"
                )
            if why:
                self.problems += [Problem(row, values[row], why) for row in rows]
            elif unit not in (self.unit, CELSIUS):
                self.suffix = self._as_typed.get(unit, "")

    def _settle_percentages(self, values: Array, rows: list[int], bare: Array) -> str | None:
        """Decides whether 45% is 45 or 0.45 under a title with no percent sign. Returns why not, if it cannot."""
        shown = values[rows]
        fractions = np.array([move_decimal_mark(value, -2) for value in shown])
        others_pass_one = bool((np.abs(bare) > 1).any())
        telling = shown[shown != 0]
        if not len(telling):
            return None
        self.holds_fractions = bool(self._fits(fractions).all() and self._fits(telling).mean() < 0.5)
        if self.holds_fractions and not others_pass_one:
            values[rows] = fractions
            return None
        if not self.holds_fractions and self._counts_to_a_hundred(bare):
            return None
        return (
            f"it is a percentage, and may mean {telling[0]:g} or {telling[0] / 100:g} where it shows {telling[0]:g}%."
            " End the column's name in (%) for the one, or write plain numbers"
        )

    def _counts_to_a_hundred(self, bare: Array) -> bool:
        return self.span is not None and self.span[1] > 1

    def _fits(self, values: Array) -> Mask:
        low, high = self.span or (math.inf, -math.inf)
        return (low <= values) & (values <= high)


class ResultColumn(NumberColumn):
    """Numbers that may also be bounds, come with an error, have failed or be pending.

    Attributes:
        threshold: The largest number that the goal compares them with, if any.
        bounds: By row, "<" or ">".
        errors: By row, the number after ±.
        unfilled: By row, the formulas that wait for a blank cell.
    """

    def __init__(
        self, name: str, span: tuple[float, float] | None = None, words: Words = None, threshold: float | None = None
    ) -> None:
        super().__init__(name, span, words)
        self.threshold = threshold
        self.bounds: dict[int, Bound] = {}
        self.errors: dict[int, float] = {}
        self.unfilled: dict[int, Unfilled] = {}

    def _read_one(self, cell: Any, row: int) -> float:
        if isinstance(cell, Unfilled):
            self.unfilled[row] = cell
        return super()._read_one(cell, row)

    def _infinity(self, cell: Any) -> float:
        return FAILED

    def _read_number(self, text: str, row: int, *, declared: bool) -> float | None:
        side, text = split_bound(text)
        mean, *spread = (part.strip() for part in _PLUS_MINUS.split(text, maxsplit=1))
        if spread:
            digits, unit = split_unit(spread[0]) if parse_number(spread[0]) is None else (spread[0], "")
            if (error := parse_number(digits)) is None or error.value < 0:
                return None
            mean = mean if mean.endswith(unit) else mean + unit
            self.errors[row] = error.value
        value = super()._read_number(mean, row, declared=declared)
        if side and value is not None:
            self.bounds[row] = side
        return value

    def _read_word(self, word: str, row: int) -> float | None:
        if word in _FAILURES:
            return FAILED
        return math.nan if word == "pending" else super()._read_word(word, row)

    def _advice(self, text: str) -> str:
        return f"Write a number, a bound or `failed`, leave it blank, or {how_to_declare(text, '<0.05')}"

    def _settle_percentages(self, values: Array, rows: list[int], bare: Array) -> str | None:
        why = super()._settle_percentages(values, rows, bare)
        for row in self.errors.keys() & rows if self.holds_fractions else ():
            self.errors[row] = move_decimal_mark(self.errors[row], -2)
        return why

    def _counts_to_a_hundred(self, bare: Array) -> bool:
        if self.span is not None and math.isfinite(self.span[1]):
            return self.span[1] > 1
        landmarks = np.abs([*bare[bare != 0], *([self.threshold] if self.threshold else [])])
        return not len(landmarks) or bool(landmarks.max() > 1)


def settle_marks(columns: Sequence[tuple[NumberColumn, Array]], separator: str | None) -> None:
    """The decimal mark is told by a table's other numbers, or else by its ranges, or else by its separator."""
    marks = {mark for column, _ in columns for mark in column.decimal_marks}
    marks |= {"," if mark == "." else "." for column, _ in columns for mark in column.group_marks - {" "}}
    if not marks:
        marks = {mark for column, values in columns for mark in column.marks_shown_by_span(values)} - {separator or ""}
    for column, values in columns:
        column.settle_marks(values, marks or set(_USUAL_MARKS.get(separator, "")))


def _two_readings(value: float, mark: str) -> str:
    text = f"{value:.3f}".replace(".", mark)
    whole = text.replace(mark, "")
    return (
        f"{text!r} is ambiguous, since {mark!r} may be a decimal mark or separate thousands. Write {text}0 for the one,"
        f" or {whole} for the other"
    )
