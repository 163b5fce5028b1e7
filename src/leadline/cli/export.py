"""`leadline export`, `report` and `dashboard`: a study as a table or as a page."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from leadline.cli.printing import as_json, study_record
from leadline.cli.sources import note, output_path, storage_and_name, study_to_read
from leadline.errors import InvalidValue
from leadline.study import Study
from leadline.tables.cells import cell_of
from leadline.tables.files import replacing
from leadline.tables.writing import TABLE_ENDINGS, as_text, write_table


def export(arguments: Namespace) -> None:
    """Writes one row for each trial."""
    study = study_to_read(arguments)
    if arguments.out is None:
        print(as_text(_table(study)), end="")
        return
    out = output_path(arguments)
    if out.suffix.lower() == ".json":
        with replacing(out) as draft:
            draft.write_text(as_json(study_record(study)) + "\n", encoding="utf-8")
    elif out.suffix.lower() in TABLE_ENDINGS:
        write_table(out, _table(study))
    else:
        raise InvalidValue(f"--out {out} must end in {', '.join(TABLE_ENDINGS)} or .json.")
    note(f"Wrote {len(study.trials)} trials to {out}.")


def _table(study: Study) -> Iterator[Sequence[Any]]:
    def cell(value: Any) -> Any:
        if isinstance(value, datetime):
            return value.isoformat(timespec="seconds")
        return None if value is None else cell_of(value)

    columns = study.to_columns()
    yield list(columns)
    yield from zip(*(map(cell, column) for column in columns.values()), strict=True)


def report(arguments: Namespace) -> None:
    """Writes one page that opens offline."""
    from leadline.dashboard import write_report

    out = output_path(arguments)
    write_report(study_to_read(arguments), out)
    note(f"Wrote {out}.")


def dashboard(arguments: Namespace) -> None:
    """Serves the page until it is interrupted."""
    from leadline.dashboard import serve

    serve(*storage_and_name(arguments), **({} if arguments.port is None else {"port": arguments.port}))
