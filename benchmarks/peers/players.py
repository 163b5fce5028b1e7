"""Runs an optimizer and times it, in this process or in another Python environment."""

import os
import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from time import process_time
from typing import Any, BinaryIO

from .interface import Point, Results, Suggestions, Task


class Player:
    def version(self, package: str) -> str:
        return version(package)

    def start(self, suggest: Callable[[Task, int], Suggestions], task: Task, seed: int) -> None:
        self.suggestions = suggest(task, seed)

    def step(self, results: Results | None) -> tuple[Point, float]:
        """The next point, and the CPU seconds that it took to hear the last results and suggest it."""
        start = process_time()
        point = self.suggestions.send(results)
        return point, process_time() - start


class RemotePlayer(Player):
    """Passes each call to a `Player` under another interpreter, which lives until it is closed."""

    def __init__(self, python: Path) -> None:
        self.process = subprocess.Popen(
            [python, "-c", f"from {__name__} import serve; serve()"],
            cwd=Path(__file__).parents[1],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def version(self, package: str) -> str:
        return self._call("version", package)

    def start(self, suggest: Callable[[Task, int], Suggestions], task: Task, seed: int) -> None:
        self._call("start", suggest, task, seed)

    def step(self, results: Results | None) -> tuple[Point, float]:
        return self._call("step", results)

    def close(self) -> None:
        self.process.communicate()

    def _call(self, method: str, *arguments: Any) -> Any:
        send(self.process.stdin, (method, arguments))
        answer, error = pickle.load(self.process.stdout)
        if error:
            raise RuntimeError(error)
        return answer


def send(pipe: BinaryIO, message: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    answers, player = os.fdopen(os.dup(1), "wb"), Player()
    os.dup2(2, 1)  # what a library prints must not get among the answers
    warnings.showwarning = lambda *_: None  # libraries reset the filters
    while sys.stdin.buffer.peek(1):
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            send(answers, (getattr(player, method)(*arguments), None))
        except Exception as error:
            send(answers, (None, repr(error)))
