"""Records which study file and which program a stored study's results came from, so that no others join them."""

import hashlib
import json
import os
from typing import Any

from leadline.analysis.phrases import listed
from leadline.cli.printing import note
from leadline.cli.study_file import PROGRAM_KEYS, StudyFile
from leadline.errors import InvalidValue
from leadline.passwords import redact
from leadline.study import Study

Source = dict[str, Any]
"""`files`: the names of the study files. `program`: a digest of each key that defines it. `command`: for messages."""


def claim(study: Study, file: StudyFile) -> None:
    """Records the file and its program before trials are started, unless the study holds the results of others."""
    stored, program = study.source, _program(file)
    files = [] if stored is None else stored["files"]
    if stored and not program:
        source = dict(stored)
    else:
        source = {"program": program, "command": [redact(word) for word in file.keys.get("command", ())]}
    source["files"] = sorted({*files, file.path.name})
    trials = study.trials
    has_results = any(trial.state in ("complete", "stopped") for trial in trials)

    def check(latest: Source | None) -> None:
        if latest is None or file.keys.get("accept_changes") is True:
            return
        _require_own_file(latest, file)
        if has_results and (changed := _changed_keys(latest, program)):
            raise InvalidValue(
                f"{file.path}: {listed(changed)} changed after the results in {file.storage} were made."
                f"{_earlier_command(latest, changed)} {_ways_on(file)}"
            )

    study.record_source(source, check)
    if stored and not has_results and _changed_keys(stored, program):
        for trial in trials:
            if trial.state == "failed":
                study.abandon(trial, "the command had never worked, and has changed since")


def require_own(study: Study, file: StudyFile) -> None:
    """Refuses to answer for one study file with the trials of another."""
    if study.source is not None and file.keys.get("accept_changes") is not True:
        _require_own_file(study.source, file)


def mention_changes(study: Study, file: StudyFile) -> None:
    """Says so where the answer is about the study as it was last run, and the file now declares another."""
    changed = _changed_keys(study.source, _program(file)) if study.source else []
    if study.space.describe() != file.space.describe():
        changed.append("[space]")
    same_constraints = set(study.space.constraint_texts) == set(file.space.constraint_texts)
    if study.goal.describe() != file.goal.describe() or not same_constraints:
        changed.append("the goal")
    if changed:
        note(f"In {file.path}, {listed(changed)} changed after the last trial began. This is the study as it was then.")


def _require_own_file(stored: Source, file: StudyFile) -> None:
    if file.path.name in stored["files"]:
        return
    is_gone = not any(file.path.with_name(name).exists() for name in stored["files"])
    if is_gone and stored["program"] and stored["program"] == _program(file):
        return  # the file was renamed
    raise InvalidValue(
        f"{file.storage} holds the study of {listed(stored['files'])}, not that of {file.path}. {_ways_on(file)}"
    )


def _ways_on(file: StudyFile) -> str:
    return (
        "If the results are still comparable, run or ask once with --accept-changes. To start anew, give the study a"
        f' name of its own, such as name = "v2" at the top of {file.path.name}; with learn_from set to the same'
        " storage, the old results then guide it."
    )


def _program(file: StudyFile) -> dict[str, str]:
    """Only digests are stored, because the environment may hold secrets."""
    if "command" not in file.keys:
        return {}
    parts = {key: file.keys[key] for key in PROGRAM_KEYS if file.keys.get(key)}
    if "templates" in parts:
        paths = (file.path.parent / os.path.expanduser(name) for name in parts["templates"])
        parts["templates"] = {path.name: path.read_text("latin-1") if path.is_file() else None for path in paths}
    return {key: hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest() for key, part in parts.items()}


def _changed_keys(stored: Source, program: dict[str, str]) -> list[str]:
    if not stored["program"] or not program:
        return []
    return [key for key in PROGRAM_KEYS if stored["program"].get(key) != program.get(key)]


def _earlier_command(stored: Source, changed: list[str]) -> str:
    return f" It was {json.dumps(stored['command'], ensure_ascii=False)}." if "command" in changed else ""
