"""From measured results to all that the goal makes of them: derived results, losses and violations."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from leadline.arrays import Array, Mask, tamed
from leadline.search.goals.bounds import SIDES, Columns, just_inside, worst_case
from leadline.search.goals.goal import Goal
from leadline.space.cube import Cube
from leadline.trial import Trial


class Measurements(NamedTuple):
    """(n, r) arrays in the order of `Goal.results` and in the user's units.

    Attributes:
        observed: The results, NaN where unknown.
        errors: Their standard errors, NaN where none is known.
        sides: −1 or 1 where the true result is only known to lie below or above the observed one, and otherwise 0.
    """

    observed: Array
    errors: Array
    sides: Array

    @classmethod
    def of(cls, goal: Goal, trials: Sequence[Trial]) -> "Measurements":
        names, shape = goal.results, (len(trials), len(goal.results))
        observed = np.array([[trial.metrics.get(name) for name in names] for trial in trials], float).reshape(shape)
        errors, sides = np.full(shape, np.nan), np.zeros(shape)
        for row, trial in enumerate(trials):
            if trial.standard_errors or trial.bounds:
                errors[row] = [trial.standard_errors.get(name, np.nan) for name in names]
                sides[row] = [SIDES.get(trial.bounds.get(name, ""), 0) for name in names]
        return cls(np.where(np.isfinite(observed), observed, np.nan), tamed(errors), sides)


class Outcomes(NamedTuple):
    """What the models learn. A bound counts as its number.

    Attributes:
        observed, errors, sides: As in `Measurements`, with the derived results filled in.
        results: (n, r) the same results, with each objective as a loss: lower is better.
        violations: (n, c) at most 0 where one of `Goal.clauses` holds, and NaN where unknown results leave it open.
        violation_errors: (n, c) their standard errors, NaN where none is known.
    """

    observed: Array
    errors: Array
    sides: Array
    results: Array
    violations: Array
    violation_errors: Array


class Verdict(NamedTuple):
    """What the answers go by. A bound counts as the worst that it allows.

    Attributes:
        losses: (n, k) of the objectives.
        meets_constraints: (n,) whether every outcome constraint is known to hold.
    """

    losses: Array
    meets_constraints: Mask


def outcomes(goal: Goal, cube: Cube, values: Array, measurements: Measurements) -> Outcomes:
    """Of the measured results at rows of the space's values. What `measurements` has for derived ones is ignored."""
    count, parameters = len(values), cube.columns(values, goal.used_parameters)
    measured = parameters | _by_name(goal, measurements.observed, goal.measured)
    sides = _sides_by_name(goal, measurements.sides, goal.measured)
    columns = goal.with_derived(measured, sides)
    sides = goal.with_derived_sides(columns, sides)

    observed, violations = _results_and_violations(goal, columns, count)
    results = observed.copy()
    for column, name in enumerate(goal.objectives):
        results[:, column] = goal.ranking_loss(name, columns)

    errors, violation_errors = measurements.errors, np.full(violations.shape, np.nan)
    if not np.isnan(errors).all():
        derived_errors, violation_errors = _propagated_errors(goal, measured, errors)
        errors = np.where([goal.is_derived(name) for name in goal.results], derived_errors, errors)
    side_table = _table([sides.get(name, 0.0) for name in goal.results], count)
    return Outcomes(observed, errors, side_table, results, violations, violation_errors)


def verdict(goal: Goal, cube: Cube, values: Array, observed: Array, sides: Array) -> Verdict:
    """Of (n, r) results, derived ones included, at rows of the space's values."""
    bounds = _sides_by_name(goal, sides, goal.results)
    columns = just_inside(cube.columns(values, goal.used_parameters) | _by_name(goal, observed, goal.results), bounds)
    worst = partial(worst_case, columns=columns, sides=bounds, range_of=goal.range_of)
    losses = [worst(partial(goal.ranking_loss, name)) for name in goal.objectives]
    violations = [worst(partial(constraint.violation, rounded=True)) for constraint in goal.clauses]
    meets_constraints = np.asarray((_table(violations, len(values)) <= 0).all(axis=1))
    return Verdict(_table(losses, len(values)), meets_constraints)


def _propagated_errors(goal: Goal, measured: Columns, errors: Array) -> tuple[Array, Array]:
    """The standard errors of the results and of the violations, by the delta method. NaN where none follows."""
    count, split = len(errors), len(goal.results)
    variance = np.zeros((count, split + len(goal.clauses)))
    for name, error in _by_name(goal, errors, goal.measured).items():
        if np.isnan(error).all():
            continue
        shifted = ({**measured, name: measured[name] + step * np.nan_to_num(error)} for step in (-1, 0, 1))
        lower, middle, upper = (
            tamed(np.hstack(_results_and_violations(goal, goal.with_derived(columns), count))) for columns in shifted
        )
        # The larger of the two changes, since they cancel in the middle of a two-sided limit.
        variance += np.nan_to_num(np.fmax(np.abs(upper - middle), np.abs(middle - lower))) ** 2
    deviation = np.where(variance > 0, np.sqrt(variance), np.nan)
    return deviation[:, :split], deviation[:, split:]


def _results_and_violations(goal: Goal, columns: Columns, count: int) -> tuple[Array, Array]:
    violations = [constraint.violation(columns, rounded=True) for constraint in goal.clauses]
    return _table([columns[name] for name in goal.results], count), _table(violations, count)


def _by_name(goal: Goal, table: Array, names: Sequence[str]) -> dict[str, Array]:
    return {name: column for name, column in zip(goal.results, table.T, strict=True) if name in names}


def _sides_by_name(goal: Goal, sides: Array, names: Sequence[str]) -> dict[str, Array]:
    return {name: side for name, side in _by_name(goal, sides, names).items() if side.any()}


def _table(columns: Sequence[Array | float], count: int) -> Array:
    table = np.empty((count, len(columns)))
    for index, column in enumerate(columns):
        table[:, index] = column
    return table
