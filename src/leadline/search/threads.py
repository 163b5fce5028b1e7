"""At these sizes, BLAS threads cost more than they give, and they would fight the user's own workers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

_limiting = threading.RLock()  # the limit is process-wide, so two threads must not restore it over each other

# Until it has freed a large block, glibc maps fresh pages for every temporary array, which costs a third of the time.
np.empty(2_000_000)


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextmanager
def one_thread() -> Iterator[None]:
    with _limiting:
        threaded = [(library, count) for library in _libraries() if (count := library.get_num_threads() or 1) > 1]
        try:
            for library, _ in threaded:
                library.set_num_threads(1)
            yield
        finally:
            for library, count in threaded:
                library.set_num_threads(count)
