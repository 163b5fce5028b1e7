"""The most probable hyperparameters of a Gaussian process, by Newton's method.

The curvature is the average of the observed and the expected information, ½ (∂ᵢK α)ᵀ K⁻¹ (∂ⱼK α). It costs less than
the gradient does, and so a fit needs few factorizations.

theta   (g + 3,)   logs of g length scales, then of the signal, trend and noise variances
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from scipy.linalg.lapack import dposv

from leadline.arrays import Array
from leadline.defaults import DEFAULTS
from leadline.models.gp_posterior import GPPosterior
from leadline.models.gp_prior import Hyperparameters
from leadline.models.kernels import Kernel
from leadline.models.protocol import Dataset

MOST_STEPS = 12
LONGEST_STEP = 1.5  # in any one log
ENOUGH = 0.05  # a smaller expected gain in log probability ends the fit
TAIL = 4.0  # degrees of freedom of the prior on long length scales: an idle parameter may switch off

Fit = TypeVar("Fit")


def fit_hyperparameters(
    data: Dataset, kernel: Kernel, ard: bool, start: Hyperparameters | None, steps: int
) -> GPPosterior:
    if start is not None and steps == 0:
        return GPPosterior(data, kernel, start)
    objective = NegativeLogPosterior(data, kernel, ard)
    return _newton(objective, objective.centre if start is None else objective.pack(start), steps, objective)


def fit_shared_hyperparameters(studies: Sequence[Dataset], kernel: Kernel) -> Hyperparameters:
    """The most probable ones for several independent functions on the same inputs."""
    parts = [NegativeLogPosterior(data, kernel, ard=True, prior_share=1 / len(studies)) for data in studies]
    return _newton(_Sum(parts), parts[0].centre, MOST_STEPS, parts[0])[0].hyperparameters


def _newton(objective: "_Objective[Fit]", theta: Array, steps: int, limits: "NegativeLogPosterior") -> Fit:
    posterior, loss = objective.loss(theta)
    for _ in range(steps):
        gradient, sensitivity, curvature = objective.derivatives(theta, posterior)
        move = -_solve(sensitivity, curvature, gradient)
        if -gradient @ move < 2 * ENOUGH:
            break
        move *= min(1.0, LONGEST_STEP / np.abs(move / limits.stride).max())
        for share in (1.0, 0.3):
            tried = np.minimum(np.maximum(theta + share * move, limits.lowest), limits.highest)
            candidate, new_loss = objective.loss(tried)
            if new_loss < loss:
                break
        else:
            break
        theta, posterior, gain, loss = tried, candidate, loss - new_loss, new_loss
        if gain < ENOUGH:
            break
    return posterior


class NegativeLogPosterior:
    """The negative log of the marginal likelihood times the priors, as a function of `theta`."""

    def __init__(self, data: Dataset, kernel: Kernel, ard: bool, prior_share: float = 1.0) -> None:
        self.data, self.kernel, self.prior_share = data, kernel, prior_share
        cube = data.inputs.cube
        self.owner = data.inputs.group if ard else np.zeros_like(data.inputs.owner)
        typical = DEFAULTS.length_scale * data.inputs.dimensions**0.5
        lengths = np.where(cube.categorical, DEFAULTS.category_length_scale, typical) if ard else np.array([typical])
        if ard:  # a rough level is worth having only if it resembles the full one
            lengths[cube.is_fidelity] = 2.0
            lengths = lengths[data.inputs.group_owner]
        self.groups = len(lengths)
        variances = [0.5, DEFAULTS.log_trend_variance, DEFAULTS.log_noise_variance]
        self.centre = np.concatenate([np.log(lengths * data.smoothness), variances])
        self.deviation = np.concatenate([np.ones(self.groups), [1.5, 1.5, 4.0]])
        self.stride = np.concatenate([np.ones(self.groups), [1.5, 1.5, 2.5]])
        self.lowest, self.highest = self.centre - 7, self.centre + 7
        self.lowest[-1], self.highest[-1] = -21.0, 1.0
        self.learned = np.isnan(data.noise)
        self._order = np.argsort(self.owner, kind="stable")
        self._starts = np.searchsorted(self.owner[self._order], np.arange(self.groups))

    def pack(self, hyperparameters: Hyperparameters) -> Array:
        lengths = hyperparameters.lengths[self._order[self._starts]]
        theta: Array = np.log(
            np.concatenate([lengths, [hyperparameters.signal, hyperparameters.trend, hyperparameters.noise]])
        )
        return theta

    def loss(self, theta: Array) -> tuple[GPPosterior, float]:
        positive = np.exp(theta)
        posterior = GPPosterior(self.data, self.kernel, Hyperparameters(positive[self.owner], *positive[-3:].tolist()))
        squared, heavy = self._deviations(theta)
        penalty = np.where(heavy, (TAIL + 1) * np.log1p(squared / TAIL), squared).sum() / 2
        return posterior, self.prior_share * float(penalty) - posterior.log_likelihood

    def derivatives(self, theta: Array, posterior: GPPosterior) -> tuple[Array, Array, Array]:
        """The gradient, and the curvature in two parts: `sensitivity`ᵀ `sensitivity`, and the priors' diagonal."""
        gram, basis, alpha = posterior.gram, posterior.prior.basis, posterior.weights
        hyperparameters = posterior.hyperparameters
        precision = posterior.inverse_cholesky.T @ posterior.inverse_cholesky
        # One row for each observation, and ∂K α in each column; below them, the trace of K⁻¹ ∂K.
        by_lengths = (
            np.vstack([gram.length_scale_gradient(alpha), gram.length_scale_gradient(precision).sum(axis=0)])
            * hyperparameters.signal
        )
        if len(described := self.data.inputs.descriptors):  # their main effects grow as their length scales shrink
            linear = basis[:, described]
            by_trend = np.vstack([linear * (alpha @ linear), (precision @ linear * linear).sum(axis=0)])
            by_lengths[:, described] -= 2 * hyperparameters.trend * by_trend
        changes = np.empty((len(alpha) + 1, len(theta)))
        changes[:, :-3] = np.add.reduceat(by_lengths[:, self._order], self._starts, axis=1)
        changes[:-1, -3], changes[-1, -3] = gram.values @ alpha, np.vdot(gram.values, precision)
        changes[:-1, -2], changes[-1, -2] = basis @ (alpha @ basis), np.vdot(precision @ basis, basis)
        changes[:-1, -1], changes[-1, -1] = alpha * self.learned, precision.diagonal() @ self.learned
        changes[:, -3:] *= (hyperparameters.signal, hyperparameters.trend, hyperparameters.noise)
        squared, heavy = self._deviations(theta)
        curvature = self.prior_share * np.where(heavy, (TAIL + 1) / (TAIL + squared), 1.0) / self.deviation**2
        gradient = (changes[-1] - alpha @ changes[:-1]) / 2 + curvature * (theta - self.centre)
        return gradient, posterior.inverse_cholesky @ changes[:-1] * 0.5**0.5, curvature

    def _deviations(self, theta: Array) -> tuple[Array, Array]:
        z = (theta - self.centre) / self.deviation
        heavy = z > 0
        heavy[self.groups :] = False
        return z * z, heavy


class _Objective(Protocol[Fit]):
    def loss(self, theta: Array) -> tuple[Fit, float]: ...

    def derivatives(self, theta: Array, fit: Fit, /) -> tuple[Array, Array, Array]: ...


class _Sum(NamedTuple):
    parts: Sequence[NegativeLogPosterior]

    def loss(self, theta: Array) -> tuple[Sequence[GPPosterior], float]:
        posteriors, losses = zip(*[part.loss(theta) for part in self.parts], strict=True)
        return posteriors, sum(losses)

    def derivatives(self, theta: Array, posteriors: Sequence[GPPosterior]) -> tuple[Array, Array, Array]:
        each = [part.derivatives(theta, posterior) for part, posterior in zip(self.parts, posteriors, strict=True)]
        gradients, sensitivities, curvatures = zip(*each, strict=True)
        return np.sum(gradients, axis=0), np.vstack(sensitivities), np.sum(curvatures, axis=0)


def _solve(factor: Array, diagonal: Array, vector: Array) -> Array:
    """(factorᵀ factor + diag(diagonal))⁻¹ vector, through the smaller of the two square matrices."""
    if factor.shape[1] <= factor.shape[0] + 20:
        solved: Array = dposv(factor.T @ factor + np.diag(diagonal), vector)[1]
        return solved
    spread = factor / diagonal
    inner: Array = dposv(spread @ factor.T + np.eye(len(factor)), spread @ vector)[1]
    return vector / diagonal - inner @ spread
