"""The recorded runs of each problem, as curves of progress."""

from dataclasses import dataclass

import numpy as np

from .contenders import CONTENDERS
from .problems import Problem
from .records import Records
from .scoring import progress

COCO_PRECISION = 1e-3
TUNING_PRECISION = 0.005  # as a share of the lowest loss
FEWEST_SEEDS = 2


@dataclass(frozen=True)
class Outcome:
    problem: Problem
    curves: dict[str, np.ndarray]  # by contender; row i is seed i

    def beside(self, peer: str) -> tuple[np.ndarray, np.ndarray]:
        """Leadline's curves and the peer's, on the seeds that both have played."""
        ours, theirs = self.curves["leadline"], self.curves[peer]
        return ours[: len(theirs)], theirs[: len(ours)]


def outcomes(records: Records, problems: list[Problem]) -> list[Outcome]:
    """Of the problems that Leadline has played."""
    runs = {name: sorted(records.runs(name).items()) for name in CONTENDERS}
    found = []
    for problem in problems:
        played = {name: [run["losses"] for (key, _), run in runs[name] if key == problem.name] for name in runs}
        losses = {name: np.array(rows, float) for name, rows in played.items() if len(rows) >= FEWEST_SEEDS}
        if "leadline" not in losses:
            continue
        seen = np.concatenate(list(losses.values()))
        optimum, precision = problem.optimum, COCO_PRECISION
        if optimum is None:
            optimum = np.nanmin(seen)
            precision = TUNING_PRECISION * optimum
        curves = {name: progress(rows, optimum, precision, np.nanmax(seen)) for name, rows in losses.items()}
        found.append(Outcome(problem, curves))
    return found


def by_family(found: list[Outcome]) -> dict[str, list[Outcome]]:
    families: dict[str, list[Outcome]] = {}
    for outcome in found:
        families.setdefault(outcome.problem.family, []).append(outcome)
    return families
