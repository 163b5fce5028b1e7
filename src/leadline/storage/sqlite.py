"""SQLite with its rollback journal: between commits a study is one whole file, safe to copy.

A write-ahead log would commit faster, but it keeps recent results in a second file, makes readers create files, and
can be corrupted by a mere reader on another host of a shared disk.
"""

import os
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path
from zlib import crc32

from leadline.errors import StorageError
from leadline.storage.database import READER_PATIENCE_SECONDS, Database, Reply, Trouble, is_query
from leadline.storage.log import Access
from leadline.storage.patience import Unavailable
from leadline.storage.snapshot import CommitMoved, DatabaseSnapshot, journal_of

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
    """Queries go through a read-only connection, also where the study may be changed.

    A connection that may write rolls back any journal whose writer's lock it does not see. On a shared disk, that can
    be a commit that another host is in the middle of.
    """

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
        trials = f"{self._path.stem}.trials" if self._path.suffix == ".db" else f"{self._path.name}-trials"
        super().__init__(str(self._path), self._path.with_name(trials), access)
        self._lock = _STATEMENT
        self._reader = None if access == "read" else SQLite(self.location, "read")
        self._snapshot: DatabaseSnapshot | None = None
        if access == "create":
            self._check_path(create=True)

    def __reduce__(self) -> tuple[type, tuple[str, Access]]:
        return SQLite, (self.location, "read" if self.access == "read" else "write")

    def recover(self) -> None:
        if journal_of(self._path).exists():
            self.run("PRAGMA schema_version")  # any read through the connection that may write

    def file_identity(self) -> str:
        try:  # inodes, as hosts may mount one disk at different paths
            return f"{self._path.stat().st_ino} {self._path.parent.stat().st_ino} {crc32(os.fsencode(self._path.name))}"
        except OSError:
            return ""

    def close(self) -> None:
        super().close()
        if self._reader:
            self._reader.close()

    def _execute(self, statement: str, values: Sequence[object]) -> Reply:
        if self._reader and is_query(statement):
            return self._reader._execute(statement, values)
        try:
            reply = super()._execute(statement, values)
        except sqlite3.Error as error:
            if self.access != "read" or getattr(error, "sqlite_errorcode", 0) != sqlite3.SQLITE_READONLY_ROLLBACK:
                raise
            return self._query_snapshot(statement, values)
        self._snapshot = None
        return reply

    def _query_snapshot(self, statement: str, values: Sequence[object]) -> Reply:
        try:
            if self._snapshot is None or not self._snapshot.is_current():
                self._snapshot = DatabaseSnapshot(self._path)
        except CommitMoved:
            cause = f"{self.location} is being written to by another host."
            raise Unavailable(cause, READER_PATIENCE_SECONDS["busy"], backoff=False) from None
        except OSError as error:
            raise StorageError(
                f"{self.location} has an unfinished write, and no copy could be made: {error}"
            ) from error
        return Reply(self._snapshot.query(statement, values), 0)

    def _connect(self) -> sqlite3.Connection:
        self._check_path(create=False)
        address = f"{self._path.as_uri()}?mode={'ro' if self.access == 'read' else 'rw'}"
        address = address if address.startswith("file:///") else address.replace("file://", "file:////", 1)  # a share
        # SQLite's own wait is short because Ctrl-C cannot end it; `run` does the long one.
        return sqlite3.connect(address, timeout=0.5, isolation_level=None, check_same_thread=False, uri=True)

    def _check_path(self, create: bool) -> None:
        path = self._path
        try:
            if path.exists():
                if not path.is_file() or 0 < path.stat().st_size < SMALLEST_DATABASE:
                    raise StorageError(self._no_study())
            elif not create:
                raise StorageError(f"There is no file {path}. Check the path, or create it: Study(space, storage=...).")
            elif not path.parent.is_dir():
                raise StorageError(f"The folder {path.parent} for {path.name} does not exist. Create it first.")
            else:
                with _STATEMENT:  # closing the file would drop the locks of another thread's statement
                    path.touch()  # an empty file is an empty database
        except StorageError:
            raise
        except OSError as error:
            raise StorageError(f"{self.location} cannot be opened: {error.strerror}. Check the path.") from error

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
