"""Each optimizer with its default settings, as a generator that yields a point and is sent its results.

A library is imported when it plays, so one contender needs none of the others installed.
"""

import logging
import math
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from .interface import History, Point, Range, Suggestions, Task

FIRST_TRIES = 5


def best_earlier_points(task: Task) -> list[Point]:
    """What a user tries first where the optimizer cannot learn from earlier studies: the best of each, in turn."""
    ranked = [sorted(history, key=lambda trial: trial[1]) for history in task.earlier]
    return [point for point, _ in chain.from_iterable(zip(*ranked, strict=True))][:FIRST_TRIES]


def leadline(task: Task, seed: int) -> Suggestions:
    import leadline as ll

    def declare(domain: Any) -> Any:
        if not isinstance(domain, Range):
            return ll.Choice(list(domain))
        return (ll.Int if domain.integer else ll.Float)(domain.low, domain.high, log=domain.log)

    def study_of(history: History, **options: Any) -> Any:
        study = ll.Study({name: declare(domain) for name, domain in task.space.items()}, minimize="loss", **options)
        for point, loss in history:
            study.add(point, loss)
        return study

    study = study_of(
        task.history,
        constraints=[f"{name} <= {limit}" for name, limit in task.limits.items()],
        learn_from=[study_of(history) for history in task.earlier] or None,
        random_seed=seed,
    )
    while True:
        trial = study.ask()
        study.tell(trial, (yield dict(trial.params)))


def cold_leadline(task: Task, seed: int) -> Suggestions:
    return leadline(replace(task, earlier=()), seed)


def optuna(sampler: str, task: Task, seed: int) -> Suggestions:
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    def declare(domain: Any) -> Any:
        if not isinstance(domain, Range):
            return CategoricalDistribution(domain)
        return (IntDistribution if domain.integer else FloatDistribution)(domain.low, domain.high, log=domain.log)

    optuna.logging.set_verbosity(logging.ERROR)
    declared = {name: declare(domain) for name, domain in task.space.items()}
    study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=seed))
    study.add_trials(
        optuna.create_trial(params=point, distributions=declared, value=loss) for point, loss in task.history
    )
    for point in best_earlier_points(task):
        study.enqueue_trial(point, skip_if_exists=True)
    while True:
        trial = study.ask(declared)
        results = yield trial.params
        for name, limit in task.limits.items():
            trial.set_constraint(name, results[name] - limit)
        study.tell(trial, results["loss"])


def within(domain: Any, value: Any) -> Any:
    """A plain value of the domain, from one that rounding may have put just outside it."""
    if not isinstance(domain, Range):
        return str(value)
    value = float(min(max(value, domain.low), domain.high))
    return round(value) if domain.integer else value


def hebo(task: Task, seed: int) -> Suggestions:
    import pandas as pd
    import torch
    from hebo.design_space.design_space import DesignSpace
    from hebo.optimizers.hebo import HEBO

    def declare(domain: Any) -> dict[str, Any]:
        if not isinstance(domain, Range):
            return {"type": "cat", "categories": list(domain)}
        linear, log = ("int", "pow_int") if domain.integer else ("num", "pow")
        return {"type": log if domain.log else linear, "lb": domain.low, "ub": domain.high}

    def observe(history: History) -> None:
        optimizer.observe(pd.DataFrame([point for point, _ in history]), np.array([[loss] for _, loss in history]))

    np.random.seed(seed)  # noqa: NPY002 (HEBO draws from the global generator)
    torch.manual_seed(seed)
    space = DesignSpace().parse([{"name": name, **declare(domain)} for name, domain in task.space.items()])
    optimizer, waiting = HEBO(space, scramble_seed=seed), best_earlier_points(task)
    if task.history:
        observe(task.history)
    while True:
        row = waiting.pop(0) if waiting else optimizer.suggest().iloc[0]
        point = {name: within(domain, row[name]) for name, domain in task.space.items()}
        observe([(point, (yield point)["loss"])])


def baybe(task: Task, seed: int) -> Suggestions:
    """BayBE has neither log scales nor integer ranges, so it gets logarithms, and its integers are rounded."""
    import pandas as pd
    from baybe import Campaign
    from baybe.parameters import CategoricalParameter, NumericalContinuousParameter, TaskParameter
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget
    from baybe.utils.random import set_random_seed

    logs = {name for name, domain in task.space.items() if isinstance(domain, Range) and domain.log}

    def scaled(name: str, value: Any) -> Any:
        return math.log(value) if name in logs else value

    def declare(name: str, domain: Any) -> Any:
        if not isinstance(domain, Range):
            return CategoricalParameter(name, domain)
        return NumericalContinuousParameter(name, (scaled(name, domain.low), scaled(name, domain.high)))

    def observe(study: str, history: History) -> None:
        rows = [{name: scaled(name, point[name]) for name in point} | {"loss": loss} for point, loss in history]
        campaign.add_measurements(pd.DataFrame(rows).assign(study=study))

    set_random_seed(seed)
    studies = {f"earlier {place}": history for place, history in enumerate(task.earlier)} | {"new": task.history}
    parameters = [declare(name, domain) for name, domain in task.space.items()]
    if task.earlier:
        parameters.append(TaskParameter("study", list(studies), active_values=["new"]))
    campaign = Campaign(SearchSpace.from_product(parameters), NumericalTarget("loss", minimize=True))
    for study, history in studies.items():
        if history:
            observe(study, history)
    while True:
        row = campaign.recommend(1).iloc[0]
        point = {
            name: within(domain, math.exp(row[name]) if name in logs else row[name])
            for name, domain in task.space.items()
        }
        observe("new", [(point, (yield point)["loss"])])


def scikit_optimize(task: Task, seed: int) -> Suggestions:
    from skopt import Optimizer
    from skopt.space import Categorical, Integer, Real

    def declare(domain: Any) -> Any:
        if not isinstance(domain, Range):
            return Categorical(domain)
        return (Integer if domain.integer else Real)(
            domain.low, domain.high, "log-uniform" if domain.log else "uniform"
        )

    optimizer = Optimizer([declare(domain) for domain in task.space.values()], random_state=seed)
    if task.history:
        optimizer.tell([list(point.values()) for point, _ in task.history], [loss for _, loss in task.history])
    while True:
        values = optimizer.ask()
        optimizer.tell(values, (yield dict(zip(task.space, values, strict=True)))["loss"])


def random_search(task: Task, seed: int) -> Suggestions:
    rng = np.random.default_rng(seed)

    def draw(domain: Any) -> Any:
        if not isinstance(domain, Range):
            return domain[rng.integers(len(domain))]
        ends = domain.low, domain.high + domain.integer
        value = math.exp(rng.uniform(*np.log(ends))) if domain.log else rng.uniform(*ends)
        return math.floor(value) if domain.integer else value

    while True:
        yield {name: draw(domain) for name, domain in task.space.items()}


def ax(task: Task, seed: int) -> Suggestions:
    from ax.api.client import Client
    from ax.api.configs import RangeParameterConfig

    logging.disable(logging.INFO)  # each of Ax's loggers has a level of its own
    client = Client(random_seed=seed)
    client.configure_experiment(
        [RangeParameterConfig(name, (r.low, r.high), "float") for name, r in task.space.items()]
    )
    client.configure_optimization("-loss")
    for point, loss in task.history:
        client.complete_trial(client.attach_trial(point), {"loss": loss})
    while True:
        [(number, point)] = client.get_next_trials(1).items()
        client.complete_trial(number, (yield point))


def egobox(task: Task, seed: int) -> Suggestions:
    from egobox import Egor

    optimizer = Egor([[r.low, r.high] for r in task.space.values()])
    rows = np.array([[*point.values(), loss] for point, loss in task.history])
    while True:
        [values] = optimizer.suggest(rows[:, :-1], rows[:, -1:], seed=seed)
        rows = np.vstack([rows, [*values, (yield dict(zip(task.space, values, strict=True)))["loss"]]])
