"""From what the user gave as `storage=` to the storage. No message here repeats it, as it may hold a password."""

import os
import re
from pathlib import Path
from urllib.parse import parse_qs, unquote

from leadline.errors import InvalidType, InvalidValue, StorageError
from leadline.storage.log import Access, Storage
from leadline.storage.sql import SqlStorage

FORMS = (
    "the path of a SQLite file, such as 'runs.db'; a folder with a slash at its end, such as 'runs/'; or a URL such as"
    " 'postgresql://user@host/database'"
)
POSTGRES_URL = re.compile(r"(?i)\s*postgres(ql)?(\+\w+)?://")
SQLITE_URL = re.compile(r"(?is)\s*sqlite(?:\+\w+)?:///(?P<path>[^?]*)(?:\?(?P<query>.*))?")
# Two letters or more, as one would be a Windows drive.
OTHER_URL = re.compile(r"(?i)(\w[\w+]+):/|^\s*(sqlite|file|postgres(?:ql)?)(?:\+\w+)?(?::|//)")
NO_PATH = re.compile(r"(?i)\0|password\s*=|^[^/]*:[^/]*@")
DRIVER_OPTIONS = {"timeout", "check_same_thread", "isolation_level", "detect_types", "cached_statements"}
"""Those of a SQLAlchemy URL that only tune the connection. Leadline has its own settings for them."""


def open_storage(storage: object, access: Access) -> Storage:
    text = os.fspath(storage) if isinstance(storage, str | os.PathLike) else None
    if not isinstance(text, str):
        raise InvalidType(f"storage is of the type {type(storage).__name__}, but must be {FORMS}.")
    if POSTGRES_URL.match(text):
        from leadline.storage.postgres import Postgres

        return SqlStorage(Postgres(text.strip(), access))
    url = SQLITE_URL.fullmatch(text)
    given = _path_of_url(url) if url else text
    _require_path(given)

    path = Path(given).expanduser().resolve()  # now, because an objective may change the working folder
    has_slash = given.endswith(("/", os.sep))
    if os.path.isdir(path) or (has_slash and not os.path.exists(path)):
        from leadline.storage.folder.studies import FolderStorage, holds_studies

        if access == "create" and not has_slash and not holds_studies(path):
            raise StorageError(
                f"{path} is a folder. To keep the study in it, end the path with a slash, in a string: '{path}/'."
                f" Or give the path of a file, such as '{path / 'runs.db'}'."
            )
        return FolderStorage(path, access)
    from leadline.storage.sqlite import SQLite  # some builds of Python lack it

    return SqlStorage(SQLite(str(path), access))


def _path_of_url(url: re.Match[str]) -> str:
    """The file that SQLAlchemy, and so Optuna, would open."""
    path, literal = unquote(url["path"]), url.string[url.start("path") :]
    if literal != path and os.path.exists(literal):
        raise InvalidValue(
            f"The URL in storage means the file {path!r}, but there is a file named {literal!r}, which may hold your"
            " results. Rename that one, or give its path without 'sqlite:///'."
        )
    if unknown := parse_qs(url["query"] or "", keep_blank_values=True).keys() - DRIVER_OPTIONS:
        raise InvalidValue(
            f"storage has the option {min(unknown)!r}, which Leadline does not take for SQLite. Give the file's path"
            " alone. To only look at a study, use Study.load(path, read_only=True)."
        )
    return path


def _require_path(text: str) -> None:
    if scheme := OTHER_URL.search(text):
        raise InvalidValue(f"storage begins with '{scheme[1] or scheme[2]}:', but must be {FORMS}, given as a string.")
    if text.strip() in ("", ":memory:") or NO_PATH.search(os.path.splitdrive(text)[1]):
        raise InvalidValue(f"storage is neither a path nor a URL. It must be {FORMS}.")
    if re.search(r"\?\w+=", text) and not os.path.exists(text):
        raise InvalidValue("storage has options after a '?', but a path takes none. Leave them out.")
