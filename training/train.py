"""Makes the weights of the default acquisition's networks: python training/train.py.

Each round runs searches on synthetic objectives, led by the last round's network, and then trains a new network on all
the rounds' histories. The target is the fall in log regret that each candidate would have brought. The network for
searches after earlier studies starts from the weights of the one for a cold start.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from searches import Examples, search

from leadline.acquisition.learned.network import COLD, TRANSFER, Weights
from leadline.search.threads import one_thread

ROUNDS = {  # searches, and passes over all histories
    COLD: ((1_000, 4), (2_500, 4), (4_500, 6), (6_000, 5)),
    TRANSFER: ((1_000, 3), (3_000, 3), (20_000, 4)),
}
CHUNK = 100  # searches
PACKAGE = Path(__file__).parents[1] / "src" / "leadline" / "acquisition" / "learned"


def joined(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def run_searches(network: str, seed: int, weights: Weights | None, kept: Path | None, first: int) -> Examples:
    path = kept and kept / f"{network}-{seed}-{first}.npz"
    if path and path.exists():
        return Examples(**np.load(path))
    with one_thread(), np.errstate(under="ignore"):
        generators = (np.random.default_rng([seed, first + number]) for number in range(CHUNK))
        found = [search(rng, weights, after_earlier=network == TRANSFER) for rng in generators]
    examples = joined([each for each in found if each])
    if path:
        np.savez(path, **examples._asdict())
    return examples


def train(network: str, arguments: argparse.Namespace) -> None:
    from network_fit import fit  # not in the workers, which need no PyTorch

    start = dict(np.load(arguments.folder / f"{COLD}.npz")) if network == TRANSFER else None
    weights, parts, done, began = None, [], 0, time.monotonic()
    with ProcessPoolExecutor(arguments.workers, get_context("spawn")) as pool:
        for searches, passes in ROUNDS[network]:
            firsts = range(done, done + max(round(searches * arguments.scale), 1), CHUNK)
            parts += pool.map(partial(run_searches, network, arguments.seed, weights, arguments.keep), firsts)
            done, examples = firsts[-1] + CHUNK, joined(parts)
            weights = fit(examples, passes, arguments.seed, start)
            np.savez_compressed(arguments.folder / f"{network}.npz", **weights)
            minutes = (time.monotonic() - began) / 60
            print(f"{network}: {done:,} searches, {len(examples.trials):,} histories, {minutes:.0f} min", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(ROUNDS), help="train this network alone")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of searches")
    parser.add_argument("--workers", type=int, help="processes that run the searches; by default one for each core")
    parser.add_argument("--keep", type=Path, help="a folder for the searches, so that an interrupted run can go on")
    parser.add_argument("--folder", type=Path, default=PACKAGE, help="where the weights are kept")
    arguments = parser.parse_args()
    for network in [arguments.only] if arguments.only else ROUNDS:
        train(network, arguments)


if __name__ == "__main__":
    main()
