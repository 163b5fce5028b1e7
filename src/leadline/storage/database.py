"""A connection that runs one statement at a time, waits while the database is busy, and reconnects."""

import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any, ClassVar, Literal, NamedTuple

from leadline.errors import StorageError
from leadline.storage.log import Access
from leadline.storage.patience import Patience, Unavailable

PATIENCE_SECONDS = 300.0
"""How long a call waits for a locked file or a restarting server. A result may have cost days."""

Trouble = Literal["busy", "lost", "fatal"]

READER_PATIENCE_SECONDS = {"busy": 20.0, "lost": 5.0}
"""A read-only view has nothing to lose, and someone is waiting for it."""


class Reply(NamedTuple):
    rows: list[tuple[Any, ...]]
    changed: int


class Database(ABC):
    """What SQLite and PostgreSQL share. Each statement is a transaction of its own, so no lock outlives a call.

    Attributes:
        location: An absolute path, or a URL without its password.
        folder: Where the trials' folders of its studies belong.
        connections_lost: How often the connection was found broken.
    """

    now: ClassVar[str]
    """SQL for the database's own clock, in seconds since the epoch."""
    format_table_exists: ClassVar[str]
    """A query that gives a row if it does."""
    settings: ClassVar[Sequence[str]]
    """Statements that set up a connection."""
    serves_many_hosts: ClassVar[bool]
    _driver_error: type[Exception]

    def __init__(self, location: str, folder: Path, access: Access) -> None:
        self.location, self.folder, self.access = location, folder, access
        self.patience = Patience()
        self.connections_lost = 0
        self._lock: AbstractContextManager[object] = threading.RLock()
        self._connection: Any = None
        self._closer: weakref.finalize[..., Database] | None = None
        self._process: int | None = None  # that of the connection; None until the first has been made

    def run(self, statement: str, *values: object, limit: float | None = None) -> Reply:
        """Runs a statement with a `?` for each value. It may run twice, so it must be safe to repeat.

        For `limit`, see `Patience.retry`.
        """
        reply = self.patience.retry(partial(self._attempt, statement, values), limit)
        if not is_query(statement):
            self.patience.reset()
        return reply

    @abstractmethod
    def recover(self) -> None:
        """Undoes what a killed writer has left half done."""

    def file_identity(self) -> str:
        """The same on each host that shares its file, and another for a copied or moved one. Empty if not known."""
        return ""

    def close(self) -> None:
        with self._lock:
            if self._closer is not None:
                self._closer()
            self._connection = None

    def _attempt(self, statement: str, values: Sequence[object]) -> Reply:
        with self._lock:
            try:
                return self._execute(statement, values)
            except self._driver_error as error:
                trouble, cause = self._diagnose(error), self._explain(error)
            if trouble == "fatal":
                raise StorageError(cause)
            if trouble == "lost":
                self.close()
                self.connections_lost += 1
                self.patience.last_outage = monotonic()
        seconds = READER_PATIENCE_SECONDS[trouble] if self.access == "read" else PATIENCE_SECONDS
        raise Unavailable(cause, seconds, backoff=trouble == "lost")

    def _execute(self, statement: str, values: Sequence[object]) -> Reply:
        if self._connection is None or self._process != os.getpid():  # a forked child needs its own
            self.close()
            connection, self._process = self._connect(), os.getpid()
            self._closer = weakref.finalize(self, _close, connection, self._process)
            self._closer.atexit = False  # a thread may still be in a statement then
            for setting in self.settings:
                connection.execute(setting)
            self._connection = connection
        with closing(self._connection.cursor()) as cursor:  # an open cursor would keep SQLite's read lock
            cursor.execute(self._translate(statement), values)
            return Reply(cursor.fetchall() if is_query(statement) else [], cursor.rowcount)

    def _translate(self, statement: str) -> str:
        return statement

    @abstractmethod
    def _connect(self) -> Any:
        """A DB-API connection in autocommit mode."""

    @abstractmethod
    def _diagnose(self, error: Exception) -> Trouble:
        """Whether trying again can help, and whether that takes a new connection."""

    @abstractmethod
    def _explain(self, error: Exception) -> str:
        """The driver's error as sentences for the user, with no password in them."""


def is_query(statement: str) -> bool:
    return statement.startswith("SELECT")


def _close(connection: Any, process: int) -> None:
    if os.getpid() == process:  # in a forked child, closing would end the parent's session
        connection.close()
