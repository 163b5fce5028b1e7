"""What the user gives as a result, checked and made plain."""

import logging
import math
import re
import reprlib
from collections.abc import Mapping
from time import time
from typing import Any, NamedTuple

from leadline.errors import InvalidType, InvalidValue, LeadlineError, near_match
from leadline.notes import portable_value, to_json
from leadline.search import Goal
from leadline.storage.events import ResultEvent
from leadline.study.state import StudyState
from leadline.trial import Bound, Trial

logger = logging.getLogger("leadline")
BOUND = re.compile(r"\s*[<>≤≥]=?\s*[-+−.\d]")


class Measurement(NamedTuple):
    """A result by name: finite numbers with their errors and bounds, numbers that were not finite, and the rest."""

    metrics: dict[str, float]
    errors: dict[str, float]
    bounds: dict[str, Bound]
    unusable: dict[str, str]
    notes: dict[str, Any]

    def failure(self, goal: Goal) -> str | None:
        """Why the trial failed. A NaN among results that the study does not use is only left out."""
        broken = [f"{name} was {raw}" for name, raw in self.unusable.items() if name in goal.measured]
        return ", ".join(broken) or None

    def over(self, old: Trial, goal: Goal) -> "Measurement":
        """This, with the trial's results under the names that it leaves out."""
        replaced = self.metrics.keys() | self.unusable.keys()

        def kept(values: Mapping[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in values.items() if name not in replaced and not goal.is_derived(name)}

        return self._replace(
            metrics=kept(old.metrics) | self.metrics,
            errors=kept(old.standard_errors) | self.errors,
            bounds=kept(old.bounds) | self.bounds,
        )

    def event(self, number: int, goal: Goal, **details: Any) -> ResultEvent:
        failure = self.failure(goal)
        return ResultEvent(
            time(), number, self.metrics, self.errors, failure, bounds=self.bounds, notes=self.notes, **details
        )


def read_measurement(result: Any, goal: Goal) -> Measurement:
    """Takes a number, a `(mean, standard error)` pair, a bound such as "<0.1", or a dict of them and of notes."""
    measurement = Measurement({}, {}, {}, {}, {})
    for name, raw in _by_name(result, goal).items():
        if goal.is_derived(name):
            continue
        value = raw if type(raw) is float else portable_value(raw)
        if type(value) is list and name in goal.measured and raw is not result:
            value = tuple(value)  # JSON has no tuples. But a bare list is more likely two objectives, or two folds
        try:
            _record(measurement, name, value)
        except LeadlineError:
            if name in goal.measured:
                raise
            measurement.notes[name] = to_json(raw)
    if goal.cost is not None and measurement.metrics.get(goal.cost, 0.0) < 0:
        raise InvalidValue(f"The cost {goal.cost!r} is {measurement.metrics[goal.cost]}, but it cannot be negative.")
    return measurement


def measured_objectives(goal: Goal) -> list[str]:
    """The results that the user gives for the objectives: those themselves, or what they are worked out from."""
    names = goal.measured_inputs(goal.objectives)
    return [name for name in names if name != "seconds"] or names or list(goal.measured)


def _by_name(result: Any, goal: Goal) -> dict[str, Any]:
    if hasattr(result, "keys"):
        named = dict(result)
        for name in named:
            if not isinstance(name, str):
                raise InvalidType(f"The result's name {name!r} must be a string.")
        return {str(name): value for name, value in named.items()}
    names = measured_objectives(goal)
    if len(names) == len(goal.objectives) == 1 or (
        not isinstance(result, tuple | list | str) and not _is_finite(result)
    ):
        return dict.fromkeys(names, result)
    example = ", ".join(f"{name!r}: ..." for name in names)  # empty where formulas give every result
    raise InvalidType(
        f"The result {reprlib.repr(result)} does not say which result is which. For this goal,"
        f" give a dict: {{{example}}}."
    )


def _record(measurement: Measurement, name: str, raw: Any) -> None:
    error = math.nan
    if type(raw) is tuple:
        raw, error = raw[0], to_number(raw[1], f"The standard error of {name!r}")
        if error < 0:
            raise InvalidValue(f"The standard error of {name!r} is {error}, but it cannot be negative.")
    bound = None
    if isinstance(raw, str) and BOUND.match(raw):
        from leadline.tables import read_result

        raw, bound = read_result(name, raw)
    value = raw if type(raw) is float else to_number(raw, f"The result {name!r}")
    if not math.isfinite(value):
        measurement.unusable[name] = "None" if raw is None else str(value)
        return
    measurement.metrics[name] = value
    if bound:
        measurement.bounds[name] = bound
    if math.isfinite(error):  # that of a single repeat is NaN
        measurement.errors[name] = error


def to_number(raw: Any, what: str) -> float:
    """Any real number, NumPy scalar or one-element array or tensor as a float. None and a masked value are NaN."""
    value = portable_value(raw)
    if value is None:
        return math.nan
    if not isinstance(value, int | float):
        raise InvalidType(
            f"{what} is {reprlib.repr(raw)}, but it must be one number. A result is a number, a tuple"
            " (mean, standard error), a bound such as '<0.1', or a dict of those."
        )
    try:
        return float(value)
    except OverflowError:
        return math.inf


def _is_finite(result: object) -> bool:
    return math.isfinite(to_number(result, "The result"))


def check_names(result: object, told: Measurement, history: StudyState, *, whole: bool) -> None:
    """Refuses a result that lacks a name which the study needs, unless that can only mean "not measured yet".

    Args:
        result: As the user gave it.
        told: The trial's results with it.
        history: The study so far.
        whole: Whether nobody will complete it later, as for an objective's return value.
    """
    goal, given = history.goal, told.metrics
    missing = [name for name in goal.measured if name not in given and name != "seconds"]
    if not missing or told.failure(goal):
        return
    for each in goal.constraints:
        each.require_quoted(given)
    others = [name for name in given if name not in goal.results]
    novel = [name for name in others if name not in history.result_names]
    parameters = history.space.parameters
    for name in missing:
        constraint = next((each for each in goal.constraints if name in each.names), None)
        misspelt = near_match(name, novel)
        if name in history.result_names:
            suspect = bool(misspelt) or (whole and name in measured_objectives(goal))
        else:
            misspelt = misspelt or near_match(name, parameters)
            among_parameters = constraint is not None and any(other in parameters for other in constraint.names)
            suspect = whole or bool(others or misspelt) or among_parameters or not hasattr(result, "keys")
        if suspect or len(others) == len(given):
            if name in goal.objectives:
                need = f"The objective {name!r} is not a result"
            elif constraint is not None:
                need = f"{name!r} in the constraint {constraint.text!r} is neither a parameter nor a result"
            elif name == goal.cost:
                need = f"The cost {name!r} is not a result"
            else:
                need = f"{name!r}, which desirability= or computed= uses, is neither a parameter nor a result"
            raise InvalidValue(
                f"{need}: the result was {reprlib.repr(result)}, with the names {list(given)}.{misspelt}"
                f" Give a dict that holds {name!r}, or mend the name where the study is declared."
            )
    if unseen := [name for name in missing if name not in history.result_names]:
        logger.warning("No trial has the results %s yet. Give them with amend(trial, result).", unseen)
