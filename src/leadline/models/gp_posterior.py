"""A Gaussian process conditioned on data, at fixed hyperparameters.

n observations, m queries, S fantasies
inverse_cholesky   (n, n)    L⁻¹, where L Lᵀ is the covariance of the observations
weights            (n,)      that covariance's inverse times the targets; (S, n) once pending results are fantasized
"""

from copy import copy
from typing import Generic, Self, TypeVar, cast

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from leadline.arrays import Array
from leadline.models.gp_prior import GPPrior, Hyperparameters, Moments, Prior
from leadline.models.kernels import Kernel
from leadline.models.protocol import Dataset, Pullback

JITTER = 1e-11  # of the prior variance: the least noise, and the least posterior variance, that round-off allows

P = TypeVar("P", bound=Prior)


class Conditioned(Generic[P]):
    """Any Gaussian prior after data. Immutable: conditioning on more gives a new one.

    Args:
        mean: The prior's at the data's rows.
        covariance: The prior's among them. It is overwritten.
    """

    def __init__(
        self, prior: P, data: Dataset, hyperparameters: Hyperparameters, mean: Array | float, covariance: Array
    ) -> None:
        self.prior, self.data, self.hyperparameters, self.prior_mean = prior, data, hyperparameters, mean
        self._floor = JITTER * (hyperparameters.signal + hyperparameters.trend + hyperparameters.level)
        covariance.flat[:: len(covariance) + 1] += (
            np.where(np.isnan(data.noise), hyperparameters.noise, data.noise) + self._floor
        )
        self.inverse_cholesky = invert_cholesky(covariance)
        self.whitened = self.inverse_cholesky @ (data.y - mean)
        self.weights = self.whitened @ self.inverse_cholesky

    @property
    def noise(self) -> float:
        return self.hyperparameters.noise

    @property
    def log_likelihood(self) -> float:
        """The log of the marginal likelihood."""
        fit = self.whitened @ self.whitened + len(self.whitened) * np.log(2 * np.pi)
        return float(np.log(self.inverse_cholesky.diagonal()).sum() - fit / 2)

    def predict(self, x: Array) -> tuple[Array, Array]:
        return self.differentiate(x)[:2]

    def predict_targets(self, targets: Array, x: Array) -> tuple[Array, Array]:
        """The (t, m) means that other (t, n) targets at the observed rows would give, and the (m,) deviations."""
        prior, explained, std = self._explain(x)
        return prior.mean + (targets - self.prior_mean) @ self.inverse_cholesky.T @ explained.T, std

    def differentiate(self, x: Array) -> tuple[Array, Array, Pullback]:
        """`predict`, and a function that carries a score's derivatives back to `x`."""
        prior, explained, std = self._explain(x)

        def pullback(by_mean: Array, by_std: Array) -> Array:
            per_std, is_plain = by_std / std, by_mean.ndim == 1
            by_cross = by_mean[:, None] * self.weights if is_plain else by_mean.T @ self.weights
            by_cross -= per_std[:, None] * (explained @ self.inverse_cholesky)
            return prior.pullback(by_mean if is_plain else by_mean.sum(axis=0), by_cross, per_std / 2)

        return prior.mean + self.weights @ prior.cross.T, std, pullback

    def covariance(self, x: Array, others: Array) -> Array:
        """(m, k) between the function's values at the rows of `x` and at those of `others`."""
        with_data, with_others = np.hsplit(self.prior.with_rows(others).moments(x).cross, [len(self.inverse_cholesky)])
        covariance: Array = with_others - with_data @ self.inverse_cholesky.T @ self._explain(others)[1].T
        return covariance

    def fantasize(self, x: Array, draws: Array) -> Self:
        """Conditioned on results at `x` that lie `draws` deviations from what is expected: (len(x),) or (S, len(x))."""
        extended, known = copy(self), len(self.inverse_cholesky)
        extended.prior = cast(P, self.prior.with_rows(x))
        cross = extended.prior.moments(x).cross
        explained = cross[:, :known] @ self.inverse_cholesky.T
        noise = np.where(np.isnan(self.data.noise), self.noise, self.data.noise).mean() + 100 * self._floor
        corner = invert_cholesky(cross[:, known:] - explained @ explained.T + noise * np.eye(len(x)))
        extended.inverse_cholesky = np.zeros((known + len(x),) * 2)
        extended.inverse_cholesky[:known, :known] = self.inverse_cholesky
        extended.inverse_cholesky[known:, :known] = -corner @ explained @ self.inverse_cholesky
        extended.inverse_cholesky[known:, known:] = corner
        seen = np.broadcast_to(self.whitened, (*draws.shape[:-1], known))
        extended.whitened = np.concatenate([seen, draws], axis=-1)
        extended.weights = extended.whitened @ extended.inverse_cholesky
        return extended

    def leave_one_out(self, targets: Array) -> tuple[Array, Array]:
        """For (..., n) targets at the observed rows: the mean of each, given the others, and its (n,) variance."""
        inverse = self.inverse_cholesky
        variance = 1 / np.einsum("ij,ij->j", inverse, inverse)
        return targets - ((targets - self.prior_mean) @ inverse.T) @ inverse * variance, variance

    def _explain(self, x: Array) -> tuple[Moments, Array, Array]:
        """The prior at the queries, their whitened covariances with the observations, and the deviation left."""
        prior = self.prior.moments(x)
        explained = prior.cross @ self.inverse_cholesky.T
        return prior, explained, np.sqrt(np.maximum(prior.variance - np.vecdot(explained, explained), self._floor))


class GPPosterior(Conditioned[GPPrior]):
    """Attributes: gram: The kernel among the observations, which a fit differentiates."""

    def __init__(self, data: Dataset, kernel: Kernel, hyperparameters: Hyperparameters) -> None:
        prior = GPPrior(data, kernel, hyperparameters)
        self.gram = kernel(prior.scaled, prior.scaled)
        super().__init__(prior, data, hyperparameters, 0.0, prior.covariance(self.gram, prior.basis))


def invert_cholesky(covariance: Array) -> Array:
    for jitter in (0.0, 1e-8, 1e-5):
        shifted = covariance + jitter * np.abs(covariance).max() * np.eye(len(covariance)) if jitter else covariance
        root, failed = dpotrf(shifted.T, lower=1)
        if not failed:
            inverse: Array = dtrtri(root, lower=1, overwrite_c=1)[0]
            return inverse
    raise np.linalg.LinAlgError("the covariance is not positive definite")
