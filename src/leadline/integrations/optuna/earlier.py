"""The sampler's `learn_from=`. Its space grows trial by trial, so the items are matched anew with each change."""

import logging
import os
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import optuna
from scipy.stats import rankdata

from leadline.errors import InvalidValue, LeadlineError
from leadline.integrations.optuna.axes import Axis, MovingAxis
from leadline.integrations.optuna.importing import imported
from leadline.integrations.optuna.translation import Translation, objective_names
from leadline.search import Goal
from leadline.search.earlier import EarlierStudy
from leadline.space import Choice, Space
from leadline.storage.events import EarlierEvent
from leadline.study.earlier import matched
from leadline.study.learn_from import copy_studies, copy_table, is_table, items_of, usable


class EarlierItem:
    """An Optuna study, or anything that `Study` learns from. Studies are copied at once, and a table is read later."""

    def __init__(self, item: Any, place: int) -> None:
        self._place = place
        self._table: Any = None
        self._events: list[EarlierEvent] = []
        self._objectives: list[str] = []  # of an Optuna study, in its order
        self._remarks: set[str] = set()
        if isinstance(item, optuna.Study):
            self._events = copy_studies(imported(item)[0], place)
            self._objectives = objective_names(item.directions, item.metric_names)
        elif not is_table(item):
            self._events = copy_studies(item, place)
        elif isinstance(item, str | os.PathLike) and not os.path.isfile(os.path.expanduser(item)):
            raise InvalidValue(f"learn_from= names {os.fspath(item)!r}, but there is no such file. Check the path.")
        else:
            self._table = item

    def studies(self, space: Space, goal: Goal, translation: Translation) -> list[EarlierStudy]:
        """Raises an error where it has nothing in common with the space and the goal."""
        if self._table is None:
            events = [self._renamed(event, translation.objectives) for event in self._events]
        else:
            events = [copy_table(self._table, space, goal, place=self._place, notify=self._notify_once)]
        return [matched(event, space, goal) for event in usable(events, space, goal)]

    def _notify_once(self, remark: str) -> None:
        if remark not in self._remarks:
            self._remarks.add(remark)
            logging.getLogger("leadline").warning(remark)

    def _renamed(self, event: EarlierEvent, objectives: list[str]) -> EarlierEvent:
        """Optuna's objectives need have no names. Unless the names say otherwise, they match by position."""
        if not 1 < len(objectives) == len(self._objectives) or not set(objectives).isdisjoint(self._objectives):
            return event
        names = dict(zip(self._objectives, objectives, strict=True))
        return msgspec.structs.replace(event, results={names.get(k, k): v for k, v in event.results.items()})


def read_items(learn_from: Any) -> list[EarlierItem]:
    return [EarlierItem(item, place) for place, item in enumerate(items_of(learn_from), 1)]


def related(items: list[EarlierItem], space: Space, goal: Goal, translation: Translation) -> list[EarlierStudy]:
    """The studies that have something in common with what is known of the space so far."""
    studies = []
    for item in items:
        with suppress(LeadlineError):
            studies += item.studies(space, goal, translation)
    return studies


def best_earlier_value(items: list[EarlierItem], name: str, translation: Translation) -> Any:
    """For a parameter that no trial has had: its value at the best point of the first earlier study that has it.

    It is given as Optuna takes it, for the translation's only axis. Raises LookupError where there is none.
    """
    axis, space = translation.axes[name], Space(translation.declare({}))
    goal = Goal.declare(space, **translation.goal)
    for study in related(items, space, goal, translation):
        signs = dict(zip(goal.objectives, goal.signs, strict=True))
        losses = [signs[each] * np.array(study.results[each]) for each in signs if each in study.results]
        ranks = rankdata(losses, axis=1, nan_policy="omit").sum(axis=0)
        for row in np.argsort(ranks, kind="stable")[: np.isfinite(ranks).sum()]:
            point = study.points[row]
            if name in point and (not isinstance(axis.parameter, Choice) or axis.parameter.holds(point[name])):
                return _within_range(point[name], axis)
    raise LookupError(name)


def _within_range(value: Any, axis: Axis) -> Any:
    asked = axis.distribution
    if isinstance(axis.parameter, Choice):
        return axis.outward(value, asked)
    return MovingAxis().outward(MovingAxis().inward(min(max(value, asked.low), asked.high), asked), asked)
