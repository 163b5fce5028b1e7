"""SQLite with its rollback journal: between commits a study is one whole file, safe to copy.

A write-ahead log would commit faster, but it keeps recent results in a second file, makes readers create files, and
can be corrupted by a mere reader on another host of a shared disk.
"""

import os
import sqlite3
import threading
from pathlib import Path

from leadline.errors import StorageError
from leadline.storage.database import Access, Database, Trouble

SMALLEST_DATABASE = 512  # one page. SQLite would take a file of one byte for an empty database, and overwrite it

# No fork may happen in mid-statement: the child would inherit an open transaction, and could roll it back.
_STATEMENT = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_STATEMENT.acquire,
        after_in_parent=_STATEMENT.release,
        after_in_child=_STATEMENT.release,
    )


class SQLite(Database):
    now = "((julianday('now') - 2440587.5) * 86400.0)"
    format_table_exists = "SELECT 1 FROM sqlite_master WHERE name = 'leadline_format'"
    settings = (
        "PRAGMA synchronous = EXTRA",  # also syncs the folder, since deleting the journal is what commits
        "PRAGMA fullfsync = ON",  # on macOS a plain fsync stops at the disk's cache
    )
    serves_many_hosts = False
    _driver_error = sqlite3.Error

    def __init__(self, path: str, access: Access) -> None:
        self._path = Path(path).expanduser().resolve()  # now, because an objective may change the working folder
        super().__init__(str(self._path), self._path.with_name(f"{self._path.stem}.trials"), access)
        self._lock = _STATEMENT

    def __reduce__(self) -> tuple[type, tuple[str, Access]]:
        return SQLite, (self.location, "read" if self.access == "read" else "write")

    def _connect(self) -> sqlite3.Connection:
        create = self.access == "create" and self._process is None
        try:
            self._check_path(create)
        except StorageError:
            raise
        except OSError as error:
            raise StorageError(f"{self.location} cannot be opened: {error.strerror}. Check the path.") from error
        # Even a reader asks for "rw", to undo the half-written commit of a killed writer. A protected file still opens.
        address = f"{self._path.as_uri()}?mode={'rwc' if create else 'rw'}"
        address = address if address.startswith("file:///") else address.replace("file://", "file:////", 1)  # a share
        # SQLite's own wait is short because Ctrl-C cannot end it; `run` does the long one.
        return sqlite3.connect(address, timeout=0.5, isolation_level=None, check_same_thread=False, uri=True)

    def _check_path(self, create: bool) -> None:
        path = self._path
        if path.is_dir():
            raise StorageError(f"{path} is a folder. Give the path of a file, such as {path / 'runs.db'}.")
        if path.exists():
            if not path.is_file() or 0 < path.stat().st_size < SMALLEST_DATABASE:
                raise StorageError(self._no_study())
        elif not create:
            raise StorageError(f"There is no file {path}. Check the path, or create it with Study(space, storage=...).")
        elif not path.parent.is_dir():
            raise StorageError(f"The folder {path.parent} for the study {path.name} does not exist. Create it first.")

    def _diagnose(self, error: Exception) -> Trouble:
        return "busy" if _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED) else "fatal"

    def _explain(self, error: Exception) -> str:
        if _code(error) == sqlite3.SQLITE_NOTADB:
            return self._no_study()
        way_out = {
            sqlite3.SQLITE_BUSY: "Another program holds a lock on it.",
            sqlite3.SQLITE_CORRUPT: "Restore it from a copy.",
            sqlite3.SQLITE_FULL: "Free some space, and try again.",
            sqlite3.SQLITE_IOERR: "Check that the disk has space and is still there, and try again.",
        }.get(_code(error), "Check that it is still there, and that you may write to it and to its folder.")
        return f"Cannot use {self.location}: {error}. {way_out}"

    def _no_study(self) -> str:
        return f"{self.location} is no SQLite database, so it holds no study. It was left untouched; give another path."


def _code(error: Exception) -> int:
    """The primary result code, without the detail in its upper bits."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
