"""BayesSearchCV beside RandomizedSearchCV (trials needed) and scikit-optimize's BayesSearchCV (time of its own)."""

import argparse
import time
import warnings

import numpy as np
import skopt
from lightgbm import LGBMClassifier
from scipy.stats import loguniform, randint, uniform
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_limits

from leadline.sklearn import BayesSearchCV

TRIALS = 60
FOLDS = KFold(3, shuffle=True, random_state=0)


def scaled(model):
    return Pipeline([("scale", StandardScaler()), ("model", model)])


PROBLEMS = {  # data set: what is tuned, the estimator, its space, the score
    "breast_cancer": (
        "SVM",
        scaled(SVC()),
        {"model__C": loguniform(1e-3, 1e3), "model__gamma": loguniform(1e-6, 10)},
        "roc_auc",
    ),
    "diabetes": (
        "SVR",
        scaled(SVR()),
        {"model__C": loguniform(0.1, 1e3), "model__gamma": loguniform(1e-4, 10), "model__epsilon": uniform(0, 80)},
        "r2",
    ),
    "digits": (
        "PCA and SVM",
        Pipeline([("pca", PCA(svd_solver="covariance_eigh")), ("model", SVC())]),
        {"pca__n_components": randint(2, 65), "model__C": loguniform(1e-2, 1e3), "model__gamma": loguniform(1e-6, 0.1)},
        "accuracy",
    ),
    "iris": (
        "one of three models",
        scaled(LogisticRegression()),
        [
            {"model": [LogisticRegression()], "model__C": loguniform(1e-3, 1e4)},
            {"model": [LinearDiscriminantAnalysis(solver="lsqr")], "model__shrinkage": uniform(0, 1)},
            {"model": [KNeighborsClassifier()], "model__n_neighbors": randint(1, 50), "model__p": [1, 2]},
        ],
        "neg_log_loss",
    ),
    "wine": (
        "LightGBM",
        LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1),
        {
            "learning_rate": loguniform(0.01, 1),
            "num_leaves": randint(2, 17),
            "min_child_samples": randint(1, 50),
            "colsample_bytree": uniform(0.1, 0.9),
            "reg_lambda": loguniform(1e-4, 100),
        },
        "neg_log_loss",
    ),
}


def load(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return X[:600], y[:600]


def compare_trials(name, seeds):
    """Prints when, for each seed, our best score first equals random search's best of all its trials."""
    (model, estimator, space, scoring), data = PROBLEMS[name], load(name)
    needed, bests = [], []
    for seed in range(seeds):
        theirs, ours = (
            kind(estimator, space, n_iter=TRIALS, cv=FOLDS, scoring=scoring, refit=False, random_state=seed).fit(*data)
            for kind in (RandomizedSearchCV, BayesSearchCV)
        )
        reached = np.flatnonzero(ours.cv_results_["mean_test_score"] >= theirs.best_score_)
        needed.append(reached[0] + 1 if len(reached) else np.inf)
        bests.append((theirs.best_score_, ours.best_score_))
    theirs, ours = np.median(bests, axis=0)
    each = " ".join(f"{count:g}" for count in sorted(needed))
    print(f"{name:14}{model:20}{scoring:14}{theirs:9.4f}{ours:9.4f}{np.median(needed):8g}   {each}", flush=True)


def cpu_seconds(search, data):
    start = time.process_time()
    search.fit(*data)
    return time.process_time() - start


def compare_overhead():
    """A search's CPU time, less that of GridSearchCV on the same candidates."""
    (_, estimator, space, scoring), data = PROBLEMS["diabetes"], load("diabetes")
    priors = {"loguniform": "log-uniform", "uniform": "uniform"}
    dimensions = {name: skopt.space.Real(*each.support(), priors[each.dist.name]) for name, each in space.items()}
    shared = {"cv": FOLDS, "scoring": scoring, "refit": False}
    overheads = []
    for kind, given in ((BayesSearchCV, space), (skopt.BayesSearchCV, dimensions)):
        total = cpu_seconds(search := kind(estimator, given, n_iter=TRIALS, random_state=0, **shared), data)
        same = [{name: [value] for name, value in params.items()} for params in search.cv_results_["params"]]
        overheads.append(1000 * (total - cpu_seconds(GridSearchCV(estimator, same, **shared), data)) / TRIALS)
    ours, theirs = overheads
    print(f"Overhead for each trial: {ours:.1f} ms; scikit-optimize {theirs:.0f} ms, {theirs / ours:.0f} times as much")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=7)
    parser.add_argument("--only", nargs="+", choices=[*PROBLEMS, "overhead"], default=[*PROBLEMS, "overhead"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{'data':14}{'model':20}{'score':14}{'random':>9}{'ours':>9}{'trials':>8}   for each seed")
    with threadpool_limits(1):
        for name in arguments.only:
            compare_overhead() if name == "overhead" else compare_trials(name, arguments.seeds)
