"""The trials against each other: the Pareto front, and parallel coordinates."""

from collections.abc import Iterable

import numpy as np

from leadline.plots.axes import MOST_LABELS, Scale, columns_of, labels, name_of, round_numbers
from leadline.plots.dots import captions, dots, sample_note, some
from leadline.plots.drawing import AMBER, Drawing, Spec, blank, colour_scale, literal
from leadline.search import Search
from leadline.search.answers import front
from leadline.search.explanation import direction, explain, result_name, results
from leadline.search.history import COMPLETE, History, Rows
from leadline.search.importance import ranked
from leadline.search.phrases import counted, number
from leadline.space import Choice
from leadline.space.constraints import Array

MOST_DOTS, MOST_LINES, MOST_AXES = 1500, 1000, 10


def pareto_front(search: Search, x: str | None = None, y: str | None = None) -> Drawing:
    past, objectives = search.history, search.goal.objectives
    spare = [name for name in objectives if name not in (x, y)]
    names = [result_name(past, name) if name else spare.pop(0) for name in (x, y) if name or spare]
    if len(names) < 2:
        return blank("Pareto front", "The study has one objective, so there is no trade-off to draw.")
    values = [np.where(past.measured, results(past.trials, name), np.nan) for name in names]
    if not (known := ~np.isnan(values).any(axis=0)).any():
        return blank("Pareto front", f"No trial has both {names[0]} and {names[1]} yet.")
    rows, leaders = some(past, known, MOST_DOTS), front(past)
    traces, axes = dots(past, captions(past, rows), *values), []
    note = f"No other feasible trial beats the {counted(len(leaders), 'marked one')}." if len(leaders) else ""
    if set(names) == set(objectives):
        corners = leaders[np.argsort(direction(past, names[0]) * values[0][leaders])]
        line = {"line": {"color": AMBER, "shape": "hv", "width": 1.5}, "hoverinfo": "skip", "showlegend": False}
        traces.insert(0, {"type": "scatter", "mode": "lines", "x": values[0][corners], "y": values[1][corners]} | line)
    for name, column in zip(names, values, strict=True):
        sign = direction(past, name)
        scale, ends = Scale.of(column, sign), column[leaders]
        scale = scale._replace(low=np.nanmin([scale.low, *ends]), high=np.nanmax([scale.high, *ends]))
        better = f" ({'lower' if sign > 0 else 'higher'} is better)" if name in objectives else ""
        axes.append(scale.axis() | {"title": {"text": literal(name, 40) + better}})
        note += scale._replace(beyond=int(((column < scale.low) | (column > scale.high)).sum())).note
    layout = {"xaxis": axes[0], "yaxis": axes[1], "height": 420, "showlegend": True}
    return Drawing("Pareto front", (note or "No trial is feasible yet.") + sample_note(rows, known), traces, layout)


def parallel_coordinates(search: Search, params: Iterable[str] | None = None, metric: str | None = None) -> Drawing:
    past, name = search.history, result_name(search.history, metric)
    columns = list(range(past.cube.size)) if params is None else columns_of(search.space, params)
    y, sign = results(past.trials, name), direction(past, name)
    if not (complete := (past.state == COMPLETE) & ~np.isnan(y)).any():
        return blank("Parallel coordinates", f"No trial is complete with a result {name} yet.")
    rows = some(past, complete, MOST_LINES)
    note = f"Each line is a complete trial, brighter for a {'lower' if sign > 0 else 'higher'} {name}."
    note += " Drag along an axis to pick a range." + sample_note(rows, complete)
    if params is None and len(columns) > MOST_AXES and (model := explain(search, name)):
        columns = ranked(model)[:MOST_AXES]
        note += f" These {MOST_AXES} of {past.cube.size} parameters matter most."
    axes = [_parameter(past, column, rows) for column in columns]
    for result in dict.fromkeys([*search.goal.objectives, name]):
        values = results([past.trials[row] for row in rows], result)
        scale = Scale.of(values, direction(past, result))
        axes.append(_numbers(result, values.clip(scale.low, scale.high), scale, "none"))
    merit = np.searchsorted(np.sort(-sign * y[rows]), -sign * y[rows], "right")  # Plotly draws high numbers on top
    line = {"color": merit, "cmin": 0, "cmax": len(rows), "colorscale": colour_scale(-1, 1.3)}
    trace = {"type": "parcoords", "dimensions": axes, "line": line, "unselected": {"line": {"opacity": 0.05}}}
    trace |= {"labelfont": {"size": 12}, "tickfont": {"size": 11}, "rangefont": {"color": "rgba(0, 0, 0, 0)"}}
    layout = {"height": 380, "margin": {"l": 64, "r": 44, "t": 48, "b": 16}}
    return Drawing("Parallel coordinates", note, [trace], layout)


def _parameter(past: History, column: int, rows: Rows) -> Spec:
    space, cube, values = past.space, past.cube, past.values[rows, column]
    name, low, high = name_of(space, column), cube.low[column], cube.high[column]
    if isinstance(space.parameters[name], Choice):
        ticks = np.arange(0, high + 1, high // MOST_LABELS + 1)
        values = np.where(values < 0, np.nan, values)
        return _dimension(name, values, (low, high), ticks, labels(space, column, ticks, 14), "off")
    log = bool(cube.log[column]) and not (values <= 0).any()
    return _numbers(name, values, Scale(log, np.nanmin([low, *values]), np.nanmax([high, *values])), "off")


def _numbers(name: str, values: Array, scale: Scale, missing: str) -> Spec:
    """This kind of plot has no log scale of its own."""
    ticks, place = round_numbers(scale.low, scale.high, scale.log), np.log10 if scale.log else np.asarray
    if (values == np.round(values))[~np.isnan(values)].all() and (ticks == np.round(ticks)).sum() > 1:
        ticks = ticks[ticks == np.round(ticks)]
    low, high = place([scale.low, scale.high])
    return _dimension(name, place(values), (low, high), place(ticks), [number(t, 6) for t in ticks.tolist()], missing)


def _dimension(
    name: str, values: Array, ends: tuple[float, float], ticks: Array, text: list[str], missing: str
) -> Spec:
    """Scaled to [0, 1], since Plotly draws the lines in single precision. A missing value has its own tick below."""
    span = ends[1] - ends[0]
    values, ticks = ((each - ends[0]) / span if span else each * 0 + 0.5 for each in (values, ticks))
    if absent := bool(np.isnan(values).any()):
        values, ticks, text = np.nan_to_num(values, nan=-0.12), np.r_[-0.12, ticks], [missing, *text]
    span_shown = [-0.12 if absent else 0, 1]
    return {"label": literal(name, 18), "values": values, "range": span_shown, "tickvals": ticks, "ticktext": text}
