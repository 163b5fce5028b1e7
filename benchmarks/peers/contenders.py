"""Each optimizer with its default settings, as a generator that yields a point and is sent its loss.

A library is imported when it plays, so replaying one contender needs none of the others installed.
"""

import logging
import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from .problems import Point, Range, Space

History = Sequence[tuple[Point, float]]
Suggestions = Generator[Point, float, None]


def leadline(space: Space, seed: int, history: History) -> Suggestions:
    import leadline as ll

    def declare(domain: Any) -> Any:
        if not isinstance(domain, Range):
            return ll.Choice(list(domain))
        return (ll.Int if domain.integer else ll.Float)(domain.low, domain.high, log=domain.log)

    study = ll.Study({name: declare(domain) for name, domain in space.items()}, random_seed=seed)
    for point, loss in history:
        study.add(point, loss)
    while True:
        trial = study.ask()
        study.tell(trial, (yield dict(trial.params)))


def optuna(sampler: str, space: Space, seed: int, history: History) -> Suggestions:
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    def declare(domain: Any) -> Any:
        if not isinstance(domain, Range):
            return CategoricalDistribution(domain)
        return (IntDistribution if domain.integer else FloatDistribution)(domain.low, domain.high, log=domain.log)

    optuna.logging.set_verbosity(logging.ERROR)
    declared = {name: declare(domain) for name, domain in space.items()}
    study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=seed))
    study.add_trials(optuna.create_trial(params=point, distributions=declared, value=loss) for point, loss in history)
    while True:
        trial = study.ask(declared)
        study.tell(trial, (yield trial.params))


def scikit_optimize(space: Space, seed: int, history: History) -> Suggestions:
    from skopt import Optimizer
    from skopt.space import Categorical, Integer, Real

    def declare(domain: Any) -> Any:
        if not isinstance(domain, Range):
            return Categorical(domain)
        return (Integer if domain.integer else Real)(
            domain.low, domain.high, "log-uniform" if domain.log else "uniform"
        )

    optimizer = Optimizer([declare(domain) for domain in space.values()], random_state=seed)
    if history:
        optimizer.tell([list(point.values()) for point, _ in history], [loss for _, loss in history])
    while True:
        values = optimizer.ask()
        optimizer.tell(values, (yield dict(zip(space, values, strict=True))))


def random_search(space: Space, seed: int, _history: History) -> Suggestions:
    rng = np.random.default_rng(seed)

    def draw(domain: Any) -> Any:
        if not isinstance(domain, Range):
            return domain[rng.integers(len(domain))]
        ends = domain.low, domain.high + domain.integer
        value = math.exp(rng.uniform(*np.log(ends))) if domain.log else rng.uniform(*ends)
        return math.floor(value) if domain.integer else value

    while True:
        yield {name: draw(domain) for name, domain in space.items()}


def ax(box: dict[str, Range], seed: int, history: History) -> Suggestions:
    from ax.api.client import Client
    from ax.api.configs import RangeParameterConfig

    logging.disable(logging.INFO)  # each of Ax's loggers has a level of its own
    client = Client(random_seed=seed)
    client.configure_experiment([RangeParameterConfig(name, (r.low, r.high), "float") for name, r in box.items()])
    client.configure_optimization("-loss")
    for point, loss in history:
        client.complete_trial(client.attach_trial(point), {"loss": loss})
    while True:
        [(number, point)] = client.get_next_trials(1).items()
        client.complete_trial(number, {"loss": (yield point)})


def egobox(box: dict[str, Range], seed: int, history: History) -> Suggestions:
    from egobox import Egor

    optimizer = Egor([[r.low, r.high] for r in box.values()])
    rows = np.array([[*point.values(), loss] for point, loss in history])
    while True:
        [values] = optimizer.suggest(rows[:, :-1], rows[:, -1:], seed=seed)
        rows = np.vstack([rows, [*values, (yield dict(zip(box, values, strict=True)))]])


@dataclass(frozen=True)
class Contender:
    name: str
    package: str
    suggest: Callable[[Any, int, History], Suggestions]
    plays: Literal["everything", "a sample", "nothing"] = "everything"  # of the problems and seeds
    longest_history: float = math.inf  # that it is timed on


CONTENDERS = {
    contender.name: contender
    for contender in [
        Contender("leadline", "leadline", leadline),
        Contender("optuna-gp", "optuna", partial(optuna, "GPSampler"), longest_history=1000),
        Contender("optuna-tpe", "optuna", partial(optuna, "TPESampler")),
        Contender("scikit-optimize", "scikit-optimize", scikit_optimize, plays="a sample", longest_history=200),
        Contender("random", "numpy", random_search, longest_history=0),
        Contender("ax", "ax-platform", ax, plays="nothing", longest_history=200),
        Contender("egobox", "egobox", egobox, plays="nothing", longest_history=200),
    ]
}
