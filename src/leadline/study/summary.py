"""Where a study stands, at a glance: in a notebook, and at the top of the report."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from html import escape
from typing import NamedTuple

from leadline.analysis.phrases import counted, duration, listed, number, result_text, setting
from leadline.analysis.standing import last_improvement, set_aside_rows, trusted_front
from leadline.search import Goal, Search
from leadline.space import Choice, Space
from leadline.trial import Trial

MOST_TRIALS, MOST_PARAMETERS = 5, 20


class Fact(NamedTuple):
    """A headline number, with the trial that it is about where there is one."""

    label: str
    value: str
    detail: str
    trial: int | None = None


def aim(goal: Goal) -> str:
    """As in "Minimize loss and size, subject to latency <= 10"."""
    by_verb: dict[str, list[str]] = {}
    for phrase in goal.aims.values():
        verb, _, rest = phrase.partition(" ")
        by_verb.setdefault(verb, []).append(rest)
    text = " and ".join(f"{verb} {listed(names)}" for verb, names in by_verb.items())
    if goal.constraints:
        text += f", subject to {listed([constraint.text for constraint in goal.constraints])}"
    return text[0].upper() + text[1:]


def facts(search: Search, labels: Mapping[int, str] | None = None, orphans: Collection[int] = ()) -> list[Fact]:
    """The best, whether it is still improving, how many trials there are, and what they have cost.

    Args:
        search: The study's.
        labels: What to call some trials, by number, such as their rows in a sheet.
        orphans: The pending trials whose runner has gone.
    """
    goal, trials = search.goal, search.history.trials
    states = Counter("whose runner is gone" if trial.number in orphans else trial.state for trial in trials)
    by_state = ", ".join(f"{count:,}\N{NO-BREAK SPACE}{state}" for state, count in states.most_common())
    found = [*_progress(search, labels or {}), Fact("Trials", f"{len(trials):,}", by_state)]
    if times := sorted(trial.seconds for trial in trials if trial.seconds is not None and trial.origin != "added"):
        found.append(Fact("Time in trials", duration(sum(times)), f"{duration(times[len(times) // 2])} is typical"))
    if goal.cost not in (None, "seconds") and search.cost_spent():
        found.append(Fact("Cost", number(search.cost_spent()), f"{goal.cost} spent"))
    return found


def _progress(search: Search, labels: Mapping[int, str]) -> list[Fact]:
    objectives, trials = search.goal.objectives, search.history.trials
    front, left_out = trusted_front(search, set_aside_rows(search))
    doubted = listed([labels.get(row, f"trial {row}") for row in left_out.tolist()]) if len(left_out) else ""
    without = doubted and f"leaving out {doubted}"
    heading = f"Best {objectives[0]}" if len(objectives) == 1 else "Pareto front"
    if not len(front):
        any_complete = any(trial.state == "complete" for trial in trials)
        why = without or ("none feasible and fully measured" if any_complete else "no results")
        return [Fact(heading, "none yet", why)]
    if len(objectives) == 1:
        value, remark = _judged_result(search, trials[row := int(front[0])], objectives[0])
        best = Fact(heading, value, ", ".join(filter(None, [labels.get(row, f"trial {row}"), remark, without])), row)
    else:
        best = Fact(heading, counted(len(front), "trial"), ", ".join(filter(None, ["that no other beats", without])))
    latest, since = last_improvement(search, front)
    when = f"{counted(since, 'trial')} ago" if since else "latest trial"
    return [best, Fact("Last improved", when, f"at {labels.get(latest, f'trial {latest}')}", latest)]


def _judged_result(search: Search, trial: Trial, name: str) -> tuple[str, str]:
    """The value by which the trial's point is judged and, where that is a mean, of what."""
    replicates = search.replicates(trial)
    if name not in replicates.spread:
        return result_text(trial, name) if name in trial.metrics else "", ""
    spread = number(replicates.spread[name], 3)
    return number(replicates.mean[name], 6), f"mean of {replicates.count} with standard deviation {spread}"


def notebook_html(search: Search, study_name: str) -> str:
    """It takes its colours from the notebook, and so suits a light or a dark one."""
    tiles, parameters = facts(search), search.space.parameters
    front = trusted_front(search, set_aside_rows(search))[0]
    most = 1 if len(search.goal.objectives) == 1 else MOST_TRIALS
    optimal = [search.history.trials[row] for row in front[:most]]
    rows = [
        [name, "result", *(", ".join(filter(None, _judged_result(search, trial, name))) for trial in optimal)]
        for name in (search.goal.results if optimal else ())
    ]
    for name, parameter in list(parameters.items())[:MOST_PARAMETERS]:
        absent = "unknown" if parameter.context else "inactive"
        values = [setting(parameter, trial.point[name]) if name in trial.point else absent for trial in optimal]
        rows.append([name, _extent(search.space, name), *values])
    if len(parameters) > MOST_PARAMETERS:
        rows.append([f"and {len(parameters) - MOST_PARAMETERS:,} more"])
    head = _row("th", ["", "range", *(f"trial {trial.number}" for trial in optimal)])
    body = "".join(_row("td", row) for row in rows)
    boxes = "".join(
        f'<div><div style="opacity:.7">{escape(fact.label)}</div><div style="font-size:1.4em;font-weight:600">'
        f'{escape(fact.value)}</div><div style="opacity:.7;font-size:.9em">{escape(fact.detail)}</div></div>'
        for fact in tiles
    )
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="font-family:system-ui,sans-serif;line-height:1.4">'
        f'<div><b>Study {escape(study_name)}</b> <span style="opacity:.7">· {escape(aim(search.goal))}</span></div>'
        f'<div style="display:flex;flex-wrap:wrap;gap:.6em 2.5em;margin:.8em 0">{boxes}</div>'
        f'<table style="border-collapse:collapse;margin:0">{head}{body}</table></div>'
    )


def _extent(space: Space, name: str) -> str:
    parameter = space.parameters[name]
    if isinstance(parameter, Choice):
        text = listed([setting(parameter, label) for label in parameter.labels], last="or")
    else:
        text = f"{number(parameter.low)} to {number(parameter.high)}{', log' if parameter.log else ''}"
    if parameter.context:
        text += ", measured and not set"
    for parent, values in space.conditions.get(name, {}).items():
        text += f", if {parent} is {listed(list(map(str, values.values())), last='or')}"
    return text


def _row(tag: str, cells: Iterable[str]) -> str:
    style = "text-align:left;padding:.2em 1.5em .2em 0;border-bottom:1px solid #8884"
    return "<tr>" + "".join(f'<{tag} style="{style}">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"
