"""Which trials the models see, so that time and memory level off however long the history is.

The choice, like the models' hyperparameters, is made at fixed history sizes (refit points) from the trials before
them. So a cache only saves time, and a resumed study proposes what an unbroken one would.
"""

from typing import NamedTuple

import numpy as np

from leadline.arrays import Array, Rows
from leadline.defaults import DEFAULTS
from leadline.search import guesses, trust_region
from leadline.search.history import History

LONGEST_GAP = 20  # between two refit points


class TrainingSet(NamedTuple):
    """Finished trials, and the box of the unit cube that they are about.

    Attributes:
        rows: The trials' numbers, rising.
        horizon: Those up to this number decide the models' hyperparameters.
        centre: The middle of the trust region, or None for the whole space.
        width: The trust region's width.
        restarted: Whether older trials were set aside, to search for another basin.
    """

    rows: Rows
    horizon: int
    centre: Array | None = None
    width: float = 1.0
    restarted: bool = False


def last_refit_point(count: int) -> int:
    point = 0
    while (gap := max(1, int(point * (DEFAULTS.refit_growth - 1)))) < LONGEST_GAP:
        if point + gap > count:
            return point
        point += gap
    return count - (count - point) % LONGEST_GAP


class TrainingSets:
    """Chooses the training set as the history grows.

    Args:
        local: True for a trust region from early on, "auto" for one once the training set is full, or False.

    Attributes:
        size: The most trials in a training set.
        local_from: Past so many trials, the search keeps to a trust region.
    """

    def __init__(self, history: History, local: bool | str) -> None:
        self.history = history
        self.size = min(max(100 + 5 * history.cube.size, 160), 400)
        self.local_from = trust_region.first_trial(history, local, self.size)
        self._follows_guess = bool(local) and not np.isnan(guesses.guessed_unit(history.cube)).all()
        self._chosen: tuple[bytes, TrainingSet] | None = None

    def current(self) -> TrainingSet:
        rows = self.history.finished
        count = last_refit_point(len(rows))
        if self._follows_guess and (near := guesses.first_trust_region(self.history, rows, self._losses(rows))):
            return TrainingSet(near[0], int(rows[count - 1]), *near[1:])
        if count <= min(self.size, self.local_from):
            return TrainingSet(rows, int(rows[count - 1]) if count else -1)
        settled, losses = rows[:count], self._losses(rows[:count])
        key = settled.tobytes() + losses.tobytes()
        if self._chosen is None or self._chosen[0] != key:
            self._chosen = key, self._choose(settled, losses)
        chosen = self._chosen[1]
        return chosen._replace(rows=np.concatenate([chosen.rows, rows[count:]]))

    def overview(self) -> TrainingSet:
        """The whole space, for answers about it."""
        rows = self.history.finished
        settled, latest = np.split(rows, [last_refit_point(len(rows))])
        kept = thinned(settled, self._losses(settled), 2 * self.size)
        return TrainingSet(np.concatenate([kept, latest]), int(settled.max(initial=-1)))

    def _losses(self, rows: Rows) -> Array:
        """(n, k) objectives, infinite for a trial that cannot be the answer."""
        return np.where(self.history.promising[:, None], self.history.objectives, np.inf)[rows]

    def _choose(self, rows: Rows, losses: Array) -> TrainingSet:
        horizon = int(rows[-1])
        start = self._last_restart(rows, losses[:, 0]) if len(rows) > self.local_from else 0
        rows, losses = rows[start:], losses[start:]
        if len(rows) <= self.local_from or np.isinf(losses).all():
            return TrainingSet(thinned(rows, losses, self.size), horizon, restarted=start > 0)
        nearest, centre, width = trust_region.around_best(self.history, rows, losses[:, 0], self.size)
        return TrainingSet(nearest, horizon, centre, width, start > 0)

    def _last_restart(self, rows: Rows, losses: Array) -> int:
        """It falls on a refit point, or the trials made before it was noticed would lead back to the old basin."""
        last_added = np.flatnonzero(self.history.added[rows]).max(initial=0)
        start, since = 0, int(max(self.local_from, last_added))
        patience = trust_region.patience(self.history.cube) + LONGEST_GAP - 1
        while (end := last_refit_point(since + patience)) <= len(losses):
            if trust_region.has_stalled(losses[start:since], losses[since:end]):
                start, since = end, end + int(self.local_from)
            else:
                since = end
        return start


def thinned(rows: Rows, losses: Array, size: int) -> Rows:
    """The best by their (n, k) losses, the latest, and an even sample of the rest."""
    if len(rows) <= size:
        return rows
    if losses.shape[1] > 1:
        from moocore import pareto_rank

        losses = pareto_rank(np.minimum(losses, 1e300))[:, None]
    best = np.argsort(losses[:, 0], kind="stable")[: size * 2 // 5]
    even = np.linspace(0, len(rows) - 1, size * 2 // 5).astype(int)
    return np.unique(np.concatenate([rows[best], rows[even], rows[-size // 5 :]]))
