"""Where each trial stands among the others, as the figures, the table and the summary all tell it."""

from collections.abc import Collection, Sequence

import numpy as np

from leadline.analysis.explanation import results
from leadline.arrays import Array, Mask, Rows, tamed
from leadline.search import Search, answers
from leadline.search.history import ABANDONED, COMPLETE, FAILED, PENDING, STOPPED, History


def optimal_rows(search: Search) -> Rows:
    """The best trial, or the Pareto front."""
    return search.front_rows()[: 1 if len(search.goal.objectives) == 1 else None]


def trusted_front(search: Search, doubted: Sequence[int]) -> tuple[Rows, Rows]:
    """The front of the points that have no `doubted` trial, and the trials that would be on it otherwise."""
    history = search.history
    is_doubted = np.isin(history.point, history.point[list(doubted)])
    left_out = np.flatnonzero(is_doubted & np.isin(history.point, history.point[search.front_rows()]))
    return answers.front(history, search.feasible() & ~is_doubted), left_out


def set_aside_rows(search: Search) -> list[int]:
    """The trials whose result is too good to be believed, until another bears it out."""
    return [outlier.row for outlier in search.overview().outliers]


def eligible_rows(search: Search) -> Rows:
    """The trials that may be the answer, with feasibility judged as for `best`."""
    rows = search.history.eligible
    eligible: Rows = rows[search.feasible()[rows]]
    return eligible


def standings(search: Search, orphans: Collection[int] = ()) -> dict[str, Mask]:
    """Each trial is in exactly one of these. `orphans` are pending trials whose runner has gone."""
    history, is_single = search.history, len(search.goal.objectives) == 1
    numbers, optimal = np.arange(len(history.trials)), optimal_rows(search)
    complete, eligible = history.state == COMPLETE, np.isin(numbers, eligible_rows(search))
    unmeasured = np.isnan(history.pooled[:, _deciding_columns(history)]).any(axis=1)
    infeasible = ~search.feasible() & (~unmeasured | (history.violations > 0).any(axis=1))
    by_precedence = {
        "best" if is_single else "Pareto front": np.isin(numbers, optimal),
        "runner gone": (history.state == PENDING) & np.isin(numbers, list(orphans)),
        "pending": history.state == PENDING,
        "failed": history.state == FAILED,
        "abandoned": history.state == ABANDONED,
        "stopped": history.state == STOPPED,
        f"replicate of the {'best' if is_single else 'front'}": np.isin(history.point, history.point[optimal]),
        "complete" if is_single else "dominated": eligible,
        "outside the space": ~history.inside,
        "infeasible": infeasible,
        "lower fidelity": history.promising & ~history.full,
        "partly measured": complete,
    }
    place = np.array(list(by_precedence.values())).argmax(axis=0)
    return {name: place == index for index, name in enumerate(by_precedence)}


def _deciding_columns(history: History) -> list[int]:
    """Those of the objectives and of the constrained results."""
    goal = history.goal
    return [column for column, name in enumerate(goal.results) if name in goal.objectives or name in goal.constrained]


def observed(history: History, name: str) -> Array:
    """Each measured trial's own result, and NaN for the others."""
    names = history.goal.results
    values = history.observed[:, names.index(name)] if name in names else results(history.trials, name)
    return np.where(history.measured, tamed(values), np.nan)


def pooled(history: History, name: str) -> Array:
    """`observed`, but for a result that the goal uses, the mean over the replicates of the trial's point."""
    if name not in history.goal.results:
        return observed(history, name)
    return np.where(history.measured, tamed(history.pooled[:, history.goal.results.index(name)]), np.nan)


def best_first(search: Search, metric: str) -> Rows:
    """The measured trials: those that may be the answer, then the others, each by `metric` if it is an objective."""
    history, objectives = search.history, search.goal.objectives
    rows = np.flatnonzero(history.measured)
    losses = history.verdict.losses[rows, objectives.index(metric) if metric in objectives else 0]
    is_optimal, is_eligible = np.isin(rows, optimal_rows(search)), np.isin(rows, eligible_rows(search))
    return rows[np.lexsort((losses, ~history.full[rows], ~history.promising[rows], ~is_eligible, ~is_optimal))]


def last_improvement(search: Search, front: Rows) -> tuple[int, int]:
    """The trial with which the front was reached, and how many have finished since. It must not be empty."""
    history = search.history
    finished = history.finished
    times = np.array([history.trials[row].finished or 0.0 for row in finished.tolist()])
    in_order = finished[np.argsort(times, kind="stable")]
    front_points = history.point[front]
    on_front = np.flatnonzero(np.isin(history.point[in_order], front_points) & (history.state[in_order] == COMPLETE))
    losses = history.verdict.losses[in_order[on_front]]
    firsts = on_front[np.unique(losses, axis=0, return_index=True)[1]]  # a replicate or a tie is no improvement
    return int(in_order[firsts.max()]), len(in_order) - 1 - int(firsts.max())
