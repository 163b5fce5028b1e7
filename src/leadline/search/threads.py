"""At these sizes, BLAS threads cost more than they give, and they would fight the user's own workers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_limiting = threading.RLock()  # the limit is process-wide, so two threads must not restore it over each other


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    with _limiting, _blas().limit(limits=1):
        yield
