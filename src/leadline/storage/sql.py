"""The log as three tables, the same in SQLite and PostgreSQL."""

import math
from collections.abc import Collection
from contextlib import suppress
from time import monotonic
from urllib.parse import quote

from leadline.errors import InvalidValue, StorageError, near_match
from leadline.storage import runners
from leadline.storage.database import Database
from leadline.storage.events import FORMAT, Entry, decode, encode

# The format's row comes last: where it is present, so is everything else.
SCHEMA = (
    "CREATE TABLE IF NOT EXISTS leadline_log ("
    "study TEXT NOT NULL, entry BIGINT NOT NULL, events TEXT NOT NULL, PRIMARY KEY (study, entry))",
    "CREATE TABLE IF NOT EXISTS leadline_leases (lease TEXT PRIMARY KEY, study TEXT NOT NULL, host TEXT NOT NULL,"
    " pid_space TEXT NOT NULL, pid BIGINT NOT NULL, renewed DOUBLE PRECISION NOT NULL)",
    "CREATE TABLE IF NOT EXISTS leadline_format (version INTEGER PRIMARY KEY)",
    f"INSERT INTO leadline_format VALUES ({FORMAT}) ON CONFLICT DO NOTHING",
)
READ = "SELECT entry, events FROM leadline_log WHERE study = ? AND entry >= ? AND entry < ? ORDER BY entry"
# The primary key refuses an offset that is behind the log, and EXISTS one that is ahead of it.
APPEND = (
    "INSERT INTO leadline_log (study, entry, events) SELECT ?, ?, ?"
    " WHERE ? = 0 OR EXISTS (SELECT 1 FROM leadline_log WHERE study = ? AND entry = ?) ON CONFLICT DO NOTHING"
)
PAGE = 2_000  # entries to a read, which then holds SQLite's lock for about a millisecond
SECONDS_BETWEEN_HOST_CHECKS = 5.0
SECONDS_TO_FORGET_A_LEASE = 86_400


class SqlLog:
    """One study in a database. It may be used from several threads."""

    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self._leases: set[str] = set()
        self._host_checked = -math.inf
        self.name = name
        self.location = database.location
        self.folder = database.folder / quote(name, safe=" ").replace(".", "%2E")

    def __reduce__(self) -> tuple[type, tuple[Database, str]]:
        return SqlLog, (self._database, self.name)

    @classmethod
    def create(cls, database: Database, name: str) -> "SqlLog":
        """The log of a study that may not exist yet, in a database that may not have the tables yet."""
        if not _has_tables(database):
            for statement in SCHEMA:
                database.run(statement)
        log = cls(database, name)
        log._refuse_other_hosts()
        return log

    @classmethod
    def find(cls, database: Database, name: str | None) -> "SqlLog":
        """The log of a study that exists."""
        names = stored_names(database)
        if name is None and len(names) > 1:
            raise InvalidValue(f"{database.location} holds the studies {names}. Say which, with name=.")
        if name is not None and name not in names:
            raise InvalidValue(f"{database.location} holds no study {name!r}, only {names}.{near_match(name, names)}")
        return cls(database, name or names[0])

    @property
    def lease_seconds(self) -> float:
        return runners.LEASE_SECONDS

    def read(self, offset: int) -> list[Entry]:
        entries: list[Entry] = []
        while rows := self._database.run(READ, self.name, start := offset + len(entries), start + PAGE).rows:
            try:
                if rows[-1][0] != start + len(rows) - 1:
                    raise ValueError("it is missing")
                entries += [decode(text) for _, text in rows]
            except (ValueError, TypeError, RecursionError) as error:
                raise StorageError(
                    f"The study {self.name!r} in {self.location} has an entry, number {start} or later, that this"
                    f" release cannot read ({error}). It was left untouched; upgrade Leadline, or restore a copy."
                ) from error
            if len(rows) < PAGE:
                break
        return entries

    def append(self, offset: int, entry: Entry) -> bool:
        self._require_write_access()
        if not self._leases and monotonic() - self._host_checked > SECONDS_BETWEEN_HOST_CHECKS:
            self._refuse_other_hosts()
        database, text = self._database, encode(entry)
        lost_before = database.last_lost
        if database.run(APPEND, self.name, offset, text, offset, self.name, offset - 1).changed:
            return True
        # If the connection broke between the commit and its receipt, the entry that was in the way is this one.
        reconnected = database.last_lost != lost_before
        return reconnected and database.run(READ, self.name, offset, offset + 1).rows == [(offset, text)]

    def renew(self, lease: str) -> None:
        self._require_write_access()
        database = self._database
        if new := lease not in self._leases:
            self._refuse_other_hosts()
            database.run(f"DELETE FROM leadline_leases WHERE renewed < {database.now} - {SECONDS_TO_FORGET_A_LEASE}")
            runners.held.add(lease)
        database.run(
            f"INSERT INTO leadline_leases (lease, study, host, pid_space, pid, renewed) VALUES (?, ?, ?, ?, ?,"
            f" {database.now}) ON CONFLICT (lease) DO UPDATE SET renewed = excluded.renewed, host = excluded.host",
            lease, self.name, *runners.Holder.this_process(),
        )  # fmt: skip
        if new:
            try:
                self._refuse_other_hosts()  # again, for a runner that started there at the same moment
            except StorageError:
                self.release(lease)
                raise
            self._leases.add(lease)

    def release(self, lease: str) -> None:
        self._leases.discard(lease)
        runners.held.discard(lease)
        with suppress(StorageError):  # a row left behind expires, and this must not hide the error that ended a run
            self._database.run("DELETE FROM leadline_leases WHERE lease = ?", lease)

    def live_leases(self) -> Collection[str]:
        database = self._database
        rows = database.run(
            f"SELECT lease, host, pid_space, pid, {database.now} - renewed FROM leadline_leases WHERE study = ?",
            self.name,
        ).rows
        reachable = monotonic() - database.last_lost  # nobody could renew while the server was down
        return {
            lease
            for lease, host, pid_space, pid, silent in rows
            if runners.is_at_work(
                lease, runners.Holder(host, pid_space, pid), silent, min(silent, reachable) > self.lease_seconds
            )
        }

    def close(self) -> None:
        self._database.close()

    def _require_write_access(self) -> None:
        if self._database.access == "read":
            raise StorageError(f"The study {self.name!r} in {self.location} is read-only. Load it without read_only=.")

    def _refuse_other_hosts(self) -> None:
        """SQLite relies on file locks, which shared disks do not reliably pass from host to host."""
        database, here = self._database, runners.Holder.this_process().host
        if not database.serves_many_hosts:
            query = f"SELECT host, {database.now} - renewed FROM leadline_leases WHERE host <> ?"
            for host, silent in database.run(query, here).rows:
                if silent < self.lease_seconds:
                    raise StorageError(
                        f"{self.location} is in use by a runner on the host {host!r}, and this is {here!r}. Writing to"
                        " one SQLite file from two hosts can corrupt it. For many machines, use PostgreSQL"
                        " (storage='postgresql://...'), or one runner with a Dask client as its executor=. If that"
                        f" runner was just killed, try again in {math.ceil(self.lease_seconds - silent)} s."
                    )
        self._host_checked = monotonic()


def stored_names(database: Database) -> list[str]:
    """The names of its studies, of which there must be one at least."""
    rows = database.run("SELECT study FROM leadline_log WHERE entry = 0").rows if _has_tables(database) else []
    if not rows:
        raise StorageError(
            f"{database.location} holds no Leadline study. It was left untouched; check the path, or create a study"
            " with Study(space, storage=...)."
        )
    return sorted(name for (name,) in rows)


def _has_tables(database: Database) -> bool:
    if not database.run(database.format_table_exists).rows:
        return False
    [(version,)] = database.run("SELECT MAX(version) FROM leadline_format").rows
    if version is not None and version > FORMAT:
        raise StorageError(
            f"{database.location} is in the newer format {version}, and this release of Leadline reads up to format"
            f" {FORMAT}. It was left untouched; upgrade with: pip install --upgrade leadline"
        )
    return version is not None
