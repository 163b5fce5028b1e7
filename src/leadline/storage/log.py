"""What a study needs from its storage, and the storage that keeps it in memory."""

from collections.abc import Collection
from pathlib import Path
from typing import Protocol

from leadline.storage.events import Entry


class Log(Protocol):
    """One study's append-only list of entries, and beside it the leases of the runners at work on it."""

    @property
    def name(self) -> str:
        """The study's name."""

    @property
    def location(self) -> str | None:
        """An absolute path, or a URL without its password. None in memory."""

    @property
    def folder(self) -> Path | None:
        """Where the trials' own folders belong."""

    @property
    def lease_seconds(self) -> float | None:
        """How long a lease lasts without `renew`. None where it cannot expire."""

    def read(self, offset: int) -> list[Entry]:
        """Every entry after the first `offset`."""

    def append(self, offset: int, entry: Entry) -> bool:
        """Stores the entry durably if the log holds exactly `offset` entries, and says whether it did."""

    def renew(self, lease: str) -> None:
        """Takes a lease for this process, or says that its holder is still alive."""

    def release(self, lease: str) -> None:
        """Ends a lease."""

    def live_leases(self) -> Collection[str]:
        """The leases whose holders are at work."""

    def close(self) -> None:
        """Frees the connection. A later call opens it again."""


class MemoryLog:
    """A log that lives and dies with its study, whose lock guards it."""

    location = folder = lease_seconds = None

    def __init__(self, name: str) -> None:
        self.name = name
        self._entries: list[Entry] = []
        self._leases: set[str] = set()

    def read(self, offset: int) -> list[Entry]:
        return self._entries[offset:]

    def append(self, offset: int, entry: Entry) -> bool:
        if offset != len(self._entries):
            return False
        self._entries.append(entry)
        return True

    def renew(self, lease: str) -> None:
        self._leases.add(lease)

    def release(self, lease: str) -> None:
        self._leases.discard(lease)

    def live_leases(self) -> Collection[str]:
        return frozenset(self._leases)

    def close(self) -> None:
        """There is no connection to free."""

    def __getstate__(self) -> dict[str, object]:
        return {"name": self.name, "_entries": self._entries[:], "_leases": set()}  # no runner works on a copy
