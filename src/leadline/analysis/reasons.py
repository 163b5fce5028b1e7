"""A few words on what each suggested point is good for, read from the models' predictions there."""

from collections.abc import Sequence

import numpy as np

from leadline.analysis.chance import chance
from leadline.analysis.explanation import explain
from leadline.analysis.standing import set_aside_rows, trusted_front
from leadline.arrays import Array
from leadline.search import Search, numpy_defaults
from leadline.search.history import History
from leadline.search.initial_design import is_centre
from leadline.search.observations import outliers
from leadline.trial import Point

FEWEST_RESULTS = 4  # with fewer, predictions say nothing
NEAR = 0.15  # of each parameter's range


@numpy_defaults()
def reasons(search: Search, points: Sequence[Point]) -> list[str]:
    """One phrase for each point. The points may be pending already."""
    history = search.history
    values = history.in_context(search.space.to_values(points))
    if search.settings.surrogate == "random":
        return ["drawn at random"] * len(values)
    if np.count_nonzero(history.measured) < max(FEWEST_RESULTS, search.settings.n_initial or 0):
        if not history.earlier or search.settings.has_design:
            return ["initial design"] * len(values)
        centred = is_centre(history.cube, values)
        return ["a control at the centre" if each else "suggested by the earlier studies" for each in centred]
    by_model = _by_model(search, values)
    return [_by_place(search, row) or by_model[i] or _otherwise(search, row) for i, row in enumerate(values)]


def _by_place(search: Search, values: Array) -> str | None:
    history, cube = search.history, search.space.cube
    unit = cube.to_unit(values[None])[0]
    distances = outliers.distances(cube, unit, history.unit)
    nearest = distances[history.measured].min()
    if any(distances[outlier.row] == nearest for outlier in search.overview().outliers):
        return "checks an unlikely result"
    return "repeats an earlier run" if nearest == 0 else None


def _by_model(search: Search, values: Array) -> list[str | None]:
    """Where the predictions are good news."""
    history, goal, front = search.history, search.goal, trusted_front(search, set_aside_rows(search))[0]
    if search.settings.acquisition == "explore":
        return ["teaches the model most"] * len(values)
    chances = chance(search, values)
    is_likely = np.ones(len(values), bool) if chances is None else chances >= 0.5
    models = [model for name in goal.objectives if (model := explain(search, name))]
    if len(models) < len(goal.objectives):
        return [None] * len(values)

    losses = np.column_stack([goal.loss(model.metric, model.predict(values).middle) for model in models])
    best = np.column_stack([goal.loss(name, history.pooled[front, i]) for i, name in enumerate(goal.objectives)])
    is_better = is_likely & ~(best[:, None] <= losses).all(axis=2).any(axis=0)
    is_specification = len(goal.match) == len(goal.objectives)
    if chances is not None and (is_specification or not len(front)):
        better = "predicted to meet the specification"
        is_better = is_likely
    elif is_specification:
        better = "predicted to match more closely"
    else:
        better = "predicted to beat the best" if len(goal.objectives) == 1 else "predicted to improve the trade-off"
    return [better if each else None for each in is_better]


def _otherwise(search: Search, values: Array) -> str:
    history, cube = search.history, search.space.cube
    if untried := _untried_choice(history, values):
        return f"first run with {untried}"
    if not len(front := trusted_front(search, set_aside_rows(search))[0]):
        return "looks for a point that meets the constraints"
    gaps = np.nan_to_num(np.abs(history.unit[front] - cube.to_unit(values[None])))[:, cube.tunable]
    far = np.where(cube.categorical[cube.tunable], gaps > 1e-9, gaps > NEAR)
    return (
        "varies the best so far" if far.sum(axis=1).min() <= cube.tunable.sum() // 3 else "explores an uncertain region"
    )


def _untried_choice(history: History, values: Array) -> str | None:
    point = history.cube.to_point(values)
    for name, column in history.cube.column.items():
        is_choice = column in history.cube.choices and name in point and history.cube.tunable[column]
        if is_choice and values[column] not in history.values[history.finished, column]:
            return f"{name} {point[name]}"
    return None
