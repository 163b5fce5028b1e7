"""A study as a command looks at it, with the user's own names for its trials."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from leadline.analysis.unlikely import UnlikelyResult, unlikely_results
from leadline.cli.sheet_study import SheetStudy
from leadline.cli.study_file import StudyFile
from leadline.study import Study
from leadline.tables import RowSource
from leadline.trial import Trial


class StudyView:
    """A study, the file that declares it if there is one, and the row of each trial if it was read from sheets."""

    def __init__(self, study: Study, file: StudyFile | None, sources: Sequence[RowSource] | None = None) -> None:
        self.study = study
        self.file = file
        self.sources = sources

    @classmethod
    def of_sheets(cls, sheets: SheetStudy) -> Self:
        return cls(sheets.study, sheets.file, [row.source for row in sheets.rows if row.source])

    def source(self, trial: Trial) -> RowSource | None:
        """Where the trial stands in a sheet."""
        return None if self.sources is None else self.sources[trial.number]

    def label(self, trial: Trial) -> str:
        """As in "trial 3", or "row 5 (Entry 4)"."""
        source = self.source(trial)
        if source is None:
            return f"trial {trial.number}"
        return f"{self._file_names[source.path]}, {source}" if len(self._file_names) > 1 else str(source)

    def labels(self) -> dict[int, str]:
        """The label of each trial that came from a sheet."""
        return {trial.number: self.label(trial) for trial in self.study.trials} if self.sources else {}

    @cached_property
    def unlikely(self) -> list[UnlikelyResult]:
        """The results that may be typos."""
        with self.study.search() as search:
            return unlikely_results(search)

    @cached_property
    def _file_names(self) -> dict[Path | None, str]:
        """Each file's name, or its path where two have the same name."""
        paths = {source.path for source in self.sources or () if source.path}
        are_distinct = len({path.name for path in paths}) == len(paths)
        return {path: path.name if are_distinct else str(path) for path in paths}
