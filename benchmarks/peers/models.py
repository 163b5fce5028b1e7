"""The models that are tuned, each with ranges of the kind that tutorials and their readers write."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer
from sklearn.svm import SVC, NuSVR
from sklearn.tree import DecisionTreeRegressor

from .data import Data
from .interface import Point, Range, Results, Space

Log = partial(Range, log=True)
Int = partial(Range, integer=True)
Metric = Callable[[Any, np.ndarray, np.ndarray], float]
EXPONENTS = {"log2": 2.0, "log10": 10.0}  # the range "log10_alpha" is that of alpha's exponent


def error_rate(model: Any, features: np.ndarray, targets: np.ndarray) -> float:
    return np.mean(model.predict(features) != targets)


def squared_error(model: Any, features: np.ndarray, targets: np.ndarray) -> float:
    return np.mean((model.predict(features) - targets) ** 2)


def log_loss(model: Any, features: np.ndarray, targets: np.ndarray) -> float:
    chances = model.predict_proba(features)[targets[:, None] == model.classes_]
    return -np.mean(np.log(np.maximum(chances, 1e-15)))


def brier_score(model: Any, features: np.ndarray, targets: np.ndarray) -> float:
    return np.mean((model.predict_proba(features) - (targets[:, None] == model.classes_)) ** 2)


def without_exponents(point: Point) -> Point:
    arguments = {}
    for name, value in point.items():
        prefix, _, rest = name.partition("_")
        arguments.update({rest: EXPONENTS[prefix] ** value} if prefix in EXPONENTS else {name: value})
    return arguments


@dataclass(frozen=True)
class Model:
    build: Callable[..., Any]
    metric: Metric
    space: Space
    size: Callable[[Any], int] | None = None  # of the fitted model

    def evaluate(self, data: Data, point: Point) -> Results:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            fitted = self.build(**without_exponents(point)).fit(*data.train)
            results = {"loss": float(self.metric(fitted, *data.validation))}
        return results | ({"size": float(self.size(fitted))} if self.size else {})


def lightgbm(kind: type, **fixed: Any) -> Callable[..., Any]:
    return partial(kind, subsample_freq=1, max_bin=63, n_jobs=1, verbose=-1, random_state=0, **fixed)


def network(kind: type, width: int, depth: int = 1, **rest: Any) -> Any:
    return kind(hidden_layer_sizes=(width,) * depth, max_iter=12, random_state=0, **rest)


SVM = Model(SVC, error_rate, {"log2_C": Range(-5, 15), "log2_gamma": Range(-15, 3)}, lambda svm: svm.n_support_.sum())
NU_SVR = Model(
    partial(NuSVR, max_iter=5000), squared_error, {"nu": Range(0.05, 1), "C": Log(0.01, 100), "gamma": Log(1e-4, 1)}
)
KERNEL_RIDGE = Model(
    KernelRidge,
    squared_error,
    {"log10_alpha": Range(-6, 2), "log10_gamma": Range(-5, 1), "kernel": ("rbf", "laplacian")},
)
NEIGHBOURS = Model(
    lambda k, **rest: make_pipeline(SelectKBest(k=k), KNeighborsClassifier(**rest)),
    brier_score,
    {"k": Int(1, 30), "n_neighbors": Int(1, 50), "weights": ("uniform", "distance"), "p": Int(1, 2)},
)
PCA_LOGISTIC = Model(
    lambda n_components, C: make_pipeline(PCA(n_components, svd_solver="covariance_eigh"), LogisticRegression(C=C)),
    log_loss,
    {"n_components": Int(2, 60), "C": Log(1e-4, 1e4)},
)
POLYNOMIAL_NET = Model(
    lambda degree, **rest: make_pipeline(PolynomialFeatures(degree), ElasticNet(max_iter=100, **rest)),
    squared_error,
    {"degree": Int(1, 3), "log10_alpha": Range(-4, 1), "l1_ratio": Range(0, 1)},
    lambda pipeline: np.count_nonzero(pipeline[-1].coef_),
)
SGD = Model(
    lambda loss_function, **rest: SGDClassifier(loss_function, max_iter=5, tol=None, random_state=0, **rest),
    error_rate,
    {
        "alpha": Log(1e-6, 0.1),
        "eta0": Log(1e-4, 1),
        "loss_function": ("hinge", "log_loss", "modified_huber"),
        "learning_rate": ("constant", "optimal", "invscaling"),
    },
)
SPLINES = Model(
    lambda alpha, **rest: make_pipeline(SplineTransformer(**rest), Ridge(alpha)),
    squared_error,
    {"n_knots": Int(2, 20), "degree": Int(1, 4), "alpha": Log(1e-4, 100), "knots": ("uniform", "quantile")},
)
TREE = Model(
    partial(DecisionTreeRegressor, random_state=0),
    squared_error,
    {
        "max_depth": Int(2, 20),
        "min_samples_leaf": Int(1, 50),
        "max_features": Range(0.1, 1),
        "ccp_alpha": Log(1e-5, 0.1),
    },
    DecisionTreeRegressor.get_n_leaves,
)
FOREST_SPACE: Space = {
    "max_depth": Int(2, 32),
    "min_samples_split": Int(2, 20),
    "min_samples_leaf": Int(1, 20),
    "max_features": Range(0.1, 0.999),
}
RANDOM_FOREST = Model(
    partial(RandomForestClassifier, 10, random_state=0), brier_score, FOREST_SPACE | {"criterion": ("gini", "entropy")}
)
EXTRA_TREES = Model(partial(ExtraTreesRegressor, 12, random_state=0), squared_error, FOREST_SPACE)
GRADIENT_BOOSTING = Model(
    partial(GradientBoostingClassifier, n_estimators=15, random_state=0),
    log_loss,
    {
        "learning_rate": Log(0.01, 1),
        "max_depth": Int(1, 8),
        "min_samples_leaf": Int(1, 50),
        "subsample": Range(0.5, 1),
        "max_features": Range(0.1, 1),
    },
)
LIGHTGBM = Model(
    lightgbm(LGBMClassifier, n_estimators=30),
    log_loss,
    {
        "learning_rate": Log(0.005, 0.5),
        "num_leaves": Int(2, 256),
        "min_child_samples": Int(5, 100),
        "colsample_bytree": Range(0.4, 1),
        "subsample": Range(0.4, 1),
        "reg_alpha": Log(1e-8, 10),
        "reg_lambda": Log(1e-8, 10),
    },
)
LIGHTGBM_BY_EXPONENTS = Model(
    lightgbm(LGBMRegressor, n_estimators=30),
    squared_error,
    {
        "log10_learning_rate": Range(-3, 0),
        "max_depth": Int(1, 10),
        "min_child_samples": Int(2, 60),
        "colsample_bytree": Range(0.3, 1),
        "log10_reg_alpha": Range(-4, 2),
        "log10_reg_lambda": Range(-4, 2),
    },
)
LIGHTGBM_LINEAR_RANGES = Model(
    lightgbm(LGBMClassifier),
    log_loss,
    {
        "n_estimators": Int(10, 60),
        "learning_rate": Range(0.01, 0.3),
        "num_leaves": Int(8, 64),
        "max_depth": Int(3, 12),
        "min_child_weight": Range(1, 20),
        "min_split_gain": Range(0, 1),
        "subsample": Range(0.5, 1),
        "colsample_bytree": Range(0.5, 1),
        "reg_lambda": Range(0, 10),
    },
)
NETWORK = Model(
    partial(network, MLPClassifier),
    log_loss,
    {
        "width": Int(8, 64, log=True),
        "depth": Int(1, 2),
        "learning_rate_init": Log(1e-4, 0.1),
        "alpha": Log(1e-6, 1),
        "batch_size": Int(32, 256, log=True),
        "activation": ("relu", "tanh"),
    },
)
NETWORK_BY_EXPONENTS = Model(
    partial(network, MLPRegressor),
    squared_error,
    {
        "width": Int(8, 64),
        "log10_learning_rate_init": Range(-4, -0.5),
        "log10_alpha": Range(-6, 0),
        "beta_1": Range(0.5, 0.99),
        "batch_size": Int(32, 200),
    },
)
