"""A study's append-only log of plain events: in memory, in a SQLite file, or in PostgreSQL."""

import os
from typing import Literal

from leadline.errors import InvalidType, InvalidValue
from leadline.storage.log import Log, MemoryLog

__all__ = ["DEFAULT_NAME", "Access", "Location", "Log", "open_log", "study_names"]

Location = str | os.PathLike[str]
Access = Literal["create", "write", "read"]
DEFAULT_NAME = "default"
MAX_NAME_LENGTH = 200


def open_log(storage: Location | None, name: str | None, access: Access) -> Log:
    """The log of the study `name`. Without a name, that is the default study to create, or the only one to load."""
    if name is not None:
        if not isinstance(name, str):
            raise InvalidType(f"name={name!r} must be a string, such as name='svm'.")
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
            raise InvalidValue(f"name={name[:50]!r} must be 1 to {MAX_NAME_LENGTH} printable characters.")
    if access == "create" and (storage is None or storage == ":memory:"):
        return MemoryLog(name or DEFAULT_NAME)

    from leadline.storage.database import Database
    from leadline.storage.sql import SqlLog

    database = Database.at(storage, access)
    if access == "create":
        return SqlLog.create(database, name or DEFAULT_NAME)
    return SqlLog.find(database, name)


def study_names(storage: Location) -> list[str]:
    """The names of the studies in a file or database, sorted."""
    from leadline.storage.database import Database
    from leadline.storage.sql import stored_names

    return stored_names(Database.at(storage, "read"))
