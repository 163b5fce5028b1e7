"""Reads and checks a study file. Most of its keys are the keywords of `Study` and of `Study.optimize`.

Those check their own values, so only the keys that belong to the file are checked here.
"""

import os
from argparse import Namespace
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from leadline.cli.space_table import EXAMPLE, SpaceTable, flattened, path_beside
from leadline.cli.toml_text import read_toml
from leadline.errors import InvalidType, InvalidValue, near_match
from leadline.search import Goal
from leadline.space import Space
from leadline.study import Study
from leadline.study.options import NAMES_ELSEWHERE, GoalOptions, RunOptions, StudyOptions, describe, only

PROGRAM_KEYS: dict[str, tuple[Any, str]] = {
    "command": (list[str], 'a list of words in quotes, such as ["python", "train.py", "--lr={lr}"]. No shell is used'),
    "read": (dict[str, str], "a table of regular expressions, such as loss = 'loss: (\\S+)'"),
    "env": (dict[str, str | int | float | bool], 'a table of environment variables, such as LR = "{lr}"'),
    "templates": (list[str], 'a list of paths, such as ["config.yaml"]'),
    "workdir": (str, 'a path in quotes, such as "{trial.folder}"'),
}
_FILE_KEYS: dict[str, tuple[Any, str]] = {
    **PROGRAM_KEYS,
    "sheet": (str | list[str], "the name of a workbook's sheet, or a list of names"),
    "fixed": (dict[str, Any], "a table of parameters and their values, such as { layers = 4 }"),
    "space": (dict[str, Any], "a table: the line [space], and a line for each parameter below it"),
}
RUN_KEYS = [key for key in describe(RunOptions) if key != "callbacks"]  # a file cannot hold a function
KEYS = list(dict.fromkeys([*describe(StudyOptions), *RUN_KEYS, *_FILE_KEYS]))

_DEFAULT_STORAGE = "study.db"
_LISTS = ("minimize", "maximize", "constraints", "gpus")  # Python would take a table's keys, and drop its values
_ALSO_NAMES_OF_RESULTS = ("cost", "noise", "storage")
_CHECK_THEIR_OWN_NAMES = ("surrogate", "acquisition", "maximizer", "early_stopping", "fixed")


class StudyFile:
    """The study file that `arguments.study` names, checked, with the flags that override it.

    Attributes:
        keys: The values of its keys. Paths are resolved against its folder.
        fixed: The parameters that it holds still.
        storage: Where its study is stored.
        named_paths: The files and folders that it names.
    """

    def __init__(self, arguments: Namespace) -> None:
        if "://" in arguments.study:
            raise InvalidValue("A study file is needed here, not a URL. Give the URL as its key `storage`.")
        self.path = Path(arguments.study)
        self.named_paths: list[Path] = []
        self.keys, headers = read_toml(self.path)
        with self.blamed():
            _refuse_misplaced_keys(self.keys, "", headers)
            _check_keys(self.keys)
            self._translate()
            table = SpaceTable(self.keys["space"], self.path.parent)
            self.space = Space(table.declared, self.keys.get("constraints"))
            self.goal = Goal.declare(self.space, **only(self.keys, GoalOptions))
        self.fixed = flattened(self.keys.get("fixed", {}))
        self._declared = table.declared
        self.named_paths += table.files
        flags = {key: value for key, value in vars(arguments).items() if key in KEYS and value is not None}
        self.keys |= flags
        self.named_paths += map(Path, flags.get("learn_from", ()))
        self.storage: str = self.keys.get("storage") or self._location(_DEFAULT_STORAGE, "storage")

    def study(self, **overrides: Any) -> Study:
        """The study as the file declares it."""
        with self.blamed():
            return Study(self._declared, **only(self.keys, StudyOptions) | overrides)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Puts the file's name before a complaint about one of its values."""
        try:
            yield
        except (InvalidValue, InvalidType) as error:
            raise InvalidValue(f"{self.path}: {error}") from error

    def _translate(self) -> None:
        """From what TOML can say to what Python's keywords take."""
        keys = self.keys
        if keys.get("early_stopping") is True:
            keys["early_stopping"] = "auto"
        elif keys.get("early_stopping") is False or keys.get("early_stopping") == "none":
            keys["early_stopping"] = None
        for key in keys.keys() & {"storage", "candidates"}:
            keys[key] = self._location(keys[key], key)
        if "learn_from" in keys:
            items = keys["learn_from"] if isinstance(keys["learn_from"], list) else [keys["learn_from"]]
            keys["learn_from"] = [self._location(item, "learn_from") for item in items]
        self.named_paths += [path_beside(self.path.parent, name, "templates") for name in keys.get("templates", ())]

    def _location(self, name: Any, key: str) -> str:
        """A URL as it is, or a path. A closing slash stays, because it asks for a folder of files."""
        if isinstance(name, str) and "://" in name:
            return name
        path = path_beside(self.path.parent, name, key)
        self.named_paths.append(path)
        return f"{path}/" if name.endswith(("/", os.sep)) else str(path)


def is_study_file(name: str) -> bool:
    """Tells a study file from a storage."""
    return name.lower().endswith((".toml", ".toml.txt")) and "://" not in name


def _check_keys(keys: dict[str, Any]) -> None:
    for key, value in keys.items():
        if key not in KEYS:
            hint = near_match(NAMES_ELSEWHERE.get(key, key), KEYS) or f" The keys are {', '.join(KEYS)}."
            raise InvalidValue(f"There is no key {key!r}.{hint}")
        if isinstance(value, dict) and key in _LISTS:
            raise InvalidValue(f"{key} is a table, but must be a list in square brackets.")
        if key in _FILE_KEYS:
            kind, description = _FILE_KEYS[key]
            try:
                msgspec.convert(value, kind)
            except msgspec.ValidationError:
                raise InvalidValue(f"{key} is {value!r:.200}, but must be {description}.") from None
    if not keys.get("space"):
        raise InvalidValue(f"There are no parameters. Add the line [space], and below it x = {EXAMPLE}.")


def _refuse_misplaced_keys(table: dict[str, Any], title: str, headers: Collection[str]) -> None:
    """A line that is added at the end of a file joins the last table, where it would pass for one of its entries."""
    for key, value in table.items():
        if title in headers and key in KEYS and not _belongs(title, key, value):
            way = (
                f'{key} = {{ type = "choice", values = [...] }}'
                if title.startswith("space")
                else f"{title} = {{ ... }} on one line"
            )
            raise InvalidValue(
                f"{key} stands below [{title}], and so is part of it. Move it to the top. If it does belong to {title},"
                f" write {way} instead."
            )
        if isinstance(value, dict):
            _refuse_misplaced_keys(value, f"{title}.{key}" if title else key, headers)


def _belongs(title: str, key: str, value: Any) -> bool:
    """Whether an entry that has the name of a key is still likely to be in its right place."""
    if title == "read":
        return isinstance(value, str) and "(" in value
    if title.startswith("space"):
        is_parameter = isinstance(value, dict) and "type" in value
        return is_parameter or (title != "space" and key == "name")  # as in model.name
    return key in _ALSO_NAMES_OF_RESULTS or title in _CHECK_THEIR_OWN_NAMES
