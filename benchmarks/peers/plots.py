"""The best loss against evaluations, over all tuning tasks together."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from .outcomes import TUNING_PRECISION, Outcome
from .problems import TUNING

STYLES = {  # colours that colour-blind readers can tell apart
    "leadline": {"label": "Leadline", "color": "#0072b2", "linewidth": 2.6, "zorder": 3},
    "optuna-gp": {"label": "Optuna's GP", "color": "#d55e00"},
    "optuna-tpe": {"label": "Optuna's TPE", "color": "#009e73"},
    "random": {"label": "random search", "color": "#777777", "linestyle": "dashed"},
}


def draw(found: list[Outcome], folder: Path) -> None:
    """As far as the smallest budget, so that every point of a line covers every task."""
    tasks = [outcome for outcome in found if outcome.problem.family == TUNING]
    evaluations = np.arange(1, min(task.problem.budget for task in tasks) + 1)
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.add_subplot()
    for name, style in STYLES.items():
        if not all(name in task.curves for task in tasks):
            continue
        curves = [task.curves[name][:, : len(evaluations)] for task in tasks]
        mean = np.mean([rows.mean(axis=0) for rows in curves], axis=0)
        error = np.sqrt(sum(rows.var(axis=0, ddof=1) / len(rows) for rows in curves)) / len(curves)
        low, middle, high = 100 * TUNING_PRECISION * 10 ** np.array([mean - error, mean, mean + error])
        axes.fill_between(evaluations, low, high, color=style["color"], alpha=0.15, linewidth=0)
        axes.plot(evaluations, middle, **style)
    seeds = min(len(task.curves["leadline"]) for task in tasks)
    axes.set_title(f"Tuning {len(tasks)} models, {seeds} seeds each (lower is better)", loc="left")
    axes.set(xlabel="evaluations", ylabel="best loss so far, above the lowest known", yscale="log")
    axes.set_xlim(1, len(evaluations))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}%")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    folder.mkdir(exist_ok=True)
    figure.savefig(folder / "benchmark-search.png", dpi=130)
