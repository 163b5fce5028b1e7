"""Tunes LightGBM, and stops each hopeless trial after a few rounds. Usage: gradient_boosting.py [TRIALS]"""

import sys

import lightgbm
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import leadline as ll
from leadline.lightgbm import report_rounds

TRIALS = int(sys.argv[1]) if sys.argv[1:] else 40
ROUNDS = 100

X, digit = load_digits(return_X_y=True)
X_train, X_valid, y_train, y_valid = train_test_split(X, digit % 2, test_size=0.3, random_state=0)

space = {
    "learning_rate": ll.Float(0.01, 1, log=True),
    "num_leaves": ll.Int(2, 64, log=True),
    "min_data_in_leaf": ll.Int(1, 200, log=True),
    "feature_fraction": ll.Float(0.1, 1),
    "lambda_l2": ll.Float(1e-4, 100, log=True),
}


def objective(params):
    booster = lightgbm.train(
        {**params, "objective": "binary", "verbose": -1, "num_threads": 1},
        lightgbm.Dataset(X_train, y_train),
        num_boost_round=ROUNDS,
        valid_sets=[lightgbm.Dataset(X_valid, y_valid)],
        callbacks=[report_rounds()],
    )
    return booster.best_score["valid_0"]


result = ll.bayes_optimize(objective, space, minimize="binary_logloss", max_steps=ROUNDS, n_calls=TRIALS, random_seed=0)

trials = result.study.trials
print(f"Odd or even, from an image of a digit: log loss {result.fun:.4f} with")
for name, value in result.x.items():
    print(f"  {name} = {value:.3g}")
print(f"{sum(trial.stopped for trial in trials)} of {len(trials)} trials were stopped early.")
print(f"{sum(len(trial.curve) for trial in trials)} of {len(trials) * ROUNDS} rounds were trained.")
