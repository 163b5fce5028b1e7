"""What an objective can reach while it runs."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from leadline.errors import InvalidType, InvalidValue
from leadline.notes import portable, to_json
from leadline.running.messages import Message, Response, Send
from leadline.trial import CurvePoint


class Fail(Exception):
    """Raise it in the objective to fail the trial with exactly this reason, and no traceback."""


class Stopped(BaseException):
    """What `report` raises to end a trial early. As a `BaseException`, it passes `except Exception`.

    Catch it to tell a tracker that the run was stopped and did not fail. The trial stays stopped whatever follows.
    """


class RunningTrial:
    """The trial that the objective is running.

    Attributes:
        number: Its place in the study, from 0.
        seed: A seed for the objective's own randomness, derived from the study's and recorded.
        attempt: 0, then 1 for the first retry. A retry has a new number, but the same seed and folder.
        earlier_curve: What the attempts before this one have reported.
    """

    def __init__(
        self,
        number: int,
        seed: int,
        folder: str | None,
        attempt: int,
        earlier_curve: tuple[CurvePoint, ...],
        send: Send | None = None,
    ) -> None:
        self.number = number
        self.seed = seed
        self.attempt = attempt
        self.earlier_curve = earlier_curve
        self._folder = folder
        self._send = send
        self._execution = os.urandom(8).hex()
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._stopped = False
        self._returned = False

    def __repr__(self) -> str:
        return f"RunningTrial(number={self.number}, seed={self.seed}, attempt={self.attempt})"

    def __reduce__(self) -> tuple[type["RunningTrial"], tuple[Any, ...]]:
        """For the objective's own child processes."""
        return RunningTrial, (self.number, self.seed, str(self.folder), self.attempt, self.earlier_curve)

    @property
    def folder(self) -> Path:
        """A folder of its own, made on first use: beside a stored study, and else among the temporary files."""
        from tempfile import gettempdir, mkdtemp

        with self._lock:
            if self._folder is None or not Path(self._folder).is_absolute():  # a Windows runner's, on a Linux worker
                self._folder = mkdtemp(prefix=f"leadline-trial-{self.number}-")
            folder = Path(self._folder)
        mode = 0o700 if folder.is_relative_to(gettempdir()) else 0o777  # other users can look there
        folder.mkdir(mode, parents=True, exist_ok=True)
        return folder

    def _report(self, result: object, step: object) -> None:
        if not self._is_connected():
            return
        with self._lock:
            if not (self._stopped or self._returned):
                message = Message(self.number, self._execution, "report", portable(result), portable(step))
                self._stopped = self._exchange(message).verdict == "stop"
            if self._stopped or self._returned:
                raise Stopped

    def _note(self, notes: dict[str, object]) -> None:
        if not self._is_connected():
            return
        plain = {name: to_json(value) for name, value in notes.items()}
        with self._lock:
            if not self._returned:
                self._exchange(Message(self.number, self._execution, "note", plain))

    def _is_connected(self) -> bool:
        """False in a child of the objective. A forked one shares the channel, and would garble it."""
        return self._send is not None and os.getpid() == self._pid

    def _exchange(self, message: Message) -> Response:
        assert self._send
        response = self._send(message)
        if response.verdict == "invalid type":
            raise InvalidType(response.reason)
        if response.verdict == "invalid value":
            raise InvalidValue(response.reason)
        return response


_current: ContextVar[RunningTrial | None] = ContextVar("leadline_trial", default=None)
_active: list[RunningTrial] = []


def current_trial() -> RunningTrial | None:
    """The running trial, with its `number`, `seed`, `folder` and `attempt`. None outside an objective."""
    if (trial := _current.get()) or threading.current_thread() is threading.main_thread():
        return trial
    active = _active[:]  # a thread that the objective has started inherits no context
    return active[0] if len(active) == 1 else None


def report(result: object, step: float) -> None:
    """Records a point of the running trial's learning curve, and ends the trial there if it is hopeless.

    Outside a trial this does nothing, so the same training code also runs on its own.

    Args:
        result: A number, or a dict of named numbers.
        step: How far the trial has come, such as the epoch. It must rise from one report to the next, but a retry
            may begin again at any step.

    Raises:
        Stopped: The trial is hopeless. `except Exception` does not catch it; `finally` and `with` blocks run.
    """
    if trial := current_trial():
        trial._report(result, step)


def note(**notes: object) -> None:
    """Stores JSON values in the running trial's `notes`, such as `note(run_id="abc")`.

    They are stored at once, so they outlive a trial that fails or is stopped. Outside a trial this does nothing.
    """
    if trial := current_trial():
        trial._note(notes)


@contextmanager
def entered(trial: RunningTrial) -> Iterator[None]:
    """Makes `trial` the current one.

    Raises:
        Stopped: Also where the objective has caught it, since what it returns then is no finished result.
    """
    token = _current.set(trial)
    _active.append(trial)
    try:
        yield
    finally:
        _current.reset(token)
        _active.remove(trial)
        with trial._lock:  # a thread that the objective left behind may be in the middle of a report
            trial._returned = True
    if trial._stopped:
        raise Stopped
