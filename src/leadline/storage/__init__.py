"""A study's append-only log of plain events: in memory, in a SQLite file, or in PostgreSQL."""

import os
import re

from leadline.errors import InvalidType, InvalidValue
from leadline.storage.database import Access, Database
from leadline.storage.log import Log, MemoryLog
from leadline.storage.sql import SqlLog, stored_names

__all__ = ["DEFAULT_NAME", "Location", "Log", "open_log", "study_names"]

Location = str | os.PathLike[str]
DEFAULT_NAME = "default"
MAX_NAME_LENGTH = 200
FORMS = "the path of a SQLite file, such as 'runs.db', or a URL such as 'postgresql://user@host/database'"


def open_log(storage: Location | None, name: str | None, access: Access) -> Log:
    """The log of the study `name`. Without a name, that is the default study to create, or the only one to load."""
    if name is not None:
        if not isinstance(name, str):
            raise InvalidType(f"name={name!r} must be a string, such as name='svm'.")
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
            raise InvalidValue(f"name={name[:50]!r} must be 1 to {MAX_NAME_LENGTH} printable characters.")
    if access != "create":
        return SqlLog.find(_database(storage, access), name)
    if storage is None or storage == ":memory:":
        return MemoryLog(name or DEFAULT_NAME)
    return SqlLog.create(_database(storage, access), name or DEFAULT_NAME)


def study_names(storage: Location) -> list[str]:
    """The names of the studies in a file or database, sorted."""
    return stored_names(_database(storage, "read"))


def _database(storage: object, access: Access) -> Database:
    """No message here repeats `storage`, which may hold a password."""
    text = os.fspath(storage) if isinstance(storage, str | os.PathLike) else None
    if not isinstance(text, str):
        raise InvalidType(f"storage is of the type {type(storage).__name__}, but must be {FORMS}.")
    if re.match(r"(?i)\s*postgres(ql)?(\+\w+)?://", text):
        from leadline.storage.postgres import Postgres

        return Postgres(text.strip(), access)
    path = text.removeprefix("sqlite:///")
    if scheme := re.search(r"(\w[\w+]+):/", path):  # one letter would be a Windows drive
        raise InvalidValue(f"storage begins with '{scheme[1]}:', but must be {FORMS}, given as a string.")
    if path.strip() in ("", ":memory:") or re.search(r"\0|password\s*=|^[^/]*:[^/]*@", os.path.splitdrive(path)[1]):
        raise InvalidValue(f"storage is neither a path nor a URL. It must be {FORMS}.")
    from leadline.storage.sqlite import SQLite

    return SQLite(path, access)
