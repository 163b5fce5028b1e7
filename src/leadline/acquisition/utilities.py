"""What a predicted result is worth, as a log, so that scores add up and stay informative far from the best point."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import erfcx, expit, log_ndtr

from leadline.arrays import Array
from leadline.errors import InvalidValue
from leadline.validation import finite_number

LogUtility = tuple[Array, Array, Array]
"""A log utility, and its derivatives by the mean and by the standard deviation."""

LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)


class Acquisition(Protocol):
    def log_utility(self, mean: Array, std: Array, best: Array | float) -> LogUtility:
        """Lower results are better. The arguments broadcast."""


def _require_not_negative(value: float, what: str) -> None:
    if finite_number(value, what) < 0:
        raise InvalidValue(f"{what} must be 0 or more, but is {value!r}.")


@dataclass(frozen=True)
class EI:
    """Expected improvement, without the default's learned correction.

    Args:
        xi: Only improvement beyond this much counts, in the objective's units. A larger value explores more.
    """

    xi: float = 0.0

    def __post_init__(self) -> None:
        _require_not_negative(self.xi, "xi= of EI")

    def log_utility(self, mean: Array, std: Array, best: Array | float) -> LogUtility:
        z = (best - mean) / std
        value, slope = log_h(z)
        return value + np.log(std), -slope / std, (1 - z * slope) / std


@dataclass(frozen=True)
class PI:
    """Probability of improvement.

    Args:
        xi: Only improvement beyond this much counts, in the objective's units. A larger value explores more.
    """

    xi: float = 0.0

    def __post_init__(self) -> None:
        _require_not_negative(self.xi, "xi= of PI")

    def log_utility(self, mean: Array, std: Array, best: Array | float) -> LogUtility:
        z = (best - mean) / std
        slope = 1 / _mills_ratio(np.minimum(z, 30.0)) / std
        return log_ndtr(z), -slope, -z * slope


@dataclass(frozen=True)
class UCB:
    """The optimistic end of a confidence interval: upper when maximizing, lower when minimizing.

    Args:
        kappa: The interval's half-width in standard deviations. A larger value explores more.
    """

    kappa: float = 2.0

    def __post_init__(self) -> None:
        _require_not_negative(self.kappa, "kappa= of UCB")

    def log_utility(self, mean: Array, std: Array, best: Array | float) -> LogUtility:
        value, slope = log_softplus(best - mean + self.kappa * std)
        return value, -slope, self.kappa * slope


def log_h(z: Array) -> tuple[Array, Array]:
    """log(φ(z) + z Φ(z)), the log of a standard normal's expected improvement on z, and its derivative."""
    inside = np.minimum(np.maximum(z, -100.0), 8.0)
    ratio = _mills_ratio(inside)
    rest = 1 + inside * ratio  # loses four digits at −100
    value, slope = np.log(rest) - 0.5 * inside * inside - LOG_ROOT_2PI, ratio / rest
    if np.count_nonzero(z != inside):
        high, low = z > 8, z < -100
        value[high], slope[high] = np.log(z[high]), 1 / z[high]  # h(z) is z to the last digit
        far = z[low]  # h(z) is φ(z) (1 − 3/z² + 15/z⁴ − 105/z⁶) / z²
        t = 1 / (far * far)
        value[low] = np.log(t * (1 - t * (3 - t * (15 - 105 * t)))) - 0.5 * far * far - LOG_ROOT_2PI
        slope[low] = -far * (1 + t * (2 - t * (6 - 42 * t)))
    return value, slope


def log_softplus(score: Array, softness: float = 0.01) -> tuple[Array, Array]:
    """A signed score as a log utility in the same order, and its derivative."""
    t = score / softness
    inside = np.maximum(t, -30.0)  # below, softplus is exp
    soft = np.logaddexp(0.0, inside)
    return np.log(soft * softness) + t - inside, expit(inside) / soft / softness


def _mills_ratio(z: Array) -> Array:
    """Φ(z) / φ(z), for z up to 37."""
    ratio: Array = erfcx(z * -(0.5**0.5)) * (np.pi / 2) ** 0.5
    return ratio
