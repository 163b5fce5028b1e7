"""CPU time for a trial with each feature, through each interface, beside the fastest peer."""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import optuna
from threadpoolctl import threadpool_limits
from timed.drivers import DRIVERS
from timed.jobs import FEATURES, SIZES, Job


def milliseconds(driver, job):
    with tempfile.TemporaryDirectory() as folder:
        if (run := driver(job, Path(folder))) is None:
            return "–"
        start = time.process_time()
        run()
        return f"{1000 * (time.process_time() - start) / job.trials:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", default=list(FEATURES))
    parser.add_argument("--sizes", nargs="*", default=list(SIZES), choices=SIZES)
    parser.add_argument("--trials", type=int, default=40)
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    logging.getLogger("leadline").setLevel(logging.ERROR)
    for driver in DRIVERS.values():  # pays for the imports
        for feature in ("two objectives", "stored"):
            milliseconds(driver, Job(feature, 3, 0, 12))
    print("| feature |", " | ".join(DRIVERS), "|\n|---|" + "--:|" * len(DRIVERS))
    for feature in args.features:
        jobs = [Job(feature, *SIZES[size], args.trials) for size in args.sizes]
        cells = (" / ".join(milliseconds(driver, job) for job in jobs) for driver in DRIVERS.values())
        print(f"| {feature} |", " | ".join(cells).replace("– / –", "–"), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
