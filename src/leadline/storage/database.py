"""A connection that runs one statement at a time, waits while the database is busy, and reconnects."""

import logging
import math
import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path
from time import monotonic, sleep
from typing import Any, ClassVar, Literal, NamedTuple

from leadline.errors import StorageError

logger = logging.getLogger("leadline")

PATIENCE_SECONDS = 300.0
"""How long a call waits for a locked file or a restarting server. A result may have cost days."""

Access = Literal["create", "write", "read"]
Trouble = Literal["busy", "lost", "fatal"]


class Reply(NamedTuple):
    rows: list[tuple[Any, ...]]
    changed: int


class Database(ABC):
    """What SQLite and PostgreSQL share. Each statement is a transaction of its own, so no lock outlives a call.

    Attributes:
        location: An absolute path, or a URL without its password.
        folder: Where the trials' folders of its studies belong.
        last_lost: When the connection was last found broken, by `time.monotonic`.
    """

    now: ClassVar[str]
    """SQL for the database's own clock, in seconds since the epoch."""
    format_table_exists: ClassVar[str]
    """A query that gives a row if it does."""
    settings: ClassVar[Sequence[str]]
    """Statements after which a connection's commits survive a loss of power."""
    serves_many_hosts: ClassVar[bool]
    _driver_error: type[Exception]

    def __init__(self, location: str, folder: Path, access: Access) -> None:
        self.location, self.folder, self.access = location, folder, access
        self.last_lost = -math.inf
        self._lock: AbstractContextManager[object] = threading.RLock()
        self._connection: Any = None
        self._closer: weakref.finalize[..., Database] | None = None
        self._process: int | None = None  # that of the connection; None until the first has been made

    def run(self, statement: str, *values: object) -> Reply:
        """Runs a statement with a `?` for each value. It may run twice, so it must be safe to repeat."""
        began, pause, warned = monotonic(), 0.01, False
        while True:
            with self._lock:
                try:
                    return self._attempt(statement, values)
                except self._driver_error as error:
                    trouble, cause = self._diagnose(error), self._explain(error)
                    if trouble == "lost":
                        self.close()
                        self.last_lost = monotonic()
            waited = monotonic() - began
            if trouble == "fatal" or self._process is None:
                raise StorageError(cause)
            if waited > PATIENCE_SECONDS:
                raise StorageError(f"{cause} Gave up after {waited:.0f} s; try again when it is back.")
            if waited > 10 and not warned:
                warned = True
                logger.warning("%s Trying again for up to %.0f s.", cause, PATIENCE_SECONDS)
            sleep(pause)
            pause = min(2 * pause, 0.5) if trouble == "lost" else pause

    def close(self) -> None:
        with self._lock:
            if self._closer is not None:
                self._closer()
            self._connection = None

    def _attempt(self, statement: str, values: Sequence[object]) -> Reply:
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
            return Reply(cursor.fetchall() if statement.startswith("SELECT") else [], cursor.rowcount)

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


def _close(connection: Any, process: int) -> None:
    if os.getpid() == process:  # in a forked child, closing would end the parent's session
        connection.close()
