"""Errors that the user can fix. Each message has the name, the value, the rule and the way out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from leadline.passwords import redact


class LeadlineError(Exception):
    """The base of every error that the user can fix."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*(redact(each) if isinstance(each, str) else each for each in arguments))


class InvalidValue(LeadlineError, ValueError):
    """A value breaks a rule."""


class InvalidType(LeadlineError, TypeError):
    """A value is of the wrong kind."""


class SpaceExhausted(LeadlineError, ValueError):
    """A finite space has too few new points left."""


class StorageError(LeadlineError, OSError):
    """The study cannot be read or written."""


class RunFailed(LeadlineError, RuntimeError):
    """The run cannot produce a result.

    Attributes:
        study: The study, with every trial so far.
    """

    def __init__(self, message: str, study: Any = None) -> None:
        super().__init__(message)
        self.study = study


class MissingExtra(LeadlineError, ImportError):
    """An optional package is not installed."""


class Abandon(Exception):
    """Raise it in the objective to discard a trial that went wrong through no fault of its parameters.

    An example is a lost connection. The trial is not modelled, and spends no budget.
    """


def near_match(word: object, known: Iterable[object]) -> str:
    """A sentence to append to a message, or "" where nothing in `known` is close to `word`."""
    from difflib import get_close_matches

    spellings = {str(option).casefold(): option for option in known}
    close = get_close_matches(str(word).casefold(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""


def abridge(text: str, longest: int) -> str:
    """Text that can be printed and stored. A long one keeps both ends: a traceback's point is its last line."""
    text = text.strip().encode(errors="backslashreplace").decode()
    return text if len(text) <= longest else f"{text[: longest // 2]} [...] {text[-longest // 2 :]}"


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wraps the import of an optional package, so that its absence gives the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{feature} needs the package {error.name!r}. Install it with: pip install 'leadline[{extra}]'"
            f" (in a clone of Leadline: pip install '.[{extra}]')"
        ) from error
