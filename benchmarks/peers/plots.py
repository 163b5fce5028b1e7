"""Convergence plots: one image for each suite, one panel for each problem."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from .outcomes import Outcome, by_suite

STYLES = {  # colours that colour-blind readers can tell apart
    "leadline": {"color": "#0072b2", "linewidth": 2.4, "zorder": 3},
    "optuna-gp": {"color": "#d55e00"},
    "optuna-tpe": {"color": "#009e73"},
    "scikit-optimize": {"color": "#cc79a7"},
    "random": {"color": "#777777", "linestyle": "dashed"},
}
COLUMNS = 3


def draw_panel(axes: Axes, outcome: Outcome) -> None:
    evaluations = np.arange(1, outcome.problem.budget + 1)
    for name, curves in outcome.curves.items():
        mean, error = curves.mean(axis=0), curves.std(axis=0, ddof=1) / math.sqrt(len(curves))
        low, middle, high = outcome.precision * 10 ** np.array([mean - error, mean, mean + error])
        axes.fill_between(evaluations, low, high, color=STYLES[name]["color"], alpha=0.14, linewidth=0)
        axes.plot(evaluations, middle, label=f"{name} ({len(curves)} seeds)", **STYLES[name])
    axes.set(title=outcome.problem.name, yscale="log", xlim=(1, outcome.problem.budget))
    low, high = axes.get_ylim()
    if high / low < 200:  # too few powers of ten to read the axis by
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def draw(found: list[Outcome], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for suite, group in by_suite(found).items():
        rows = math.ceil(len(group) / COLUMNS)
        figure = Figure(figsize=(10.5, 2.6 * rows + 0.8), layout="constrained")
        for place, outcome in enumerate(group, start=1):
            draw_panel(figure.add_subplot(rows, COLUMNS, place), outcome)
        handles, labels = max(figure.axes, key=lambda axes: len(axes.lines)).get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False, fontsize=9)
        figure.supxlabel("evaluations")
        figure.supylabel("regret")
        figure.savefig(folder / f"benchmark-{suite}.png", dpi=110)
