"""A search that is kept in step with an Optuna study."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from optuna import Study
from optuna.trial import FrozenTrial, TrialState

from leadline.defaults import DEFAULTS
from leadline.errors import InvalidValue, SpaceExhausted
from leadline.integrations.optuna.axes import Axis, Distribution, MovingAxis
from leadline.integrations.optuna.earlier import EarlierItem, best_earlier_value, related
from leadline.integrations.optuna.learning import LearnedSpace
from leadline.integrations.optuna.translation import Translation
from leadline.plain import thaw
from leadline.search import Goal, Search, Settings
from leadline.space import Choice, Space
from leadline.trial import Trial

PLAN = "leadline:plan"  # the system attribute in which a trial's whole point is, before the script has asked for it all


class Mirror:
    """The search is made anew whenever the learned space changes. Not thread-safe.

    Attributes:
        held: Values that were put in the place of ours, as by `PartialFixedSampler`. Proposals reckon with them.
    """

    translation: Translation
    _search: Search

    def __init__(self, study: Study, settings: Settings, seed: int, earlier: list[EarlierItem]) -> None:
        self._directions, self._metric_names = study.directions, study.metric_names
        self._settings, self._seed, self._earlier = settings, seed, earlier
        self._unchecked = list(earlier)
        self.learned = LearnedSpace()
        self.held: dict[str, Any] = {}
        self._trials: dict[int, FrozenTrial] = {}
        self._rows: dict[int, int] = {}
        self._finished: set[int] = set()
        self._unobserved: dict[int, None] = {}
        self._shape: object = None

    @property
    def running(self) -> list[int]:
        return [n for n in self._trials.keys() - self._finished if self._trials[n].state == TrialState.RUNNING]

    def refresh(self, trials: Sequence[FrozenTrial]) -> None:
        """Takes all the study's trials."""
        for trial in trials:
            if (number := trial.number) not in self._finished:
                self.learned.learn(trial)
                self._trials[number], self._unobserved[number] = trial, None
                self._rows.setdefault(number, len(self._rows))
                if trial.state.is_finished():
                    self._finished.add(number)

    def propose(self, trial: FrozenTrial, name: str, distribution: Distribution, place: int) -> dict[str, Any]:
        """A whole point for a trial that asks for a known parameter, with the values that it has so far.

        It is the one at `place` of a batch, so that trials which have clashed do not give way to the same point.
        """
        self.learned.learn(trial, {name: distribution})
        search = self._synced(trial.number)
        self.held.pop(name, None)
        space, rng = search.space, np.random.default_rng([self._seed, trial.number])
        untried = self._untried_branches(rng)
        if not untried and self.learned.complete:  # the whole space is known by now
            self._refuse_unrelated()
        given = self.held | self._enqueued(trial) | self.translation.point(trial)
        given = {key: value for key, value in given.items() if space.parameters[key].holds(value)}
        for count, fixed in ((place + 1, untried | given), (place + 1, given), (1, given)):
            with suppress(SpaceExhausted, InvalidValue):  # no new point has these values
                return search.propose(count, space.check(fixed, partial=True) or None)[-1]
        cube = space.cube  # Optuna cannot be told that no point is left, so one is repeated
        return cube.to_point(cube.to_values(rng.random((1, cube.size)))[0]) | given

    def earlier_value(self, name: str, distribution: Distribution) -> Any:
        """See `best_earlier_value`."""
        translation = Translation({name: Axis(distribution)}, self._directions, [], self._metric_names)
        return best_earlier_value(self._earlier, name, translation)

    def is_taken(self, point: Mapping[str, Any], number: int) -> bool:
        """Whether a trial other than `number` has this point."""
        return self._synced(number).is_taken(point)

    def _synced(self, asking: int) -> Search:
        parameters, conditions = self.learned.parameters, self.learned.conditions()
        axes = {name: MovingAxis() if seen.is_moving else Axis(seen.distribution) for name, seen in parameters.items()}
        shape, known = (axes, conditions, list(self.learned.constraints)), self._shape
        self._shape = None  # until the search is whole again, should Ctrl-C come between
        if shape != known:
            self.translation = Translation(axes, self._directions, list(self.learned.constraints), self._metric_names)
            space = Space(self.translation.declare(conditions), self.translation.constraints)
            goal = Goal.declare(space, **self.translation.goal)
            earlier = related(self._earlier, space, goal, self.translation)
            self._search = Search(space, goal, self._settings, self._seed, earlier=earlier)
            self._unobserved = dict.fromkeys(self._trials)
        self._search.observe([self._translated(self._trials[number], asking) for number in self._unobserved])
        self._unobserved, self._shape = {}, shape
        return self._search

    def _refuse_unrelated(self) -> None:
        while self._unchecked:
            self._unchecked[-1].studies(self._search.space, self._search.goal, self.translation)
            self._unchecked.pop()

    def _translated(self, trial: FrozenTrial, asking: int) -> Trial:
        row, point = self._rows[trial.number], self._point(trial)
        # An earlier trial counts even before it has a point, so that workers who start together differ.
        if trial.number == asking or (not point and (trial.number > asking or trial.state != TrialState.RUNNING)):
            return Trial(row, {}, {}, "abandoned")
        parameters = self._search.space.parameters
        outside = not all(parameters[name].holds(value) for name, value in point.items())
        return self.translation.trial(trial, row, point, outside)

    def _point(self, trial: FrozenTrial) -> dict[str, Any]:
        """What was proposed stands wherever the trial agrees with it or had no use for it.

        Otherwise the model would never learn about a point that the script cannot tell from another.
        """
        space, point = self._search.space, self.translation.point(trial)
        for name, stored in trial.system_attrs.get(PLAN, {}).items():
            if name not in space.parameters or not space.parameters[name].holds(value := thaw(stored)):
                continue
            if name not in point:
                if space.is_active(name, point):
                    point[name] = value
            elif self._was_given(value, name, trial):
                point[name] = value
            elif trial.number in self._finished and name not in space.conditions:  # which would hold its branch too
                self.held[name] = point[name]
        return point

    def _was_given(self, value: Any, name: str, trial: FrozenTrial) -> bool:
        asked = trial.distributions[name]
        planned = self.translation.axes[name].outward(value, asked)
        return bool(asked.to_internal_repr(planned) == asked.to_internal_repr(trial.params[name]))

    def _enqueued(self, trial: FrozenTrial) -> dict[str, Any]:
        point = {}
        for name, value in trial.system_attrs.get("fixed_params", {}).items():
            if name in self.translation.axes:
                with suppress(ValueError, TypeError):  # Optuna refuses it, if the script comes to ask for it
                    point[name] = self.translation.axes[name].inward(value, self.learned.parameters[name].distribution)
        return point

    def _untried_branches(self, rng: np.random.Generator) -> dict[str, Any]:
        """A branch shows its parameters only once it is taken, so the model cannot judge one that never was."""
        space, fixed = self._search.space, {}
        parents = {parent for condition in space.conditions.values() for parent in condition}
        for name, parameter in space.parameters.items():
            # The initial design takes categories in turn.
            due = name in parents or self._search.history.position < DEFAULTS.n_initial
            if due and isinstance(parameter, Choice) and not parameter.ordered and not parameter.when:
                seen = self.learned.parameters[name]
                reachable = {seen.distribution.to_internal_repr(choice) for choice in seen.distribution.choices}
                if untried := sorted(reachable - set(seen.levels.values())):
                    fixed[name] = parameter.labels[rng.choice(untried)]
        return fixed
