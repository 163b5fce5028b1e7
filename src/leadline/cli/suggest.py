"""`leadline suggest`: the next experiments, from a sheet of those so far."""

import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from leadline.analysis.chance import specified
from leadline.analysis.reasons import reasons
from leadline.cli import unused_keys
from leadline.cli.assignments import settings
from leadline.cli.outputs import keep_earlier, output_path
from leadline.cli.predictions import chances, estimates
from leadline.cli.printing import note, print_table
from leadline.cli.rounding import rounded
from leadline.cli.sheet_study import SheetStudy
from leadline.cli.sources import input_paths
from leadline.cli.standing import outside_sentences, tally, unlikely_sentences
from leadline.cli.study_file import StudyFile
from leadline.cli.view import StudyView
from leadline.errors import InvalidValue, SpaceExhausted
from leadline.tables.appending import append_suggestions
from leadline.tables.writing import TABLE_ENDINGS, as_text, cell_of, require_table_ending, write_table
from leadline.trial import Point

Cells = dict[str, Any]


def suggest(arguments: Namespace) -> None:
    """Prints the next experiments, and writes them where the flags say."""
    file = StudyFile(arguments)
    unused_keys.check_for_suggest(file)
    paths = list(map(Path, arguments.sheets))
    if arguments.append and not paths:
        raise InvalidValue("--append needs a sheet to add to. Name one after the study file; it need not exist yet.")
    out = output_path(arguments.out, TABLE_ENDINGS, input_paths(arguments, file)) if arguments.out else None
    new_sheet = paths.pop() if arguments.append and not paths[-1].exists() else None
    if new_sheet:
        require_table_ending(new_sheet)
    sheets = SheetStudy(file, paths, note)
    if arguments.append and not new_sheet and paths[-1] == sheets.candidate_sheet:
        raise InvalidValue(f"{paths[-1]} already has a row for each candidate. Leave out --append, and fill in those.")
    view = StudyView.of_sheets(sheets)
    for sentence in (f"Read {tally(sheets.study)}.", *outside_sentences(view), *unlikely_sentences(view)):
        note(sentence)

    fixed = file.fixed | settings(arguments.hold, file.space, file.keys.get("words"))
    rows = next_rows(sheets, arguments.n, fixed, arguments.shared)
    if new_sheet:
        write_table(new_sheet, as_table(rows))
        note(f"Started {new_sheet}.")
    elif arguments.append:
        _append(file, paths[-1], rows)
    if out:
        keep_earlier(out)
        write_table(out, as_table(rows))
        note(f"Wrote {out}.")
    if sys.stdout.isatty():
        print_table([{name: cell for name, cell in row.items() if name not in file.goal.measured} for row in rows])
    else:
        print(as_text(as_table(rows)), end="")


def next_rows(sheets: SheetStudy, count: int, fixed: Mapping[str, Any], shared: Sequence[str] = ()) -> list[Cells]:
    """For each suggestion: its settings, blank cells for its results, what the model expects, and why it was chosen."""
    study = sheets.study
    points = _next_points(sheets, count, fixed, shared)
    results = [name for name in study.goal.measured if name not in study.space.parameters]
    columns: dict[str, Sequence[Any]] = {
        name: [cell_of(point[name]) if name in point else None for point in points] for name in study.space.parameters
    }
    blank = [None] * len(points)
    columns |= dict.fromkeys(results, blank)

    remarks: dict[str, Sequence[Any]] = {}
    for name in study.goal.results:
        found = estimates(study, points, name)
        remarks[f"predicted_{name}"] = [estimate.mean for estimate in found] if found else blank
        remarks[f"predicted_{name}_std"] = [estimate.std for estimate in found] if found else blank
    if specified(study.goal):
        remarks["chance_in_spec"] = chances(study, points) or blank
    with study.search() as search:
        remarks["why"] = reasons(search, points)
    if sheets.candidates:
        origins = sheets.candidates.origins(points, results)
        remarks |= {title: [origin[title] for origin in origins] for title in origins[0]}
    for title, cells in remarks.items():
        columns[f"{title} (Leadline)" if title in columns else title] = cells
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def as_table(rows: Sequence[Cells]) -> list[list[Any]]:
    """A header, and the rows below it."""
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def _next_points(sheets: SheetStudy, count: int, fixed: Mapping[str, Any], shared: Sequence[str]) -> list[Point]:
    study = sheets.study
    known = study.trials
    try:
        points = [trial.point for trial in study.ask_batch(count, fixed or None, shared=shared)]
    except SpaceExhausted as error:
        hint = "Or ask for fewer."
        if sum(trial.state == "pending" for trial in known) > len(known) / 2:
            hint = "Rows with blank results count as under way. To choose among them, give the sheet as candidates."
        raise SpaceExhausted(f"{error} {hint}") from error
    if sheets.candidates:
        return points
    return rounded(points, study.space, [trial.point for trial in known], fixed, shared)


def _append(file: StudyFile, path: Path, rows: Sequence[Cells]) -> None:
    added = append_suggestions(path, rows, file.space, file.goal, file.keys.get("sheet"), words=file.keys.get("words"))
    sheet = f", sheet {added.sheet!r}" if added.sheet else ""
    numbers = f"rows {added.rows[0]} to {added.rows[-1]}" if len(added.rows) > 1 else f"row {added.rows[0]}"
    note(f"Appended to {path}{sheet} as {numbers}. The file as it was: {added.backup}")
