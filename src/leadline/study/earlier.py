"""The copies of earlier studies in the log, and how they match today's parameters and results."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from leadline.errors import LeadlineError
from leadline.plain import is_number, thaw
from leadline.search import Goal
from leadline.search.earlier import EarlierStudy
from leadline.space import Choice, Space
from leadline.storage.events import EarlierEvent
from leadline.trial import Point


class EarlierSummary(NamedTuple):
    """What an earlier study is called, and how many results and failures it has."""

    name: str
    size: int


def news(stored: Sequence[EarlierEvent], given: Sequence[EarlierEvent]) -> list[EarlierEvent]:
    """Those that the log lacks, or holds an older copy of."""
    digests, origins = {event.digest for event in stored}, {event.origin for event in given}
    origins |= {event.origin for event in stored if event.digest in {each.digest for each in given}}
    others = [event for event in stored if event.origin not in origins]
    events = []
    for event in given:
        if event.digest in digests:
            continue
        if older := next((other for other in others if _is_older_copy(other, event)), None):
            others.remove(older)
            event = msgspec.structs.replace(event, origin=older.origin)
        events.append(event)
    return events


def _is_older_copy(old: EarlierEvent, new: EarlierEvent) -> bool:
    """How a data frame, or a file that has moved, is recognised once it has been added to, sorted or corrected.

    Most of the old rows must recur. Rows with equal results count as one, since two screens may share all their zeros.
    """
    parameters = sorted(set().union(*old.points) & set().union(*new.points))
    names = sorted(old.results.keys() & new.results.keys())

    def rows(event: EarlierEvent) -> set[tuple[Any, ...]]:
        settings = [tuple(thaw(point.get(name)) for name in parameters) for point in event.points]
        return set(zip(settings, *(event.results[name] for name in names), strict=True))

    before = rows(old)
    kept = before & rows(new)
    return bool(parameters and names) and all(
        2 * len({row[start:] for row in kept}) > len({row[start:] for row in before}) for start in (0, 1)
    )


def is_related(event: EarlierEvent, space: Space, goal: Goal) -> bool:
    """Whether an earlier study has a parameter and an objective in common with this one."""
    if not has_a_parameter(event, space):
        return False
    if len(goal.objectives) == 1 and event.objective is not None:
        return True
    return not event.results.keys().isdisjoint([*goal.objectives, *goal.inputs(goal.objectives)])


def has_a_parameter(event: EarlierEvent, space: Space) -> bool:
    """Whether it has one that this study searches."""
    return any(_shared_values(point, space).keys() - space.constants.keys() for point in event.points)


def matched(event: EarlierEvent, space: Space, goal: Goal) -> EarlierStudy:
    """An earlier study in the names of this one. It has no points if the two have nothing in common."""
    if not is_related(event, space, goal):
        return EarlierStudy(event.name, [], {}, [])
    points = [_shared_values(point, space) for point in event.points]
    return EarlierStudy(event.name, points, _shared_results(event, points, goal), event.failed)


def _shared_values(point: Point, space: Space) -> dict[str, Any]:
    parameters = space.parameters
    return {
        name: _as_choice(parameter, thaw(value)) if isinstance(parameter, Choice) else value
        for name, value in point.items()
        if (parameter := parameters.get(name)) is not None and (isinstance(parameter, Choice) or is_number(value))
    }


def _as_choice(parameter: Choice, value: Any) -> Any:
    """Such as 16 for 16.0. A choice that this study lacks stays as it is."""
    if is_number(value):
        with suppress(LeadlineError):
            return parameter.check(value, "")
    return value


def _shared_results(event: EarlierEvent, points: Sequence[Point], goal: Goal) -> dict[str, list[float]]:
    columns = {name: [math.nan if each is None else each for each in values] for name, values in event.results.items()}
    results = {name: columns[name] for name in goal.results if name in columns}
    derived = [goal.derive(point, {name: results[name][i] for name in results}) for i, point in enumerate(points)]
    derivable = {name for values in derived for name in values}
    results |= {name: [values.get(name, math.nan) for values in derived] for name in sorted(derivable)}

    ours, theirs = goal.objectives[0], event.objective
    if len(goal.objectives) > 1 or theirs is None:
        return results
    losses = [value * event.sign for value in columns[theirs]]
    if ours in goal.match:
        if ours not in results:  # all that is known is how far off each point was
            least = min((loss for loss in losses if not math.isnan(loss)), default=0.0)
            results[ours] = [goal.match[ours].high + loss - least for loss in losses]
    elif ours not in results or (ours == theirs and ours not in derivable):
        results[ours] = [loss * goal.signs[0] for loss in losses]
    return results
