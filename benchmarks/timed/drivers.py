"""Each driver sets a job up and gives the call to time, or None where its interface lacks the feature."""

import contextlib
import io
import json
import random
import sys
import warnings
from functools import partial

import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from sklearn.base import BaseEstimator

import leadline as ll
from leadline.cli import main as leadline_command
from leadline.optuna import LeadlineSampler
from leadline.sklearn import BayesSearchCV
from timed import program
from timed.jobs import FOLDS, PRICE_LIMIT
from timed.program import curve, measure

EVERYWHERE = {"plain", "conditions", "noise", "failures", "two objectives", "batches"}
IN_SCIKIT_LEARN = {*EVERYWHERE, "parameter constraint", "learn_from", "descriptors", "explore", "folds"}
IN_TPE = {*EVERYWHERE, "outcome constraint", "curves", "SQLite", "folder"}
IN_THE_SAMPLER = {*IN_TPE, "learn_from", "explore"}
NOT_IN_A_RUN = {"shared in a batch", "folds"}


def filled_study(job, storage):
    study = ll.Study(job.space, storage=storage, **job.options)
    if job.size.trials:
        study.add_table(job.rows(job.size.trials, random.Random(0)))
    return study


def with_function(job):
    """Only a stored study has a history that one call can go on from, so the large jobs include opening it."""
    if job.feature in {*NOT_IN_A_RUN, "batches"}:
        return None
    storage = job.storage if job.size.trials or job.is_stored else None
    filled_study(job, storage).close()

    def objective(params):
        results = measure(params, job.feature)
        for step, point in curve(results, job.feature):
            ll.report(point, step=step)
        return results

    return lambda: ll.bayes_optimize(objective, job.space, n_calls=job.trials, storage=storage, **job.options)


def with_study(job):
    if job.feature == "folds":
        return None
    study = filled_study(job, job.storage if job.is_stored else None)
    shared, rng = ["x0"] * (job.feature == "shared in a batch"), random.Random(0)

    def run():
        for _ in range(job.trials // job.batch):
            fixed = {"x0": rng.random()} if job.feature == "context" else None
            for trial in study.ask_batch(job.batch, fixed, shared=shared):
                results = measure(trial.params, job.feature)
                if not any(study.report(trial, point, step).stopped for step, point in curve(results, job.feature)):
                    study.tell(trial, results)

    return run


def with_command(job):
    """`leadline run`, which always stores. The program's own time is not counted."""
    if job.feature in NOT_IN_A_RUN:
        return None
    filled_study(job, job.storage).close()
    keys = {"command": [sys.executable, "-IS", program.__file__, job.feature], "n_calls": job.trials, **job.options}
    keys |= {"workers": job.batch, "storage": job.storage, "space": job.declared}
    file = job.folder / "study.toml"
    file.write_text("\n".join(f"{key} = {_toml(value)}" for key, value in keys.items()))

    def run():
        with contextlib.redirect_stdout(io.StringIO()):
            assert leadline_command(["run", str(file)]) == 0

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


def with_scikit_learn(job):
    """It cannot go on from a history, so the large jobs have only the many parameters."""
    if job.feature not in IN_SCIKIT_LEARN:
        return None
    names = ["loss", "price"][: 1 + (job.feature == "two objectives")]
    folds, rng = FOLDS if job.feature == "folds" else 1, random.Random(0)

    def score(model, *_, name):
        return -model.results_[name] + (rng.gauss(0, 0.02) if folds > 1 else 0)

    def run():
        search = BayesSearchCV(
            Idle(job.feature),
            job.space,
            n_iter=job.trials,
            cv=[([0], [1])] * folds,
            scoring={name: partial(score, name=name) for name in names},
            refit=False,
            random_state=0,
            batch_size=job.batch,
            early_stopping=folds > 1,
            study_options={key: job.options[key] for key in job.options.keys() & {"constraints", "acquisition"}},
            **job.learn_from,
        )
        with warnings.catch_warnings(action="ignore"):  # of the failed fits
            search.fit(np.zeros((2, 1)), np.zeros(2))

    return run


def with_our_sampler(job):
    options = {key: job.options[key] for key in job.options.keys() & {"learn_from", "acquisition"}}
    return with_sampler(job, partial(LeadlineSampler, **options)) if job.feature in IN_THE_SAMPLER else None


def with_tpe(job):
    return with_sampler(job, optuna.samplers.TPESampler) if job.feature in IN_TPE else None


def with_sampler(job, sampler):
    """A stored study is in Optuna's own SQLite storage or journal. Those take long to fill, so have no large job."""
    if job.is_stored and job.size.trials:
        return None
    storage = f"sqlite:///{job.folder}/optuna.db" if job.feature == "SQLite" else None
    if job.feature == "folder":
        storage = JournalStorage(JournalFileBackend(f"{job.folder}/journal.log"))
    names = ["loss", "price"][: 1 + (job.feature == "two objectives")]
    study = optuna.create_study(storage=storage, directions=["minimize"] * len(names))

    def suggest(trial):
        for i in range(job.size.dimensions):
            trial.suggest_float(f"x{i}", 0, 1)
        if job.feature == "conditions" and trial.suggest_categorical("kind", list("abcd")) == "a":
            trial.suggest_float("extra", 1e-3, 1, log=True)
        return trial

    def finish(trial, points=curve):
        if (results := measure(trial.params, job.feature)) is None:
            return trial.study.tell(trial, state=optuna.trial.TrialState.FAIL)
        if job.feature == "outcome constraint":
            trial.set_constraint("price", results["price"] - PRICE_LIMIT)
        for step, point in points(results, job.feature):
            trial.report(point["loss"], step)
            if trial.should_prune():
                return trial.study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        return trial.study.tell(trial, [results[name] for name in names])

    study.sampler = optuna.samplers.RandomSampler(seed=0)
    for _ in range(job.size.trials):
        finish(suggest(study.ask()), lambda *_: ())

    def run():
        study.sampler = sampler(seed=0)
        for _ in range(job.trials // job.batch):
            for trial in [suggest(study.ask()) for _ in range(job.batch)]:
                finish(trial)

    return run


DRIVERS = {
    "function": with_function,
    "study": with_study,
    "command": with_command,
    "scikit-learn": with_scikit_learn,
    "Optuna": with_our_sampler,
    "Optuna's TPE": with_tpe,
}
