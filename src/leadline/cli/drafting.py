"""The text of a study file, drafted from a survey of a sheet's columns."""

import math
import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from pathlib import Path
from typing import Any

from leadline.analysis.phrases import listed
from leadline.cli.literals import literal, toml_key
from leadline.cli.printing import printable
from leadline.tables.column_values import Guess
from leadline.tables.survey import survey

_MOST_LEVELS_IN_A_COMMENT = 8
_FEWEST_CANDIDATES = 100


def study_file_lines(arguments: Namespace, out: Path) -> Iterator[str]:
    """The lines of a study file at `out`, for the sheets that the arguments name."""
    paths = list(map(Path, arguments.sheets))
    table, guesses = survey(paths, arguments.sheet, arguments.maximize, arguments.minimize)
    only_file = Path(os.path.relpath(paths[0], out.parent)).as_posix() if len(paths) == 1 else None
    yield f"# Guessed from the columns of {literal(paths[0].name)}. Check every line, and take out what is wrong."
    yield ""
    yield from _goal_lines(guesses)
    if arguments.sheet:
        yield f"sheet = {_one_or_list(arguments.sheet)}"
    elif table.grid.sheet is not None:
        yield f"# sheet = {literal(table.grid.sheet)}  # without this, every sheet that has the columns is read"
    if only_file and _is_mostly_pending(guesses):
        yield "# Most rows have no result, so they are taken for the experiments to choose from."
        yield f"candidates = {literal(only_file)}"
    yield ""
    yield from _space_lines(guesses, only_file, table.grid.sheet)
    yield from _word_lines(guesses)


def _goal_lines(guesses: Sequence[Guess]) -> Iterator[str]:
    yield "# The results that matter. With several, the suggestions explore the trade-off between them."
    for role in ("maximize", "minimize"):
        if names := [guess.name for guess in guesses if guess.role == role]:
            yield f"{role} = {_one_or_list(names)}"
    if others := [guess for guess in guesses if guess.role == "result" and guess.numeric and guess.levels]:
        windows = (f"{toml_key(guess.name)} = [{', '.join(_ends(guess.levels))}]" for guess in others)
        yield "# These seem to be measured too. To aim at a value or a window, narrow this line and take out its #."
        yield f"# match = {{ {', '.join(windows)} }}"
    if shares := [guess.name for guess in guesses if guess.role in ("maximize", "minimize") and "%" in guess.name]:
        ranges = ", ".join(f"{toml_key(name)} = [0, 100]" for name in shares)
        yield f"# result_ranges = {{ {ranges} }}  # refuses impossible results, and keeps predictions possible"
    yield '# constraints = ["purity >= 95", "a + b + c == 100"]  # put a name with spaces in `backticks`'
    yield "# noise = true  # lets an experiment be suggested again, as a replicate"


def _is_mostly_pending(guesses: Sequence[Guess]) -> bool:
    results = [guess.values for guess in guesses if guess.role in ("maximize", "minimize")]
    pending = sum(all(value is None for value in row) for row in zip(*results, strict=True))
    return pending > max(_FEWEST_CANDIDATES, len(results[0]) / 2)


def _space_lines(guesses: Sequence[Guess], only_file: str | None, sheet: str | None) -> Iterator[str]:
    yield "# The settings that you choose. The ranges are those tried so far: widen them to all that you could run."
    yield "# Add step = 5 for round values, or log = true for a range that spans factors of ten."
    yield "[space]"
    settings = [guess for guess in guesses if guess.role == "setting" and not guess.reason]
    descriptors = {guess.name: _descriptors(guess, guesses) for guess in settings}
    for guess in guesses:
        if guess.name in descriptors:
            more = ", context = true" * guess.context + _features(guess, descriptors[guess.name], only_file, sheet)
            unknown = [word for word in guess.words if guess.numeric and word not in guess.meanings]
            remark = f"widen the range to hold {listed(unknown)}" if unknown else ""
            yield _with_comment(f"{toml_key(guess.name)} = {_declaration(guess.levels, more)}", remark)
        elif guess.role not in ("maximize", "minimize") and guess.describes not in descriptors:
            levels = guess.levels if guess.numeric else guess.levels[:_MOST_LEVELS_IN_A_COMMENT]
            yield _with_comment(f"# {toml_key(guess.name)} = {_declaration(levels)}", guess.reason)


def _descriptors(choice: Guess, guesses: Sequence[Guess]) -> list[Guess]:
    return [guess for guess in guesses if guess.describes == choice.name and guess.numeric]


def _features(choice: Guess, descriptors: Sequence[Guess], only_file: str | None, sheet: str | None) -> str:
    """Names the sheet's own columns. Of several files none need hold every value, so their numbers are copied."""
    if not descriptors:
        return ""
    if only_file:
        where = f"file = {literal(only_file)}" + (f", sheet = {literal(sheet)}" if sheet else "")
        columns = literal([descriptor.name for descriptor in descriptors])
        return f", features = {{ {where}, key = {literal(choice.name)}, columns = {columns} }}"
    columns_by_label = [
        {label: value for label, value in zip(choice.values, each.values, strict=True) if value is not None}
        for each in descriptors
    ]
    entries = (
        f"{literal(str(label))} = {literal([column.get(label, math.nan) for column in columns_by_label])}"
        for label in choice.levels
    )
    return f", features = {{ {', '.join(entries)} }}"


def _word_lines(guesses: Sequence[Guess]) -> Iterator[str]:
    used = [guess for guess in guesses if guess.role != "ignore" and guess.words]
    if not used:
        return
    yield ""
    yield '# What your own words mean. Fill in each "": a number, a bound such as "<0.1", "failed" or "pending".'
    yield "[words]"
    for word in dict.fromkeys(word for guess in used for word in guess.words):
        columns = [guess for guess in used if word in guess.words]
        meaning = next((guess.meanings[word] for guess in columns if word in guess.meanings), "")
        yield _with_comment(f"{toml_key(word)} = {literal(meaning)}", f"in {listed([each.name for each in columns])}")


def _declaration(levels: list[Any], more: str = "") -> str:
    if not all(isinstance(level, float) for level in levels):
        return f'{{ type = "choice", values = {literal(levels)}{more} }}'
    low, high = _ends(levels or [0.0, 1.0])
    # Settings that were all whole numbers stay so, without forbidding a 72.5 later on.
    step = ", step = 1" if len(levels) > 2 and all(level.is_integer() for level in levels) else ""
    return f'{{ type = "float", low = {low}, high = {high}{step}{more} }}'


def _ends(levels: list[float]) -> list[str]:
    """The lowest and the highest, rounded outwards to about four digits of the range between them."""
    low, high = Decimal(repr(levels[0])), Decimal(repr(levels[-1]))
    if low < high:
        low, high = _rounded(low, high - low, ROUND_FLOOR), _rounded(high, high - low, ROUND_CEILING)
    return [repr(float(end)).removesuffix(".0") for end in (low, high)]


def _rounded(end: Decimal, span: Decimal, towards: str) -> Decimal:
    """A small end keeps its own digits, so that the range can still be made logarithmic."""
    places = min(span.adjusted(), end.adjusted()) - 3
    return end.scaleb(-places).to_integral_value(towards).scaleb(places)


def _one_or_list(names: Sequence[str]) -> str:
    return literal(names[0] if len(names) == 1 else list(names))


def _with_comment(line: str, comment: str) -> str:
    return f"{line}  # {printable(comment)}" if comment else line
