"""What the network is told about each candidate. Nothing here depends on units, or on how a range was declared.

Three processes give their views: the fitted one, and two rough ones that need no fit. The product of exponentials is
the limit of a Mondrian forest (Lakshminarayanan et al., 2014), and their sum sees only main effects and pairs.

n measured trials, k of those and the failed and pending ones, m candidates, d parameters, t targets
gaps      (d, m + k, k)   from the candidates and then the trials to each trial; 0 or 1 for a category
targets   (t, n)          the results under several warps, standardized
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from leadline.acquisition.learned.earlier_features import earlier_view
from leadline.acquisition.utilities import log_h
from leadline.arrays import Array, Mask
from leadline.models.gp_posterior import Conditioned, GPPosterior, invert_cholesky
from leadline.models.transfer import Relation
from leadline.models.warps import mid_ranks

LOG_EI_GAP = 13  # the last of the fitted process's features
LEAST_LOG_CHANCE = -8.0  # of being feasible: the network tells no lower ones apart


class Situation(NamedTuple):
    """Where a search with one objective stands. Points are unit rows.

    Attributes:
        posterior: The process that was fitted to the measured trials.
        measured: Their points, in the order of the trials.
        results: Their results; lower is better.
        incumbent: The index of the one to beat.
        failed: The points that failed.
        pending: The points that are still running.
        relation: To earlier studies, which add their views after all the others.
    """

    posterior: GPPosterior
    measured: Array
    results: Array
    incumbent: int
    failed: Array
    pending: Array
    relation: Relation | None = None


def describe(situation: Situation, candidates: Array, log_usable: Array) -> tuple[Array, Array]:
    """The (m, ·) features of each candidate, and those of the history. `log_usable` is its chance to be feasible."""
    posterior, results = situation.posterior, situation.results
    cube, count = posterior.data.inputs.cube, len(results)
    ordered, ranks = np.sort(results), mid_ranks(results)
    worse = ordered[ordered > ordered[0]]
    excess = (results - ordered[0]) / (worse[(len(worse) - 1) // 2] - ordered[0] if len(worse) else 1.0)
    excess = np.minimum(excess, 1e12)
    targets = np.array([ndtri(ranks), np.log1p(excess), np.log1p(excess / 0.03), np.log1p(excess / 20)])
    targets -= targets.mean(axis=1, keepdims=True)
    targets /= np.sqrt(np.vecdot(targets, targets)[:, None] / count) + 1e-12

    lengths = np.empty(cube.size)
    lengths[posterior.data.inputs.owner] = posterior.hyperparameters.lengths
    lengths, categorical = lengths[cube.tunable], cube.categorical[cube.tunable]
    relevance = np.where(categorical, 2.0, 1.0) / lengths
    relevance /= relevance.sum()
    rows = np.concatenate([candidates, situation.measured, situation.failed, situation.pending])[:, cube.tunable]
    rows = np.where(np.isnan(rows), 0.5, rows)
    columns = np.ascontiguousarray(rows.T, np.float32)
    gaps = np.abs(columns[:, :, None] - columns[:, None, len(candidates) :])
    gaps[categorical] = np.minimum(gaps[categorical] * 1e4, 0.6)
    closeness = np.exp(gaps * np.float32(-3))

    x = np.concatenate([posterior.data.inputs.encode(candidates), posterior.data.x[situation.incumbent][None]])
    views = [
        _fitted_view(situation, posterior, targets, x),
        *_rough_views(situation, targets[:2], gaps, closeness, relevance),
        _neighbours(situation, ranks, gaps[:, : len(candidates)], closeness[:, : len(candidates)], relevance),
        _positions(situation, ranks, rows, len(candidates), categorical, relevance),
    ]
    chances = np.array([np.maximum(log_usable, LEAST_LOG_CHANCE) / 2, np.exp(log_usable)])
    views.append((chances, _progress(situation, ranks, excess, lengths)))
    if relation := situation.relation:
        views += [earlier_view(relation, x), _fitted_view(situation, relation.transferred, targets, x)]
    own, shared = map(np.concatenate, zip(*views, strict=True))
    return own.T.clip(-8, 8), shared.clip(-8, 8)


def log_expected_improvement(features: Array, is_transferred: bool = False) -> Array:
    """That of the fitted process, or of the one that builds on earlier studies, less the candidates' highest."""
    return -np.expm1(2 * features[:, -1 if is_transferred else LOG_EI_GAP])


def _fitted_view(situation: Situation, posterior: Conditioned[Any], targets: Array, x: Array) -> tuple[Array, Array]:
    """`x` holds the model inputs of the candidates, and last those of the incumbent."""
    inputs, targets = posterior.data.inputs, np.vstack([targets, posterior.data.y])
    targets[:-1] += posterior.data.y.mean()  # the same presumption about unexplored points
    means, std = posterior.predict_targets(targets, x)
    if len(situation.pending):
        std = posterior.fantasize(inputs.encode(situation.pending), np.zeros(len(situation.pending))).predict(x)[1]
    gains, std = means[:, -1:] - means[:, :-1], std[:-1]
    log_ei = log_h(gains[-1] / std)[0] + np.log(std)
    luck = means[-1, -1] - targets[-1, situation.incumbent]
    own = [
        np.arcsinh(gains / std) / 2,
        np.arcsinh(gains * 30) / 3,
        np.log(std) / 2 + 1,
        np.maximum(log_ei, -20) / 4 + 1,
        np.exp(log_ei - log_ei.max()),
        np.log1p(log_ei.max() - log_ei) / 2,
    ]
    left_out, variance = posterior.leave_one_out(targets)
    shared = [max(log_ei.max(), -20) / 4 + 1, np.arcsinh(luck * 30) / 3, np.log(posterior.noise) / 6 + 1]
    return _stacked(own), np.concatenate([shared, _skill(targets - left_out, variance, targets[0])])


def _rough_views(
    situation: Situation, targets: Array, gaps: Array, closeness: Array, relevance: Array
) -> list[tuple[Array, Array]]:
    """To these, a failure is as bad as the worst result."""
    size, _, trials = gaps.shape
    measured, known = targets.shape[1], trials - len(situation.pending)
    with_failures = np.concatenate([targets, targets.max(axis=1, keepdims=True).repeat(known - measured, axis=1)], 1)
    weights = (0.5 * relevance + 0.5 / size).astype(np.float32)
    product = np.exp((weights * np.float32(-1.3 * size**0.7)) @ gaps.reshape(size, -1))
    effects = weights @ closeness.reshape(size, -1)
    views = []
    for kernel, noise in ((1.5 * product, 0.03), (effects + 0.7 * effects * effects, 0.12)):
        covariance = kernel.reshape(-1, trials).astype(float) + 1
        prior = covariance[-1, -1]
        inverse = invert_cholesky(covariance[-trials:] + noise * np.eye(trials))
        explained = covariance[:-trials] @ inverse.T
        inverse = inverse[:known, :known]  # pending points lessen the variance, but say nothing of the mean
        whitened = with_failures @ inverse.T
        means, std = whitened @ explained[:, :known].T, np.sqrt(prior + 1e-3 - np.vecdot(explained, explained))
        gains = targets[:, situation.incumbent, None] - means
        variance = 1 / np.vecdot(inverse.T, inverse.T)[:measured]
        misses = (whitened @ inverse)[:, :measured] * variance
        own = _stacked([np.arcsinh(gains / std), means, means[0] - means[0].min(), np.log(std) + 0.5])
        views.append((own, _skill(misses, variance, targets[0])))
    return views


def _skill(misses: Array, variance: Array, normal_ranks: Array) -> Array:
    """How large the left-out errors are: against the predicted ones, in all, and among the better trials."""
    squared, better = misses * misses, normal_ranks <= 0
    shares = np.array([1 / variance, np.ones(len(better)), better * (len(better) / max(better.sum(), 1))])
    skill: Array = np.log(shares @ squared.T / len(better) + 1e-4).ravel() / 2
    return skill


def _neighbours(
    situation: Situation, ranks: Array, gaps: Array, closeness: Array, relevance: Array
) -> tuple[Array, Array]:
    size, candidates, trials = gaps.shape
    measured, known = len(ranks), trials - len(situation.pending)
    averages: Any = np.array([relevance, np.full(size, 1 / size)], np.float32)
    distances = (averages @ gaps.reshape(size, -1)).reshape(2, candidates, trials)
    weighted = distances[0, :, :measured]
    nearness = 1 / np.square(np.square(weighted + 1e-3))
    moves, novelty = gaps[:, :, situation.incumbent], gaps.min(axis=2)
    good = np.exp(ranks * (-measured / (1 + measured**0.5 / 2)))
    sharp = closeness[:, :, :measured]
    sharp = sharp * sharp * sharp
    near_good, near_any = (sharp @ np.array([good / good.sum(), np.full(measured, 1 / measured)], np.float32).T).T
    odds = np.log((near_good + 0.05) / (near_any + 0.05)).T
    far = [
        distances[:, :, situation.incumbent],
        distances.min(axis=2),
        distances[1, :, measured:known].min(axis=1, initial=1),
        distances[:, :, known:].min(axis=2, initial=1),
        moves.max(axis=0),
        averages @ novelty,
        novelty.max(axis=0),
    ]
    own: list[Array] = [
        np.log(_stacked(far) + 1e-3) / 2 + 1,
        2 * averages @ (moves > 1e-6) - 1,
        2 * averages @ (moves > 0.08) - 1,
        4 * ranks[weighted.argmin(axis=1)] - 1,
        4 * (nearness @ ranks) / nearness.sum(axis=1) - 1,
        2 * averages @ odds,
        odds.min(axis=0),
        averages[1] @ np.log(near_any.T * measured + 0.3),
    ]
    return _stacked(own), np.empty(0)


def _positions(
    situation: Situation, ranks: Array, rows: Array, count: int, categorical: Mask, relevance: Array
) -> tuple[Array, Array]:
    """How far out the candidates and the good trials lie, and whether a move goes on in a direction that has paid."""
    cube = situation.posterior.data.inputs.cube
    averages = np.array([relevance, np.full(len(relevance), 1 / len(relevance))]) * ~categorical
    rows = rows[: count + len(ranks)].T
    outward = np.abs(2 * rows - 1)
    on_bound = outward + 1 / cube.levels[cube.tunable, None] > 0.999
    places = np.concatenate([3 * averages @ (outward * outward), 2 * averages @ on_bound])
    incumbent, top = count + situation.incumbent, count + ranks.argsort()[:6]
    step, trend = rows[:, :count] - rows[:, incumbent, None], rows[:, incumbent] - rows[:, top].mean(axis=1)
    along = (averages[0] * trend) @ step / np.sqrt((averages[0] @ trend**2) * (averages[0] @ step**2) + 1e-20)
    own = [
        places[:, :count] - 1,
        places[:, :count] - places[:, incumbent, None],
        3 * averages[1] @ (on_bound[:, :count] > on_bound[:, incumbent, None]),
        3 * averages[1] @ (on_bound[:, :count] < on_bound[:, incumbent, None]),
        along,
    ]
    trials = places[:, count:]
    shared = [
        places[:, top].mean(axis=1) - 1,
        trials.mean(axis=1) - 1,
        trials @ (ranks - 0.5) * (10 / len(ranks)),  # whether lying far out has gone with poor results
        np.log(averages @ np.abs(rows[:, top] - rows[:, incumbent, None]).mean(axis=1) + 1e-3) / 2 + 1,
    ]
    return _stacked(own), np.concatenate(shared)


def _progress(situation: Situation, ranks: Array, excess: Array, lengths: Array) -> Array:
    """The size of the problem, the shape of the results, and how the best has moved."""
    posterior, count, size = situation.posterior, len(ranks), len(lengths)
    cube, hyperparameters = posterior.data.inputs.cube, posterior.hyperparameters
    ordered, best_so_far = np.sort(excess), np.minimum.accumulate(excess)
    quantiles = ordered[[min(1, count - 1), min(3, count - 1), count // 4, count * 3 // 4, count * 9 // 10, -1]]
    earlier_bests = best_so_far[[max(count - 2, 0), max(count - 5, 0), count * 2 // 3, count // 3]]
    levels, log_lengths = cube.levels[cube.tunable], np.log(lengths)
    ratios = [
        count / 25,
        size / 5,
        (count - excess.argmin()) / 4,
        1 + len(situation.pending),
        hyperparameters.signal,
        hyperparameters.trend,
        np.ptp(posterior.data.y) / 4 + 1e-3,
    ]
    plain = [
        2 * cube.categorical[cube.tunable].mean(),
        2 * (levels < 50).mean(),
        np.log(np.minimum(levels, 100)).sum() / 20,
        4 * len(situation.failed) / (count + len(situation.failed)),
        4 * ranks[situation.incumbent] - 2 / count,
        4 * (np.count_nonzero(excess == 0) - 1) / count,
        4 * (1 - np.count_nonzero(np.diff(ordered)) / count),
        4 * ranks[-4:].mean() - 2,
        log_lengths.mean(),
        log_lengths.min(),
        log_lengths.max(),
        posterior.data.y.mean(),
    ]
    return np.concatenate([np.log(ratios), plain, np.log(np.append(quantiles, earlier_bests) + 1e-5) / 3])


def _stacked(rows: list[Array]) -> Array:
    """As `np.vstack`, whose checks would take a tenth of the time here."""
    return np.concatenate([row if row.ndim == 2 else row[None] for row in rows])
