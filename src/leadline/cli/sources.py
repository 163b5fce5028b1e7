"""From the arguments to a study: one that is stored, or one made of the rows of sheets."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from leadline.cli import provenance, unused_keys
from leadline.cli.printing import note
from leadline.cli.sheet_study import SheetStudy
from leadline.cli.study_file import StudyFile, is_study_file
from leadline.cli.view import StudyView
from leadline.errors import InvalidValue, StorageError
from leadline.storage import DEFAULT_NAME
from leadline.study import Study


def study_file(arguments: Namespace) -> StudyFile | None:
    """The study file, where the arguments name one and not a storage. Flags that would do nothing are refused."""
    sheets = getattr(arguments, "sheets", None)
    if sheets and arguments.name is not None:
        raise InvalidValue("--name is for a stored study, and sheets are read in its place. Leave out one of the two.")
    if not sheets and getattr(arguments, "sheet", None):
        raise InvalidValue("--sheet names a sheet of a workbook. Give the workbook after the study file.")
    if sheets or is_study_file(arguments.study):
        return StudyFile(arguments)
    for key in ("random_seed", "learn_from", "accept_changes"):
        if getattr(arguments, key, None) is not None:
            raise InvalidValue(f"--{key.replace('_', '-')} overrides a study file. Give that in place of the storage.")
    return None


def study_to_run(file: StudyFile) -> Study:
    """Starts or resumes the stored study, as the file declares it now."""
    try:
        study = file.study(storage=file.storage)
    except InvalidValue:
        with suppress(StorageError), _load(file, read_only=True) as stored:
            provenance.require_own(stored, file)  # another file's study is the cause, and other parameters a symptom
        raise
    provenance.claim(study, file)
    return study


def stored_study(arguments: Namespace, file: StudyFile | None, *, read_only: bool) -> Study:
    """The stored study, as it was last declared."""
    if file is None:
        return Study.load(arguments.study, arguments.name, read_only=read_only)
    study = _load(file, read_only=read_only)
    provenance.require_own(study, file)
    return study


def open_view(arguments: Namespace) -> StudyView:
    """The study, with nothing written anywhere."""
    file = study_file(arguments)
    if file and arguments.sheets:
        unused_keys.check_for_reading_sheets(file, arguments.handler.partition(":")[2])
        return StudyView.of_sheets(SheetStudy(file, list(map(Path, arguments.sheets)), note))
    study = stored_study(arguments, file, read_only=True)
    if file:
        provenance.mention_changes(study, file)
    return StudyView(study, file)


def input_paths(arguments: Namespace, file: StudyFile | None) -> list[Path]:
    """Every file and folder that the study is read from."""
    named = [Path(name) for name in (arguments.study, *arguments.sheets)]
    return [*named, *(file.named_paths if file else ())]


def _load(file: StudyFile, *, read_only: bool) -> Study:
    name = file.keys.get("name")
    if name is None and DEFAULT_NAME in Study.names(file.storage):
        name = DEFAULT_NAME
    return Study.load(file.storage, name, read_only=read_only)
