"""The few steps that NFS, Lustre and GPFS all do atomically. docs/storage-internals.md has the sources.

On such a disk, "there is no such file" may come from a cache, and a step that reports an error may have been done.
"""

import errno
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from leadline.errors import StorageError
from leadline.storage.patience import Patience, Unavailable

Answer = TypeVar("Answer")

OUTAGE_SECONDS = 300.0  # for a file server to come back
STALE_SECONDS = 10.0  # for a file that must be there to appear. After that, it has been deleted

OUTAGES = {errno.EIO, errno.ETIMEDOUT, errno.EAGAIN, errno.EBUSY, errno.ENOTCONN, errno.ESHUTDOWN, errno.ESTALE}
NAME_TAKEN = {errno.EEXIST, errno.ENOTEMPTY}


def retry(patience: Patience, location: str, step: Callable[[], Answer], limit: float | None = None) -> Answer:
    """Repeats a step until the disk lets it through. For `limit`, see `Patience.retry`."""
    return patience.retry(partial(_attempt, location, step), limit)


def _attempt(location: str, step: Callable[[], Answer]) -> Answer:
    try:
        return step()
    except StorageError:
        raise
    except OSError as error:
        cause = f"Cannot use {location}: {error}."
        if error.errno in OUTAGES | NAME_TAKEN:  # a name is taken by a file that this host does not see yet
            raise Unavailable(f"{cause} Check that the disk is still there.", OUTAGE_SECONDS) from None
        if error.errno == errno.ENOENT:
            raise Unavailable(f"{cause} If it was deleted, restore it from a copy.", STALE_SECONDS) from None
        raise StorageError(
            f"{cause} Check that the disk has space, that you may write there, and that it has hard links."
        ) from error


def read(path: Path) -> bytes | None:
    """None where this host sees no such file."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def listing(folder: Path) -> list[str]:
    """What it shows is or was there. What it does not show may be there too."""
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []


def refresh(folder: Path) -> None:
    """Opening a folder makes an NFS client check it with the server, and forget which names it lacked."""
    with suppress(FileNotFoundError):
        os.scandir(folder).close()


def publish_file(path: Path, content: bytes, staging: Path) -> None:
    """Makes the file appear whole, or raises FileExistsError. Of several hosts that try, one succeeds."""
    draft = staging / os.urandom(8).hex()
    try:
        _write(draft, content)
        os.link(draft, path)
    finally:
        with suppress(OSError):
            os.unlink(draft)


def publish_folder(path: Path, files: Mapping[str, bytes]) -> None:
    """Makes a folder appear with these files in it, unless it is there. No rename replaces a folder that has files."""
    if path.is_dir():
        return
    draft = path.with_name(f".draft-{os.urandom(8).hex()}")
    for name, content in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        _write(draft / name, content)
    sync(draft)
    try:
        os.rename(draft, path)
    except OSError as error:
        if error.errno not in NAME_TAKEN:
            raise
        shutil.rmtree(draft, ignore_errors=True)
    sync(path.parent)


def sync(folder: Path) -> None:
    """After this, the names in the folder survive a loss of power."""
    if os.name != "nt":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
