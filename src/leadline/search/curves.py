"""Learning curves: how to read one, and where a stopped trial's would have ended."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from leadline.arrays import LARGEST, Array, Rows, tamed
from leadline.search.extrapolation import forecast
from leadline.search.goals.goal import Goal
from leadline.search.history import COMPLETE, STOPPED, History
from leadline.trial import CurvePoint, Trial

SAMPLED = 32  # reports that a forecast reads, however long the curve
WARM_UP = 0.2  # the share of a curve that a forecast leaves out
AGREEING = 2  # complete curves that must be equally long before that counts as the length of all
MOST_GUIDES, NEAREST_GUIDES = 8, 3  # the latest complete curves; those of them that correct one forecast
LASTING = 0.25  # the share of a trial's lag that is expected to last, where the forecast says none
_forecasts: WeakKeyDictionary[History, dict[tuple[int, str, float, float], tuple[float, float]]] = WeakKeyDictionary()


class Curve(NamedTuple):
    """A trial's learning curve, with signs such that lower is better."""

    trial: Trial
    goal: Goal

    @property
    def step(self) -> float:
        """The last step reported."""
        return self.trial.curve[-1].step

    def at(self, step: float) -> list[float]:
        """Each objective at the first report from `step` on, or at the last one. NaN where it was not reported."""
        report = self.trial.curve[_place(self.trial.curve, step)]
        return self.goal.losses(self.trial.point, report.metrics)


def sampled(curve: Sequence[CurvePoint], count: int) -> tuple[list[CurvePoint], float]:
    """Evenly spaced ones of the first `count` reports, after the warm-up; and the step at which training began."""
    first = min(int(WARM_UP * count), max(count - 4, 0))
    places = np.unique(np.linspace(first, count - 1, SAMPLED).round().astype(int))
    spacing = curve[1].step - curve[0].step if len(curve) > 1 else 1.0
    return [curve[place] for place in places.tolist()], curve[0].step - spacing


def common_length(trials: Sequence[Trial]) -> float | None:
    """The last step of the complete curves, if several have it, none is shorter and no other curve is longer."""
    ends = [trial.curve[-1].step for trial in trials if trial.curve and trial.state == "complete"]
    longest = max((trial.curve[-1].step for trial in trials if trial.curve), default=None)
    return longest if len(ends) >= AGREEING and min(ends) == longest else None


def final_results(history: History, rows: Rows, metric: str) -> Array:
    """Each trial's measured result, in the user's units; for a stopped trial, an estimate of where it would have ended.

    That is the forecast of its own curve, corrected by how such forecasts missed for complete curves, and kept within
    what complete trials have shown. NaN where nothing is known.
    """
    trials = [history.trials[row] for row in rows]
    told = [trial.metrics.get(metric, trial.seconds if metric == "seconds" else None) for trial in trials]
    results = tamed(np.array(told, float))
    complete = [i for i, trial in enumerate(trials) if trial.curve and trial.state == "complete"]
    complete = [i for i in complete if not np.isnan(results[i])]
    stopped = [i for i, trial in enumerate(trials) if trial.stopped]
    if not stopped or not complete:
        return results
    guides, length = complete[-MOST_GUIDES:], common_length(trials)
    lowest, highest = results[complete].min(), results[complete].max()
    by_step: dict[float, list[int]] = {}
    for i in stopped:
        by_step.setdefault(trials[i].curve[-1].step, []).append(i)
    for step, members in by_step.items():
        horizon = length or max(history.longest_curve, 2 * step)
        last, change = np.array([_forecast(history, trials[i], metric, step, horizon) for i in members]).T
        as_far = [i for i in guides if trials[i].curve[-1].step > step]
        known = [_forecast(history, trials[i], metric, step, trials[i].curve[-1].step) for i in as_far]
        then, expected = np.reshape(known, (-1, 2)).T
        ends = last + _corrected(change, expected, results[as_far] - then)
        results[members] = ends.clip(np.fmin(lowest, last), np.fmax(highest, last))
    return results


def projected(history: History, rows: Rows) -> Array:
    """(n, k) objectives of the trials, with an estimate of the final ones for those that were stopped."""
    goal, stopped, complete = history.goal, history.state[rows] == STOPPED, history.state[rows] == COMPLETE
    last = np.where(history.measured[rows, None], history.objectives[rows], np.nan)
    objectives = last.copy()
    for column, name in enumerate(goal.objectives):
        if name in goal.measured:
            ends = goal.loss(name, final_results(history, rows, name))
            objectives[:, column] = np.where(stopped & ~np.isnan(ends), ends, last[:, column])
    if len(goal.objectives) == 1 and complete.any():
        # A stopped trial must not look like the best, or the search would try its like for ever, and see each stopped.
        best = np.fmin.reduce(last[complete])
        behind = best + LASTING * np.maximum(last - best, 0.0)
        objectives = np.where(stopped[:, None] & (objectives <= best), behind, objectives)
    return objectives


@np.errstate(under="ignore")
def _corrected(changes: Array, expected: Array, actual: Array) -> Array:
    """Forecast changes, by the complete curves with the most similar forecasts.

    Where one changed less than expected, the change shrinks in proportion, so that a flat curve stays flat. What it
    changed beyond that, as by a late drop in the learning rate, is added.
    """
    known = ~np.isnan(actual)
    if not known.any():
        return changes
    changes, expected, actual = changes[:, None], expected[known], actual[known]
    nearest = np.argsort(np.abs(changes - expected), axis=1, kind="stable")[:, :NEAREST_GUIDES]
    expected, actual = expected[nearest], actual[nearest]
    prior = (0.3 * changes) ** 2 + 1e-300  # a curve that was expected to change far less says nothing of the share
    shares = ((actual * expected + prior) / (expected**2 + prior)).clip(0, 1)
    return np.asarray(np.median(actual + shares * (changes - expected), axis=1))


def _forecast(history: History, trial: Trial, metric: str, step: float, horizon: float) -> tuple[float, float]:
    """A finished trial's result at a step, and how its curve up to there says it will change. NaN if it has none."""
    known, key = _forecasts.setdefault(history, {}), (trial.number, metric, step, horizon)
    if key not in known:
        reports, start = sampled(trial.curve, _place(trial.curve, step) + 1)
        times, values = np.array([(each.step - start, each.metrics.get(metric)) for each in reports], float).T
        times, values = times[finite := np.abs(values) < LARGEST], values[finite]
        known[key] = math.nan, math.nan
        if len(values):
            known[key] = values[-1], forecast(times, values, max(horizon - start, times[-1])).likely - values[-1]
    return known[key]


def _place(curve: Sequence[CurvePoint], step: float) -> int:
    """The index of the first report from `step` on, or of the last one."""
    return bisect_left(curve, step, hi=len(curve) - 1, key=itemgetter(0))
