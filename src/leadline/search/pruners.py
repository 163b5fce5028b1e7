"""Pruners: rules that stop an unpromising trial early, from its learning curve."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from leadline.arrays import Array, tamed
from leadline.errors import InvalidValue
from leadline.search.curves import Curve, common_length, sampled
from leadline.search.extrapolation import forecast, is_speeding_up
from leadline.search.history import History
from leadline.trial import Trial
from leadline.validation import finite_number

FIRST_RUNG = 3  # reports: the first one or two mislead
EARLIEST = 0.09  # of a full curve, for the same reason
LATEST = 0.75  # of a full curve: a later stop saves little, and loses a result
MOST_PEERS = 300  # the latest curves that a curve is compared with
EVERY_REPORT = 200  # reports that the median rule judges one by one; after them, one for each 0.5% of growth

StoppingRule = Callable[[Curve, "Peers", float], bool]
"""Whether to stop now, given the curve so far, the curves that got at least as far, and a full curve's last step
(infinite until `max_steps` or a complete trial tells it)."""


def should_stop(rule: StoppingRule, history: History, trial: Trial, max_steps: float | None) -> bool:
    """Whether the rule stops a trial at the last point of its curve."""
    if not trial.curve or (max_steps and max(len(trial.curve), trial.curve[-1].step) >= max_steps):
        return False
    curve = Curve(trial, history.goal)
    return bool(rule(curve, Peers(history, curve, max_steps), max_steps or history.longest_curve or math.inf))


@dataclass(frozen=True)
class Peers:
    """The other trials' curves, latest first. Iterating gives those that got at least as far as `curve`."""

    history: History
    curve: Curve
    max_steps: float | None

    def __iter__(self) -> Iterator[Curve]:
        return islice((other for other in self.everyone() if other.step >= self.curve.step), MOST_PEERS)

    def everyone(self) -> Iterator[Curve]:
        """The shorter ones too. A trial that is infeasible, or outside today's space, sets no standard."""
        history, goal = self.history, self.history.goal
        feasible = history.refresh().verdict.meets_constraints if goal.constraints else None
        for other in reversed(history.trials):
            if not other.curve or other.outside or other.number == self.curve.trial.number:
                continue
            is_complete = other.state == "complete" and (feasible is None or feasible[other.number])
            if is_complete or other.state in ("pending", "stopped"):
                yield Curve(other, goal)

    def known_length(self) -> float | None:
        """The step at which `curve` will end at the latest, if that is known."""
        length = self.max_steps or common_length(self.history.trials)
        return length if length and length >= self.curve.step else None


@dataclass(frozen=True)
class Predictive:
    """Predictive termination (Domhan et al., 2015): stops a trial whose forecast cannot reach the best result.

    A trial must also be behind its peers now, since a schedule can bring a drop that no forecast foresees.
    """

    FEWEST_REPORTS = 4
    SPACING = 1.25  # a curve is judged each time it has grown by this factor
    KEEP = 1 / 6  # the share of the peers that is not behind
    UNKNOWN_LENGTH = 20  # a curve may be this many times as long as the longest, where lengths differ
    PLATEAU = 0.15  # a curve that has moved by less than this share of its lag has not begun to learn
    PATIENCE = 1 / 3  # of a full curve: how long it may take to begin

    def __call__(self, curve: Curve, peers: Peers, length: float) -> bool:
        reports = len(curve.trial.curve)
        if reports < self.FEWEST_REPORTS or not _has_grown_by(self.SPACING, reports):
            return False
        known, rivals = peers.known_length(), self._rivals(curve, peers)
        if not rivals or (known and curve.step > LATEST * known):
            return False
        longest = known or max(rival.step for rival in rivals)
        if curve.step < EARLIEST * longest or _beaten_share(curve, rivals) < self.KEEP:
            return False
        now = np.array(curve.at(curve.step))
        if np.isnan(now).all():  # it has diverged
            return True
        standards = np.array([rival.at(rival.step) for rival in rivals if _sets_the_standard(rival)])
        if not len(standards):
            return False
        lag, moved = now - np.fmin.reduce(standards), np.abs(now - curve.at(-math.inf))
        if curve.step < self.PATIENCE * longest and (moved < self.PLATEAU * lag).any():
            return False
        lowest = _lowest_ends(curve, known or self.UNKNOWN_LENGTH * max(longest, curve.step))
        return bool(((standards <= lowest).all(axis=1) & (standards < lowest).any(axis=1)).any())

    def _rivals(self, curve: Curve, peers: Peers) -> list[Curve]:
        """Those that got as far, and the complete ones that ended sooner."""
        rivals = (other for other in peers.everyone() if other.step >= curve.step or other.trial.state == "complete")
        return list(islice(rivals, MOST_PEERS))


@dataclass(frozen=True)
class ASHA:
    """Asynchronous successive halving (Li et al., 2020): at each rung, only the best that got there go on.

    Args:
        spacing: Each rung is this many times as far as the one before.
        keep: The share that goes on. It is small because a model's proposals keep getting better, so that many of
            them would beat most of their forerunners without being the best.
    """

    spacing: float = 2.0
    keep: float = 1 / 6

    def __post_init__(self) -> None:
        if finite_number(self.spacing, "spacing=") <= 1 or not 0 < finite_number(self.keep, "keep=") < 1:
            raise InvalidValue(f"{self!r} needs a spacing above 1, and a share between 0 and 1 to keep.")

    def __call__(self, curve: Curve, peers: Iterable[Curve], length: float) -> bool:
        return self.rung(curve, length) is not None and _beaten_share(curve, peers) >= self.keep

    def rung(self, curve: Curve, length: float) -> int | None:
        """The number of the rung that the last report has passed, if it has passed one."""
        if (first := _first_judged(curve, length)) is None:
            return None
        number = math.floor(math.log(curve.step / first, self.spacing) + 1e-9)
        return number if curve.trial.curve[-2].step < first * self.spacing**number * (1 - 1e-9) else None


@dataclass(frozen=True)
class Hyperband(ASHA):
    """Hyperband (Li et al., 2018): successive halving in which some trials skip the early rungs."""

    def __call__(self, curve: Curve, peers: Iterable[Curve], length: float) -> bool:
        rung = self.rung(curve, length)
        skipped = (0, 0, 1, 0, 0, 1, 0, 2, 0, 1, 2, math.inf)[curve.trial.number % 12]
        return rung is not None and rung >= skipped and super().__call__(curve, peers, length)


@dataclass(frozen=True)
class Median:
    """The median rule (Golovin et al., 2017): stops a trial that is worse than the complete trials' median."""

    def __call__(self, curve: Curve, peers: Iterable[Curve], length: float) -> bool:
        judged = (
            _has_grown_by(1 + 1 / EVERY_REPORT, len(curve.trial.curve)) and _first_judged(curve, length) is not None
        )
        return judged and _beaten_share(curve, (peer for peer in peers if peer.trial.state == "complete")) >= 0.5


def _has_grown_by(factor: float, reports: int) -> bool:
    """Whether the last report took the count past a power of `factor`. So a long curve is judged only now and then."""
    return reports < 2 or math.floor(math.log(reports, factor)) > math.floor(math.log(reports - 1, factor))


def _sets_the_standard(curve: Curve) -> bool:
    """Whether an unfinished trial is feasible is not known yet."""
    return curve.trial.state == "complete" or not curve.goal.constraints


def _lowest_ends(curve: Curve, horizon: float) -> Array:
    """The lowest plausible value of each objective at a later step; -inf where the curve cannot tell."""
    reports, start = sampled(curve.trial.curve, len(curve.trial.curve))
    times = np.array([report.step for report in reports]) - start
    losses = np.array([curve.goal.losses(curve.trial.point, report.metrics) for report in reports])
    lowest = np.full(losses.shape[1], -np.inf)
    for column, values in enumerate(tamed(losses).T):
        known = ~np.isnan(values)
        if known.sum() >= FIRST_RUNG and not is_speeding_up(times[known], values[known]):
            lowest[column] = forecast(times[known], values[known], horizon - start).lowest
    return lowest


def _first_judged(curve: Curve, length: float) -> float | None:
    """The first step at which a curve may be stopped, or None if it may not be stopped now."""
    reports = curve.trial.curve
    if len(reports) < FIRST_RUNG:
        return None
    first = max(reports[FIRST_RUNG - 1].step, EARLIEST * length if length < math.inf else 0)
    return first if 0 < first <= curve.step <= LATEST * length else None


def _beaten_share(curve: Curve, peers: Iterable[Curve]) -> float:
    """The share of all these curves that is ahead of `curve` at its last step."""
    values: Array = np.array([each.at(curve.step) for each in (curve, *peers)])
    values = values[:, ~np.isnan(values).all(axis=0)]
    if not values.size:
        return 0.0
    values = np.where(np.isnan(values), np.inf, values)
    if values.shape[1] > 1:  # ahead means dominated by fewer
        values = ((values[:, None] >= values).all(axis=2) & (values[:, None] > values).any(axis=2)).sum(axis=1)
    return float((values < values[0]).mean())
