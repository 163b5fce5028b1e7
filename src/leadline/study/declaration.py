"""What a study is declared with, how that is stored, and what may change when it resumes."""

import copy
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from time import time
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from leadline.errors import InvalidValue
from leadline.plain import is_number
from leadline.search import Goal, Search, Settings
from leadline.space import UNSET, Choice, Space
from leadline.storage.events import DeclareEvent, EarlierEvent, encode
from leadline.study.earlier import matched
from leadline.study.labels import Fingerprints, change_in_words, fingerprints
from leadline.study.options import GoalOptions, SearchOptions, only
from leadline.trial import Point, Trial
from leadline.validation import whole_number

MAX_STORED_CANDIDATE_CELLS = 200_000  # more would slow every opening of the study
START_ANEW = (
    "To start anew, give the study another name=. It can take the old one as a guide, with learn_from=, or its results"
    " as its own, with add_table."
)


@dataclass(frozen=True)
class Declaration:
    """All that a search is made from.

    Attributes:
        candidates: A row count where the table was too large to store.
        labels: The fingerprints of the objects behind labelled choices, those that have left the space included.
    """

    space: Space
    goal: Goal
    settings: Settings
    seed: int
    candidates: NDArray[np.float64] | int | None
    labels: Fingerprints

    @classmethod
    def from_options(cls, parameters: Any, options: Mapping[str, Any]) -> "Declaration":
        """Checks the user's space and every one of `StudyOptions`."""
        space = Space(parameters, options["constraints"])
        goal = Goal.declare(space, **only(options, GoalOptions))
        settings = Settings(**only(options, SearchOptions))
        seed, candidates = options["random_seed"], options["candidates"]
        seed = int.from_bytes(os.urandom(4)) if seed is None else whole_number(seed, "random_seed", 0)
        if candidates is not None:
            from leadline.tables import read_candidates

            candidates = read_candidates(candidates, space, words=options["words"])
        return cls(space, goal, settings, seed, candidates, {} if options["storage"] is None else fingerprints(space))

    @classmethod
    def from_event(cls, event: DeclareEvent) -> "Declaration":
        space = Space.from_description(event.space, event.constraints)
        goal = Goal.declare(space, event.minimize, event.maximize, event.cost, **event.goal)
        rows = event.candidates
        candidates = np.array(rows, dtype=float) if isinstance(rows, list) else rows
        return cls(space, goal, Settings(**event.settings), event.seed, candidates, event.labels)

    def event(self) -> DeclareEvent:
        goal = self.goal.describe()
        return DeclareEvent(
            time(),
            space=self.space.describe(),
            constraints=self.space.constraint_texts,
            minimize=goal.pop("minimize", []),
            maximize=goal.pop("maximize", []),
            cost=goal.pop("cost", None),
            goal=goal,
            settings=self.settings.describe(),
            seed=self.seed,
            candidates=self._stored_candidates(),
            labels=self.labels,
        )

    def new_search(self, earlier: Iterable[EarlierEvent] = ()) -> Search:
        candidates = None if isinstance(self.candidates, int) else self.candidates
        studies = [matched(event, self.space, self.goal) for event in earlier]
        return Search(self.space, self.goal, self.settings, self.seed, candidates, studies)

    def resuming(self, stored: DeclareEvent, *, keep_seed: bool) -> "Declaration":
        """This declaration, with the stored seed if none was given, and the `previously=` values given before."""
        parameters = {}
        for name, old in Space.from_description(stored.space).parameters.items():
            new = self.space.parameters.get(name)
            if new is None or new.previously is not UNSET or old.previously is UNSET:
                continue
            if new.holds(old.previously) or (type(new) is type(old) and not isinstance(new, Choice)):
                parameters[name] = copy.copy(new)
                parameters[name].previously = old.previously
        space = self.space.with_parameters(parameters) if parameters else self.space
        labels = stored.labels | {name: stored.labels.get(name, {}) | now for name, now in self.labels.items()}
        return replace(self, space=space, seed=stored.seed if keep_seed else self.seed, labels=labels)

    def require_same_objects(self, stored: DeclareEvent, trials: Sequence[Trial], where: str) -> None:
        """Refuses a label that stood for another object when a trial used it."""
        for name, then in stored.labels.items():
            now = self.labels.get(name, {})
            changed = {label for label in then if now.get(label, then[label]) != then[label]}
            for trial in trials if changed else ():
                if name in trial.point and (label := repr(trial.point[name])) in changed and trial.state != "abandoned":
                    raise InvalidValue(
                        f"The label {label} of {name!r} {change_in_words(then[label], now[label])} in trial"
                        f" {trial.number} of the study {where}. To go on, give the new value a label of its own, or"
                        f" pass accept_changes=True if the old results hold for it too. {START_ANEW}"
                    )

    def require_compatible(self, stored: DeclareEvent, trials: Sequence[Trial], where: str) -> None:
        """Refuses a change after which the old trials would no longer mean what they did."""
        if trials and all(trial.state == "abandoned" for trial in trials):
            return  # only false starts, such as a misspelt name: the mended script starts clean
        old = Declaration.from_event(stored)
        if not _continues(old.goal, self.goal):
            raise InvalidValue(
                f"The study {where} was declared to {_aims(old.goal)}, not to {_aims(self.goal)}."
                f" The objectives and their directions cannot change. {START_ANEW}"
            )
        if removed := [name for name in old.space.parameters if name not in self.space.parameters]:
            raise InvalidValue(
                f"The study {where} has the parameter {removed[0]!r}, which is not in the space now. A parameter"
                f" cannot be removed, but a range or a Choice of one value holds it still. {START_ANEW}"
            )
        points = [trial.point for trial in trials if trial.state != "abandoned"]
        for name, parameter in self.space.parameters.items():
            if name not in old.space.parameters:
                if parameter.previously is UNSET and not parameter.context and self._was_active(name, points):
                    raise InvalidValue(
                        f"The parameter {name!r} is new to the study {where}. Say which value it had in"
                        f" the old trials, by adding previously= to {parameter!r}."
                    )
            elif isinstance(old.space.parameters[name], Choice) and not isinstance(parameter, Choice):
                for point in points:
                    if name in point and not is_number(point[name]):
                        raise InvalidValue(
                            f"The study {where} has a trial with {name}={point[name]!r}, so {name!r} cannot become"
                            f" {parameter!r}. {START_ANEW}"
                        )

    def _was_active(self, name: str, points: Sequence[Point]) -> bool:
        """A parameter under a new choice was inactive in every old trial, so it needs no value for them."""
        return name not in self.space.conditions or any(self.space.is_active(name, point) for point in points)

    def _stored_candidates(self) -> list[list[float | None]] | int | None:
        table = self.candidates
        if not isinstance(table, np.ndarray):
            return table
        if table.size > MAX_STORED_CANDIDATE_CELLS:
            return len(table)
        return [[None if math.isnan(cell) else cell for cell in row] for row in table.tolist()]


def declare_the_same(first: DeclareEvent, second: DeclareEvent) -> bool:
    """Compares them as they are stored, where a tuple equals a list but 1 differs from True."""
    return encode([msgspec.structs.replace(first, time=second.time)]) == encode([second])


def _continues(old: Goal, new: Goal) -> bool:
    """Specifications and formulas may change, since only what was measured is stored. Plain objectives may not."""
    if not (old.is_composite or new.is_composite):
        return old.aims == new.aims
    then, now = (dict(zip(goal.objectives, goal.signs, strict=True)) for goal in (old, new))
    directed = (then.keys() & now.keys()) - old.match.keys() - new.match.keys()
    related = set(old.inputs(old.objectives)) & set(new.inputs(new.objectives))
    return bool(related) and all(then[name] == now[name] for name in directed)


def _aims(goal: Goal) -> str:
    return " and ".join(goal.aims.values())
