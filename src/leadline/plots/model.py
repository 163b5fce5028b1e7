"""What the model has learned: what matters, how, where the good region is, and whether to trust it."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice

import numpy as np

from leadline.analysis.explanation import Band, Explanation, explain, preference, result_name
from leadline.analysis.importance import ShareIntervals, is_reliable, ranked, share_intervals, unknown_share
from leadline.analysis.phrases import listed, percent_range
from leadline.analysis.sections import Section, section
from leadline.analysis.standing import best_first, observed
from leadline.arrays import Array
from leadline.errors import InvalidValue
from leadline.plots.axes import AxisRange, ParameterAxis, columns_of, name_of
from leadline.plots.dots import OPTIMAL, Dots, named_once
from leadline.plots.drawing import (
    AMBER,
    BAND,
    BLUE,
    GOOD_TO_BAD,
    GREEN,
    GREY,
    LINE,
    PANEL_GAP,
    PANEL_WIDTH,
    VIOLET,
    Drawing,
    Spec,
    blank,
    colour_scale,
    grid,
    literal,
    panel,
    panel_axes,
    wrapped,
)
from leadline.search import Search
from leadline.search.history import ABANDONED, COMPLETE, History
from leadline.space import Choice

MOST_BARS, MOST_EFFECTS, MOST_DOTS = 15, 12, 300
BAR_COLOURS = (BLUE, AMBER, GREEN, VIOLET, GREY)
MUCH_UNKNOWN = 0.15  # of the variance over the whole space
ON_COLOUR = {"color": "#ffffff", "size": 6, "opacity": 0.9, "line": {"color": "#1d2733", "width": 1}}
TOO_EARLY = "The model needs two trials with different results first."


def importance(search: Search, metric: str | None = None) -> Drawing:
    objectives = search.goal.objectives
    names = objectives[: len(BAR_COLOURS)] if metric is None else (result_name(search.history, metric),)
    title = f"Importance for {', '.join(names)}"
    if not (models := [model for name in names if (model := _model(search, name))]):
        return blank(title, TOO_EARLY)
    told = {model.metric: found for model in models if (found := share_intervals(search, model))}
    if not told:
        return blank(title, "The trials cannot tell yet which parameters matter.")
    mean_shares = np.mean([found.share for found in told.values()], axis=0)
    order = [i for i in np.argsort(-mean_shares, kind="stable").tolist() if search.space.cube.tunable[i]]
    columns, rest = order[:MOST_BARS], order[MOST_BARS:]
    colours = dict(zip(names, BAR_COLOURS, strict=False))
    traces = [_bars(name, found, columns, colours[name]) for name, found in told.items()]
    ticks = [wrapped(name_of(search.space, column), 28) for column in columns]
    lines = max(tick.count("<br>") + 1 for tick in ticks)
    layout = {
        "xaxis": {"tickformat": ".0%", "range": [0, 1.05 * max(found.high.max() for found in told.values())]},
        "yaxis": {
            "tickvals": np.arange(len(ticks)), "ticktext": ticks, "autorange": "reversed", "showgrid": False,
            "tickfont": {"size": 12},
        },
        "height": max(90 + len(ticks) * max(20 + 14 * len(told), LINE * lines + 6), 280),
        "bargap": 0.3,
        "showlegend": len(names) > 1,
    }  # fmt: skip
    note = "Each parameter's share of the variation over the whole space, with its 95% interval."
    note += " Where intervals overlap, the order is not settled."
    if rest:
        note += f" The other {len(rest)} parameters have {mean_shares[rest].sum():.0%} together."
    if untold := [name for name in names if name not in told]:
        note += f" For {listed(untold)}, the trials cannot tell yet."
    if metric is None and len(names) < len(objectives):
        note += f" These are the first {len(names)} of {len(objectives)} objectives."
    return Drawing(title, note, traces, layout)


def _bars(name: str, intervals: ShareIntervals, columns: list[int], colour: str) -> Spec:
    share, low, high = (part[columns] for part in intervals)
    return {
        "type": "bar", "orientation": "h", "name": literal(name), "x": share, "y": np.arange(len(columns)),
        "error_x": _whiskers(Band(share, low, high), colour, 2) | {"width": 5},
        "marker": {"color": colour, "cornerradius": 3, "opacity": 0.4},
        "hovertext": list(map(percent_range, low, high)), "hovertemplate": "%{x:.0%} (%{hovertext})<extra></extra>",
    }  # fmt: skip


def effects(search: Search, params: Iterable[str] | None = None, metric: str | None = None) -> Drawing:
    history, space, name = search.history, search.space, result_name(search.history, metric)
    title, chosen = f"Effects on {name}", None if params is None else columns_of(space, params)
    if not (model := _model(search, name)):
        return blank(title, TOO_EARLY)
    columns, order = chosen or ranked(model)[:MOST_EFFECTS], best_first(search, name)
    if not (cuts := {column: cut for column in columns if (cut := section(model, [column], 60, order))}):
        return blank(title, "These parameters have not been active in any trial yet.")
    dots, y = Dots(search, history.state == COMPLETE, MOST_DOTS), observed(history, name)
    shown = _range(model, [cut.band.middle for cut in cuts.values()])
    axes = [ParameterAxis.across(space, column) for column in cuts]
    width = max(PANEL_WIDTH, *(axis.least_length + PANEL_GAP for axis in axes))
    axes = [ParameterAxis.across(space, column, length=width - PANEL_GAP) for column in cuts]  # fewer labels slant
    traces, layout = [], grid(len(cuts), 160 if len(cuts) > 1 else 270, max(axis.depth for axis in axes), width)
    for index, ((column, cut), axis) in enumerate(zip(cuts.items(), axes, strict=True)):
        x, low = dots.settings(column), np.maximum(cut.band.low, shown.low / 100 if shown.log else -np.inf)
        if apart := isinstance(space.parameters[name_of(space, column)], Choice):
            x = x - 0.15 - 0.2 * (np.arange(len(x)) * 0.618 % 1)  # beside the model's marker, and not on one another
        trials = dots.traces(x, y, {"color": GREY, "size": 5, "opacity": 0.55})
        expected = expectation(cut.axes[0], cut.band._replace(low=low), apart)
        layers = sorted([*trials, *expected], key=lambda trace: trace["name"] in OPTIMAL)
        traces += [trace | panel(index) for trace in layers]
        if cut.trial != order[0]:  # it is inactive in the best trial
            axis.spec["title"]["text"] += f" (from trial {cut.trial})"
        layout |= panel_axes(index, axis.spec, shown.axis() | {"matches": "y" if index else None})
    note = f"One parameter moves while the others stay {_held(history, order[0])}."
    note += " Dots are trials, with their own settings."
    if not chosen and len(columns) < len(ranked(model)):
        note += f" These are the {len(cuts)} of {history.cube.size} parameters to which the model gives most weight."
    return Drawing(title, note + shown.note + _caveat(model), named_once(traces), layout)


def contour(search: Search, x: str | None = None, y: str | None = None, metric: str | None = None) -> Drawing:
    history, space, name = search.history, search.space, result_name(search.history, metric)
    title, given = f"Contour of {name}", columns_of(space, [each for each in (x, y) if each is not None])
    if x is not None and x == y:
        raise InvalidValue(f"x and y are both {x!r}. Pick two different parameters.")
    if not (model := _model(search, name)):
        return blank(title, TOO_EARLY)
    columns, cut = next(_planes(search, model, given, given_is_y=x is None), ([], None))
    if cut is None or np.isnan(cut.band.middle).all():
        return blank(title, "A contour needs two parameters that have been active together.")
    shown, dots = _range(model, [cut.band.middle]), Dots(search, history.state != ABANDONED, MOST_DOTS)
    colours, meaning = colours_of(history, name, shown)
    bar = {"title": {"text": wrapped(name, 40), "side": "right"}, "thickness": 12, "outlinewidth": 0}
    field = surface(history, columns, cut.axes, cut.band.middle.clip(shown.low, shown.high))
    trials = dots.traces(dots.settings(columns[0]), dots.settings(columns[1]), ON_COLOUR)
    traces = [field | colours | {"colorbar": bar}, *trials]
    across, up = ParameterAxis.across(space, columns[0], 0.02, 480), ParameterAxis.upright(space, columns[1], 0.02)
    layout = panel_axes(0, across.spec | {"showgrid": False}, up.spec | {"showgrid": False})
    layout["height"] = max(330, up.least_length) + 90 + across.depth
    layout["meta"] = {"least_width": across.least_length + 160 if across.least_length else 0}
    note = f"What the model expects; bright is {meaning}."
    if history.cube.size > 2:
        note += f" The other parameters are {_held(history, cut.trial)}."
    return Drawing(title, note + _caveat(model), named_once(traces), layout)


def _planes(
    search: Search, model: Explanation, given: list[int], given_is_y: bool
) -> Iterator[tuple[list[int], Section]]:
    """The pairs that hold the `given` columns, the most important first, each with its cut.

    A parameter and its parent come last, since most of that picture is empty.
    """
    spare = [column for column in ranked(model) if column not in given]
    additions = islice(combinations(spare, 2 - len(given)), 200)
    pairs = [[*more, *given] if given_is_y else [*given, *more] for more in additions]
    nested = [{child, parent} for child, parents in search.space.cube.conditions.items() for parent, _ in parents]
    order = best_first(search, model.metric)
    for pair in sorted(pairs, key=lambda pair: set(pair) in nested):
        if cut := section(model, pair, 40, order):
            yield pair, cut


def colours_of(history: History, name: str, shown: AxisRange) -> tuple[Spec, str]:
    """The keys that colour a surface of this result, and what bright means."""
    if (target := history.goal.match.get(name)) is not None and shown.high > shown.low:
        levels = np.linspace(shown.low, shown.high, 41)
        misses = history.goal.loss(name, levels)
        steps = ((len(GOOD_TO_BAD) - 1) * np.sqrt(misses / (misses.max() or 1.0))).round().astype(int)
        scale = [(i / 40, GOOD_TO_BAD[step]) for i, step in enumerate(steps.tolist())]
        return {"colorscale": scale, "zmin": shown.low, "zmax": shown.high}, f"near {target}"
    sign = preference(history, name)
    return {"colorscale": colour_scale(sign or -1, 1.6 if sign else 1.0)}, "low" if sign > 0 else "high"


def predicted_vs_measured(search: Search, metric: str | None = None) -> Drawing:
    name = result_name(search.history, metric)
    title = f"Predicted against measured {name}"
    if not (model := _model(search, name)) or not model.complete.any():
        return blank(title, TOO_EARLY)
    (middle, low, high), measured = (part[model.complete] for part in model.left_out), model.measured[model.complete]
    shown, covered = _range(model, [middle]), (low <= measured) & (measured <= high)
    ends = np.array([shown.low, shown.high])
    diagonal = {"type": "scatter", "mode": "lines", "x": ends, "y": ends, "hoverinfo": "skip"}
    traces: list[Spec] = [diagonal | {"line": {"color": GREY, "width": 1, "dash": "dash"}}]
    for label, chosen, colour in (("within its 95% interval", covered, BLUE), ("outside it", ~covered, AMBER)):
        band = Band(middle[chosen], low[chosen], high[chosen])
        traces.append({
            "type": "scatter", "mode": "markers", "name": label, "x": measured[chosen], "y": band.middle,
            "marker": {"color": colour, "size": 6}, "error_y": _whiskers(band, "rgba(139, 149, 163, 0.25)", 1),
            "customdata": model.rows[model.complete][chosen], "hoverinfo": "none",
        })  # fmt: skip
    note = (
        f"Each result is predicted from the other trials alone. The model explains {max(model.skill, 0):.0%} of"
        f" their variation, and {covered.mean():.0%} of the results lie within its 95% intervals."
    )
    if is_reliable(model) and unknown_share(model) > max(MUCH_UNKNOWN, 2 * (1 - model.skill)):
        note += " That holds near the trials; it knows the rest of the space much less well."
    layout = {"xaxis": shown.axis("measured"), "yaxis": shown.axis("predicted"), "height": 340}
    return Drawing(title, note + shown.note, named_once(traces), layout)


def expectation(x: Array, band: Band, apart: bool) -> list[Spec]:
    """A line in its band; or for values that stand `apart`, markers with whiskers."""
    mean = {
        "type": "scatter",
        "name": "expected",
        "x": x,
        "y": band.middle,
        "hovertemplate": "%{x}: <b>%{y:.5~g}</b><extra></extra>",
    }
    if apart or len(x) == 1:
        marker = {"color": BLUE, "size": 9, "symbol": "diamond"}
        return [mean | {"mode": "markers", "marker": marker, "error_y": _whiskers(band, BLUE, 2)}]
    known = np.flatnonzero(~np.isnan(band.middle))
    pieces = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    loops = [np.c_[[x[at], band.high[at]], np.flip([x[at], band.low[at]], 1), [np.nan] * 2] for at in pieces]
    outline = np.hstack(loops)
    return [
        {
            "type": "scatter", "mode": "none", "name": "95% interval", "x": outline[0], "y": outline[1],
            "fill": "toself", "fillcolor": BAND, "hoverinfo": "skip",
        },
        mean | {"mode": "lines", "line": {"color": BLUE, "width": 2.5}},
    ]  # fmt: skip


def surface(history: History, columns: list[int], axes: list[Array], z: Array) -> Spec:
    """Contours over two ranges, or cells where a parameter is a choice or has few values."""
    field = {"x": axes[0], "y": axes[1], "z": z.T, "hoverongaps": False}
    field |= {"hovertemplate": "%{x}, %{y}: <b>%{z:.5~g}</b><extra></extra>"}
    if history.cube.categorical[columns].any() or min(z.shape) < 3:
        return field | {"type": "heatmap"}
    return field | {"type": "contour", "ncontours": 28, "line": {"width": 0.4, "color": "rgba(255, 255, 255, 0.3)"}}


def _model(search: Search, name: str) -> Explanation | None:
    model = explain(search, name)
    return model if model and model.typical else None


def _range(model: Explanation, expected: list[Array]) -> AxisRange:
    """Over the results, and what is expected beyond them."""
    sign = preference(model.history, model.metric)
    shown, values = AxisRange.of(model.measured, sign, model.is_logarithmic), np.concatenate(expected, axis=None)
    values = values[values > 0 if shown.log else ~np.isnan(values)]
    low, high = values.min(initial=shown.low), values.max(initial=shown.high)
    if shown.beyond:
        low, high = (low, shown.high) if sign > 0 else (shown.low, high)
    return shown._replace(low=float(low), high=float(high))


def _whiskers(band: Band, colour: str, thickness: float) -> Spec:
    reach = {"array": band.high - band.middle, "arrayminus": band.middle - band.low}
    return reach | {"type": "data", "color": colour, "thickness": thickness, "width": 0}


def _held(history: History, trial: int) -> str:
    return (
        f"as in trial {trial}, as far as the constraints allow" if history.cube.constraints else f"as in trial {trial}"
    )


def _caveat(model: Explanation) -> str:
    return "" if is_reliable(model) else " The model predicts poorly so far, so take this as a guess."
