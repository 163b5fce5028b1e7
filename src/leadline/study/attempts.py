"""Interrupted trials, and the further attempts at their points."""

import math
from dataclasses import dataclass

from leadline.trial import Point, Trial

MOST_STALLS = 3  # attempts in a row that get no further along the curve, after which the point is given up


@dataclass
class Attempt:
    """How one try at a point stands to those before it.

    Attributes:
        record: The furthest step that any earlier attempt reached.
        stalls: How many attempts just before this one got no further.
        deaths: How many earlier attempts died since the curve last got further.
        replaying: It holds an earlier attempt's curve and has not reported yet, so its first step may go back.
        died: A process died under it.
    """

    record: float = -math.inf
    stalls: int = 0
    deaths: int = 0
    replaying: bool = False
    died: bool = False

    def got_further(self, trial: Trial) -> bool:
        return bool(trial.curve) and trial.curve[-1].step > self.record

    def following(self, trial: Trial) -> "Attempt":
        """The next attempt, once this one has been interrupted."""
        if self.got_further(trial):
            return Attempt(trial.curve[-1].step, 0, int(self.died))
        return Attempt(self.record, self.stalls + 1, self.deaths + self.died)


class Attempts:
    """Which trials were interrupted, and which wait for another try.

    Attributes:
        interrupted: Abandoned trials whose result may still arrive.
        waiting: The point of each of those that waits for another try, oldest first.
        retries: How many trials are retries.
    """

    def __init__(self) -> None:
        self.interrupted: set[int] = set()
        self.waiting: dict[int, Point] = {}
        self.retries = 0
        self._by_trial: dict[int, Attempt] = {}

    def of(self, number: int) -> Attempt:
        """The attempt that a trial is."""
        return self._by_trial.get(number) or Attempt()

    def interrupt(self, trial: Trial, *, died: bool) -> None:
        attempt = self._by_trial.setdefault(trial.number, Attempt())
        attempt.died = died
        self.interrupted.add(trial.number)
        if attempt.following(trial).stalls < MOST_STALLS and not trial.outside:
            self.waiting[trial.number] = trial.point

    def retry(self, old: Trial, new: Trial) -> None:
        attempt = self._by_trial[new.number] = self.of(old.number).following(old)
        attempt.replaying = bool(new.curve)
        self.waiting.pop(old.number, None)
        self.retries += 1

    def proposed(self, point: Point) -> None:
        """A point to which the search has come back by itself needs no retry."""
        self.waiting = {number: other for number, other in self.waiting.items() if other != point}

    def settle(self, number: int) -> None:
        """The trial has ended for good."""
        self.interrupted.discard(number)
        self.waiting.pop(number, None)
