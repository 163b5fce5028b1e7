"""scikit-learn's bundled and generated data, standardized and split in halves for training and validation."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import scale


@dataclass(frozen=True)
class Data:
    train: tuple[np.ndarray, np.ndarray]
    validation: tuple[np.ndarray, np.ndarray]


def classification(features: np.ndarray, targets: np.ndarray, rows: int | None = None) -> Data:
    order = np.random.default_rng(0).permutation(len(targets))[:rows]
    features = scale(features)
    return Data(*((features[half], targets[half]) for half in np.array_split(order, 2)))


def regression(features: np.ndarray, targets: np.ndarray) -> Data:
    return classification(features, scale(targets))


def in_other_units(data: Data, factor: float) -> Data:
    (features, targets), (held_features, held_targets) = data.train, data.validation
    return replace(data, train=(factor * features, targets), validation=(factor * held_features, held_targets))


def digits(rows: int, classes: range = range(10)) -> Data:
    features, targets = datasets.load_digits(return_X_y=True)
    kept = np.isin(targets, classes)
    return classification(features[kept], targets[kept], rows)


def breast_cancer() -> Data:
    return classification(*datasets.load_breast_cancer(return_X_y=True))


def diabetes() -> Data:
    return regression(*datasets.load_diabetes(return_X_y=True))


def friedman(rows: int, noise: float, seed: int = 100) -> Data:
    return regression(*datasets.make_friedman1(rows, noise=noise, random_state=seed))


def hastie(rows: int) -> Data:
    return classification(*datasets.make_hastie_10_2(rows, random_state=100))


def clusters(rows: int, seed: int = 100) -> Data:
    return classification(*datasets.make_classification(rows, 20, n_informative=8, flip_y=0.03, random_state=seed))
