"""The results folder: a file for each contender, a line of JSON for each finished measurement."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Record = dict[str, Any]


@dataclass(frozen=True)
class Records:
    folder: Path

    def read(self, contender: str) -> list[Record]:
        file = self._file(contender)
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def runs(self, contender: str) -> dict[tuple[str, int], Record]:
        """By problem and seed."""
        return {(record["problem"], record["seed"]): record for record in self.read(contender) if "problem" in record}

    def timings(self, contender: str) -> dict[tuple[int, int], Record]:
        """By trials and dimensions."""
        return {
            (record["trials"], record["dimensions"]): record for record in self.read(contender) if "trials" in record
        }

    def append(self, contender: str, record: Record) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._file(contender).open("a") as file:
            file.write(json.dumps(record) + "\n")

    def set_aside(self, contender: str) -> None:
        if (file := self._file(contender)).exists():
            file.replace(file.with_suffix(".previous"))

    def _file(self, contender: str) -> Path:
        return self.folder / f"{contender}.jsonl"
