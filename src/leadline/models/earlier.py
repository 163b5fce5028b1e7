"""One Gaussian process of all the earlier studies: what they have in common, and what is each one's own.

    study k = √a · common(x) + √(1 − a) · ownₖ(x) + levelₖ + noise

All parts have the same kernel, and `a` is the studies' agreement. The common part is known through its values at some
inducing points, given which the studies are independent (PITC; Quiñonero-Candela and Rasmussen, 2005). That is exact
while every trial is such a point, and its cost is linear in the number of studies.

K earlier studies, M inducing points, n trials of one study, m queries
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leadline.arrays import Array
from leadline.defaults import DEFAULTS
from leadline.models.gp_fit import fit_shared_hyperparameters
from leadline.models.gp_posterior import invert_cholesky
from leadline.models.gp_prior import GPPrior
from leadline.models.kernels import MATERN52
from leadline.models.protocol import Dataset

INDUCING_POINTS = 150
FITTED_STUDIES, FITTED_TRIALS = 5, 64  # what the hyperparameters and the agreement are fitted to
AGREEMENTS = (0.1, 0.35, 0.6, 0.85)
NUGGET = 1e-4  # of the inducing points, some of which coincide


class EarlierModel:
    """Its vectors and matrices apply to the (m, M) covariances of queries with the inducing points.

    Args:
        studies: Each one's trials, best first, or None where it knows nothing.

    Attributes:
        prior: That of each part, with the inducing points as its rows.
        inducing: Those points, which are trials, and their targets.
        best: The best trial of each study, as rows of model inputs.
        common: (M,) gives the mean of the common part.
        explained: (M, M) gives what the trials take from its covariance.
        own: (K, M) gives the mean of each study's own part, for the studies that know something.
        whole: (K, M) gives the mean of each of those studies.
    """

    def __init__(self, studies: Sequence[Dataset | None]) -> None:
        known = [study for study in studies if study is not None]
        self.informed, self.trials = np.array([study is not None for study in studies]), sum(len(s.y) for s in known)
        largest = sorted(known, key=lambda study: -len(study.y))[:FITTED_STUDIES]
        sample = [_some(study, FITTED_TRIALS) for study in largest]
        fitted = fit_shared_hyperparameters(sample, MATERN52)
        self.hyperparameters = fitted._replace(noise=max(fitted.noise, DEFAULTS.transfer_noise))

        shares = [_some(study, -(-INDUCING_POINTS // len(known))) for study in known[:INDUCING_POINTS]]
        x, y = np.vstack([share.x for share in shares]), np.concatenate([share.y for share in shares])
        self.inducing, self.best = Dataset(known[0].inputs, x, y, np.zeros(len(y))), np.array([s.x[0] for s in known])
        self.prior = GPPrior(self.inducing, MATERN52, self.hyperparameters._replace(level=0.0))
        self._whitening = invert_cholesky(self.prior.moments(x).cross + NUGGET * np.eye(len(x)))

        self.agreement = 1.0
        if len(known) > 1:
            blocks = [self._block(study) for study in sample]
            self.agreement = max(AGREEMENTS, key=lambda agreement: _solve(blocks, agreement).log_likelihood)
        solved = _solve([self._block(study) for study in known], self.agreement)
        self.common, self.own, root = (part @ self._whitening for part in (solved.common, solved.own, solved.root))
        self.whole: Array = self.agreement**0.5 * self.common + self.own
        self.explained: Array = self._whitening.T @ self._whitening - root.T @ root

    def means(self, x: Array) -> Array:
        """(K, m): what each study would have given; 0 for one that knows nothing."""
        means = np.zeros((len(self.informed), len(x)))
        means[self.informed] = self.whole @ self.prior.moments(x).cross.T
        return means

    def _block(self, study: Dataset) -> "_Block":
        inducing, among = np.hsplit(self.prior.with_rows(study.x).moments(study.x).cross, [len(self._whitening)])
        among = among + self.hyperparameters.level + self.hyperparameters.noise * np.eye(len(among))
        return _Block(study.y, among, inducing @ self._whitening.T)


class _Block(NamedTuple):
    """One study's (n,) targets, their (n, n) covariance, and their (n, M) one with the whitened inducing values."""

    y: Array
    covariance: Array
    loadings: Array


class _Solved(NamedTuple):
    """The whitened inducing values' posterior. The common part's has the covariance rootᵀ root."""

    common: Array
    root: Array
    own: Array
    log_likelihood: float


def _solve(blocks: Sequence[_Block], agreement: float) -> _Solved:
    whitened, log_likelihood = [], 0.0
    for y, covariance, loadings in blocks:
        inverse = invert_cholesky(covariance - agreement * loadings @ loadings.T)
        whitened.append((inverse @ y, inverse @ loadings))
        log_likelihood += np.log(inverse.diagonal()).sum()
    y, loadings = map(np.concatenate, zip(*whitened, strict=True))
    root = invert_cholesky(agreement * loadings.T @ loadings + np.eye(loadings.shape[1]))
    projected = agreement**0.5 * root @ (y @ loadings)
    common = projected @ root
    own = [(1 - agreement) * (y - agreement**0.5 * loadings @ common) @ loadings for y, loadings in whitened]
    log_likelihood += (projected @ projected - y @ y) / 2 + np.log(root.diagonal()).sum()
    return _Solved(common, root, np.array(own), float(log_likelihood))


def _some(study: Dataset, most: int) -> Dataset:
    """At most so many trials, more of them from the better end."""
    if len(study.y) <= most:
        return study
    steps = np.arange(most)
    rows = steps + ((len(study.y) - most) * (steps / max(most - 1, 1)) ** 2).astype(int)
    return study._replace(x=study.x[rows], y=study.y[rows], noise=study.noise[rows])
