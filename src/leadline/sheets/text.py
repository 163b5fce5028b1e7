"""A CSV or TSV file, split into cells."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leadline.errors import InvalidValue

MAX_LINE_LENGTH = 1_000_000
_CUTS_DECIMALS = np.lib.NumpyVersion(np.__version__) < "2.3.0"  # it reads 1.5 as the integer 1, and does not refuse
Batch = list[list[str]] | NDArray[np.void]
"""Some rows: as lists of texts, or as records with a field for each column."""


@dataclass(frozen=True)
class TextFile:
    """A file, and a separator to split it at."""

    path: Path
    encoding: str
    separator: str

    def rows(self) -> Iterator[list[str]]:
        """One at a time, so that nothing further down can fail yet."""
        for batch in self.batches(0, 1, lambda: ()):
            yield from batch

    def batches(self, skip: int, size: int, types: Callable[[], Sequence[str]]) -> Iterator[Batch]:
        """The rows after the first `skip`, about `size` at a time.

        `types` gives a NumPy type for each column of the next batch, or none. If all its cells fit those, NumPy's
        parser reads it, which is several times faster than making a string of each cell.
        """
        done = 0
        with self.path.open(encoding=self.encoding, newline="") as file:
            lines = iter(partial(file.readline, MAX_LINE_LENGTH), "")
            try:
                while chunk := list(islice(lines, 1 if done < skip else size)):
                    is_wanted = done >= skip
                    batch = self._as_records(chunk, types()) if is_wanted else None
                    if batch is None:
                        batch = []
                        reader = split_lines(_within_the_limit(chain(chunk, lines)), self.separator)
                        while reader.line_num < len(chunk):  # a quoted cell may go on past the chunk
                            batch.append(next(reader))
                            done += 1
                    else:
                        done += len(batch)
                    if is_wanted:
                        yield batch
            except csv.Error as error:
                raise InvalidValue(
                    f'{self.path}, row {done + 1} cannot be split into cells ({error}). Look for a stray quote (")'
                    " in it."
                ) from error
            except UnicodeError as error:
                raise InvalidValue(
                    f"{self.path} starts in the encoding {self.encoding}, and changes to another after row {done}. Save"
                    " it as CSV UTF-8."
                ) from error

    def _as_records(self, lines: list[str], types: Sequence[str]) -> Batch | None:
        """None wherever NumPy might split or read the lines otherwise than `split_lines` and the columns do."""
        if not types or not lines[0].strip() or max(map(len, lines)) == MAX_LINE_LENGTH:
            return None
        text = "".join(lines)
        if '"' in text and (text.count('"') % 2 or f'{self.separator} "' in text):
            return None
        if _CUTS_DECIMALS:
            types = ["O" if kind == "i8" else kind for kind in types]
        dtype = np.dtype([(str(column), kind) for column, kind in enumerate(types)])
        try:
            records = np.loadtxt(lines, dtype, comments=None, delimiter=self.separator, quotechar='"', ndmin=1)
        except ValueError:
            return None
        numbers = (records[str(column)] for column, kind in enumerate(types) if kind == "f8")
        return records if len(records) == len(lines) and all(np.isfinite(each).all() for each in numbers) else None


def split_lines(lines: Iterable[str], separator: str) -> Any:
    """A `csv.reader`. It is strict, or a quote that is never closed would swallow the rows below it."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _within_the_limit(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if len(line) == MAX_LINE_LENGTH:
            raise csv.Error(f"the limit for a line is {MAX_LINE_LENGTH:,} characters")
        yield line
