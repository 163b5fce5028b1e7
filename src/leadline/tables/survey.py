"""A first guess at what each column of a sheet is, for a person to check."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from leadline.errors import InvalidValue
from leadline.sheets.cells import fold, text_of
from leadline.sheets.table import Sheet, SheetNames, missing_columns
from leadline.sheets.titles import is_standard_error, split_replicate
from leadline.tables.column_values import Guess, read_columns
from leadline.tables.layout import EXCLUDE_TITLES, INCLUDE_TITLES
from leadline.tables.vocabulary import direction_of, is_context, is_counter, is_remark, is_result, is_setting

_MEASURED = "stands among the results"
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d{1,4}[./]\d{1,2}[./]\d{2,4}")
_MOST_OBJECTIVES = 3


def survey(
    paths: Sequence[Path], sheet: SheetNames, maximize: Sequence[str], minimize: Sequence[str]
) -> tuple[Sheet, list[Guess]]:
    """The first table, and a guess for each named column. The objectives are guessed too, unless they are given."""
    given = [*maximize, *minimize]
    table, guesses = read_columns(paths, sheet, given)
    if len(guesses) < 2:
        names = [guess.name for guess in guesses]
        raise InvalidValue(f"{table} has only the columns {names}. It needs one for each setting and each result.")
    guesses = _with_replicates_joined(guesses, given)
    for guess in guesses:
        if reason := guess.reason or _why_ignored(guess, guesses):
            guess.role, guess.reason = "ignore", reason
    for name in given:
        named = [g for g in guesses if g.name == name] or [g for g in guesses if fold(g.name) == fold(name)]
        if not named:
            raise InvalidValue(missing_columns(table, [name], ()))
        named[0].role, named[0].reason = "maximize" if name in maximize else "minimize", ""
    _guess_results(guesses, set(_under_a_heading_of_results(table)), choose_objectives=not given)
    _follow_formulas(table, guesses)
    for guess in guesses:
        if guess.role == "setting":
            guess.reason = _caveat(guess)
    _ignore_dependents([guess for guess in guesses if guess.role == "setting" and len(guess.levels) > 1])
    return table, guesses


def _with_replicates_joined(guesses: list[Guess], given: Sequence[str]) -> list[Guess]:
    """`yield 1` and `yield 2` become `yield`, or are ignored beside a column of that name."""
    groups = defaultdict(list)
    for guess in guesses:
        if guess.numeric and (replicate := split_replicate(fold(guess.name))):
            groups[replicate[0]].append(guess)
    titles, wanted = {fold(guess.name) for guess in guesses}, set(map(fold, given))
    for stem, (first, *others) in groups.items():
        if wanted & {fold(guess.name) for guess in (first, *others)}:
            continue
        are_different_things = re.search(r"impurit|product|^y$|objective", stem)
        if stem not in wanted and (are_different_things or not (is_result(stem) or _agree(first, others))):
            continue
        if stem in titles:
            for guess in (first, *others):
                guess.reason = f"is a replicate of {stem!r}"
        elif others:
            first.name = _in_the_spelling_of(first.name, stem)
            for other in others:
                first.values = [a if a is not None else b for a, b in zip(first.values, other.values, strict=True)]
                first.words += [word for word in other.words if word not in first.words]
            guesses = [guess for guess in guesses if guess not in others]
    return guesses


def _agree(first: Guess, others: Sequence[Guess]) -> bool:
    """Whether the columns differ much less within a row than between rows."""
    values = np.array([guess.values for guess in (first, *others)], float)
    values = values[:, ~np.isnan(values).any(axis=0)]
    return bool(others and values.shape[1] > 2 and 0 < values.std(axis=0).mean() < 0.25 * values.std())


def _in_the_spelling_of(title: str, stem: str) -> str:
    """The folded `stem` with the capitals and underscores of the title that it came from."""
    starts = (title[:end] + title[start:] for end in range(len(title)) for start in range(len(title), end, -1))
    return next((name.strip(" _") for name in starts if fold(name) == stem), stem)


def _why_ignored(guess: Guess, guesses: Sequence[Guess]) -> str:
    title, known, levels = fold(guess.name), guess.known, guess.levels
    all_differ = len(levels) == len(known)
    counts_up = guess.numeric and len(known) > 5 and all(after - before == 1 for before, after in pairwise(known))
    if is_remark(title) or (known and not guess.numeric and all(_DATE.fullmatch(str(level)) for level in levels)):
        return "seems to hold dates or remarks"
    if title.rstrip("?") in (*EXCLUDE_TITLES, *INCLUDE_TITLES):
        return "says which rows count"
    if guess.numeric and any(is_standard_error(title, of) for of in ("", *(fold(g.name) for g in guesses[:200]))):
        return "is a standard error"
    is_named_so = is_counter(title) and (all_differ or " " not in title or "number" in title)
    if is_named_so or (counts_up and not (is_result(title) or is_setting(title))):
        return "seems to number or name the rows"
    if not guess.numeric and all_differ and len(known) > 20:
        return "has another text in every row"
    return ""


def _guess_results(guesses: list[Guess], headed: set[str], *, choose_objectives: bool) -> None:
    """The objectives have the names of results, or else it is the last column of numbers. What follows is measured."""
    columns = [guess for guess in guesses if guess.role != "ignore"] or guesses
    numeric = [guess for guess in columns if guess.numeric] or columns
    named = [guess for guess in numeric if is_result(guess.name) or guess.role in ("maximize", "minimize")]
    for guess in columns:
        guess.context = guess.role == "setting" and guess not in named and is_context(guess.name)
    texts = [place for place, guess in enumerate(columns) if not guess.numeric and not guess.context]
    after_the_choices = [guess for guess in named if columns.index(guess) > max(texts, default=0)]
    last = next((guess for guess in reversed(numeric) if not guess.context), numeric[-1])
    results = after_the_choices or named or [last]
    if choose_objectives:
        for guess in results[:_MOST_OBJECTIVES]:
            guess.role = "minimize" if direction_of(guess.name) == 1 else "maximize"

    start = columns.index(results[0])
    comes_last = bool(after_the_choices) or start >= len(columns) / 2
    for place, guess in enumerate(columns):
        follows = comes_last and place > start and not is_setting(guess.name) and not guess.context
        if guess.role == "setting" and (follows or guess in results or guess.name in headed):
            guess.role, guess.reason = "result" if guess.numeric else "ignore", _MEASURED


def _follow_formulas(table: Sheet, guesses: Sequence[Guess]) -> None:
    """Nobody sets a column of formulas, nor the mass that stands just before the yield that is worked out from it."""
    by_name = {guess.name: guess for guess in guesses}
    by_column = {column: by_name.get(text_of(title)) for column, title in enumerate(table.header)}
    calculated = table.marks.inputs
    for column, inputs in sorted(calculated.items()):
        if (guess := by_column.get(column)) is None:
            continue
        if guess.role == "setting":
            guess.role, guess.reason = "ignore", "is worked out from other columns"
        elif guess.role in ("maximize", "minimize"):
            reached = inputs.union(*(calculated.get(each, ()) for each in inputs))
            typed = max((each for each in range(column) if each not in calculated), default=0)
            source = by_column[typed]
            if typed in reached and source and source.role == "setting" and not is_setting(source.name):
                source.role, source.reason = "result", f"is measured to work out {guess.name!r}"


def _caveat(guess: Guess) -> str:
    if not guess.known:
        return "has no values yet: fill in its range, or make it a choice"
    if len(guess.levels) == 1 and not guess.words:
        return "has only one value so far"
    return "is blank in some rows" if guess.blanks and not guess.context else ""


def _under_a_heading_of_results(table: Sheet) -> Iterator[str]:
    """The columns below a cell such as "Results", in a header of two rows."""
    above = next(islice(table.grid.rows(), table.header_row - 2, None)) if table.header_row > 1 else ()
    heading = ""
    for index, (group, title) in enumerate(zip(above, table.header, strict=False)):
        heading = (fold(group) if index else "") or heading  # the first cell may be a title, which heads nothing
        if re.fullmatch("results?|outputs?|responses?", heading) and text_of(title):
            yield text_of(title)


def _ignore_dependents(settings: list[Guess]) -> None:
    """A column that follows from an earlier choice, as a ligand's descriptors do, cannot be set on its own."""
    choices: list[tuple[Guess, int]] = []
    for guess in settings:
        for choice, count in choices:
            if len(set(zip(choice.values, guess.values, strict=True))) == count:
                guess.role, guess.reason = "ignore", f"follows from {choice.name!r}"
                guess.describes = choice.name if guess.numeric else None
                break
        count = len(guess.levels)
        repeats_enough = len(guess.known) >= max(count + 8, 2 * count)  # or chance would make a column follow
        if guess.role == "setting" and not guess.numeric and not guess.blanks and repeats_enough:
            choices.append((guess, count))
