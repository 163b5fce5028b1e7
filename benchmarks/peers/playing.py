"""Takes the measurements that the results folder lacks."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path

from .coco import coco
from .contenders import Contender
from .interface import Objective
from .optimizers import random_search
from .players import Player, RemotePlayer
from .problems import Problem
from .records import Record, Records

ROOT = Path(__file__).resolve().parents[2]
SIZES = [(50, 5), (200, 10), (200, 40), (1000, 10), (10_000, 10)]  # trials, dimensions
TIMED_FUNCTION = 8  # Rosenbrock: smooth, and not solved within these histories
FEWEST_ROUNDS, MOST_ROUNDS, PATIENCE = 2, 30, 3.0  # the last in CPU seconds


@dataclass(frozen=True)
class Entrant:
    """A contender that is installed, and ready to play."""

    contender: Contender
    player: Player
    version: str

    def steps(self, objective: Objective, seed: int) -> Iterator[tuple[float | None, float]]:
        """Each evaluation's loss, or None where it broke a limit, and the CPU seconds that its suggestion took."""
        self.player.start(self.contender.suggest, objective.task, seed)
        results = None
        while True:
            point, seconds = self.player.step(results)
            results = objective.evaluate(point)
            yield results["loss"] if objective.task.allows(results) else None, seconds

    def run(self, problem: Problem, seed: int) -> Record:
        """After a crash, the rest of the budget finds nothing."""
        record = {"problem": problem.name, "seed": seed, "losses": [None] * problem.budget, "seconds": []}
        steps = self.steps(problem.objective(seed), seed)
        try:
            for place, (loss, seconds) in enumerate(islice(steps, problem.budget)):
                record["losses"][place] = loss
                record["seconds"].append(seconds)
        except Exception as error:
            record["crash"] = repr(error)
        return record

    def timing(self, trials: int, dimensions: int) -> Record:
        """The first of the seconds includes taking in the history."""
        seconds = []
        for _, step in islice(self.steps(after_random_trials(trials, dimensions), 0), 1 + MOST_ROUNDS):
            seconds.append(step)
            if len(seconds) > FEWEST_ROUNDS and sum(seconds[1:]) > PATIENCE:
                break
        return {"trials": trials, "dimensions": dimensions, "seconds": seconds}

    def keep(self, records: Records, label: str, record: Record) -> None:
        records.append(self.contender.name, {**record, "version": self.version})
        print(
            f"{self.contender.name}: {label}: {sum(record['seconds']):.1f} s", record.get("crash", ""), file=sys.stderr
        )


def after_random_trials(trials: int, dimensions: int) -> Objective:
    objective = coco("bbob", TIMED_FUNCTION, 0, dimensions)
    history = [(point, objective.evaluate(point)["loss"]) for point in islice(random_search(objective.task, 1), trials)]
    return replace(objective, task=replace(objective.task, history=history))


def enter(contenders: list[Contender], stack: ExitStack) -> Iterator[Entrant]:
    """Those that can make a suggestion, which also gets their imports out of the way of the clock."""
    for contender in contenders:
        try:
            player = Player()
            if contender.own_environment:
                python = ROOT / f".venv-{contender.name}" / ("Scripts" if os.name == "nt" else "bin") / "python"
                player = stack.enter_context(closing(RemotePlayer(python)))
            entrant = Entrant(contender, player, player.version(contender.package))
            list(islice(entrant.steps(after_random_trials(20, 2), 0), 2))
        except Exception as error:
            print(
                f"{contender.name} is left out, because it is not installed or does not run: {error}", file=sys.stderr
            )
        else:
            yield entrant


def play_problems(
    records: Records, entrants: list[Entrant], problems: list[Problem], seeds: int, in_full: bool
) -> None:
    for seed, entrant in product(range(seeds), entrants):
        done = records.runs(entrant.contender.name)
        for problem in entrant.contender.schedule(problems, seed, in_full):
            if (problem.name, seed) not in done:
                entrant.keep(records, f"{problem.name}, seed {seed}", entrant.run(problem, seed))


def time_suggestions(records: Records, entrants: list[Entrant]) -> None:
    for (trials, dimensions), entrant in product(SIZES, entrants):
        done = records.timings(entrant.contender.name)
        if trials * dimensions <= entrant.contender.most_timed and (trials, dimensions) not in done:
            entrant.keep(records, f"{trials} trials, {dimensions}-D", entrant.timing(trials, dimensions))


def play(records: Records, contenders: list[Contender], problems: list[Problem], seeds: int, in_full: bool) -> None:
    """The quick contenders come first and all go seed by seed, so that an interrupted benchmark can be scored."""
    with ExitStack() as stack:
        entrants = list(enter(contenders, stack))
        play_problems(records, [each for each in entrants if not each.contender.sample], problems, seeds, in_full)
        time_suggestions(records, entrants)
        play_problems(records, [each for each in entrants if each.contender.sample], problems, seeds, in_full)
