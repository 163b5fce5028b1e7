"""A Gaussian process on a few learned mixes of the parameters.

The kernel sees `x @ W` for a (D, k) matrix W, which maximizes the marginal likelihood like any other setting. Unlike a
random embedding, that rules no point out: the search still covers the whole space.
"""

from typing import NamedTuple

import numpy as np

from leadline.arrays import Array
from leadline.models.gp import GP
from leadline.models.gp_posterior import GPPosterior
from leadline.models.gp_prior import Hyperparameters
from leadline.models.kernels import Gram, Kernel
from leadline.models.protocol import Capabilities, Dataset

ITERATIONS = 40
SPREAD = 2.0  # the prior's length of each column of W: an inverse length scale
LOG_VARIANCES = np.array([0.0, -5.0, -4.0])  # the prior's centre for the signal, the trend and the noise
DEVIATIONS = np.array([1.0, 2.0, 2.0])


class Subspace(NamedTuple):
    """The surrogate that `GP(subspace=k)` stands for."""

    gp: GP

    @property
    def capabilities(self) -> Capabilities:
        return self.gp.capabilities._replace(warm_start=False)

    def fit(self, data: Dataset) -> GPPosterior:
        """Starts from the directions in which the mean of a GP on all columns changes most."""
        from scipy.optimize import minimize

        full = self.gp.fit(data)
        slopes = full.differentiate(data.x)[2](np.ones(len(data.y)), np.zeros(len(data.y)))
        directions = np.linalg.eigh(slopes.T @ slopes)[1][:, ::-1][:, : self.gp.subspace]
        found = minimize(
            negative_log_posterior,
            np.append(SPREAD * directions, LOG_VARIANCES),
            args=(data, full.prior.kernel),
            method="L-BFGS-B",
            jac=True,
            bounds=[(None, None)] * directions.size + [(-15.0, 5.0)] * 3,
            options={"maxiter": ITERATIONS},
        )
        return _posterior(found.x, data, full.prior.kernel)


class Projected(NamedTuple):
    kernel: Kernel
    matrix: Array

    def __call__(self, a: Array, b: Array) -> "ProjectedGram":
        return ProjectedGram(self.kernel(a @ self.matrix, b @ self.matrix), self.matrix)

    def frequencies(self, count: int, columns: int, rng: np.random.Generator) -> Array | None:
        inner = self.kernel.frequencies(count, self.matrix.shape[1], rng)
        return None if inner is None else inner @ self.matrix.T


class ProjectedGram(NamedTuple):
    inner: Gram
    matrix: Array

    @property
    def values(self) -> Array:
        return self.inner.values

    def input_gradient(self, weights: Array) -> Array:
        return self.inner.input_gradient(weights) @ self.matrix.T

    def length_scale_gradient(self, weights: Array) -> Array:
        raise TypeError("the matrix takes the place of length scales")


def negative_log_posterior(theta: Array, data: Dataset, kernel: Kernel) -> tuple[float, Array]:
    """With its gradient. `theta` is W, flattened, and then the logs of the three variances."""
    posterior = _posterior(theta, data, kernel)
    gram, basis, hyperparameters = posterior.gram, posterior.prior.basis, posterior.hyperparameters
    assert isinstance(gram, ProjectedGram)
    by_covariance = (
        posterior.inverse_cholesky.T @ posterior.inverse_cholesky - np.outer(posterior.weights, posterior.weights)
    ) / 2
    by_matrix = 2 * hyperparameters.signal * posterior.prior.scaled.T @ gram.inner.input_gradient(by_covariance)
    by_variances = (
        hyperparameters.signal * np.vdot(by_covariance, gram.values),
        hyperparameters.trend * np.vdot(by_covariance @ basis, basis),
        hyperparameters.noise * by_covariance.diagonal() @ np.isnan(data.noise),
    )
    offset = theta - np.append(np.zeros(by_matrix.size), LOG_VARIANCES)
    by_prior = offset / np.append(np.full(by_matrix.size, SPREAD**2 / len(by_matrix)), DEVIATIONS**2)
    return offset @ by_prior / 2 - posterior.log_likelihood, np.append(by_matrix, by_variances) + by_prior


def _posterior(theta: Array, data: Dataset, kernel: Kernel) -> GPPosterior:
    columns = data.x.shape[1]
    hyperparameters = Hyperparameters(np.ones(columns), *np.exp(theta[-3:]).tolist())
    return GPPosterior(data, Projected(kernel, theta[:-3].reshape(columns, -1)), hyperparameters)
