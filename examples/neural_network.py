"""Tunes a network and its optimizer under a limit on latency. Usage: neural_network.py [TRIALS]"""

import sys
import time
import timeit

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import leadline as ll

TRIALS = int(sys.argv[1]) if sys.argv[1:] else 40
EPOCHS = 12

X, y = load_digits(return_X_y=True)
X_train, X_valid, y_train, y_valid = train_test_split(X / 16, y, test_size=0.3, random_state=0)

space = {
    "layers": ll.Int(1, 3),
    "width": ll.Int(8, 512, log=True),
    "alpha": ll.Float(1e-6, 1, log=True),
    "learning_rate_init": ll.Float(1e-4, 0.3, log=True),
    "solver": ll.Choice(["adam", "sgd"]),
    "beta_1": ll.Float(0.5, 0.99, when={"solver": "adam"}),
    "momentum": ll.Float(0, 0.99, when={"solver": "sgd"}),
}


def build(layers, width, **settings):
    network = MLPClassifier([width] * layers, batch_size=64, random_state=0, **settings)
    return network.partial_fit(X_train, y_train, classes=np.arange(10))


def latency_ms(network):
    """CPU time for the validation set, at its best of a few."""
    return 1000 * min(timeit.repeat(lambda: network.predict(X_valid), timer=time.process_time, number=1, repeat=5))


def objective(params):
    network = build(**params)
    latency = latency_ms(network)
    for epoch in range(2, EPOCHS + 1):
        network.partial_fit(X_train, y_train)
        result = {"loss": log_loss(y_valid, network.predict_proba(X_valid)), "latency_ms": latency}
        ll.report(result, step=epoch)
    return result


limit = round(latency_ms(build(layers=2, width=96)), 2)  # so that the limit matters on any machine
result = ll.bayes_optimize(
    objective,
    space,
    minimize="loss",
    constraints=[f"latency_ms <= {limit}"],
    max_steps=EPOCHS,
    n_calls=TRIALS,
    random_seed=0,
)

if not result.success:
    sys.exit(f"No network was within {limit} ms. Run more trials.")
study = result.study
print(f"Digits: log loss {result.fun:.3f} in {study.best.metrics['latency_ms']:.2f} ms (limit {limit} ms) with")
for name, value in result.x.items():
    print(f"  {name} = {value:.3g}" if isinstance(value, float) else f"  {name} = {value}")
print(f"{sum(not study.is_feasible(trial) for trial in study.trials)} of {len(study.trials)} networks were too slow.")
