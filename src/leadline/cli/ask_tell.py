"""`leadline ask` and `leadline tell`: the two halves of a trial, for job schedulers and other languages."""

import sys
from argparse import Namespace
from typing import Any

from leadline.cli.printing import as_json, record
from leadline.cli.sources import from_json, settings, storage_and_name, study_to_change
from leadline.errors import InvalidValue
from leadline.study import Study


def ask(arguments: Namespace) -> None:
    """Starts trials, and prints one a line."""
    with study_to_change(arguments) as study:
        for trial in study.ask_batch(arguments.n, settings(arguments.fixed, study.space) or None):
            print(as_json(record(trial)))


def tell(arguments: Namespace) -> None:
    """Ends a trial, or adds to its curve, and prints it as it now stands."""
    number, result = (arguments.number, _result(arguments.result)) if arguments.number is not None else _piped()
    step = result.pop("step") if isinstance(result, dict) and "step" in result else arguments.step
    without_result = arguments.abandon or arguments.failed is not None
    if without_result == (result is not _NONE):
        raise InvalidValue(f"Give trial {number} one of these: a result such as 0.31, or --failed, or --abandon.")
    if arguments.params and (without_result or step is not None):
        raise InvalidValue("--params goes with a final result only. Leave it out.")
    with Study.load(*storage_and_name(arguments)) as study:
        changed = settings(arguments.params, study.space)
        params = {**study.trial(number).point, **changed} if changed else None
        if arguments.abandon:
            trial = study.abandon(number)
        elif without_result:
            trial = study.fail(number, arguments.failed)
        elif step is not None:
            trial = study.report(number, result, step)
        else:
            trial = (study.amend if arguments.amend else study.tell)(number, result, params)
        print(as_json(record(trial)))


_NONE = object()  # None itself is a result: it fails the trial


def _result(words: list[str]) -> Any:
    if not words:
        return _NONE
    if len(words) == 1 and words[0].lstrip().startswith("{"):
        return from_json(words[0])
    if len(words) == 1 and "=" not in words[0]:
        return _number(words[0])
    if unnamed := [word for word in words if "=" not in word]:
        raise InvalidValue(f"{unnamed[0]!r} has no name. Give several results as NAME=VALUE, such as loss=0.31.")
    return {name: _number(text) for name, _, text in (word.rpartition("=") for word in words)}


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InvalidValue(f"The result {text!r} is not a number such as 0.31. For a failure, use --failed.") from None


def _piped() -> tuple[int, Any]:
    given = None if sys.stdin.isatty() else from_json(sys.stdin.read().strip() or "null")
    if not isinstance(given, dict) or "number" not in given:
        raise InvalidValue('Give the trial\'s number and its result, or pipe in {"number": 7, "result": 0.31}.')
    return given["number"], given.get("result", given.get("metrics") or _NONE)
