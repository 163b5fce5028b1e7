"""CPU milliseconds for the first answer of each kind from a stored study, beside Optuna's where it has one.

A call is timed on a study that is open already. A command includes opening it, but not Python's start.
"""

import contextlib
import gc
import io
import random
import tempfile
import time
import warnings
from pathlib import Path

import optuna
from threadpoolctl import threadpool_limits
from timed.jobs import SIZES, Job

import leadline as ll
from leadline.cli import main as leadline_command

TRIALS = {"small": 50, "large": 10_000}
POINTS = 1000


def milliseconds(call, *arguments):
    gc.collect()
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        call(*arguments)
    return f"{1000 * (time.process_time() - start):,.1f}"


def command(*words):
    assert leadline_command(list(words)) == 0


def in_optuna(job, rows):
    study = optuna.create_study()
    ranges = dict.fromkeys(job.space, optuna.distributions.FloatDistribution(0, 1))
    for row in rows:
        params = {name: row[name] for name in ranges}
        study.add_trial(optuna.trial.create_trial(params=params, distributions=ranges, value=row["loss"]))
    return study


def measure(size, folder):
    """Ours and Optuna's, by answer."""
    job = Job("learn_from", SIZES[size], 0, folder)
    job.write_inputs()
    rows = job.rows(TRIALS[size], random.Random(0))
    with ll.Study(job.space, storage=job.storage, **job.options) as study:
        study.add_table(rows)
    points = [{name: row[name] for name in job.space} for row in job.rows(POINTS, random.Random(2))]
    calls = {
        "best": (lambda study: study.best, lambda study: study.best_trial),
        "importance()": (ll.Study.importance, optuna.importance.get_param_importances),
        f"predict() of {POINTS:,} points": (lambda study: study.predict(points), None),
        "outlook()": (ll.Study.outlook, None),
        "similarity()": (ll.Study.similarity, None),
        "replicates()": (lambda study: study.replicates(0), None),
    }
    peer, times = in_optuna(job, rows), {}
    for name, (ours, theirs) in calls.items():
        with ll.Study.load(job.storage) as study:
            times[name] = milliseconds(ours, study), milliseconds(theirs, peer) if theirs else "–"
    for name in ("best", "show"):
        times[f"leadline {name}"] = milliseconds(command, name, job.storage), "–"
    return times


def main():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    by_size = []
    for size in ("small", *SIZES):
        with tempfile.TemporaryDirectory() as folder:
            by_size.append(measure(size, Path(folder)))
        gc.freeze()
    _, small, large = by_size  # the first round pays for the imports
    print("| answer | small | Optuna | large | Optuna |\n|---|--:|--:|--:|--:|")
    for name in small:
        print(f"| {name} |", " | ".join([*small[name], *large[name]]), "|")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
