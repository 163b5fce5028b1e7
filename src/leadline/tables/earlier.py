"""The table of an earlier study, whose columns need not be those of this one."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from leadline.errors import InvalidValue
from leadline.sheets.cells import fold, text_of
from leadline.sheets.numbers import ResultColumn
from leadline.sheets.table import Table, missing_columns, open_tables
from leadline.sheets.titles import is_standard_error
from leadline.sheets.words import Words
from leadline.space import Space
from leadline.tables.layout import Layout, find_layout
from leadline.tables.reading import Notify, Reading, log
from leadline.tables.results import rows_of
from leadline.tables.rows import Row
from leadline.tables.vocabulary import direction_of, is_counter, is_remark, is_result

if TYPE_CHECKING:
    from leadline.search import Goal

_OF_AN_EXPORT = re.compile("feasible|outside|reason|origin|seed|worker|started|finished|seconds|attempt|folder")
_PREFIX = re.compile(r"^(?:params?|config)[_./]")  # as in the tables of scikit-learn, Optuna, MLflow and Ray Tune
_UNNAMED_OBJECTIVES = ("value", "mean test score")


class EarlierTable(NamedTuple):
    """The finished experiments of an earlier study.

    Attributes:
        rows: A point lacks the parameters that have no column or are blank.
        objective: If the only objective was found under another title: that title, and 1 if the column seems to be
            one to minimize or -1 if one to maximize. In `rows` it has this study's name.
    """

    rows: list[Row]
    objective: tuple[str, int] | None


def read_earlier(
    table: Any, space: Space, goal: "Goal", *, words: Words = None, notify: Notify = log.warning
) -> EarlierTable:
    """Reads what a table has in common with a study. The arguments are those of `read_results`."""
    names = [name for name in goal.measured if name not in space.parameters]
    tables = open_tables(table, [*space.parameters, *names])
    layouts = [(each, find_layout(_without_prefixes(each, space), space, names, ())) for each in tables]
    layouts = [(each, layout) for each, layout in layouts if layout.results] or layouts[:1]
    rows: list[Row] = []
    objective = None
    for each, layout in layouts:
        if not layout.parameters:
            lacking = missing_columns(each, [*space.parameters][:5], ())
            raise InvalidValue(f"An earlier study needs a parameter in common with this one. {lacking}")
        name, *others = goal.objectives
        if not others and name in names and name not in layout.results:
            column = _other_objective(each, layout, name, words)
            title = text_of(each.header[column])
            objective = (title, direction_of(title) or goal.signs[0])
            layout = replace(layout, results={name: [column], **layout.results})
            notify(f"The column {title!r} of {each} is taken for that study's objective.")
        if not layout.results:
            raise InvalidValue(missing_columns(each, names, layout.parameters.values()))
        reading = Reading(each, layout, space, None, words, lenient=True)
        for remark in reading.remarks():
            notify(remark)
        rows += [row for row in rows_of(reading, goal) if row.state != "pending"]
    if not any(row.metrics for row in rows):
        raise InvalidValue(f"There are no results in {tables[0]}, so nothing can be learned from it.")
    return EarlierTable(rows, objective)


def _without_prefixes(table: Table, space: Space) -> Table:
    """With `lr` for a title such as `params_lr`, where that parameter has no column of its own name."""
    lacking = {fold(name) for name in space.parameters} - {fold(title) for title in table.header}
    titles = [bare if fold(bare := _PREFIX.sub("", text_of(title))) in lacking else title for title in table.header]
    return replace(table, header=titles)


def _other_objective(table: Table, layout: Layout, name: str, words: Words) -> int:
    """The one column with a result's name, or else the one column of numbers that follows the settings."""
    numeric = list(_spare_numeric_columns(table, layout, words))
    titles = {column: fold(table.header[column]) for column in numeric}
    default = [column for column in numeric if titles[column] in _UNNAMED_OBJECTIVES]
    named = [column for column in numeric if is_result(titles[column]) and titles[column] != "y"]
    options = default or named or [column for column in numeric if column > max(layout.parameters.values())]
    if len(options) == 1:
        return options[0]
    listed = " or ".join(repr(text_of(table.header[column])) for column in options[:5])
    way_out = f"It may be {listed}: rename the right one" if options else "Add it"
    raise InvalidValue(f"There is no column for the objective {name!r} in {table}. {way_out}.")


def _spare_numeric_columns(table: Table, layout: Layout, words: Words) -> Iterator[int]:
    taken = {*layout.parameters.values(), *layout.result_columns, *layout.exclude, *layout.include}
    titles = {column: fold(title) for column, title in enumerate(table.header) if column not in taken}
    spare = [
        column
        for column, title in titles.items()
        if title
        and not (is_counter(title) or is_remark(title) or (layout.state is not None and _OF_AN_EXPORT.fullmatch(title)))
        and not any(is_standard_error(title, of) for of in ("", titles.get(column - 1, "")))
        and not title.endswith(" standard error")
    ]
    readers = [ResultColumn(titles[column], words=words) for column in spare]
    counts = np.zeros(len(spare), int)
    for block in table.blocks(spare) if spare else ():
        counts += [np.isfinite(reader.read(cells)).sum() for reader, cells in zip(readers, block.columns, strict=True)]
    for column, reader, count in zip(spare, readers, counts, strict=True):
        if count > len(reader.problems):
            yield column
