"""Objectives that are a known function of the measured results: a match, a desirability, or a computed result.

Each measured result has its own model, and samples of those go through the function (Astudillo and Frazier, 2019). A
smooth pH is far easier to learn than its distance from 7.4, which has a kink just where it matters. The improvement is
averaged over fixed samples in log space, with the fat-tailed softplus of Ament et al. (2023), so that the score has a
slope even where no sample improves. Several objectives are scalarized anew for each proposal, as in ParEGO.

S samples, m points, k objectives, j measured results, D model inputs
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from leadline.acquisition import EI, Acquisition
from leadline.acquisition.terms import Scored, Term, total
from leadline.arrays import Array, Rows
from leadline.models import Posterior
from leadline.models.draws import draw
from leadline.models.kernels import squared_distances
from leadline.search.fitted_models import FittedModels
from leadline.search.fitting import FittedModel
from leadline.search.goals.bounds import Columns

SAMPLES = 63
INCUMBENTS = 5
SOFTNESS = 1e-3  # of the softplus, in standard deviations of the trials' losses
FAT_TAIL = 0.1
AUGMENTATION = 0.05  # the share of their sum in a Chebyshev scalarization of the losses
UTOPIA = 0.1  # of the front's extent: how far past its ends the scalarization aims
MATCH_FIRST = 30.0  # times the weight of a match, in the proposals that treat it as a demand
SPACING = 0.03  # of the ranges: nearer to a pending point, the score falls steeply
STEP = 1e-6  # for finite differences, in model units
WORST = 1e30  # the loss where a formula is undefined

Sampler = Callable[[Array], tuple[Array, Callable[[Array], Array] | None]]
"""One warped result's (S, m) samples at model inputs, and what takes a derivative by them back to the inputs."""

Utility = Callable[[Array], tuple[Array, Array]]
"""From (S, m) losses to (m,) log utilities and their (S, m) derivatives."""


def normal_samples(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """(dimensions, count) standard normal quantiles, shuffled for each dimension: a Latin hypercube."""
    quantiles = ndtri((np.arange(count) + 0.5) / count)
    return rng.permuted(np.tile(quantiles, (dimensions, 1)), axis=1)


class Composition(NamedTuple):
    """The models of the measured results that the objectives depend on, by name."""

    models: FittedModels
    measured: Mapping[str, FittedModel]

    @classmethod
    def of(cls, models: FittedModels) -> "Composition | None":
        """None while one of those results has never been measured."""
        goal = models.history.goal
        names = goal.measured_inputs(goal.objectives)
        measured = {name: model for name in names if (model := models.measured_result(name))}
        return cls(models, measured) if len(measured) == len(names) else None

    @property
    def parameters(self) -> list[str]:
        """Those that a formula of the objectives uses directly."""
        goal = self.models.history.goal
        return [name for name in goal.inputs(goal.objectives) if name not in goal.measured]

    def columns(self, x: Array, warped: list[Array]) -> Columns:
        """Every result that follows from (S, m) values of the warped results at model inputs."""
        history = self.models.history
        goal, cube, columns = history.goal, history.cube, {}
        if names := self.parameters:
            columns = cube.columns(cube.deactivate(cube.to_values(self.models.fitter.inputs.decode(x))), names)
        for (name, model), values in zip(self.measured.items(), warped, strict=True):
            columns[name] = np.clip(model.warp.invert(values), *goal.range_of(name))
        return goal.with_derived(columns)

    def sample(self, x: Array, rng: np.random.Generator) -> Columns:
        """Samples of every result at model inputs."""
        normals = normal_samples(SAMPLES, len(self.measured), rng)
        predictions = (model.posterior.predict(x) for model in self.measured.values())
        return self.columns(x, [mean + z[:, None] * std for (mean, std), z in zip(predictions, normals, strict=True)])

    def losses(self, columns: Columns, count: int) -> Array:
        """(k, S, m) lower is better. Inside a match's interval it goes on falling, as far as the middle."""
        goal = self.models.history.goal
        losses = np.empty((len(goal.objectives), SAMPLES, count))
        for i, name in enumerate(goal.objectives):
            interval = goal.match.get(name)
            losses[i] = interval.signed_distance(columns[name]) if interval else goal.ranking_loss(name, columns)
        return np.nan_to_num(losses, nan=WORST).clip(-WORST, WORST)


def improvement(
    models: FittedModels, acquisition: Acquisition, waiting: Array, rng: np.random.Generator
) -> tuple[Term, Rows] | None:
    """The log utility of a point, given the model inputs of those that are pending; and the incumbents, best first."""
    rows, composition = models.feasible, Composition.of(models)
    if composition is None or not len(rows):
        return None
    evaluated = composition.losses(composition.sample(models.comparable_inputs(rows), rng), len(rows))
    is_flat = not any(np.ptp(model.data.y) for model in composition.measured.values())
    if is_flat and not composition.parameters:
        return None
    scalarize, scale = _scalarization(models, evaluated, models.history.position + len(waiting), rng)

    def loss(x: Array, warped: list[Array]) -> Array:
        return scalarize(composition.losses(composition.columns(x, warped), len(x)))

    expected = scalarize(evaluated).mean(axis=0)
    incumbents = np.argsort(expected, kind="stable")[:INCUMBENTS]
    best = np.full((SAMPLES, 1), expected[incumbents[0]] - getattr(acquisition, "xi", 0) / scale)
    posteriors = [model.posterior for model in composition.measured.values()]
    if hasattr(acquisition, "draw"):  # each proposal has its own random functions, and so needs no fantasies
        samplers = [_drawn(posterior, rng) for posterior in posteriors]
        return _term(composition, samplers, loss, _soft_improvement(best)), rows[incumbents]

    if len(waiting):
        fantasies = [normal_samples(SAMPLES, len(waiting), rng).T for _ in posteriors]
        pairs = zip(composition.measured.values(), fantasies, strict=True)
        posteriors = [model.expecting(waiting, draws) for model, draws in pairs]
        if len(usable := waiting[models.likely_usable(waiting)]):
            imagined = loss(usable, [posterior.predict(usable)[0] for posterior in posteriors])
            best = np.minimum(best, imagined.min(axis=1, keepdims=True))
    normals = normal_samples(SAMPLES, len(posteriors), rng)
    samplers = [_sampled(posterior, z) for posterior, z in zip(posteriors, normals, strict=True)]
    utility = _soft_improvement(best) if isinstance(acquisition, EI) else _by_moments(acquisition, float(best.mean()))
    term = _term(composition, samplers, loss, utility)
    return total([term, _spacing(waiting)]) if len(waiting) else term, rows[incumbents]


def _spacing(waiting: Array) -> Term:
    """Keeps a batch apart. Once the goal is met, every point would otherwise be the one that most surely meets it."""

    def term(x: Array) -> Scored:
        squared = (squared_distances(x, waiting) + 1e-12) / SPACING**2

        def gradient() -> Array:
            weights = 4 / (SPACING**2 * squared * (1 + squared))
            slope: Array = weights.sum(axis=1)[:, None] * x - weights @ waiting
            return slope

        return -2 * np.log1p(1 / squared).sum(axis=1), gradient

    return term


def _scalarization(
    models: FittedModels, evaluated: Array, turn: int, rng: np.random.Generator
) -> tuple[Callable[[Array], Array], float]:
    """From (k, S, m) losses to one that varies by about 1 among the trials; and by what that divides."""
    goal, means = models.history.goal, evaluated.mean(axis=1)
    spread = np.diff(np.quantile(means, [0.0, 0.5], axis=1), axis=0)[0]
    spread = np.where(spread > 0, spread, np.abs(means).min(axis=1)) + evaluated.std(axis=1).min(axis=1) + 1e-100
    if len(goal.objectives) == 1:
        return lambda losses: losses[0] / spread[0], float(spread[0])

    is_match = np.array([name in goal.match for name in goal.objectives])
    weights = rng.dirichlet(np.ones(len(means)))
    if is_match.all():
        # A specification: aim at all of it, in half-widths. Only if that keeps failing is a trade-off worth a look.
        half_widths = np.array([(interval.high - interval.low) / 2 for interval in goal.match.values()])
        extent = half_widths if np.isfinite(half_widths).all() and half_widths.all() else spread
        keeps_failing = turn > 10 + 4 * models.history.cube.size and means.max(axis=0).min() > 0
        weights = (weights if keeps_failing and turn % 2 else 1.0) / extent
        utopia, floor = np.zeros(len(means)), np.full(len(means), -np.inf)
    else:
        from moocore import is_nondominated

        floor = np.where(is_match, 0.0, -np.inf)
        means = np.maximum(means, floor[:, None])
        front = means[:, is_nondominated(means.T)]
        extent = np.maximum(np.ptp(front, axis=1), 0.1 * spread)
        utopia = np.where(is_match, 0.0, front.min(axis=1) - UTOPIA * extent)
        weights = weights * np.where(is_match & (turn % 2 == 0), MATCH_FIRST, 1.0) / extent

    def chebyshev(losses: Array) -> Array:
        gaps = np.maximum(losses, floor[:, None, None]) - utopia[:, None, None]
        gaps *= weights[:, None, None]
        combined: Array = gaps.max(axis=0) + AUGMENTATION * gaps.sum(axis=0)
        return combined

    scale = float((weights * spread).min())
    return lambda losses: chebyshev(losses) / scale, scale


def _sampled(posterior: Posterior, normals: Array) -> Sampler:
    def sampler(x: Array) -> tuple[Array, Callable[[Array], Array] | None]:
        mean, std, pullback = posterior.differentiate(x)

        def backward(by_sample: Array) -> Array:
            by_mean = by_sample if mean.ndim == 2 else by_sample.sum(axis=0)  # each fantasy has its own mean
            assert pullback
            gradient: Array = pullback(by_mean, normals @ by_sample)
            return gradient

        return mean + normals[:, None] * std, backward if pullback else None

    return sampler


def _drawn(posterior: Posterior, rng: np.random.Generator) -> Sampler:
    function = draw(posterior, rng)

    def sampler(x: Array) -> tuple[Array, Callable[[Array], Array] | None]:
        values, gradient = function(x)
        return values, None if gradient is None else lambda by_sample: by_sample.sum(axis=0)[:, None] * gradient()

    return sampler


def _soft_improvement(best: Array) -> Utility:
    """The log of the mean improvement on each sample's `best`."""

    def utility(losses: Array) -> tuple[Array, Array]:
        t = (best - losses) / SOFTNESS
        tail = 1 / (1 + t * t)
        mean = (np.logaddexp(0.0, t) + FAT_TAIL * tail).mean(axis=0)
        slope = expit(t) - 2 * FAT_TAIL * t * tail * tail
        return np.log(SOFTNESS * mean), -slope / (SOFTNESS * len(losses) * mean)

    return utility


def _by_moments(acquisition: Acquisition, best: float) -> Utility:
    """For an acquisition that takes a mean and a standard deviation: those of the samples."""

    def utility(losses: Array) -> tuple[Array, Array]:
        mean, std = losses.mean(axis=0), np.sqrt(losses.var(axis=0) + SOFTNESS**2)
        value, by_mean, by_std = acquisition.log_utility(mean, std, best)
        return value, (by_mean + by_std * (losses - mean) / std) / len(losses)

    return utility


def _term(
    composition: Composition, samplers: list[Sampler], loss: Callable[[Array, list[Array]], Array], utility: Utility
) -> Term:
    """The utility of the samples' losses. The goal's function is differentiated by finite differences."""
    inputs = composition.models.fitter.inputs
    cube = inputs.cube
    used = np.isin(inputs.owner, [cube.column[name] for name in composition.parameters])
    direct = np.flatnonzero(used & ~cube.categorical[inputs.owner])
    steps = np.maximum(STEP, 1 / cube.levels[inputs.owner])  # on a grid, from one level to the next

    def term(x: Array) -> Scored:
        sampled = [sampler(x) for sampler in samplers]
        warped = [values for values, _ in sampled]
        losses = loss(x, warped)
        value, by_loss = utility(losses)
        backwards = [backward for _, backward in sampled if backward]

        def gradient() -> Array:
            slope = np.zeros(x.shape)
            for j, backward in enumerate(backwards):
                nudged = [values + STEP * (i == j) for i, values in enumerate(warped)]
                slope += backward(by_loss * (loss(x, nudged) - losses) / STEP)
            for column in direct:
                step = steps[column] * (np.arange(x.shape[1]) == column)
                above, below = np.minimum(x + step, np.maximum(x, 1.0)), np.maximum(x - step, np.minimum(x, 0.0))
                change = (by_loss * (loss(above, warped) - loss(below, warped))).sum(axis=0)
                slope[:, column] += change / (above - below)[:, column]
            return slope

        return value, gradient if len(backwards) == len(sampled) else None

    return term
