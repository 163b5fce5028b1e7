"""A progress bar, for a terminal or a notebook."""

import html
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

Status = Callable[[], tuple[int, str]]
"""How many trials the study has, and a remark such as the best value."""

Draw = Callable[[int, str], None]
SECONDS_BETWEEN_DRAWINGS = 0.05


@contextmanager
def progress_bar(wanted: bool | Literal["auto"], total: float, status: Status) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each trial."""
    in_notebook = _in_notebook()
    if not wanted or (wanted == "auto" and not in_notebook and not _is_terminal(sys.stderr)):
        yield lambda: None
        return
    with (_notebook_bar if in_notebook else _terminal_bar)(None if math.isinf(total) else int(total)) as draw:
        drawn = -math.inf

        def advance() -> None:
            nonlocal drawn
            if time.monotonic() - drawn >= SECONDS_BETWEEN_DRAWINGS:
                draw(*status())
                drawn = time.monotonic()

        advance()
        yield advance
        draw(*status())


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _is_terminal(stream: Any) -> bool:
    return hasattr(stream, "isatty") and bool(stream.isatty())


@contextmanager
def _terminal_bar(total: int | None) -> Iterator[Draw]:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(bar_width=24),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        refresh_per_second=4,
        redirect_stdout=_is_terminal(sys.stdout),  # what the objective prints into a pipe stays in that pipe
    )
    task = bar.add_task("", total=total)
    with bar:
        yield lambda done, remark: bar.update(task, completed=done, description=remark)


@contextmanager
def _notebook_bar(total: int | None) -> Iterator[Draw]:
    """Plain HTML: it needs no widget extension, and survives in the saved notebook."""
    handle = sys.modules["IPython.display"].display({"text/plain": ""}, raw=True, display_id=True)

    def draw(done: int, remark: str) -> None:
        text = f"{done}/{total or '?'} {remark}"
        bar = f'<progress value="{done}" max="{total}"></progress> ' if total else ""
        handle.update({"text/plain": text, "text/html": bar + html.escape(text)}, raw=True)

    yield draw
