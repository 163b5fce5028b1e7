"""Who holds a lease, and whether they are still at work."""

import os
import socket
from functools import cache
from pathlib import Path
from time import time
from typing import NamedTuple

LEASE_SECONDS = 30.0

held: set[str] = set()
"""The leases of this process."""


class Holder(NamedTuple):
    """A process. Two holders can look each other up by `pid` if their `host` and `pid_space` are equal."""

    host: str
    pid_space: str
    pid: int

    @classmethod
    def this_process(cls) -> "Holder":
        return cls(socket.gethostname(), _pid_space(), os.getpid())


def is_at_work(lease: str, holder: Holder, silent: float, overdue: bool) -> bool:
    """Whether the holder of a lease that was last renewed `silent` seconds ago is still at work.

    On this host the process itself is looked at. So a killed runner is found out at once, and one whose objective
    keeps Python's interpreter lock for an hour, and thus cannot renew, keeps its trials.
    """
    import psutil

    me = Holder.this_process()
    if holder == me:
        return lease in held
    if holder[:2] != me[:2]:
        return not overdue
    try:
        process = psutil.Process(holder.pid)
        status, age = process.status(), time() - process.create_time()
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return not overdue
    if status in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD) or age + 1 < silent:  # a later process got the same pid
        return False
    return not (overdue and status in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP))


@cache
def _pid_space() -> str:
    """On Linux, tells apart containers and machines that go by one host name. Elsewhere the name must do."""
    try:
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {os.stat('/proc/self/ns/pid').st_ino}"
    except OSError:
        return ""
