"""Rules that end a hopeless trial from its learning curve."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from leadline.errors import InvalidValue
from leadline.search.goal import Goal
from leadline.space.constraints import Array
from leadline.space.plain import finite_number
from leadline.trial import Trial

FIRST_RUNG = 3  # reports: the first one or two mislead
EARLIEST = 1 / 30  # of a full curve, for the same reason
FEWEST_PEERS = 2


class Curve(NamedTuple):
    """A trial's learning curve, with signs such that lower is better."""

    trial: Trial
    goal: Goal

    @property
    def step(self) -> float:
        """The last step reported."""
        return self.trial.curve[-1].step

    def at(self, step: float) -> list[float]:
        """Each objective at the first report from `step` on, or at the last one. NaN where it was not reported."""
        curve = self.trial.curve
        metrics = curve[bisect_left(curve, step, hi=len(curve) - 1, key=itemgetter(0))].metrics
        return [
            sign * metrics.get(name, math.nan) for name, sign in zip(self.goal.objectives, self.goal.signs, strict=True)
        ]


StoppingRule = Callable[[Curve, Iterable[Curve], float], bool]
"""Whether to stop now, given the curve so far, the curves that got at least as far, and a full curve's last step."""


@dataclass(frozen=True)
class ASHA:
    """Asynchronous successive halving: at each rung, only the best of those that got there go on.

    Args:
        reduction: One in this many goes on, and each rung is this many times as far as the one before.
    """

    reduction: float = 3

    def __post_init__(self) -> None:
        if finite_number(self.reduction, "reduction=") < 1.5:
            raise InvalidValue(f"reduction={self.reduction!r} must be at least 1.5.")

    def __call__(self, curve: Curve, peers: Iterable[Curve], length: float) -> bool:
        return self.rung(curve, length) is not None and _beaten_share(curve, peers) >= 1 / self.reduction

    def rung(self, curve: Curve, length: float) -> int | None:
        """The number of the rung that the last report has passed, if it has passed one."""
        reports = curve.trial.curve
        if len(reports) < FIRST_RUNG:
            return None
        rung = max(reports[FIRST_RUNG - 1].step, EARLIEST * length)
        if not 0 < rung <= curve.step:
            return None
        number = math.floor(math.log(curve.step / rung, self.reduction) + 1e-9)
        return number if reports[-2].step < rung * self.reduction**number * (1 - 1e-9) and curve.step < length else None


@dataclass(frozen=True)
class Hyperband(ASHA):
    """Successive halving in which some trials skip the early rungs, as a hedge for slow starters."""

    def __call__(self, curve: Curve, peers: Iterable[Curve], length: float) -> bool:
        rung = self.rung(curve, length)
        skipped = (0, 0, 1, 0, 0, 1, 0, 2, 0, 1, 2, math.inf)[curve.trial.number % 12]
        return rung is not None and rung >= skipped and super().__call__(curve, peers, length)


@dataclass(frozen=True)
class Median:
    """Stops a trial at any step where it is worse than the median of the complete trials."""

    def __call__(self, curve: Curve, peers: Iterable[Curve], length: float) -> bool:
        judged = len(curve.trial.curve) >= FIRST_RUNG and EARLIEST * length <= curve.step < length
        return judged and _beaten_share(curve, (peer for peer in peers if peer.trial.state == "complete")) >= 0.5


def _beaten_share(curve: Curve, peers: Iterable[Curve]) -> float:
    """The share of all these curves that is ahead of `curve` at its last step; 0 while there are too few to tell."""
    values: Array = np.array([each.at(curve.step) for each in (curve, *peers)])
    values = values[:, ~np.isnan(values).all(axis=0)]
    if len(values) <= FEWEST_PEERS or not values.size:
        return 0.0
    values = np.where(np.isnan(values), np.inf, values)
    if values.shape[1] > 1:  # ahead means dominated by fewer
        values = ((values[:, None] >= values).all(axis=2) & (values[:, None] > values).any(axis=2)).sum(axis=1)
    return float((values < values[0]).mean())
