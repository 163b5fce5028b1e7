"""What is minimized: COCO's test functions, and models trained on scikit-learn's bundled data."""

from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import cocoex
import numpy as np
from sklearn import datasets
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier

# Chosen by position, before any run: the first and third of each of COCO's five groups, and for mixint the second.
SAMPLE = {"bbob": (1, 3, 6, 8, 10, 12, 15, 17, 20, 22), "bbob-mixint": (2, 7, 11, 16, 21)}
FIRST_INSTANCE = 11


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    integer: bool = False


Space = dict[str, Range | tuple[str, ...]]
Point = dict[str, Any]


@dataclass(frozen=True)
class Objective:
    space: Space
    loss: Callable[[Point], float]


@dataclass(frozen=True)
class Problem:
    suite: str
    name: str
    budget: int
    objective: Callable[[int], Objective]  # of the seed


def coco(suite: str, function: int, dimensions: int, seed: int) -> Objective:
    """Each seed has its own instance, with the optimum elsewhere. The loss is 0 at the optimum."""
    instances = cocoex.Suite(
        suite, f"instances:{FIRST_INSTANCE + seed}", f"dimensions:{dimensions} function_indices:{function}"
    )
    instance = instances.get_problem(0)
    with TemporaryDirectory() as folder, chdir(folder):  # COCO gives its optimum away only as a file
        instance._best_parameter("print")
        optimum = instance(np.loadtxt("._bbob_problem_best_parameter.txt"))
    space: Space = {}
    for i, ends in enumerate(zip(instance.lower_bounds, instance.upper_bounds, strict=True)):
        integer = i < instance.number_of_integer_variables
        space[f"x{i}"] = Range(*map(int if integer else float, ends), integer=integer)
    return Objective(space, lambda point: float(instance([point[name] for name in space]) - optimum))


def cross_validated(space: Space, features: np.ndarray, targets: np.ndarray, loss: Callable[..., float]) -> Objective:
    """`loss(point, train, test)` averaged over three folds, which are the same for every seed."""
    folds = []
    for train, test in KFold(3, shuffle=True, random_state=0).split(features):
        scaled = StandardScaler().fit(features[train]).transform(features)
        folds.append([(scaled[rows], targets[rows]) for rows in (train, test)])
    return Objective(space, lambda point: float(np.mean([loss(point, *fold) for fold in folds])))


def svr_on_diabetes(_seed: int) -> Objective:
    def unexplained_variance(point: Point, train: Any, test: Any) -> float:
        return 1 - SVR(**point).fit(*train).score(*test)

    space: Space = {"C": Range(1e-2, 1e2, log=True), "gamma": Range(1e-4, 10, log=True), "epsilon": Range(0.01, 1.5)}
    features, targets = datasets.load_diabetes(return_X_y=True)
    return cross_validated(space, features, scale(targets), unexplained_variance)


def sgd_on_breast_cancer(_seed: int) -> Objective:
    def cross_entropy(point: Point, train: Any, test: Any) -> float:
        model = SGDClassifier("log_loss", penalty="elasticnet", tol=None, random_state=0, **point).fit(*train)
        return log_loss(test[1], model.predict_proba(test[0]))

    space: Space = {
        "alpha": Range(1e-6, 1, log=True),
        "l1_ratio": Range(0, 1),
        "eta0": Range(1e-4, 1, log=True),
        "max_iter": Range(1, 30, integer=True),
        "learning_rate": ("constant", "invscaling", "optimal"),
    }
    return cross_validated(space, *datasets.load_breast_cancer(return_X_y=True), cross_entropy)


def tree_on_digits(_seed: int) -> Objective:
    def error_rate(point: Point, train: Any, test: Any) -> float:
        return 1 - DecisionTreeClassifier(random_state=0, **point).fit(*train).score(*test)

    space: Space = {
        "max_depth": Range(2, 20, integer=True),
        "min_samples_leaf": Range(1, 64, log=True, integer=True),
        "max_features": Range(0.05, 0.95),
        "ccp_alpha": Range(1e-5, 0.1, log=True),
        "criterion": ("gini", "entropy"),
        "splitter": ("best", "random"),
    }
    return cross_validated(space, *datasets.load_digits(return_X_y=True), error_rate)


def problems(all_functions: bool = False) -> list[Problem]:
    functions = [
        Problem(suite, f"{suite} f{function}", 50, partial(coco, suite, function, 5))
        for suite, sample in SAMPLE.items()
        for function in (range(1, 25) if all_functions else sample)
    ]
    return [
        *functions,
        Problem("tuning", "SVR on diabetes", 40, svr_on_diabetes),
        Problem("tuning", "SGD on breast cancer", 40, sgd_on_breast_cancer),
        Problem("tuning", "tree on digits", 40, tree_on_digits),
    ]
