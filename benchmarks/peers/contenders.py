"""Who plays, and on what."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

from . import optimizers
from .interface import Suggestions, Task
from .problems import CONSTRAINED, MISLEADING, RELATED, TUNING, Problem

SAMPLED_SEEDS = 2


@dataclass(frozen=True, eq=False)
class Contender:
    name: str
    package: str
    suggest: Callable[[Task, int], Suggestions]
    plays: Callable[[str], bool] = lambda family: True
    sample: dict[str, int] = field(default_factory=dict)  # a slow one plays every nth problem of these families
    most_timed: float = math.inf  # trials times dimensions
    own_environment: bool = False

    def schedule(self, problems: Collection[Problem], seed: int, in_full: bool) -> list[Problem]:
        playable = [problem for problem in problems if self.plays(problem.family)]
        if in_full or not self.sample:
            return playable
        if seed >= SAMPLED_SEEDS:
            return []
        families = {family: [p for p in playable if p.family == family] for family in self.sample}
        return [problem for family, stride in self.sample.items() for problem in families[family][::stride]]


# HEBO and BayBE take no limits on results, need seconds for a suggestion, and pin versions of their own.
slow = partial(Contender, plays=lambda family: family != CONSTRAINED, most_timed=2000, own_environment=True)
only_timed = partial(Contender, plays=lambda family: False, most_timed=2000)

CONTENDERS = {
    contender.name: contender
    for contender in [
        Contender("leadline", "leadline", optimizers.leadline),
        Contender("optuna-gp", "optuna", partial(optimizers.optuna, "GPSampler"), most_timed=10_000),
        Contender("optuna-tpe", "optuna", partial(optimizers.optuna, "TPESampler")),
        slow("hebo", "hebo", optimizers.hebo, sample={TUNING: 4}),
        slow("baybe", "baybe", optimizers.baybe, sample={TUNING: 4, RELATED: 2, MISLEADING: 2}),
        Contender("random", "numpy", optimizers.random_search, most_timed=0),
        Contender(
            "leadline-cold",
            "leadline",
            optimizers.cold_leadline,
            plays=lambda family: family in (RELATED, MISLEADING),
            most_timed=0,
        ),
        only_timed("ax", "ax-platform", optimizers.ax),
        only_timed("scikit-optimize", "scikit-optimize", optimizers.scikit_optimize),
        only_timed("egobox", "egobox", optimizers.egobox),
    ]
}
