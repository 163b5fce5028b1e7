"""What the network is told about earlier studies, besides the view of the process that builds on them."""

import numpy as np

from leadline.arrays import Array
from leadline.models.kernels import squared_distances
from leadline.models.transfer import Relation
from leadline.models.warps import rank_correlation


def earlier_view(relation: Relation, x: Array) -> tuple[Array, Array]:
    """The (·, m) features of the candidates and those of the history. The last of the m + 1 rows is the incumbent."""
    prior, data = relation.transferred.prior, relation.transferred.data
    earlier, size = prior.earlier, data.inputs.dimensions
    _, inducing, variance, _ = earlier.prior.moments(x)
    means = earlier.whole @ inducing.T
    mean, lowest = means.mean(axis=0), earlier.inducing.y.min()
    distances = np.sqrt(squared_distances(x, earlier.inducing.x) / size)
    nearness = 1 / np.square(np.square(distances + 1e-3))
    own = np.array(
        [
            mean,
            mean - lowest,
            np.arcsinh(3 * (mean - mean[-1])),
            means.min(axis=0),
            means.std(axis=0),
            np.log(np.maximum(variance - np.vecdot(inducing @ earlier.explained, inducing), 1e-3)) / 2 + 1,
            np.log(distances.min(axis=1) + 0.01) + 2,
            np.log(squared_distances(x, earlier.best).min(axis=1) / size + 1e-4) / 2 + 2,
            nearness @ earlier.inducing.y / nearness.sum(axis=1),
            (distances.min(axis=1) < 1e-3) * (1 - earlier.inducing.y[distances.argmin(axis=1)]),
        ]
    )
    expected = np.asarray(relation.transferred.prior_mean) / (prior.correlation * prior.amplitude)
    shared = [
        np.arcsinh(relation.log_odds),
        np.tanh(relation.log_odds) * 2,
        2 * prior.correlation,
        np.log(prior.amplitude),
        2 * earlier.agreement - 1,
        np.log(len(earlier.own)),
        np.log(earlier.trials / len(earlier.own) / 30),
        np.log(earlier.hyperparameters.noise) + 2,
        np.log(earlier.hyperparameters.signal),
        2 * rank_correlation(expected, data.y),
        np.log(expected.std() + 0.02) + 1,
        expected.mean(),
    ]
    return own[:, :-1], np.concatenate([shared, own[[1, 5, 6, 7], -1]])
