"""Is it still improving, and how are the trials running?"""

import time
from collections.abc import Mapping
from datetime import datetime

import numpy as np

from leadline.analysis.explanation import preference, result_name
from leadline.analysis.phrases import time_unit
from leadline.analysis.standing import eligible_rows, observed, optimal_rows, pooled
from leadline.arrays import Array, Rows
from leadline.errors import InvalidValue
from leadline.plots.axes import AxisRange
from leadline.plots.dots import MARKERS, Dots, named_once
from leadline.plots.drawing import AMBER, GREEN, GREY, Drawing, Spec, blank, literal
from leadline.search import Search
from leadline.search.history import FAILED, History
from leadline.trial import Trial

Orphans = Mapping[int, float]
"""For each pending trial whose runner has gone, when that was last seen."""

MEASURES = ("trial", "time", "cost")
MOST_DOTS, MOST_CURVES, MOST_STEPS, MOST_BARS = 1500, 150, 100, 500
MOST_PANELS = 4  # with more objectives, a hypervolume takes too long as well


def history(search: Search, by: str = "trial", metric: str | None = None) -> Drawing:
    past, objectives = search.history, search.goal.objectives
    if by not in MEASURES:
        raise InvalidValue(f"by={by!r} must be one of {', '.join(MEASURES)}.")
    names = objectives[:MOST_PANELS] if metric is None else (result_name(past, metric),)
    title, finished = f"History of {', '.join(names)}", past.measured | (past.state == FAILED)
    if not finished.any():
        return blank(title, "No trial has finished yet.")
    if by != "trial" and past.added.all():
        return blank(title, f"These trials were run elsewhere, so their {by} is not known.")
    x, x_title = _progress(past, by)
    dots, eligible, end = Dots(search, finished, MOST_DOTS), eligible_rows(search), x[finished].max()
    eligible = eligible[np.argsort(x[eligible], kind="stable")]
    note, panels = dots.note, []
    if metric is None and len(objectives) > MOST_PANELS:
        note += f" These are the first {MOST_PANELS} of {len(objectives)} objectives."
    elif metric is None and len(objectives) > 1 and len(eligible):
        steps, volume = _hypervolumes(search, eligible)
        note = "The hypervolume is the volume that the front dominates, as a share of today's." + note
        panels.append(
            (
                [_steps(x[steps], volume, end)],
                {"title": {"text": "hypervolume"}, "tickformat": ".0%", "range": [-0.04, 1.06]},
            )
        )
    for name in names if past.measured.any() else ():
        y, means = observed(past, name), pooled(past, name)
        traces, shown = dots.traces(x, y, means=(x, means)), AxisRange.of(y, preference(past, name))
        if name in objectives and len(eligible):
            least = np.minimum.accumulate(search.goal.loss(name, means[eligible]))
            records = eligible[np.r_[True, least[1:] < least[:-1]]]
            traces.insert(0, _steps(x[records], means[records], end))
        if name in search.goal.match:
            ends = [bound for bound in search.goal.match[name] if np.isfinite(bound)]
            traces.insert(0, _target(ends, x[finished].min(), end))
            shown = AxisRange.of(np.r_[y, ends], 0)
        panels.append((traces, shown.axis(name)))
        note += shown.note
    if not np.array_equal(past.pooled, past.observed, equal_nan=True):
        note += " A point that was measured more than once counts with its mean."
    if not len(eligible):
        note = ("None is feasible and fully measured yet." if past.measured.any() else "No trial has a result.") + note
    failures = dots.traces(x, np.where(past.state == FAILED, 0.0, np.nan))
    x_axis = {"title": {"text": literal(x_title)}, "dtick": 1 if by == "trial" and end < 10 else None}
    return Drawing(title, note.strip(), *_stacked(panels, failures, x_axis))


def learning_curves(search: Search, metric: str | None = None, *, orphans: Orphans) -> Drawing:
    past = search.history
    reported = np.array([bool(trial.curve) for trial in past.trials], bool)
    if not reported.any():
        result_name(past, metric)
        return blank("Learning curves", "No trial has reported a curve. Call ll.report(result, step=k) as it runs.")
    dots = Dots(search, reported, MOST_CURVES, orphans)
    names = curve_names([past.trials[row] for row in dots.rows], search.goal.objectives)
    if metric is not None and metric not in names:
        raise InvalidValue(f"No curve has a result {metric!r}. Pick one of {names}.")
    name = metric or names[0]
    best = optimal_rows(search).tolist() if len(search.goal.objectives) == 1 else []
    groups: dict[str, list[Array]] = {kind: [] for kind in MARKERS}
    ends = np.full((2, len(past.trials)), np.nan)
    for row in dots.rows.tolist():
        if (state := _state(past.trials[row], orphans)) != "abandoned":
            points = curve_points(past.trials[row], name, MOST_STEPS)
            ends[:, row] = points[:, -1]
            numbered = np.vstack([points, np.full(points.shape[1], row)])
            groups["best" if row in best else state] += [numbered, np.full((3, 1), np.nan)]
    traces = [_curves(kind, *np.hstack(parts)) for kind, parts in groups.items() if parts]
    shown = AxisRange.of(np.concatenate([[], *(trace["y"] for trace in traces)]), preference(past, name))
    layout = {"xaxis": {"title": {"text": "step"}}, "yaxis": shown.axis(name), "height": 360}
    note = "A marker shows where each trial ended, or was stopped." + dots.note + shown.note
    return Drawing(f"Learning curves of {name}", note, named_once(traces + dots.traces(ends[0], ends[1])), layout)


def _curves(kind: str, steps: Array, values: Array, numbers: Array) -> Spec:
    stands_out = kind in ("best", "pending")
    return {
        "type": "scatter", "mode": "lines", "x": steps, "y": values, "customdata": numbers,
        "line": {"color": MARKERS[kind]["color"], "width": 2.5 if stands_out else 1.2},
        "opacity": 1 if stands_out else 0.45,
        "hovertemplate": "Trial %{customdata}<br>step %{x}: %{y}<extra></extra>",
    }  # fmt: skip


def curve_names(trials: list[Trial], objectives: tuple[str, ...]) -> list[str]:
    """What these trials' curves hold, objectives first."""
    ends = (point for trial in trials for point in (*trial.curve[:5], *trial.curve[-5:]))
    names = {name for point in ends for name in point.metrics}
    return sorted(names, key=lambda name: ((*objectives, name).index(name), name))


def curve_points(trial: Trial, name: str, most: int) -> Array:
    """(2, m) steps and results, evenly thinned."""
    kept = np.linspace(0, len(trial.curve) - 1, min(most, len(trial.curve))).round().astype(int).tolist()
    points = np.array([(trial.curve[i].step, trial.curve[i].metrics.get(name)) for i in kept], float).T
    known = ~np.isnan(points[1])
    return points[:, known] if known.any() else points[:, -1:]


def timeline(search: Search, *, orphans: Orphans) -> Drawing:
    now = time.time()
    ran = [trial for trial in search.history.trials if trial.origin != "added" and trial.started is not None]
    if not ran:
        return blank("Timeline", "The study has not run a trial of its own yet.")
    trials = ran[-MOST_BARS:]
    spans = [(trial.started, trial.finished or orphans.get(trial.number, now)) for trial in trials]
    starts, ends = np.array(spans, float).T
    lanes, traces = _lanes(trials, starts, ends), []
    for state in ("complete", "stopped", "failed", "abandoned", "runner gone", "pending"):
        if chosen := [i for i, trial in enumerate(trials) if _state(trial, orphans) == state]:
            colour = MARKERS.get(state, {"color": GREY})["color"]
            opacity = 0.25 if state == "runner gone" else 0.7
            traces.append({
                "type": "bar", "orientation": "h", "name": state, "y": lanes[chosen] + 1,
                "x": 1000 * (ends - starts)[chosen], "width": 0.7,
                "base": [datetime.fromtimestamp(start).isoformat(" ") for start in starts[chosen]],
                "marker": {"color": colour, "opacity": opacity, "line": {"color": colour, "width": 1}},
                "customdata": [trials[i].number for i in chosen], "hoverinfo": "none",
            })  # fmt: skip
    count = int(lanes.max()) + 1
    lane_axis = {"title": {"text": "worker"}, "range": [count + 0.6, 0.4], "dtick": count // 16 + 1, "showgrid": False}
    time_axis = {"type": "date", "autotickangles": [0, 30]}  # upright times would leave the bars no room on a phone
    layout = {"xaxis": time_axis, "yaxis": lane_axis, "barmode": "overlay", "showlegend": True}
    note = "Each bar is a trial, and a gap is an idle worker."
    if len(trials) < len(ran):
        note += f" The latest {len(trials)} of {len(ran):,} are drawn."
    return Drawing("Timeline", note, traces, layout | {"height": min(150 + 34 * count, 420)})


def _state(trial: Trial, orphans: Orphans) -> str:
    return "runner gone" if trial.state == "pending" and trial.number in orphans else trial.state


def _lanes(trials: list[Trial], starts: Array, ends: Array) -> Rows:
    """A worker keeps its lane. One that was replaced, or is not known yet, takes the first lane that is free."""
    lanes, free_from = np.zeros(len(trials), np.intp), np.full(len(trials), -np.inf)
    homes: dict[str | None, int] = {}
    for i, trial in enumerate(trials):
        home = homes.get(trial.worker) if trial.worker else None
        lane = home if home is not None and free_from[home] <= starts[i] else int((free_from <= starts[i]).argmax())
        lanes[i] = homes[trial.worker] = lane
        free_from[lane] = ends[i]
    return lanes


def _progress(past: History, by: str) -> tuple[Array, str]:
    """Where each trial ended, and the axis's title."""
    if by == "trial":
        return np.arange(len(past.trials), dtype=float), "trial"
    started, finished = np.array([(trial.started, trial.finished) for trial in past.trials], float).T
    if by == "time":
        x, cost, title = np.nan_to_num(finished - np.fmin.reduce(started)), "seconds", "time since the first trial"
    else:
        order, x = np.argsort(finished, kind="stable"), np.empty(len(finished))
        spent = np.where(past.added | ~(past.measured | (past.state == FAILED)), 0.0, np.nan_to_num(past.cost))
        x[order], cost = spent[order].cumsum(), past.goal.cost or past.space.fidelity or "seconds"
        title = "time spent in trials" if cost == "seconds" else f"{cost} spent"
    unit, length = time_unit(x.max())
    return (x / length, f"{title} ({unit})") if cost == "seconds" else (x, title)


def _steps(x: Array, y: Array, end: float) -> Spec:
    return {
        "type": "scatter", "mode": "lines", "name": "best so far", "x": np.append(x, end), "y": np.append(y, y[-1]),
        "line": {"color": AMBER, "width": 2.5, "shape": "hv"}, "hoverinfo": "skip",
    }  # fmt: skip


def _target(levels: list[float], start: float, end: float) -> Spec:
    """The value to match, or the ends of its interval."""
    return {
        "type": "scatter", "mode": "lines", "name": "target", "hoverinfo": "skip",
        "x": np.tile([start, end, np.nan], len(levels)), "y": np.repeat(levels, 3),
        "line": {"color": GREEN, "width": 1.5, "dash": "dash"},
    }  # fmt: skip


def _hypervolumes(search: Search, rows: Rows) -> tuple[Rows, Array]:
    """At up to 100 of these trials, against a reference point a little beyond the worst of today's front."""
    from moocore import filter_dominated, hypervolume

    losses = search.history.verdict.losses
    optimal, points = losses[search.front_rows()], losses[rows]
    span = np.where(np.ptp(optimal, axis=0) > 0, np.ptp(optimal, axis=0), np.ptp(points, axis=0))
    points = (points - optimal.min(axis=0)) / np.where(span > 0, span, 1.0)
    checkpoints = np.unique(np.linspace(0, len(rows) - 1, 100).round().astype(int))
    kept, volumes = points[:0], []
    for batch in np.split(points, checkpoints[:-1] + 1):
        kept = filter_dominated(np.vstack([kept, batch]))
        volumes.append(hypervolume(kept, np.full(points.shape[1], 1.1)))
    return rows[checkpoints], np.array(volumes) / volumes[-1]


def _stacked(panels: list[tuple[list[Spec], Spec]], failures: list[Spec], x_axis: Spec) -> tuple[list[Spec], Spec]:
    """Panels above one another, and below them a strip for the failures, which have no result."""
    heights = [300 if len(panels) == 1 else 140] * len(panels) + [16] * bool(failures)
    stack = [*panels, *([(failures, {"visible": False, "range": [-1, 1], "fixedrange": True})] if failures else [])]
    total, top, traces, layout = sum(heights) + 12 * (len(heights) - 1), 0, [], {}
    for index, ((data, axis), height) in enumerate(zip(stack, heights, strict=True)):
        suffix = index + 1 if index else ""
        traces += [trace | {"yaxis": f"y{suffix}"} for trace in data]
        layout[f"yaxis{suffix}"] = axis | {"domain": [1 - (top + height) / total, 1 - top / total]}
        top += height + 12
    layout["xaxis"] = x_axis | {"anchor": f"y{suffix}", "exponentformat": "none", "separatethousands": True}
    return named_once(traces), layout | {"height": total + 90, "showlegend": True}
