import subprocess
import sys
import textwrap
import time

import psutil
import pytest


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Scripts:
    """Runs users' scripts in a folder of their own, and watches their processes."""

    def __init__(self, folder):
        self.folder = folder
        self.started = []
        self.seen = []

    def start(self, source, *arguments, **options):
        (self.folder / "script.py").write_text(textwrap.dedent(source))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        script = subprocess.Popen([sys.executable, "script.py", *arguments], cwd=self.folder, **pipes | options)
        self.started.append(script)
        return script

    def run(self, source, *arguments):
        script = self.start(source, *arguments)
        output, errors = script.communicate(timeout=120)
        assert script.returncode == 0, errors
        return output, errors

    def wait_until(self, condition, seconds=60):
        give_up_at = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < give_up_at, "it never happened"
            time.sleep(0.02)

    def announced(self, count):
        """The processes that have made a file `<pid>.pid`, once there are `count` of them."""
        self.wait_until(lambda: len(list(self.folder.glob("*.pid"))) >= count)
        found = [psutil.Process(int(file.stem)) for file in self.folder.glob("*.pid")]
        self.seen += found
        return found

    def survivors(self, processes=None):
        if processes is None:
            pids = [int(file.stem) for file in self.folder.glob("*.pid")]
            assert pids
            processes = [process for process in psutil.process_iter() if process.pid in pids]
        return list(filter(is_alive, processes))


@pytest.fixture
def scripts(tmp_path):
    yield (scripts := Scripts(tmp_path))
    for script in scripts.started:
        script.kill()
    for process in scripts.survivors(scripts.seen):
        process.kill()
    for script in scripts.started:
        with script:  # closes its pipes and reaps it
            pass
