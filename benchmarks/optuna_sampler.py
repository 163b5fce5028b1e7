"""CPU time for a trial of an Optuna study, with each sampler. GPSampler needs `pip install torch greenlet`."""

import math
import time
from importlib.util import find_spec

import optuna
from threadpoolctl import threadpool_limits

from leadline.optuna import LeadlineSampler

CASES = [(0, 80), (500, 5), (5000, 40)]  # trials that are there already, and trials that are timed
SLOW_ABOVE = 500  # GPSampler's time grows with the cube of the history


def objective(trial):
    """Ten parameters, of which three depend on the solver."""
    loss = sum((trial.suggest_float(f"x{i}", 0, 1) - i / 5) ** 2 for i in range(5))
    loss += abs(trial.suggest_int("layers", 1, 8) - 3) / 10
    if trial.suggest_categorical("solver", ["adam", "sgd"]) == "adam":
        return loss + 0.1 + (trial.suggest_float("beta", 0.5, 1) - 0.9) ** 2
    rate = trial.suggest_float("rate", 1e-4, 1, log=True)
    return loss + (math.log10(rate) + 1) ** 2 + (trial.suggest_float("momentum", 0, 1) - 0.9) ** 2


def measure(sampler, before, timed):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    study.optimize(objective, before)
    study.sampler, start = sampler, time.process_time()
    study.optimize(objective, timed)
    return 1000 * (time.process_time() - start) / timed


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    samplers = [LeadlineSampler, optuna.samplers.TPESampler, *[optuna.samplers.GPSampler] * bool(find_spec("torch"))]
    for kind in samplers:
        measure(kind(seed=0), 10, 2)  # pays for the imports
    with threadpool_limits(1):
        for before, timed in CASES:
            for kind in samplers:
                if before <= SLOW_ABOVE or kind is not optuna.samplers.GPSampler:
                    milliseconds = measure(kind(seed=0), before, timed)
                    print(f"trials {before} to {before + timed}, {kind.__name__}: {milliseconds:.1f} ms", flush=True)
