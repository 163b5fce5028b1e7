"""From the numbers that describe a choice's values to model inputs. They may be hundreds, and mostly useless."""

import numpy as np

from leadline.arrays import Array
from leadline.models.warps import mid_ranks

ALIKE = 0.95  # descriptors with a higher correlation are merged
MOST_COLUMNS = 300  # more are replaced by their principal components


def distinct_descriptors(features: Array) -> Array:
    """(values, columns) centred, with a total variance of 1. It has no columns where all descriptors are constant."""
    features = features / np.maximum(np.abs(features).max(axis=0), 1e-300)
    features = features[:, np.ptp(features, axis=0) > 1e-12]
    if not features.size:
        return np.empty((len(features), 0))
    ranks = np.apply_along_axis(mid_ranks, 0, features)  # or one extreme value makes all the others alike
    columns = _merged((ranks - 0.5) / ranks.std(axis=0))
    if columns.shape[1] > MOST_COLUMNS:
        left, singular, _ = np.linalg.svd(columns, full_matrices=False)
        columns = (left * singular)[:, : min(MOST_COLUMNS, len(columns) - 1)]
    scaled: Array = columns / np.sqrt(columns.var(axis=0).sum())
    return scaled


def _merged(standard: Array) -> Array:
    """The mean of each cluster of correlated columns. A large one counts more, but cannot drown all the others."""
    merged: list[Array] = []
    while standard.shape[1] and len(merged) <= MOST_COLUMNS:
        correlations = standard[:, 0] @ standard / len(standard)
        alike = np.abs(correlations) > ALIKE
        merged.append((standard[:, alike] * np.sign(correlations[alike])).mean(axis=1) * alike.sum() ** 0.25)
        standard = standard[:, ~alike]
    return np.column_stack([*merged, standard])
