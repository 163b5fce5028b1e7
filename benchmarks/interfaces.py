"""CPU time for a trial with each feature, through each interface, beside the fastest peer."""

import argparse
import gc
import logging
import shutil
import tempfile
import time
from pathlib import Path

import optuna
from threadpoolctl import threadpool_limits
from timed.drivers import DRIVERS
from timed.jobs import FEATURES, SIZES, Job


def milliseconds(driver, job):
    """Leaves only the job's inputs in its folder, for the next driver."""
    inputs = set(job.folder.iterdir())
    if (run := driver(job)) is None:
        return "–"
    gc.collect()
    start = time.process_time()
    run()
    seconds = time.process_time() - start
    for path in set(job.folder.iterdir()) - inputs:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return f"{1000 * seconds / job.trials:.1f}"


def row(drivers, feature, size, trials):
    with tempfile.TemporaryDirectory() as folder:
        job = Job(feature, size, trials, Path(folder))
        job.write_inputs()
        return [milliseconds(DRIVERS[name], job) for name in drivers]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", default=list(FEATURES))
    parser.add_argument("--sizes", nargs="*", default=list(SIZES), choices=SIZES)
    parser.add_argument("--drivers", nargs="*", default=list(DRIVERS), choices=DRIVERS)
    parser.add_argument("--trials", type=int, default=40)
    args = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    logging.getLogger("leadline").setLevel(logging.ERROR)
    for feature in ("two objectives", "SQLite", "descriptors", "match"):  # pays for the imports
        row(args.drivers, feature, SIZES["small"], 12)
    gc.freeze()  # or a full collection, which walks every library's objects, would land in one cell or another
    print("| feature |", " | ".join(args.drivers), "|\n|---|" + "--:|" * len(args.drivers))
    for feature in args.features:
        rows = [row(args.drivers, feature, SIZES[size], args.trials) for size in args.sizes]
        cells = (" / ".join(by_size) for by_size in zip(*rows, strict=True))
        print(f"| {feature} |", " | ".join(cells).replace("– / –", "–"), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
