"""A study's append-only log of plain events: in memory, in a SQLite file, in a folder, or in PostgreSQL."""

import os

from leadline.errors import InvalidType, InvalidValue, StorageError, near_match
from leadline.storage.locations import open_storage
from leadline.storage.log import Access, Log, MemoryLog, Storage

__all__ = ["DEFAULT_NAME", "Location", "Log", "location_of", "oldest_study", "open_log", "study_names"]

Location = str | os.PathLike[str]
DEFAULT_NAME = "default"
MAX_NAME_LENGTH = 200


def open_log(storage: Location | None, name: str | None, access: Access) -> Log:
    """The log of the study `name`. Without a name, that is the default study to create, or the only one to load."""
    if name is not None:
        if not isinstance(name, str):
            raise InvalidType(f"name={name!r} must be a string, such as name='svm'.")
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
            raise InvalidValue(f"name={name[:50]!r} must be 1 to {MAX_NAME_LENGTH} printable characters.")
    if access == "create":
        if storage is None or storage == ":memory:":
            return MemoryLog(name or DEFAULT_NAME)
        return open_storage(storage, access).log(name or DEFAULT_NAME)
    opened = open_storage(storage, access)
    names = _names(opened, name or DEFAULT_NAME)
    if name is None and len(names) > 1:
        raise InvalidValue(f"{opened.location} holds the studies {names}. Give the name of one (name= or --name).")
    if name is not None and name not in names:
        raise InvalidValue(f"{opened.location} holds no study {name!r}, only {names}.{near_match(name, names)}")
    return opened.log(name or names[0])


def study_names(storage: Location) -> list[str]:
    """The names of the studies in a storage, sorted."""
    return _names(open_storage(storage, "read"))


def location_of(storage: Location) -> str:
    """An absolute path, or a URL without its password. The storage need not exist."""
    return open_storage(storage, "read").location


def oldest_study(storage: Location) -> str:
    """The name of the study that was created first."""
    opened = open_storage(storage, "read")
    return min(_names(opened), key=lambda name: opened.log(name).created or 0)


def _names(storage: Storage, expected: str = DEFAULT_NAME) -> list[str]:
    if not (names := storage.names(expected)):
        raise StorageError(
            f"{storage.location} holds no Leadline study. It was left untouched; check the path, or create a study"
            " with Study(space, storage=...)."
        )
    return sorted(names)
