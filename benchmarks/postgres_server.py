"""A private, throwaway PostgreSQL server on loopback, for the benchmarks and the tests."""

import itertools
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path


def find_programs():
    """The folder that holds initdb and pg_ctl, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class PostgresServer:
    """Use it in a `with` block.

    Args:
        fsync: Wait for the disk, as a real server does. Without that, commits still survive a crash of the server.
    """

    def __init__(self, fsync=False):
        self._fsync = "on" if fsync else "off"

    def __enter__(self):
        self.password = secrets.token_hex(12)
        self._programs = find_programs()
        self._folder = Path(tempfile.mkdtemp(prefix="leadline-postgres-"))
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # it refuses to run as root
        self._numbers = itertools.count()
        try:
            if self._user:
                shutil.chown(self._folder, self._user)
            (self._folder / "password").write_text(self.password)
            self._run("initdb", "--no-sync", "--username=leadline", "--pwfile=password", "--auth=scram-sha-256")
            with socket.create_server(("127.0.0.1", 0)) as probe:
                self.port = probe.getsockname()[1]
            self.start()
        except BaseException:
            shutil.rmtree(self._folder)
            raise
        return self

    def __exit__(self, *_):
        try:
            self.crash()
        finally:
            shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c fsync={self._fsync} -c unix_socket_directories="
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def crash(self):
        """Stops it with no goodbye and no checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def url(self, user="leadline"):
        return f"postgresql://{user}:{self.password}@127.0.0.1:{self.port}/postgres"

    def new_database(self):
        """A URL that sees no tables: a new user with a schema of its own, which is far cheaper than a database."""
        import psycopg

        name = f"studies_{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE USER {name} PASSWORD '{self.password}'; CREATE SCHEMA AUTHORIZATION {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments, "--pgdata=data"]
        done = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stdout}{done.stderr}")
