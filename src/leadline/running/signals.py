"""Ctrl-C and SIGTERM, held back while a result is being stored."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, Self


class Signals:
    """Within `with`, an interruption is raised only inside `allowed`. A second one is raised wherever it lands.

    The program's own handlers still decide: one that raises nothing interrupts nothing.
    """

    def __init__(self) -> None:
        self._previous: dict[int, Any] = {}
        self._interruption: BaseException | None = None
        self._allowed = False

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if (handler := signal.getsignal(number)) not in (signal.SIG_IGN, None):
                    self._previous[number] = handler
                    signal.signal(number, self._handle)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        if kind is None or issubclass(kind, Exception):
            self.check()

    def check(self) -> None:
        if self._interruption:
            raise self._interruption

    @contextmanager
    def allowed(self) -> Iterator[None]:
        self._allowed = True
        try:
            self.check()
            yield
        finally:
            self._allowed = False
        self.check()  # some trainers swallow Ctrl-C and return a half-trained model, which is no result

    def _handle(self, number: int, frame: FrameType | None) -> None:
        try:
            if not callable(handler := self._previous[number]):
                raise SystemExit(128 + number)
            handler(number, frame)
        except BaseException as interruption:
            is_second, self._interruption = self._interruption is not None, interruption
            if self._allowed or is_second:
                raise
