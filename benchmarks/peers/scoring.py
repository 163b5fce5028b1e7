"""How many times Leadline's evaluations a peer needs to get as far."""

from dataclasses import dataclass

import numpy as np

CHECKPOINTS = (0.5, 0.75, 1.0)  # shares of the budget
LEAD = np.log10(1.02)  # regrets within 2% of each other are level
LUCK = 5  # nobody is credited with fewer evaluations: the first few are not informed by anything
RESAMPLES = 200


def progress(losses: np.ndarray, optimum: float, precision: float, worst: float) -> np.ndarray:
    """Seeds by evaluations: the decades by which the regret so far exceeds the precision, so 0 means solved.

    A loss of NaN is no result. Until a run has one, it stands at `worst`.
    """
    regrets = np.minimum.accumulate(np.nan_to_num(losses, nan=worst), axis=1) - optimum
    return np.log10(np.maximum(regrets / precision, 1))


def evaluations_to_beat(curve: np.ndarray, rival: np.ndarray) -> np.ndarray:
    """Evaluations until the curve has solved the problem or passed the rival's last point; all of them if never."""
    short_of_it = curve > np.maximum(rival[..., -1:] - LEAD, 0)
    return np.clip(short_of_it.sum(axis=-1) + 1, LUCK, curve.shape[-1])


def log_ratio(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Of the peer's evaluations to ours, from mean progress along the last axis."""
    ends = [round(share * ours.shape[-1]) for share in CHECKPOINTS]
    cuts = [(ours[..., :end], theirs[..., :end]) for end in ends]
    return np.mean([np.log(evaluations_to_beat(b, a) / evaluations_to_beat(a, b)) for a, b in cuts], axis=0)


@dataclass(frozen=True)
class Score:
    """A ratio above 1 favours Leadline. The error is one standard error, as a share of the ratio."""

    ratio: float
    error: float
    each: tuple[float, ...]  # problem's ratio

    @property
    def median(self) -> float:
        return float(np.exp(np.median(np.log(self.each))))

    @property
    def won(self) -> int:
        """A tie is no win."""
        return sum(round(ratio, 2) > 1 for ratio in self.each)

    @property
    def worst(self) -> float:
        return min(self.each)


def score(pairs: list[tuple[np.ndarray, np.ndarray]]) -> Score:
    """The geometric mean over problems, each a pair of our progress and the peer's with the same seed in each row."""
    rng = np.random.default_rng(0)
    measured, resampled = [], []
    for ours, theirs in pairs:
        picks = rng.integers(len(ours), size=(RESAMPLES, len(ours)))  # one pick for both: a seed is also an instance
        measured.append(log_ratio(ours.mean(axis=0), theirs.mean(axis=0)))
        resampled.append(log_ratio(ours[picks].mean(axis=1), theirs[picks].mean(axis=1)))
    error = float(np.mean(resampled, axis=0).std())
    return Score(float(np.exp(np.mean(measured))), error, tuple(np.exp(measured).tolist()))
