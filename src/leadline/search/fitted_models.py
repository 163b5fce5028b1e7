"""The models of one version of the history. Each is fitted when it is first needed."""

from collections.abc import Callable, Hashable
from copy import copy
from functools import cached_property, partial

import numpy as np

from leadline.arrays import Array, Mask, Rows
from leadline.search.curves import final_results, projected
from leadline.search.fitting import FittedModel, ModelFitter
from leadline.search.goals.outcomes import Measurements, Outcomes, outcomes
from leadline.search.history import FAILED, STOPPED
from leadline.search.noise import Noise
from leadline.search.observations.censoring import propagated
from leadline.search.observations.constraint_noise import FAINT_NOISE, has_errors, shows_noise, std_factor
from leadline.search.observations.outliers import Outlier, set_aside
from leadline.search.targets import Target
from leadline.search.training_set import TrainingSet
from leadline.space.cube import row_keys

MARGIN = 2.0  # standard deviations of a constraint's model, where it is surest
EARLIER_LEADERS = 4
USELESS_ERROR = 1e4  # times the results' range: a larger standard error says no less


def useful_errors(results: Array, errors: Array) -> Array:
    """The standard errors, cut to a size that is safe to compute with."""
    known = results[~np.isnan(results)].clip(-1e100, 1e100)
    size = (np.ptp(known) or abs(known[0]) or 1.0) if len(known) else 1.0
    return np.minimum(errors, USELESS_ERROR * size)


class FittedModels:
    """Attributes: measured: Which trials of the training set are complete or stopped."""

    def __init__(self, fitter: ModelFitter, noise: Noise, training_set: TrainingSet) -> None:
        self.fitter, self.noise, self.training_set, self.history = fitter, noise, training_set, fitter.history
        self.measured = self.history.measured[training_set.rows]
        self._fitted: dict[Hashable, FittedModel | None] = {}
        self._fixed = self.history.typical_context
        self.outliers: list[Outlier] = set_aside(self.history, training_set.rows)
        self._data = self._training_data()

    def result(self, column: int) -> FittedModel | None:
        """Of one of the goal's results; objectives come first, and lower ones are better."""

        def fit() -> FittedModel | None:
            y = self.outcomes[:, column]
            errors = self.errors(self.history.goal.results[column], self._data.errors[:, column])
            return self.fitter.fit(
                Target("loss", self.history.goal.results[column]), self.training_set, y, useful_errors(y, errors)
            )

        return self._once(column, fit)

    def measured_result(self, name: str) -> FittedModel | None:
        """Of a result as it was measured, over all of its range: low and high values count alike."""

        def fit() -> FittedModel | None:
            y, errors = self.observations(name)
            return self.fitter.fit(Target("measured", name), self.training_set, y, errors)

        return self._once(("measured", name), fit)

    def observations(self, name: str) -> tuple[Array, Array]:
        """A measured result in the training set, NaN where there is none to learn from, and its standard errors."""
        column = self.history.goal.results.index(name)
        y = self._data.observed[:, column]
        return y, useful_errors(y, self.errors(name, self._data.errors[:, column]))

    def constraint(self, index: int) -> FittedModel | None:
        """Of the violation of one of `Goal.clauses`, which must not be above 0. None where a formula gives it."""

        def fit() -> FittedModel | None:
            goal, y = self.history.goal, self._data.violations[:, index]
            if goal.is_known(goal.clauses[index].results):
                return None
            # It is infinite where the constraint does not apply or is undefined: as safe or as bad as any trial.
            finite = y[np.isfinite(y)]
            size = np.median(np.abs(finite)) if finite.any() else 1.0
            y = y.clip(finite.min(initial=-size), finite.max(initial=size))
            errors = useful_errors(y, self.errors("", self._data.violation_errors[:, index]))
            return self.fitter.fit(Target("violation", index), self.training_set, y, errors)

        return self._once(("limit", index), fit)

    def noisy_constraint(self, index: int) -> FittedModel | None:
        """`constraint`, if its results have standard errors or its model sees noise."""
        model = self.constraint(index)
        return model if model and (has_errors(self.history, index) or model.posterior.noise > FAINT_NOISE) else None

    @property
    def constraints(self) -> list[FittedModel]:
        """The models that the search obeys."""
        indices = range(len(self.history.goal.clauses))
        return [model for index in indices if (model := self._tightened(index) or self.constraint(index))]

    def _tightened(self, index: int) -> FittedModel | None:
        """A noisy limit, moved inward. Trials would crowd on its very edge, where none can be shown to be feasible."""

        def tighten() -> FittedModel | None:
            model = self.noisy_constraint(index)
            if model is None or not (self.noise.is_declared or shows_noise(self.history, index)):
                return None
            std = float(np.quantile(model.posterior.predict(model.data.x)[1], 0.25))
            margin = MARGIN * std * std_factor(self.history, index)
            return model._replace(warp=model.warp._replace(origin=model.warp.origin + margin * model.warp.scale))

        return self._once(("tightened", index), tighten)

    @property
    def failure(self) -> FittedModel | None:
        """Of 1 for a failure and −1 for a success, once something has failed."""

        def fit() -> FittedModel | None:
            failed = self.history.state[self.training_set.rows] == FAILED
            if not failed.any():
                return None
            return self.fitter.fit(Target("failure"), self.training_set, 2.0 * failed - 1)

        return self._once("failure", fit)

    @property
    def log_cost(self) -> FittedModel | None:
        def fit() -> FittedModel | None:
            history, rows = self.history, self.training_set.rows
            cost = np.where(self.measured & (history.state[rows] != STOPPED), history.cost[rows], np.nan)
            if history.goal.cost is None or not (cost > 0).any():
                return None
            logs = np.log(np.maximum(cost, cost[cost > 0].min()))
            return self.fitter.fit(Target("cost"), self.training_set, logs)

        return self._once("cost", fit)

    def errors(self, name: str, told: Array) -> Array:
        """The standard errors that were `told` for a result, and where there was none, what `noise=` says."""
        noise = self.noise.given
        if noise is True or noise == "auto" or (noise and name not in self.history.goal.objectives):
            return told
        if not noise and len(set(row_keys(self.history.values[self.training_set.rows]))) < len(self.training_set.rows):
            return told  # results at the same point may differ, whatever was declared
        return np.where(np.isnan(told), float(noise), told)

    @cached_property
    def outcomes(self) -> Array:
        """The training set's results, with an estimate of where each stopped trial would have ended."""
        history, rows, results = self.history, self.training_set.rows, self._data.results.copy()
        if (stopped := history.state[rows] == STOPPED).any():
            results[stopped, : len(history.goal.objectives)] = projected(history, rows)[stopped]
        return results

    @cached_property
    def promising(self) -> Rows:
        """The training set's trials that are `History.promising`, but for the outliers."""
        rows, objectives = self.training_set.rows, self._data.results[:, : len(self.history.goal.objectives)]
        promising: Rows = rows[self.history.promising[rows] & ~np.isnan(objectives).any(axis=1)]
        return promising

    @cached_property
    def feasible(self) -> Rows:
        """The trials that a new one has to beat. Nothing feasible could beat one that met a noisy limit by luck."""
        rows = self.promising
        for index in range(len(self.history.goal.clauses)) if len(rows) else ():
            if model := self._tightened(index):
                likely = model.posterior.predict(self.comparable_inputs(rows))[0] <= model.warp(np.zeros(1))
                rows = rows[likely] if likely.any() else rows
        return rows

    def earlier_best(self) -> Array:
        """Unit rows of the best trials of earlier studies, while the first objective may be related to them."""
        transfer = self.fitter.transfer
        if not (transfer and (model := self.result(0)) and model.relation):
            return self.history.unit[:0]
        return transfer.best_points(Target("loss", self.history.goal.objectives[0]))

    def leaders(self, incumbents: Rows) -> Array:
        """The unit rows near which to look for the next point."""
        return np.vstack([self.history.unit[incumbents], self.earlier_best()[:EARLIER_LEADERS]])

    def with_fixed(self, fixed: Array) -> "FittedModels":
        """The same models, for a request that holds some values: a point must only beat what can be had under them."""
        held = copy(self)
        held._fixed = np.where(np.isnan(fixed), self._fixed, fixed)
        vars(held).pop("feasible", None)
        return held

    def comparable_inputs(self, rows: Rows) -> Array:
        """The trials' model inputs, had they been run at the full fidelity, in one context and with the held values."""
        cube, unit = self.history.cube, self.history.unit[rows]
        if cube.is_fidelity.any() or not np.isnan(self._fixed).all():
            values = cube.deactivate(np.where(np.isnan(self._fixed), self.history.values[rows], self._fixed))
            unit = cube.to_unit(cube.at_full_level(values))
        return self.fitter.inputs.encode(unit)

    def likely_usable(self, x: Array) -> Mask:
        """Which model inputs are expected to succeed and to meet the outcome constraints."""
        usable = np.ones(len(x), bool)
        for model in [*self.constraints, *filter(None, [self.failure])] if len(x) else ():
            usable &= model.posterior.predict(x)[0] <= model.warp(np.zeros(1))
        return usable

    def _once(self, key: Hashable, fit: Callable[[], FittedModel | None]) -> FittedModel | None:
        if key not in self._fitted:
            self._fitted[key] = fit()
        return self._fitted[key]

    def _training_data(self) -> Outcomes:
        """The training set's outcomes, without the outliers and with an estimate in place of each bound."""
        history, goal, rows = self.history, self.history.goal, self.training_set.rows
        data = Outcomes(*(getattr(history, name)[rows] for name in Outcomes._fields))
        has_stopped_inputs = goal.is_composite and (history.state[rows] == STOPPED).any()
        if self.outliers or data.sides.any() or has_stopped_inputs:
            observed, errors = np.where(self.measured[:, None], data.observed, np.nan), data.errors
            for column, name in enumerate(goal.results):
                if name not in goal.measured:
                    continue
                if has_stopped_inputs:
                    observed[self.measured, column] = final_results(history, rows[self.measured], name)
                doubted = [outlier.row for outlier in self.outliers if outlier.column == column]
                observed[np.isin(rows, doubted), column] = np.nan
                if (sides := data.sides[:, column]).any():
                    known = Measurements(observed[:, column], self.errors(name, errors[:, column]), sides)
                    observed[:, column], errors[:, column] = self._imputed(name, known)
            data = outcomes(goal, history.cube, history.values[rows], Measurements(observed, errors, 0 * data.sides))
        for results in (data.observed, data.results, data.violations):
            results[~self.measured] = np.nan
        return data

    def _imputed(self, name: str, known: Measurements) -> Array:
        """Among many trials, an estimate stands until the next refit point. Each change would cost a refit."""
        data = self.history.unit[self.training_set.rows], *known
        impute = partial(propagated, self.fitter.inputs, self.history.goal.range_of(name))
        if (settled := self.fitter.at_refit_point(("bounds", name), self.training_set, impute, *data)) is None:
            return impute(*data)[0]
        count = settled[0].shape[1]
        estimates = impute(*data, settled[1])[0] if known.sides[count:].any() else np.array(known[:2])
        return np.hstack([settled[0], estimates[:, count:]])
