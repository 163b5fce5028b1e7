"""The log as three tables, the same in SQLite and PostgreSQL."""

import math
import socket
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from time import monotonic

from leadline.errors import StorageError
from leadline.storage import runners
from leadline.storage.database import Database
from leadline.storage.events import FORMAT, Entry, ReportEvent, ResultEvent, StartEvent, decode, encode
from leadline.storage.log import require_known_format, require_write_access, unreadable
from leadline.storage.runners import Holder, LeaseWatch, Renewal
from leadline.storage.trial_folders import dated, folder_name, set_aside

RECORD_FORMAT = f"INSERT INTO leadline_format VALUES ({FORMAT}) ON CONFLICT DO NOTHING"
# The format's row comes last: where it is present, so is everything else.
SCHEMA = (
    "CREATE TABLE IF NOT EXISTS leadline_log ("
    "study TEXT NOT NULL, entry BIGINT NOT NULL, events TEXT NOT NULL, PRIMARY KEY (study, entry))",
    "CREATE TABLE IF NOT EXISTS leadline_leases (lease TEXT PRIMARY KEY, study TEXT NOT NULL, host TEXT NOT NULL,"
    " pid_space TEXT NOT NULL, pid BIGINT NOT NULL, renewed DOUBLE PRECISION NOT NULL)",
    "CREATE TABLE IF NOT EXISTS leadline_format (version INTEGER PRIMARY KEY)",
    RECORD_FORMAT,
)
READ = "SELECT entry, events FROM leadline_log WHERE study = ? AND entry >= ? AND entry < ? ORDER BY entry"
# The primary key refuses an offset that is behind the log, and EXISTS one that is ahead of it.
APPEND = (
    "INSERT INTO leadline_log (study, entry, events) SELECT ?, ?, ?"
    " WHERE ? = 0 OR EXISTS (SELECT 1 FROM leadline_log WHERE study = ? AND entry = ?) ON CONFLICT DO NOTHING"
)
PAGE = 2_000  # entries to a read, which then holds SQLite's lock for about a millisecond
SECONDS_BETWEEN_HOST_CHECKS = 5.0
NO_STUDY = ""  # that of the lease by which a host holds a SQLite file while it asks and tells by hand


class SqlStorage:
    """The studies of a database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.location = database.location

    def names(self, expected: str) -> list[str]:
        if not _stored_format(self._database):
            return []
        return [name for (name,) in self._database.run("SELECT study FROM leadline_log WHERE entry = 0").rows]

    def log(self, name: str) -> "SqlLog":
        database = self._database
        if database.access == "create":
            if not _stored_format(database):
                for statement in SCHEMA:
                    database.run(statement)
            _refuse_other_hosts(database)
        if database.access != "read" and not _other_hosts(database):
            database.recover()
        return SqlLog(database, name)


class SqlLog:
    """One study in a database. It may be used from several threads."""

    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self._leases: set[str] = set()
        self._watch = LeaseWatch(database.patience)
        self._held_by_hand = -math.inf
        self._format_recorded = False
        self._created: float | None = None
        self.name = name
        self.location = database.location

    def __reduce__(self) -> tuple[type, tuple[Database, str]]:
        return SqlLog, (self._database, self.name)

    @property
    def created(self) -> float | None:
        if self._created is None and (first := self._read_page(0, 1)):
            self._created = first[0][0].time
        return self._created

    @property
    def folder(self) -> Path:
        folder = self._database.folder / folder_name(self.name)
        # Each host has its own, and other servers have databases of this name. None of them can be set aside.
        if self._database.serves_many_hosts and self.created is not None:
            return dated(folder, self.created)
        return folder

    @property
    def lease_seconds(self) -> float:
        return runners.LEASE_SECONDS

    def read(self, offset: int) -> list[Entry]:
        entries: list[Entry] = []
        while True:
            entries += (page := self._read_page(offset + len(entries), PAGE))
            if len(page) < PAGE:
                return entries

    def append(self, offset: int, entry: Entry) -> bool:
        database, text = self._database, encode(entry)
        self._prepare_to_append(offset, entry)
        lost_before = database.connections_lost
        if database.run(APPEND, self.name, offset, text, offset, self.name, offset - 1).changed:
            return True
        # If the connection broke between the commit and its receipt, the entry that was in the way is this one.
        reconnected = database.connections_lost != lost_before
        return reconnected and database.run(READ, self.name, offset, offset + 1).rows == [(offset, text)]

    def renew(self, lease: str) -> None:
        require_write_access(self, self._database.access)
        if lease in self._leases:
            _write_lease(self._database, lease, self.name, limit=self.lease_seconds / 4)
        else:
            runners.held.add(lease)
            try:
                _take_lease(self._database, lease, self.name)
            except StorageError:
                runners.held.discard(lease)
                raise
            self._leases.add(lease)

    def release(self, lease: str) -> None:
        """The end of a run also frees the file for another host, such as that of the next job."""
        self._leases.discard(lease)
        runners.held.discard(lease)
        self._held_by_hand = -math.inf
        _delete_leases(self._database, lease)

    def live_leases(self) -> Collection[str]:
        return self._watch.glance(self._renewals())

    def ended_leases(self, among: Collection[str]) -> Collection[str]:
        return self._watch.ended(among, self._renewals)

    def close(self) -> None:
        self._database.close()

    def _read_page(self, start: int, size: int) -> list[Entry]:
        rows = self._database.run(READ, self.name, start, start + size).rows
        if rows and rows[-1][0] != start + len(rows) - 1:
            raise unreadable(self, start, "it is missing")
        try:
            return [decode(text) for _, text in rows]
        except (ValueError, TypeError, RecursionError) as error:
            raise unreadable(self, start, error) from error

    def _prepare_to_append(self, offset: int, entry: Entry) -> None:
        database = self._database
        require_write_access(self, database.access)
        is_held = self._leases or monotonic() - self._held_by_hand < SECONDS_BETWEEN_HOST_CHECKS
        if not (database.serves_many_hosts or is_held):
            if any(isinstance(event, StartEvent | ReportEvent | ResultEvent) for event in entry):
                _take_lease(database, _hand_lease(), NO_STUDY)
                self._held_by_hand = monotonic()
            else:  # a study may be declared on a login node, and run on another at once
                _refuse_other_hosts(database)
        if not self._format_recorded and _stored_format(database) < FORMAT:
            database.run(RECORD_FORMAT)  # so that an older release says what it needs, and misreads nothing
        self._format_recorded = True
        if offset == 0 and not database.serves_many_hosts:
            set_aside(self.folder, lambda: self.created is not None)

    def _renewals(self) -> dict[str, Renewal]:
        database, renewals = self._database, {}
        query = f"SELECT lease, host, pid_space, pid, renewed, {database.now} FROM leadline_leases WHERE study = ?"
        for lease, host, details, pid, renewed, now in database.run(query, self.name).rows:
            pid_space, started, _ = _split_details(details)
            renewals[lease] = Renewal(Holder(host, pid_space, pid, float(started or "nan")), renewed, now - renewed)
        return renewals


def _stored_format(database: Database) -> int:
    """0 where the tables are still to be made."""
    if not database.run(database.format_table_exists).rows:
        return 0
    [(version,)] = database.run("SELECT COALESCE(MAX(version), 0) FROM leadline_format").rows
    require_known_format(version, database.location)
    return int(version)


def _hand_lease() -> str:
    return f"by hand on {socket.gethostname()}"


def _take_lease(database: Database, lease: str, study: str) -> None:
    _refuse_other_hosts(database)
    _write_lease(database, lease, study)
    try:
        _refuse_other_hosts(database)  # again, for one that began at the same moment
    except StorageError:
        _delete_leases(database, lease)
        raise


def _write_lease(database: Database, lease: str, study: str, limit: float | None = None) -> None:
    me = Holder.this_process()
    database.run(
        f"INSERT INTO leadline_leases (lease, study, host, pid_space, pid, renewed) VALUES (?, ?, ?, ?, ?,"
        f" {database.now}) ON CONFLICT (lease) DO UPDATE"
        " SET renewed = excluded.renewed, host = excluded.host, pid_space = excluded.pid_space",
        lease, study, me.host, f"{me.pid_space}|{me.started}|{database.file_identity()}", me.pid, limit=limit,
    )  # fmt: skip


def _split_details(details: str) -> list[str]:
    """The holder's pid space and start, and the file in which it took the lease. Format 1 has only the first."""
    return f"{details}||".split("|")[:3]


def _delete_leases(database: Database, lease: str) -> None:
    """The given one, and that which this host holds by hand."""
    with suppress(StorageError):  # a row left behind expires, and this must not hide the error that ended a run
        statement = "DELETE FROM leadline_leases WHERE lease IN (?, ?)"
        database.run(statement, lease, _hand_lease(), limit=runners.LEASE_SECONDS / 4)


def _other_hosts(database: Database) -> list[tuple[str, str, float]]:
    """SQLite relies on file locks, which shared disks do not reliably pass from host to host.

    Returns:
        The leases that rule out a write from this host: the study, the host, and the seconds since it was heard of.
    """
    if database.serves_many_hosts:
        return []
    query = f"SELECT study, host, {database.now} - renewed, pid_space FROM leadline_leases WHERE host <> ?"
    return [
        (study, host, age)
        for study, host, age, details in database.run(query, socket.gethostname()).rows
        if age < runners.LEASE_SECONDS and _split_details(details)[2] in ("", database.file_identity())
    ]


def _refuse_other_hosts(database: Database) -> None:
    for study, host, age in _other_hosts(database):
        user, ended = ("ask and tell", "that host has finished") if study == NO_STUDY else ("a runner", "it was killed")
        raise StorageError(
            f"{database.location} is in use by {user} on the host {host!r}, and this is {socket.gethostname()!r}."
            " Writing to one SQLite file from two hosts can corrupt it. For many machines, use a folder on the shared"
            " disk (storage='runs/'), PostgreSQL (storage='postgresql://...'), or one runner with a Dask client as its"
            f" executor=. If {ended}, try again in {math.ceil(runners.LEASE_SECONDS - age)} s."
        )
