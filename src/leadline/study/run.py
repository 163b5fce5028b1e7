"""Joins a study to the run loop: when the study has had enough, and how the run's end is told."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from leadline.errors import RunFailed
from leadline.plain import unwrap
from leadline.running.loop import MAX_IN_A_ROW, Ending, Loop
from leadline.running.plan import Plan
from leadline.running.progress import progress_bar
from leadline.running.protocol import Budget, Tally
from leadline.search import Search
from leadline.space import Space
from leadline.study.lease import StudyLease
from leadline.study.ledger import Ledger
from leadline.study.outages import check_for_outage
from leadline.trial import Point, Trial

MESSAGES: dict[Ending, str] = {
    "n_calls": "The budget of n_calls={plan.budget.calls} is spent.",
    "max_seconds": "The time of max_seconds={plan.max_seconds:g} is up.",
    "max_cost": "The budget of max_cost={plan.budget.cost:g} is spent ({tally.cost:g}).",
    "target": "The target is reached.",
    "converged": "The search has converged.",
    "callback": "A callback ended the run.",
    "exhausted": "The space is exhausted: no new point is left.",
    "other_runners": "The last {tally.running} of n_calls={plan.budget.calls} are running in other processes.",
    "no_results": f"{MAX_IN_A_ROW} trials in a row ended without a result.",
}


def run(study: Any, plan: Plan, ledger: Ledger) -> Any:
    """Runs the plan. `study` is only handed on: to the callbacks, in the result, and with an exception."""
    try:
        return _run(study, plan, ledger)
    except (RunFailed, KeyboardInterrupt) as error:
        vars(error)["study"] = study  # a study in memory that `bayes_optimize` made has no other reference
        raise


def _run(study: Any, plan: Plan, ledger: Ledger) -> Any:
    goal = ledger.declaration.goal
    targets = plan.targets(goal.objectives)
    lease = StudyLease(ledger, plan.fixed, plan.max_seconds)

    def goal_met() -> Ending | None:
        for _, mean in ledger.answer(_incumbents) if targets else ():
            if all(goal.loss(name, mean[name]) <= goal.loss(name, value) for name, value in targets.items()):
                return "target"
        return "converged" if plan.stop_when_converged and lease.converged() else None

    def on_trial(trial: Trial) -> bool:
        advance()
        # Only True ends the run: a callback may well end in a call that returns a count.
        return [unwrap(callback(study, trial)) is True for callback in plan.callbacks].count(True) > 0

    def closing_budget(ending: Ending) -> Budget | None:
        """The search plans its last calls by `n_calls` and `max_cost`. A run that ends otherwise makes them up."""
        if ending not in ("max_seconds", "converged", "callback", "max_cost") or (
            ending == "max_cost" and ledger.answer(_incumbents)
        ):
            return None
        confirm = plan.budget.confirm if loop.ended and ending in ("max_seconds", "converged") else 0
        if not (owed := confirm + lease.owes_full_level()):
            return None
        tally = lease.tally()
        return Budget(min(plan.budget.calls, tally.calls + tally.running + owed), math.inf, confirm)

    loop = Loop(lease, plan.budget, plan.max_seconds, goal_met, on_trial)
    with progress_bar(plan.progress, plan.budget.calls, lambda: _status(ledger, lease.tally())) as advance:
        ending = loop.run(partial(plan.placement.open, plan.objective), closing_budget)

    if loop.ended and check_for_outage(ledger, calls_left=0) and ending == "exhausted":
        raise _failure(ledger, loop, "Every trial fails now, also at a point that has succeeded before.", "to go on")
    return _result(study, plan, ledger, loop, ending, lease.tally())


def _result(study: Any, plan: Plan, ledger: Ledger, loop: Loop, ending: Ending, tally: Tally) -> Any:
    from scipy.optimize import OptimizeResult

    message = MESSAGES[ending].format(plan=plan, tally=tally)
    if ending == "no_results":
        raise _failure(ledger, loop, message, "to go on")
    has_nothing = not tally.successes and not tally.running and bool(tally.calls or loop.ended)
    if has_nothing and ending not in ("callback", "target", "converged"):
        rerun = f"with a larger {ending}" if ending in ("n_calls", "max_cost") else "to go on"
        raise _failure(ledger, loop, f"No trial has succeeded. {message}", rerun)

    trials = ledger.sync().trials
    states = Counter(trials[number].state for number in loop.ended)
    if not loop.ended and ending in ("n_calls", "max_cost", "target", "converged", "exhausted"):
        message = f"Nothing left to do: the study already has {tally.calls} calls. {message}"
    if states["failed"]:
        message += f" {states['failed']} of this run's {states.total()} trials failed."
    incumbents = ledger.answer(_incumbents)
    if not incumbents:
        message += f" {_why_no_incumbent(ledger)}"
    x, fun = _answer(ledger, incumbents)
    nit = states.total() - states["abandoned"]
    return OptimizeResult(
        x=x, fun=fun, success=bool(incumbents), message=message, ending=ending, nfev=tally.calls, nit=nit, study=study
    )


class _Incumbent(NamedTuple):
    """A best trial, and the mean results of all the trials at its point."""

    trial: Trial
    mean: Mapping[str, float]


def _incumbents(search: Search) -> list[_Incumbent]:
    front = search.pareto_front()
    trials = front if len(search.goal.objectives) > 1 else front[:1]
    return [_Incumbent(trial, search.replicates(trial).mean) for trial in trials]


def _answer(ledger: Ledger, incumbents: list[_Incumbent]) -> tuple[Any, Any]:
    if not incumbents:
        return None, None
    space, objectives = ledger.declaration.space, ledger.declaration.goal.objectives
    points = [_settings(space, trial.point) for trial, _ in incumbents]
    values = [[mean[name] for name in objectives] for _, mean in incumbents]
    return (points, values) if len(objectives) > 1 else (points[0], values[0][0])


def _settings(space: Space, point: Point) -> dict[str, Any] | list[Any]:
    """The point as the objective takes it, without the context: that is measured, and cannot be recommended."""
    settings = space.objects({name: value for name, value in point.items() if not space.parameters[name].context})
    return [settings.get(name) for name in space.parameters] if space.is_list else space.nested(settings)


def _status(ledger: Ledger, tally: Tally) -> tuple[int, str]:
    incumbents, objectives, remarks = ledger.answer(_incumbents), ledger.declaration.goal.objectives, []
    if len(objectives) > 1:
        remarks.append(f"{len(incumbents)} on the Pareto front")
    elif incumbents:
        [(trial, mean)], [name] = incumbents, objectives
        remarks.append(f"best {name} {mean[name]:.6g} (trial {trial.number})")
    if failed := tally.calls - tally.successes:
        remarks.append(f"{failed} failed")
    return tally.calls, ", ".join(remarks)


def _why_no_incumbent(ledger: Ledger) -> str:
    complete = [trial for trial in ledger.sync().trials if trial.state == "complete"]
    if not complete:
        return "No trial is complete."
    if not ledger.consult(lambda search: any(map(search.is_feasible, complete))):
        constraints = " and ".join(repr(each.text) for each in ledger.declaration.goal.constraints)
        return f"None feasible: no trial meets {constraints}."
    level = " at the full level" if ledger.declaration.space.fidelity else ""
    return f"No feasible trial lies inside the current space{level}."


def _failure(ledger: Ledger, loop: Loop, message: str, rerun: str) -> RunFailed:
    if loop.last_miss:
        number, reason = loop.last_miss.number, loop.last_miss.reason
    else:
        last = next(trial for trial in reversed(ledger.sync().trials) if trial.state == "failed")
        number, reason = last.number, str(last.reason)
    error = RunFailed(f"{message} The last reason (trial {number}): {reason}\nFix that, and run again {rerun}.")
    if loop.last_miss and loop.last_miss.trace:
        error.add_note(f"\n{loop.last_miss.trace}")
    return error
