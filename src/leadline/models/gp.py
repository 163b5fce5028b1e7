"""The Gaussian process, as users name it."""

from dataclasses import dataclass
from typing import Any

from leadline.errors import InvalidType, InvalidValue, near_match
from leadline.models.additive import Additive
from leadline.models.gp_fit import MOST_STEPS, fit_hyperparameters
from leadline.models.gp_posterior import GPPosterior
from leadline.models.gp_prior import Hyperparameters
from leadline.models.kernels import MATERN12, MATERN32, MATERN52, RBF, Kernel
from leadline.models.own_kernel import OwnKernel
from leadline.models.periodic import Periodic
from leadline.models.protocol import Capabilities, Dataset
from leadline.validation import finite_number, flag, whole_number

KERNELS: dict[str, Kernel] = {
    "matern52": MATERN52,
    "matern32": MATERN32,
    "matern12": MATERN12,
    "rbf": RBF,
    "periodic": Periodic(),
    "additive": Additive(),
}


@dataclass(frozen=True)
class GP:
    """A Gaussian process with a learned trend and learned noise: the default surrogate.

    Args:
        kernel: How the correlation between two points falls with their distance. From smooth to rough: "rbf",
            "matern52", "matern32", "matern12". "periodic" learns the periods of a function that repeats, and
            "additive" sums one effect for each parameter. Your own is a function `(a, b) -> matrix`, such as a
            scikit-learn kernel; it gets rows that were already divided by the learned length scales.
        ard: Learn one length scale for each parameter, and so which ones matter. False shares one.
        mean: What you expect of the objective before any trial, in its units: a number, or a cheap function that takes
            the parameters as the objective does. The process then models the difference.
        subspace: Model the objective as a function of this many learned linear combinations of the parameters. It
            rarely pays: see the toolbox's figures.
    """

    kernel: Any = "matern52"
    ard: bool = True
    mean: Any = None
    subspace: int | None = None

    def __post_init__(self) -> None:
        def keep(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        keep("ard", flag(self.ard, "ard= of GP"))
        rule = f"kernel={self.kernel!r} must be one of {', '.join(KERNELS)}, or a function (a, b) -> matrix."
        if isinstance(self.kernel, str):
            if self.kernel.lower() not in KERNELS:
                raise InvalidValue(rule + near_match(self.kernel, KERNELS))
            keep("kernel", self.kernel.lower())
        elif isinstance(self.kernel, type) or not callable(self.kernel):
            raise InvalidType(rule)
        if self.mean is not None and not callable(self.mean):
            keep("mean", finite_number(self.mean, "mean= of GP (if not a function of the parameters)"))
        if self.subspace is not None:
            keep("subspace", whole_number(self.subspace, "subspace= of GP", 1))

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            cheap_gradient=not callable(self.mean),
            warm_start=True,
            leave_one_out=True,
            learned_acquisition=self.kernel == "matern52" and self.ard and self.mean is None and not self.subspace,
            prior_mean=self.mean,
        )

    def fit(self, data: Dataset, start: Hyperparameters | None = None, steps: int = MOST_STEPS) -> GPPosterior:
        """The posterior at the most probable hyperparameters, at most `steps` Newton steps from `start`."""
        kernel = KERNELS[self.kernel] if isinstance(self.kernel, str) else OwnKernel(self.kernel)
        if start is None and isinstance(kernel, Periodic):
            start = kernel.first_hyperparameters(data, self.ard)
        return fit_hyperparameters(data, kernel, self.ard, start, steps)
