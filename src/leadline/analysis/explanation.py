"""The study's surrogate, fitted to explain a result over the whole space.

The search warps results so that the small differences among the best ones stand out. That finds the optimum, but far
from it the model is then wrong: it credits idle parameters. So the same surrogate is fitted again on the user's own
scale, or on a logarithm of it where that predicts left-out results clearly better.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtr

from leadline.arrays import Array, Rows, tamed
from leadline.errors import InvalidValue, near_match
from leadline.models import Dataset, Inputs, Posterior
from leadline.models.gp_posterior import GPPosterior
from leadline.models.warps import STRAIGHT, Warp
from leadline.search.curves import final_results
from leadline.search.fitted_models import FittedModels, useful_errors
from leadline.search.goals.bounds import LARGEST, SIDES
from leadline.search.goals.composite import normal_samples
from leadline.search.history import COMPLETE, History
from leadline.search.observations.censoring import imputed
from leadline.search.prior_mean import around_mean
from leadline.search.search import Search, numpy_defaults
from leadline.search.threads import one_thread
from leadline.trial import Point, Trial

BENDS = (STRAIGHT, 1.0, 0.05)  # in typical distances from the best result
WILD = 100  # typical distances: a result that is worse still, such as a penalty of 1e50, counts as this bad
FEWEST_TO_COMPARE, CLEARLY = 8, 0.8  # a sharper bend must cut the left-out error to this share
DEVIATIONS = 1.96  # half of a band
BAND = np.array([0.0, -DEVIATIONS, DEVIATIONS])
FOLDS = 5  # for a surrogate that cannot leave out one result in closed form
SAMPLES = 127  # for the interval of a derived result
BLOCK = 1_000  # rows predicted at a time
_kept: WeakKeyDictionary[FittedModels, dict[str, "Explanation | None"]] = WeakKeyDictionary()


class Prediction(NamedTuple):
    """In the user's units. Where results were warped, `mean` is the median and `std` half the central 68% interval."""

    mean: Any
    std: Any


class Band(NamedTuple):
    """What the model expects, and the ends of its 95% interval, in the user's units."""

    middle: Array
    low: Array
    high: Array


def result_names(history: History) -> list[str]:
    """The goal's results, and then the others that the latest trials have."""
    others = {name for trial in history.trials[-1000:] for name in trial.metrics}
    return [*history.goal.results, *sorted(others.difference(history.goal.results))]


def result_name(history: History, metric: str | None) -> str:
    """`metric` if the study has such a result; by default the first objective."""
    if metric is None or metric in (*history.goal.results, "seconds"):
        return metric or history.goal.objectives[0]
    if isinstance(metric, str) and any(metric in trial.metrics for trial in history.trials):
        return metric
    names = result_names(history)
    raise InvalidValue(f"No trial has a result {metric!r}. Pick one of {names}.{near_match(metric, names)}")


def results(trials: Sequence[Trial], metric: str) -> Array:
    """Each trial's result, NaN where it has none."""
    told = [trial.metrics.get(metric, trial.seconds if metric == "seconds" else None) for trial in trials]
    return tamed(np.array(told, float))


def preference(history: History, metric: str) -> int:
    """1 where the goal prefers the result lower, -1 where higher, and 0 where it says neither."""
    goal = history.goal
    if metric in goal.objectives:
        return 0 if metric in goal.match else goal.signs[goal.objectives.index(metric)]
    if (ramp := goal.desirability.get(metric)) is not None:
        return int(np.sign(ramp.points[0] - ramp.points[1])) if len(ramp.points) == 2 else 0
    rows = np.flatnonzero(history.measured)[-100:]
    columns = history.cube.columns(history.values[rows], goal.used_parameters)
    columns |= dict(zip(goal.results, history.observed[rows].T, strict=True))
    extremes = columns | {metric: np.array([[-LARGEST], [LARGEST]]) + np.zeros(len(rows))}
    is_broken = np.zeros(2, bool)
    for constraint in goal.constraints:
        if metric in constraint.results:
            holds = constraint.violation(extremes) <= 0
            is_broken |= holds.sum(axis=1) < max(holds.sum(axis=1).max(), 1)
    return int(is_broken[1]) - int(is_broken[0]) if is_broken.any() else int(metric in (goal.cost, "seconds"))


def direction(history: History, metric: str) -> int:
    """`preference`, with 1 where there is none."""
    return preference(history, metric) or 1


@numpy_defaults()
def explain(search: Search, metric: str | None = None) -> "Explanation | None":
    """None while no trial has the result. It is kept until the search learns something new."""
    models, metric = search.overview(), result_name(search.history, metric)
    kept = _kept.setdefault(models, {})
    if metric not in kept:
        kept[metric] = _explain(search, models, metric)
    return kept[metric]


def _explain(search: Search, models: FittedModels, metric: str) -> "Explanation | None":
    goal = search.goal
    inputs = [name for name in goal.inputs([metric]) if name not in search.space.parameters or name == metric]
    doubted = [outlier.row for outlier in models.outliers if goal.results[outlier.column] in inputs]
    rows = np.setdiff1d(models.training_set.rows[models.measured], doubted)
    if goal.is_derived(metric):
        y = models.history.observed[rows, goal.results.index(metric)]
    else:
        y = final_results(models.history, rows, metric)
    if not (known := ~np.isnan(y)).any():
        return None
    if not goal.is_derived(metric):
        return Explanation(models, metric, rows[known], y[known])
    parts = {name: part for name in inputs if (part := explain(search, name))}
    return DerivedExplanation(models, metric, rows[known], y[known], parts) if len(parts) == len(inputs) else None


def derived_samples(history: History, values: Array, measured: Mapping[str, Array]) -> dict[str, Array]:
    """All that follows from (S, m) samples of measured results at m rows of the space's values."""
    parameters = history.cube.columns(history.in_context(values), history.goal.used_parameters)
    return history.goal.with_derived({**parameters, **measured})


@numpy_defaults()
def predict(search: Search, points: Sequence[Point], metric: str | None = None) -> Prediction:
    if metric is None and len(names := search.goal.objectives) > 1:
        raise InvalidValue(f"The study has several objectives. Pick one with metric=: {', '.join(names)}.")
    if (model := explain(search, metric)) is None:
        raise InvalidValue(f"No trial has a result {metric or search.goal.objectives[0]!r} yet. Tell one first.")
    return Prediction(*model.estimate(search.space.to_values(points)))


class Explanation:
    """One result as a function of the parameters.

    Attributes:
        sign: The result times this is better when lower.
        rows: The numbers of the trials that it was fitted to.
        measured: Their results; for a stopped trial, an estimate of where it would have ended.
        complete: Which of them were not stopped.
        typical: How far from the best result a point of the space typically is.
    """

    def __init__(self, models: FittedModels, metric: str, rows: Rows, measured: Array) -> None:
        self.history, self.metric, self.sign = models.history, metric, direction(models.history, metric)
        self.rows, self.measured = rows, measured
        self.complete = self.history.state[rows] == COMPLETE
        self.typical = typical_gap(self.sign * measured)
        self._possible = self.history.goal.range_of(metric)
        self._fit(models)

    def refitted(self, models: FittedModels, rows: Rows) -> "Explanation":
        """The same model, fitted to those of its trials that are among `rows`."""
        kept = np.isin(self.rows, rows)
        return Explanation(models, self.metric, self.rows[kept], self.measured[kept])

    def _fit(self, models: FittedModels) -> None:
        metric, unit = self.metric, self.history.unit[self.rows]
        self._surrogate, self._inputs = models.fitter.surrogate, Inputs(self.history.cube)
        trials = [self.history.trials[row] for row in self.rows]
        errors = np.array([trial.standard_errors.get(metric) for trial in trials], float)
        sides = np.array([SIDES.get(trial.bounds.get(metric, ""), 0) for trial in trials], float)
        with one_thread():
            y, errors = imputed(self._inputs, unit, self.measured, models.errors(metric, errors), sides, self._possible)
        x, y = self._inputs.encode(unit), self.sign * y
        if preference(self.history, metric):
            y = np.minimum(y, y.min() + WILD * typical_gap(y))
        errors = useful_errors(y, errors)
        self._reach = y.min() - np.ptp(y), y.max() + np.ptp(y)
        capabilities = self._surrogate.capabilities
        if capabilities.prior_mean is not None and metric == self.history.goal.objectives[0]:
            raw = Dataset(self._inputs, x, y, errors)
            self._posterior, self._warp, self._data = around_mean(self._surrogate, self.history, raw)
            self._reach = -np.inf, np.inf
            return
        least = np.inf
        for bend in BENDS:
            warp = _warp(y, self.typical or 1.0, bend)
            data = Dataset(self._inputs, x, y, errors).warped(warp)
            with one_thread():
                posterior = self._surrogate.fit(data)
            comparable = capabilities.leave_one_out and len(y) >= FEWEST_TO_COMPARE
            error = np.abs(warp.invert(self._leave_out(posterior, data)[0]) - y).mean() if comparable else 0.0
            if error < CLEARLY * least:
                least, self._posterior, self._warp, self._data = error, posterior, warp, data
            if least <= 1e-3 * self.typical:
                break

    def predict(self, values: Array) -> Band:
        """At rows of the space's values."""
        return self._band(*self._warped_at(values))

    def estimate(self, values: Array) -> tuple[Array, Array]:
        """At rows of the space's values: the median, and half the width of the central 68% interval."""
        low, median, high = self.quantiles(values, np.array([-1.0, 0.0, 1.0]))
        return median, (high - low) / 2

    def quantiles(self, values: Array, deviations: Array) -> Array:
        """(q, m) at rows of the space's values: the results that lie so many standard deviations above the median."""
        mean, std = self._warped_at(values)
        return self._quantiles(mean, std, deviations)

    def left_out_quantiles(self, rows: Rows, deviations: Array) -> Array:
        """Likewise for some of its trials, each as the other trials predict it, noise included."""
        mean, std = (part[np.searchsorted(self.rows, rows)] for part in self._left_out)
        return self._quantiles(mean, std, deviations)

    def _quantiles(self, mean: Array, std: Array, deviations: Array) -> Array:
        results = self.sign * self._warp.invert(mean + self.sign * deviations[:, None] * std)
        return results.clip(*self._possible)

    def _warped_at(self, values: Array) -> Array:
        x = self._inputs.encode(self.history.cube.to_unit(self.history.in_context(values)))
        with one_thread():
            parts = [self._posterior.predict(x[start : start + BLOCK]) for start in range(0, len(x), BLOCK)]
        return np.concatenate([np.empty((2, 0)), *parts], axis=1)

    @property
    def is_logarithmic(self) -> bool:
        return self._warp.bend != STRAIGHT

    @cached_property
    def left_out(self) -> Band:
        """For each of its trials, the result that the other trials lead it to expect, noise included."""
        return self._band(*self._left_out)

    @cached_property
    def skill(self) -> float:
        """The share of the left-out results' variance that it explains: 1 is perfect, and the mean alone gets 0."""
        return _skill(self._data.y, self._left_out[0]) if self.typical else 0.0

    def noise(self, result: float) -> float:
        """The standard deviation that it cannot explain, around such a result."""
        z, std = self._warp(np.array([self.sign * result])), self._posterior.noise**0.5
        return float(np.ptp(self._warp.invert(z + np.array([-std, std])))) / 2

    @cached_property
    def _left_out(self) -> tuple[Array, Array]:
        return self._leave_out(self._posterior, self._data)

    def _leave_out(self, posterior: Posterior, data: Dataset) -> tuple[Array, Array]:
        if self._surrogate.capabilities.leave_one_out:
            mean, variance = cast(GPPosterior, posterior).leave_one_out(data.y)
            return mean, np.sqrt(variance)
        mean, std = np.zeros(len(data.y)), np.ones(len(data.y))
        for fold in range(min(FOLDS, len(data.y)) if len(data.y) > 1 else 0):
            out = np.arange(len(data.y)) % FOLDS == fold
            with one_thread():
                others = self._surrogate.fit(data._replace(x=data.x[~out], y=data.y[~out], noise=data.noise[~out]))
                mean[out], std[out] = others.predict(data.x[out])
            std[out] = np.sqrt(std[out] ** 2 + others.noise)
        return mean, std

    def _band(self, mean: Array, std: Array) -> Band:
        """Kept near the results that were seen, since undoing a logarithm can blow up a small error."""
        ends = sorted(self.sign * end for end in self._reach)
        return Band(*self._quantiles(mean, std, BAND).clip(*ends))


class DerivedExplanation(Explanation):
    """A computed result or the desirability. It has no model: samples of its inputs go through its formula.

    The desirability's middle is its mean, since its median is 0 wherever a result is likely to be worthless.
    """

    def __init__(
        self, models: FittedModels, metric: str, rows: Rows, measured: Array, parts: Mapping[str, Explanation]
    ) -> None:
        self._parts = parts
        super().__init__(models, metric, rows, measured)

    def refitted(self, models: FittedModels, rows: Rows) -> Explanation:
        kept = np.isin(self.rows, rows)
        parts = {name: part.refitted(models, rows) for name, part in self._parts.items()}
        return DerivedExplanation(models, self.metric, self.rows[kept], self.measured[kept], parts)

    def _fit(self, models: FittedModels) -> None:
        normals = normal_samples(SAMPLES, len(self._parts), np.random.default_rng(0))
        self._normals = dict(zip(self._parts, normals, strict=True))

    def predict(self, values: Array) -> Band:
        return Band(*self.quantiles(values, BAND))

    def quantiles(self, values: Array, deviations: Array) -> Array:
        blocks = [np.empty((len(deviations), 0))]
        for block in (values[start : start + BLOCK] for start in range(0, len(values), BLOCK)):
            samples = {name: part.quantiles(block, self._normals[name]) for name, part in self._parts.items()}
            blocks.append(self._through_formula(block, samples, deviations))
        return np.hstack(blocks)

    def left_out_quantiles(self, rows: Rows, deviations: Array) -> Array:
        samples = {name: part.left_out_quantiles(rows, self._normals[name]) for name, part in self._parts.items()}
        return self._through_formula(self.history.values[rows], samples, deviations)

    @property
    def is_logarithmic(self) -> bool:
        return False

    @cached_property
    def left_out(self) -> Band:
        return Band(*self.left_out_quantiles(self.rows, BAND))

    @cached_property
    def skill(self) -> float:
        return _skill(self.measured, self.left_out.middle) if self.typical else 0.0

    def noise(self, result: float) -> float:
        nearest = self.rows[[np.abs(self.measured - result).argmin()]]
        samples = {}
        for name, part in self._parts.items():
            measured = part.measured[np.searchsorted(part.rows, nearest)]
            samples[name] = measured + part.noise(float(measured[0])) * self._normals[name][:, None]
        return float(np.ptp(self._through_formula(self.history.values[nearest], samples, np.array([-1.0, 1.0])))) / 2

    def _through_formula(self, values: Array, samples: Mapping[str, Array], deviations: Array) -> Array:
        derived = np.broadcast_to(derived_samples(self.history, values, samples)[self.metric], (SAMPLES, len(values)))
        # Where the formula is undefined for some samples, those sort last, and the others give the quantiles.
        defined = np.count_nonzero(~np.isnan(derived), axis=0)
        ranks = np.minimum((ndtr(deviations)[:, None] * defined).astype(int), SAMPLES - 1)
        quantiles = np.take_along_axis(np.sort(derived, axis=0), ranks, axis=0)
        if self.metric in self.history.goal.computed:
            return quantiles
        mean, side = np.nan_to_num(derived).mean(axis=0), np.sign(deviations)[:, None]
        return np.where(side * (quantiles - mean) > 0, quantiles, mean)


def _skill(results: Array, left_out: Array) -> float:
    by_the_mean = results.var() * (len(results) / max(len(results) - 1, 1)) ** 2
    return float(1 - np.mean((results - left_out) ** 2) / by_the_mean)


def typical_gap(y: Array) -> float:
    """How far results typically lie above the lowest. Later trials crowd there, so the first few count apart."""
    gaps = (y - y.min())[y > y.min()]
    return max(float(np.sort(part)[(len(part) - 1) // 2]) for part in (gaps[:5], gaps)) if len(gaps) else 0.0


def _warp(y: Array, typical: float, bend: float) -> Warp:
    warp = Warp(float(y.min()), WILD * typical, bend if bend == STRAIGHT else bend / WILD)
    bent = warp(y)
    return warp._replace(origin=float(bent.mean()), scale=float(bent.std()) or 1.0)
