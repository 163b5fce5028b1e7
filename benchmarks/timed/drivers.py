"""Each driver sets a job up in a folder and gives the call to time, or None where its interface lacks the feature."""

import contextlib
import io
import json
import sys
import warnings

import numpy as np
import optuna
from sklearn.base import BaseEstimator

import leadline as ll
from leadline.cli import main as leadline_command
from leadline.optuna import LeadlineSampler
from leadline.sklearn import BayesSearchCV
from timed import program
from timed.jobs import BATCH, PRICE_LIMIT
from timed.program import curve, measure


def filled_study(job, storage):
    study = ll.Study(job.space, storage=storage, **job.options)
    if job.earlier:
        rows = [point | (measure(point, job.feature) or {"loss": "failed"}) for point in job.earlier_points()]
        study.add_table(rows)
    return study


def with_function(job, folder):
    """Only a stored study has a history that one call can go on from, so the large jobs include opening it."""
    if job.feature == "batches":
        return None
    storage = folder / "study.db" if job.earlier or job.feature == "stored" else None
    filled_study(job, storage).close()

    def objective(params):
        results = measure(params, job.feature)
        for step, point in curve(results, job.feature):
            ll.report(point, step=step)
        return results

    return lambda: ll.bayes_optimize(objective, job.space, n_calls=job.trials, storage=storage, **job.options)


def with_study(job, folder):
    study = filled_study(job, folder / "study.db" if job.feature == "stored" else None)
    size = BATCH if job.feature == "batches" else 1

    def run():
        for _ in range(job.trials // size):
            for trial in study.ask_batch(size):
                results = measure(trial.params, job.feature)
                if not any(study.report(trial, point, step).stopped for step, point in curve(results, job.feature)):
                    study.tell(trial, results)

    return run


def with_command(job, folder):
    """`leadline run`, which always stores. The program's own time is not counted."""
    filled_study(job, folder / "study.db").close()
    keys = {"command": [sys.executable, "-IS", program.__file__, job.feature], "n_calls": job.trials, **job.options}
    keys["workers"] = BATCH if job.feature == "batches" else 1
    (folder / "study.toml").write_text(
        "\n".join(f"{k} = {_toml(v)}" for k, v in {**keys, "space": job.declared}.items())
    )

    def run():
        with contextlib.redirect_stdout(io.StringIO()):
            assert leadline_command(["run", str(folder / "study.toml")]) == 0

    return run


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(entry)}" for key, entry in value.items()) + "}"
    return json.dumps(value)


class Idle(BaseEstimator):
    """An estimator that takes any parameters and no time."""

    def __init__(self, feature, **params):
        self.feature, self.params = feature, params

    def get_params(self, deep=True):
        return {"feature": self.feature, **self.params}

    def set_params(self, **params):
        self.params |= params
        return self

    def fit(self, *_):
        self.results_ = measure(self.params, self.feature)
        if self.results_ is None:
            raise ValueError("it failed")
        return self


def with_scikit_learn(job, _):
    """It cannot go on from a history, so the large jobs have only the many parameters."""
    if job.feature in ("limits", "curves", "cost", "fidelity", "stored"):
        return None
    names = ["loss", "price"][: 1 + (job.feature == "two objectives")]
    search = BayesSearchCV(
        Idle(job.feature),
        job.space,
        n_iter=job.trials,
        cv=[([0], [1])],
        scoring={name: lambda model, *_, name=name: -model.results_[name] for name in names},
        refit=False,
        random_state=0,
        batch_size=BATCH if job.feature == "batches" else 1,
        study_options={"constraints": job.options.get("constraints", [])},
    )

    def run():
        with warnings.catch_warnings(action="ignore"):  # of the failed fits
            search.fit(np.zeros((2, 1)), np.zeros(2))

    return run


def with_sampler(sampler, job, folder):
    """A stored study is in Optuna's own SQLite storage, which takes minutes to fill, so it has no large job."""
    if job.feature in ("rules", "cost", "fidelity") or (job.feature == "stored" and job.earlier):
        return None
    storage = f"sqlite:///{folder}/optuna.db" if job.feature == "stored" else None
    names = ["loss", "price"][: 1 + (job.feature == "two objectives")]
    study = optuna.create_study(storage=storage, directions=["minimize"] * len(names), sampler=sampler(seed=0))
    size = BATCH if job.feature == "batches" else 1

    def suggest(trial):
        for i in range(job.dimensions):
            trial.suggest_float(f"x{i}", 0, 1)
        if job.feature == "conditions" and trial.suggest_categorical("kind", list("abcd")) == "a":
            trial.suggest_float("extra", 1e-3, 1, log=True)
        return trial

    def finish(trial, points=curve):
        if (results := measure(trial.params, job.feature)) is None:
            return trial.study.tell(trial, state=optuna.trial.TrialState.FAIL)
        if job.feature == "limits":
            trial.set_constraint("price", results["price"] - PRICE_LIMIT)
        for step, point in points(results, job.feature):
            trial.report(point["loss"], step)
            if trial.should_prune():
                return trial.study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        return trial.study.tell(trial, [results[name] for name in names])

    timed_sampler, study.sampler = study.sampler, optuna.samplers.RandomSampler(seed=0)
    for _ in range(job.earlier):
        finish(suggest(study.ask()), lambda *_: ())
    study.sampler = timed_sampler

    def run():
        for _ in range(job.trials // size):
            for trial in [suggest(study.ask()) for _ in range(size)]:
                finish(trial)

    return run


DRIVERS = {
    "function": with_function,
    "study": with_study,
    "command": with_command,
    "scikit-learn": with_scikit_learn,
    "Optuna": lambda *job: with_sampler(LeadlineSampler, *job),
    "Optuna's TPE": lambda *job: with_sampler(optuna.samplers.TPESampler, *job),
}
