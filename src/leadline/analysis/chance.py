"""The chance that a point is in specification, by the same models that give its predictions."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from leadline.analysis.explanation import BLOCK, Explanation, derived_samples, explain
from leadline.arrays import Array
from leadline.search import Goal, Search, numpy_defaults
from leadline.search.goals.composite import normal_samples
from leadline.search.goals.goal import DESIRABILITY
from leadline.search.history import History

SAMPLES = 1_000


def specified(goal: Goal) -> list[str]:
    """The results that the specification limits: by a constraint, an interval to match, or a desirability."""
    matched = [name for name, interval in goal.match.items() if not interval.is_single]
    return list(dict.fromkeys([*goal.constrained, *matched, *goal.desirability]))


def chance(search: Search, values: Array) -> Array | None:
    """`chance_model` at rows of the space's values."""
    model = chance_model(search)
    return None if model is None else model(values)


def chance_model(search: Search) -> Callable[[Array], Array] | None:
    """The probability that the true results meet every constraint and interval, and that none is worthless.

    None where the goal has no such demand, or one of their results has never been measured.
    """
    goal = search.goal
    if not (limited := specified(goal)):
        return None
    names = goal.measured_inputs(limited)
    models = {name: model for name in names if (model := explain(search, name))}
    return partial(_chance, search.history, models) if len(models) == len(names) else None


@numpy_defaults()
def _chance(history: History, models: Mapping[str, Explanation], values: Array) -> Array:
    goal, chances = history.goal, [np.empty(0)]
    normals = dict(zip(models, normal_samples(SAMPLES, len(models), np.random.default_rng(0)), strict=True))
    for block in (values[start : start + BLOCK] for start in range(0, len(values), BLOCK)):
        measured = {name: model.quantiles(block, normals[name]) for name, model in models.items()}
        samples = derived_samples(history, block, measured)
        met = np.tile(history.cube.allows(history.in_context(block), rounded=True), (SAMPLES, 1))
        for constraint in goal.constraints:
            met &= constraint.violation(samples, rounded=True) <= 0
        for name, interval in goal.match.items():
            if not interval.is_single:
                met &= interval.signed_distance(samples[name]) <= 0
        if goal.desirability:
            met &= samples[DESIRABILITY] > 0
        chances.append(met.mean(axis=0))
    return np.concatenate(chances)
