"""Whether more trials are likely to help.

A surrogate's own probability of improvement is far too sure of itself. So it is only one of several signs, beside how
the best result has moved so far, and their weights are fitted to what happened next in recorded searches, by
`training/outlook.py`. The signs give a rate of improvement for each trial. That rate is itself uncertain, with a gamma
distribution, so the chance grows more slowly with the number of trials than independent tries would.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from leadline.acquisition import EI
from leadline.analysis.explanation import explain, typical_gap
from leadline.arrays import Array, Mask, tamed
from leadline.errors import InvalidValue
from leadline.search import Goal, Search, numpy_defaults
from leadline.search.fitted_models import FittedModels
from leadline.search.goals.composite import Composition
from leadline.search.threads import one_thread
from leadline.space.cube import row_keys
from leadline.validation import whole_number

CANDIDATES = 300  # at random, and as many near the best trial
MOST_LISTED = 2_000
RECENT = 10  # trials
SHUFFLES = 16
FEWEST_TO_TRUST = 10  # results
TINY = 1e-6  # the least probability, or share of the typical gap, that the signs tell apart

RATE_WEIGHTS = np.array(
    [-1.961, -0.421, 0.301, 0.445, -0.227, 0.003, 0.349, -0.079, -0.93, 0.1, 0.038, -0.249, 0.965, 0.089, -0.695]
)
RATE_SHAPE = 1.668
SIZE_WEIGHTS = np.array(
    [1.153, -0.627, 0.036, -0.005, 0.142, -0.096, 0.051, 0.271, -0.435, -0.123, 0.128, 0.176, 0.171, 0.378, 0.172]
)
SIZE_GROWTH = 0.240


class Outlook(NamedTuple):
    """What more trials may bring.

    Attributes:
        chance: That they beat the best result by more than the noise.
        gain: By how much they are expected to improve it, in the objective's units. It is never negative.
    """

    chance: float
    gain: float


class Signs(NamedTuple):
    """What the history says about further progress.

    Attributes:
        features: The numbers that the weights apply to.
        scale: How far a typical result is behind the best.
        untried: How many new points are left; infinite where they are many, or replicates are allowed.
        room: How far the best is from the best that is possible.
    """

    features: Array
    scale: float
    untried: float
    room: float


@numpy_defaults()
def outlook(search: Search, n: int) -> Outlook:
    """For `n` more trials of the default search."""
    n = whole_number(n, "The number of trials", 0)
    found = signs(search)
    if not (count := min(n, found.untried)) or found.room <= 0:
        return Outlook(0.0, 0.0)
    rate = math.exp(found.features @ RATE_WEIGHTS)
    chance = 1 - (1 + count * rate / RATE_SHAPE) ** -RATE_SHAPE
    size = found.scale * math.exp(found.features @ SIZE_WEIGHTS) * count**SIZE_GROWTH
    return Outlook(chance, chance * min(size, found.room))


def signs(search: Search) -> Signs:
    goal, history = search.goal, search.history
    if len(goal.objectives) > 1:
        raise InvalidValue(f"outlook() needs one objective, but there are {len(goal.objectives)}.")
    if not len(front := search.front_rows()):
        raise InvalidValue("outlook() needs a best result to compare with, and there is none yet. Tell one first.")
    finished, eligible = history.finished, history.eligible
    losses = tamed(history.verdict.losses[:, 0])
    best, losses = float(losses[front[0]]), losses[finished]
    scale = typical_gap(np.abs(losses[~np.isnan(losses)] - best)) or abs(best) or 1.0
    answers = np.where(np.isin(finished, eligible) & search.feasible()[finished], losses, np.inf)

    with one_thread():
        models = search.overview()
        allows_replicates = models.noise.is_declared or bool((history.errors[:, 0] > 0).any())
        has_replicates = len(np.unique(history.point[eligible])) < len(eligible)
        scatter = _scatter(models, best)
        noise = scatter if allows_replicates or has_replicates else 0.0
        candidates, untried = _candidates(search, history.unit[front[0]], allows_replicates)
        probability, improvement = _by_the_model(models, candidates, best, noise)

    trust, likely, plausible = _by_the_explanation(search, candidates, best)

    stall, recent_falls, last_fall = _progress(answers, history.added[finished], noise, scale)
    tunable = history.cube.tunable
    dimensions = max(tunable.sum(), 1)
    continuous = (tunable & ~history.cube.discrete).sum() / dimensions
    features = [
        1.0,
        math.log(len(finished)),
        math.log(dimensions),
        continuous,
        stall,
        stall * continuous,
        recent_falls,
        last_fall,
        math.log(int((answers <= best).sum()) or 1),  # ties suggest a floor
        math.log(probability + TINY),
        _log_share(improvement, scale),
        math.log(min(scatter / scale, 1.0) + 0.01),
        trust,
        trust * _log_share(plausible, scale),
        trust * float(likely <= noise),
    ]
    room = best - _lowest_possible(goal) - noise
    return Signs(
        np.array(features), scale, untried, min(room, 3 * max(plausible, TINY * scale)) if trust == 1 else room
    )


def _log_share(gain: float, scale: float) -> float:
    return math.log(min(max(gain / scale, 0.0), 1.0) + TINY)


def _progress(answers: Array, added: Mask, noise: float, scale: float) -> Array:
    """The logs of the trials since the best result last fell, of its recent falls, and of that fall's size.

    The order of added rows says nothing, since a sheet is often sorted. So they are taken in several random orders.
    """
    rng, answers, measures = np.random.default_rng(0), answers.copy(), []
    for _ in range(SHUFFLES if added.any() else 1):
        answers[added] = rng.permutation(np.sort(answers[added]))
        with np.errstate(invalid="ignore"):  # the first answer counts as a fall by `scale`
            falls = np.nan_to_num(-np.diff(np.minimum.accumulate(answers), prepend=np.inf), nan=0.0, posinf=scale)
        last = np.flatnonzero(falls > noise).max(initial=0)
        recent = np.count_nonzero(falls[-RECENT:] > noise)
        measures.append([math.log(len(answers) - last), math.log1p(recent), _log_share(falls[last], scale)])
    return np.asarray(np.mean(measures, axis=0))


def _by_the_explanation(search: Search, values: Array, best: float) -> tuple[float, float, float]:
    """How far the model of the whole space can be trusted, and the largest gain that it finds likely, and plausible.

    The trust rises from 0 to 1 as its left-out predictions explain from 90% to 99.9% of the results' variance.
    """
    model = explain(search)
    if model is None or len(model.rows) < FEWEST_TO_TRUST or not len(values) or model.skill <= 0.9:
        return 0.0, 0.0, 0.0
    trust = min(-math.log10(max(1 - model.skill, TINY)) - 1, 2.0) / 2
    losses = search.goal.loss(model.metric, model.quantiles(values, np.linspace(-3, 3, 7)))
    likely = best - np.nanmin(losses[2:5].max(axis=0))  # a standard deviation to the worse side
    return trust, float(likely), float(best - np.nanmin(losses))


def _lowest_possible(goal: Goal) -> float:
    [name] = goal.objectives
    return 0.0 if name in goal.match else float(min(goal.loss(name, end) for end in goal.range_of(name)))


def _scatter(models: FittedModels, best: float) -> float:
    """The standard deviation of a result near the best one: as the user gives it, or else as the model sees it."""
    history = models.history
    told = models.errors(history.goal.objectives[0], history.errors[history.eligible, 0])
    if not np.isnan(told).all():
        return float(np.nanmedian(told))
    if (model := models.result(0)) is None:
        return 0.0
    return float(np.ptp(model.warp.invert(model.warp(np.array([best])) + np.array([0, model.posterior.noise**0.5]))))


def _candidates(search: Search, incumbent: Array, allows_replicates: bool) -> tuple[Array, float]:
    """Points that may yet be proposed, and how many there are in all."""
    history, region, rng = search.history, search.region.at_full_level(), np.random.default_rng(0)
    is_listed = region.is_small or (region.candidates is not None and len(region.candidates) <= MOST_LISTED)
    if is_listed and region.listed is not None:
        values = region.listed
    elif region.candidates is not None:
        values = np.vstack([region.sample(CANDIDATES, rng), region.nearest(incumbent[None], CANDIDATES)])
    else:
        shape = CANDIDATES, len(incumbent)
        steps = rng.standard_normal(shape) * np.geomspace(0.003, 0.3, CANDIDATES)[:, None]
        redrawn = np.isnan(incumbent) | (history.cube.discrete & (rng.random(shape) < 1 / len(incumbent)))
        near = np.where(redrawn, rng.random(shape), np.where(history.cube.categorical, 0, steps) + incumbent)
        values = np.vstack([region.sample(CANDIDATES, rng), region.to_feasible(near.clip(0, 1), rng)])
    values = history.in_context(values)
    if allows_replicates:
        return values, math.inf
    values = values[[not history.is_taken(key) for key in row_keys(values)]]
    pending = sum(trial.state == "pending" for trial in history.trials)
    return values, len(values) + pending if is_listed else math.inf


def _by_the_model(models: FittedModels, values: Array, best: float, noise: float) -> tuple[float, float]:
    """The highest probability of beating the best by more than the noise, and the highest expected improvement."""
    x = models.fitter.inputs.encode(models.history.cube.to_unit(values))
    if not len(x) or (model := models.result(0)) is None:
        return 0.0, 0.0
    if models.history.goal.is_composite and (composition := Composition.of(models)):
        samples = composition.losses(composition.sample(x, np.random.default_rng(0)), len(x))[0]
        mean, std, target, slope = samples.mean(axis=0), samples.std(axis=0) + 1e-100, best - noise, 1.0
    else:
        mean, std = model.posterior.predict(x)
        target = float(model.warp(np.array([best - noise]))[0])
        slope = float(np.ptp(model.warp.invert(target + np.array([0.0, 0.01])))) / 0.01
    usable = np.zeros(len(x))
    for limit in [*models.constraints, *filter(None, [models.failure])]:
        violation, spread = limit.posterior.predict(x)
        usable += log_ndtr((limit.warp(np.zeros(1)) - violation) / spread)
    log_probability = log_ndtr((target - mean) / std) + usable
    log_improvement = EI().log_utility(mean, std, target)[0] + usable
    return math.exp(log_probability.max()), slope * math.exp(log_improvement.max())
