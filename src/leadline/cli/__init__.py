"""The `leadline` command: a thin face over Study.

Nothing heavy is imported before the arguments are parsed, so that --help answers at once.
"""

import os
import re
import sys
from importlib import import_module

from leadline.cli.arguments import parse

DONE, RUN_FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130
_PASSWORD = r"(://[^:/@\s]*:(?=\S*@)|password=)(?:\S*(?=@)|[^&\s\"']*)"  # a quoted line of the study file may hold one


def main(argv: list[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    arguments = parse(argv)

    from leadline.errors import LeadlineError, RunFailed

    _prepare_streams()
    try:
        module, function = arguments.handler.split(":")
        getattr(import_module(f"leadline.cli.{module}"), function)(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted. What had finished is saved.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # `leadline show | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (LeadlineError, OSError) as error:
        print("Error:", re.sub(_PASSWORD, r"\1***", str(error)), file=sys.stderr)
        return RUN_FAILED if isinstance(error, RunFailed) else BAD_INPUT
    return DONE


def _prepare_streams() -> None:
    """A pipe gets UTF-8 whatever the locale, and a terminal that lacks a letter shows its code."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
