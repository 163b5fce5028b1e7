"""Runs the product's own search on synthetic objectives, and notes what each candidate would have given."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from objectives import Objective, Rng, on_grid, random_space
from relatives import earlier_studies

from leadline.acquisition import EI
from leadline.acquisition.learned.network import Weights, forward
from leadline.acquisition.learned.shortlist import SIZE
from leadline.acquisition.problem import AcquisitionProblem
from leadline.arrays import Array
from leadline.models import GP
from leadline.search import Goal, learned, scoring
from leadline.search.fitted_models import FittedModels
from leadline.search.fitting import ModelFitter
from leadline.search.history import History
from leadline.search.initial_design import first_points
from leadline.search.noise import Noise
from leadline.search.settings import Settings
from leadline.search.suggest import Proposer
from leadline.search.training_set import TrainingSets
from leadline.search.transfer import BEST_POINTS, Transfer
from leadline.space import Space
from leadline.space.sampling import Region
from leadline.trial import Trial

NO_CANDIDATE = -1.0  # the regret of a place that a short shortlist leaves empty
USELESS = 1e3  # the regret of a candidate that fails or is infeasible


class Examples(NamedTuple):
    """One row for each history. Regrets are shares of that of a typical random point."""

    features: Array
    history_features: Array
    regrets: Array
    best_regret: Array
    trials: Array


class Problem:
    """A synthetic space and objective, and sometimes an outcome constraint that pulls against the objective."""

    def __init__(self, rng: Rng) -> None:
        is_constrained = rng.random() < 0.12
        self.space = Space(random_space(rng), ["load <= 0"] if is_constrained else [])
        self.cube, self.objective = self.space.cube, Objective(self.space.cube, rng)
        self._load = Objective(self.cube, rng) if is_constrained else None
        self._conflict, self._limit = rng.uniform(0, 1.5), 0.0
        unit = on_grid(self.cube, rng.random((400, self.cube.size)))
        self._limit = np.quantile(self.load(unit), rng.uniform(0.15, 0.7))
        self.random_points, self.random_losses = unit, self.loss(unit)

    def load(self, unit: Array) -> Array:
        if self._load is None:
            return np.zeros(len(unit))
        own, objective = (
            np.nan_to_num(each(unit)) / (np.nanstd(each.sample) + 1e-12) for each in (self._load, self.objective)
        )
        return own - self._conflict * objective - self._limit

    def loss(self, unit: Array) -> Array:
        """Infinite where the trial fails or is infeasible."""
        losses = self.objective(unit)
        return np.where((self.load(unit) > 0) | np.isnan(losses), np.inf, losses)

    def trials(self, first: int, unit: Array, rng: Rng) -> Iterator[Trial]:
        values = self.objective(unit) + self.objective.noise * rng.normal(size=len(unit))
        rows = self.cube.deactivate(self.cube.to_values(unit))
        for number, (row, value, load) in enumerate(zip(rows, values, self.load(unit), strict=True), first):
            point = self.cube.to_point(row)
            if np.isnan(value):
                yield Trial(number, point, point, "failed")
            else:
                yield Trial(number, point, point, "complete", {"value": value, "load": load})

    def lowest_loss(self, starts: Array, rng: Rng) -> float:
        """By a simple evolution from unit rows and from random points."""
        unit, cube = np.vstack([starts, self.random_points]), self.cube
        losses, least_step = self.loss(unit), np.where(cube.categorical, 0.3, 0.6 / cube.levels)
        for step in np.geomspace(0.3, 0.003, 14):
            best = np.argsort(losses)[:12]
            children = np.nan_to_num(np.tile(unit[best], (8, 1)), nan=0.5)
            children += (
                (rng.random(children.shape) < 0.5) * rng.normal(size=children.shape) * np.maximum(step, least_step)
            )
            children = on_grid(cube, children.clip(0, 1))
            unit, losses = np.vstack([unit[best], children]), np.append(losses[best], self.loss(children))
        return float(losses.min())


def search(rng: Rng, weights: Weights | None, after_earlier: bool = False) -> Examples | None:
    """One search, led by the network or, without weights, by expected improvement. None if it teaches nothing.

    A step takes several of its candidates, since more problems teach more than more histories of each.
    """
    problem = Problem(rng)
    cube, points = problem.cube, np.prod(np.minimum(problem.cube.levels, 999))
    if points < 100 or np.isinf(problem.random_losses).all():
        return None
    earlier = earlier_studies(cube, problem.objective, rng) if after_earlier else []
    history, region = History(problem.space, Goal.declare(problem.space), earlier), Region.whole(cube)
    fitter = ModelFitter(history, GP(), Transfer(history) if earlier else None)
    training_sets = TrainingSets(history, local=False)

    def current_models() -> FittedModels:
        history.refresh()
        return FittedModels(fitter, Noise("auto"), training_sets.current())

    budget = min(rng.uniform(15, 45) + cube.size * rng.uniform(2, 9), learned.MOST_TRIALS, points / 3)
    if after_earlier and rng.random() < 0.85:  # they matter most at the start
        budget = min(budget, rng.uniform(14, 36))
    batch = 1 if rng.random() < 0.78 else rng.integers(3, learned.MOST_PENDING)
    if after_earlier:
        pending = _opening(Proposer(history, Settings(), 0, current_models), max(3, batch), rng)
    else:
        pending = on_grid(cube, first_points(cube, "auto", max(rng.integers(3, 7), batch), rng))
    best, steps = problem.loss(pending).min(), []
    while len(history.trials) < budget:
        if len(pending) >= batch:
            history.observe(problem.trials(len(history.trials), pending, rng))
            pending = pending[:0]
        models = current_models()
        if after_earlier and (model := models.result(0)) and len(model.data.y) > 2 and not model.relation:
            break  # from here on the other network decides
        described, score = None, scoring.score(models, EI(), pending, rng)
        if score and learned.applies(models, score, region, pending):
            box, incumbents = (np.zeros(cube.size), np.ones(cube.size)), models.leaders(score.incumbents)
            acquisition = AcquisitionProblem(score.total(), fitter.inputs, region, *box, incumbents, rng)
            if len(values := learned.candidates(models, score, acquisition)):
                described = learned.described(models, score, values, pending)
        if described is None:
            chosen = cube.to_unit(region.sample(1, rng))
        else:
            unit = described.rated.unit
            steps.append((described, problem.loss(unit), best, len(history.trials)))
            if weights is None:
                scores = acquisition.score(fitter.inputs.encode(unit))[0]
            else:
                scores = described.rated.scores + forward(weights, described.features, described.history_features)[:, 0]
            chosen = _choose(unit, scores, 1 + rng.poisson(min(0.3 + len(history.trials) / 18, 2.5)), rng)
        pending, best = np.vstack([pending, chosen]), min(best, problem.loss(chosen).min())
    return _examples(problem, [step for step in steps if np.isfinite(step[2])], after_earlier, rng)


def _opening(proposer: Proposer, count: int, rng: Rng) -> Array:
    """The first unit rows after earlier studies."""
    region, chosen = Region.whole(proposer.cube), []
    proposer.seed = int(rng.integers(2**31))
    for _ in range(count):
        chosen.append(proposer.next_point(region, chosen))
    return proposer.cube.to_unit(np.array(chosen))


def _choose(unit: Array, scores: Array, count: int, rng: Rng) -> Array:
    """Some of the best unit rows, with a little luck, and apart from each other."""
    scores, plain, chosen = scores + 0.25 * rng.gumbel(size=len(scores)), np.nan_to_num(unit, nan=0.5), []
    for _ in range(min(count, 1 + len(unit) // 4)):
        chosen.append(scores.argmax())
        gaps = np.abs(plain - plain[chosen[-1]]).max(axis=1)
        scores = np.where(gaps > 0, scores - 2 * np.exp(-gaps / (np.sort(gaps)[len(gaps) // 3] + 1e-9)), -np.inf)
    return unit[chosen]


def _examples(
    problem: Problem, steps: list[tuple[learned.Described, Array, float, int]], after_earlier: bool, rng: Rng
) -> Examples | None:
    if not steps:
        return None
    described, losses, bests, trials = zip(*steps, strict=True)
    lowest = min(problem.lowest_loss(described[-1].rated.unit, rng), *bests, *map(np.min, losses))
    span = np.median(problem.random_losses[np.isfinite(problem.random_losses)]) - lowest
    if span < 1e-9:
        return None
    size = SIZE + BEST_POINTS + 1 if after_earlier else SIZE
    features = np.zeros((len(steps), size, described[0].features.shape[1]), np.float16)
    regrets = np.full((len(steps), size), NO_CANDIDATE, np.float32)
    for row, (each, loss) in enumerate(zip(described, losses, strict=True)):
        features[row, : len(loss)], regrets[row, : len(loss)] = (
            each.features,
            np.minimum((loss - lowest) / span, USELESS),
        )
    history_features = np.array([each.history_features for each in described], np.float16)
    best_regret = ((np.array(bests) - lowest) / span).astype(np.float32)
    examples = Examples(features, history_features, regrets, best_regret, np.array(trials, np.float32))
    return Examples(*(part[best_regret > 0] for part in examples))  # once it is solved, nothing is left to learn
