"""The Gaussian process, as users name it."""

from dataclasses import dataclass
from typing import Any

from leadline.errors import InvalidValue
from leadline.models.gp_fit import fit_settings
from leadline.models.gp_posterior import GPPosterior, GPSettings
from leadline.models.kernels import MATERN52
from leadline.models.protocol import Dataset
from leadline.space.plain import flag


@dataclass(frozen=True)
class GP:
    """A Gaussian process with a learned trend and learned noise: the default surrogate.

    Args:
        kernel: How fast the correlation between two points falls with their distance.
        ard: Learn one length scale for each parameter, and so which ones matter. False shares one.
    """

    kernel: Any = "matern52"
    ard: bool = True

    def __post_init__(self) -> None:
        flag(self.ard, "ard= of GP")
        if self.kernel != "matern52":
            raise InvalidValue(f"kernel={self.kernel!r} is unknown.")

    def fit(self, data: Dataset, start: GPSettings | None = None, steps: int = 12) -> GPPosterior:
        """The posterior under the most probable settings, reached from `start` in at most `steps` Newton steps."""
        return fit_settings(data, MATERN52, self.ard, start, steps)
