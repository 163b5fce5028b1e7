"""Takes the measurements that the results folder lacks."""

import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from itertools import islice, product
from time import process_time

from .contenders import Contender, History, random_search
from .problems import Objective, Problem, coco
from .records import Record, Records

SIZES = [(50, 10), (200, 10), (1000, 10), (10_000, 10), (100, 5), (100, 20), (100, 40)]  # trials, dimensions
TIMED_FUNCTION = 8  # Rosenbrock: smooth, and not solved within these histories
FEWEST_ROUNDS, MOST_ROUNDS = 2, 30
SAMPLED_STRIDE, SAMPLED_SEEDS = 3, 2  # every third problem, on two seeds


def steps(
    contender: Contender, objective: Objective, seed: int, history: History = ()
) -> Iterator[tuple[float, float]]:
    """Each evaluation's loss, and the CPU seconds that the contender took to hear the last result and suggest it."""
    suggestions, loss = contender.suggest(objective.space, seed, history), None
    while True:
        start = process_time()
        point = suggestions.send(loss)
        seconds = process_time() - start
        loss = objective.loss(point)
        yield loss, seconds


def timed_steps(contender: Contender, trials: int, dimensions: int) -> Iterator[float]:
    objective = coco("bbob", TIMED_FUNCTION, dimensions, seed=0)
    history = [(point, objective.loss(point)) for point in islice(random_search(objective.space, 1, ()), trials)]
    return (seconds for _, seconds in steps(contender, objective, 0, history))


@cache
def warm_up(contender: Contender) -> None:
    """Gets imports out of the way of the clock."""
    list(islice(timed_steps(contender, 20, 2), 2))


def run(contender: Contender, problem: Problem, seed: int) -> Record:
    losses, seconds = zip(*islice(steps(contender, problem.objective(seed), seed), problem.budget), strict=True)
    return {"problem": problem.name, "seed": seed, "losses": losses, "seconds": seconds}


def timing(contender: Contender, trials: int, dimensions: int, patience: float) -> Record:
    """The first of the seconds includes taking in the history."""
    seconds = []
    for step in islice(timed_steps(contender, trials, dimensions), 1 + MOST_ROUNDS):
        seconds.append(step)
        if len(seconds) > FEWEST_ROUNDS and sum(seconds[1:]) > patience:
            break
    return {"trials": trials, "dimensions": dimensions, "seconds": seconds}


def keep(records: Records, contender: Contender, label: str, record: Record) -> None:
    records.append(contender.name, {**record, "version": version(contender.package)})
    print(f"{contender.name}: {label}: {sum(record['seconds']):.1f} s", file=sys.stderr)


def schedule(contender: Contender, problems: list[Problem], seed: int, in_full: bool) -> list[Problem]:
    if contender.plays == "a sample" and not in_full:
        return problems[::SAMPLED_STRIDE] if seed < SAMPLED_SEEDS else []
    return [] if contender.plays == "nothing" else problems


def play_problems(
    records: Records, contenders: list[Contender], problems: list[Problem], seeds: int, in_full: bool
) -> None:
    """Goes seed by seed, so that an interrupted benchmark has a little of everything."""
    for seed, contender in product(range(seeds), contenders):
        done = records.runs(contender.name)
        for problem in schedule(contender, problems, seed, in_full):
            if (problem.name, seed) not in done:
                warm_up(contender)
                keep(records, contender, f"{problem.name}, seed {seed}", run(contender, problem, seed))


def time_suggestions(records: Records, contenders: list[Contender], patience: float) -> None:
    for trials, dimensions in SIZES:
        for contender in contenders:
            if trials <= contender.longest_history and (trials, dimensions) not in records.timings(contender.name):
                warm_up(contender)
                label = f"{trials} trials, {dimensions}-D"
                keep(records, contender, label, timing(contender, trials, dimensions, patience))
