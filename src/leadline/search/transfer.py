"""`learn_from=`: what the earlier studies say about each result, about failures, and about where to begin."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from leadline.acquisition import EI, terms
from leadline.acquisition.terms import Scored, Term
from leadline.arrays import Array, Mask
from leadline.defaults import DEFAULTS
from leadline.models import GP, Dataset, Inputs, Posterior
from leadline.models.earlier import EarlierModel
from leadline.models.transfer import TransferPrior
from leadline.models.warps import mid_ranks, rank_correlation
from leadline.search.earlier import EarlierStudy
from leadline.search.goals.outcomes import Measurements, Outcomes, outcomes
from leadline.search.history import History
from leadline.search.targets import Target
from leadline.search.training_set import thinned

MOST_TRIALS = 200  # of one study, in its model
FEWEST_RESULTS = 3  # with fewer, a study says nothing, and a correlation is 0
OPENING_CORRELATION = 0.8
CONTROL_POSITION = 2  # the third trial is the centre of the space
BEST_POINTS = 8
FAILURES_FADE = 20  # after so many trials, those of earlier studies count half


class Converted(NamedTuple):
    """An earlier study in this one's terms."""

    unit: Array
    outcomes: Outcomes
    failed: Mask


class Transfer:
    """The models of the earlier studies. Each is fitted when it is first needed, and never changes."""

    def __init__(self, history: History) -> None:
        self.history, self.inputs = history, Inputs(history.cube)
        self._models: dict[Target, EarlierModel | None] = {}
        self._best_points: dict[Target, Array] = {}

    def model(self, target: Target) -> EarlierModel | None:
        """None where no earlier study has that result."""
        if target not in self._models:
            studies = [self._dataset(study, target) for study in self._studies]
            self._models[target] = EarlierModel(studies) if any(studies) else None
        return self._models[target]

    def opening(self, pending: Array) -> tuple[Term, Array] | None:
        """A score for as long as the new results cannot make a model; and the earlier studies' best unit rows.

        Finished and pending trials are presumed to have given what the earlier studies expect. Objectives take turns.
        """
        x = self.inputs.encode(np.vstack([self.history.unit[self.history.finished], pending])[-MOST_TRIALS:])
        objectives = [Target("loss", name) for name in self.history.goal.objectives]
        known = [(target, earlier) for target in objectives if (earlier := self.model(target))]
        if not known:
            return None
        target, earlier = known[len(x) % len(known)]
        tried = Dataset(self.inputs, x, np.zeros(len(x)), np.full(len(x), 1e-4))
        prior = TransferPrior(earlier, tried, earlier.hyperparameters, OPENING_CORRELATION, 1.0)

        def expected_gain(x: Array) -> Scored:
            mean, cross, variance, pullback = prior.moments(x)
            return -np.asarray(mean), lambda: pullback(-np.ones(len(x)), 0 * cross, 0 * variance)

        term: Term = expected_gain
        if len(x):
            presumed = tried._replace(y=-expected_gain(x)[0])
            term = terms.improvement(prior.given(presumed), EI(), presumed.y.min())
        return terms.total([term, *self.usable()]), self.best_points(target)

    def best_points(self, target: Target) -> Array:
        """Unit rows of each study's best trials, those that all the studies together expect most of first."""
        if target not in self._best_points:
            earlier = self.model(target)
            assert earlier is not None
            best = [study.unit[np.argsort(self._results(study, target))[:BEST_POINTS]] for study in self._studies]
            unit = np.vstack(best).clip(0, 1)
            order = np.argsort(earlier.means(self.inputs.encode(unit)).sum(axis=0))[:BEST_POINTS]
            self._best_points[target] = self._completed(unit[order])
        return self._best_points[target]

    def usable(self) -> list[Term]:
        """A prior against where earlier trials failed or broke a constraint, which fades as new ones finish."""
        if self._unusable is None:
            return []
        fading = 1 / (1 + (len(self.history.finished) / FAILURES_FADE) ** 2)
        return [terms.chance_below(self._unusable, 0.0, DEFAULTS.success_weight * fading)]

    def is_unusable(self, unit: Array) -> Mask:
        """For each unit row, whether an earlier trial there would probably have failed or broken a constraint."""
        if self._unusable is None:
            return np.zeros(len(unit), bool)
        return self._unusable.predict(self.inputs.encode(unit))[0] > 0

    def similarity(self) -> list[float]:
        """For each earlier study, the rank correlation of its predictions with this study's objectives."""
        history, correlations = self.history, []
        for column, name in enumerate(history.goal.objectives):
            rows = np.flatnonzero(history.measured & ~np.isnan(history.objectives[:, column]))[-2000:]
            if len(rows) >= FEWEST_RESULTS and (earlier := self.model(Target("loss", name))):
                predicted = earlier.means(self.inputs.encode(history.unit[rows])).round(9)
                correlations.append([rank_correlation(each, history.objectives[rows, column]) for each in predicted])
        mean = np.mean(correlations, axis=0) if correlations else np.zeros(len(history.earlier))
        return [float(correlation) for correlation in mean.clip(-1, 1)]

    @cached_property
    def _studies(self) -> list[Converted]:
        return [self._converted(study) for study in self.history.earlier]

    @cached_property
    def _unusable(self) -> Posterior | None:
        """A model of 1 where an earlier trial failed or broke a constraint, and −1 elsewhere."""
        labels = [study.failed | (study.outcomes.violations > 0).any(axis=1) for study in self._studies]
        mixed = [index for index, each in enumerate(labels) if each.any() and not each.all()]
        if not mixed:
            return None
        unit, y = (
            np.vstack([self._studies[i].unit for i in mixed]),
            np.concatenate([labels[i] for i in mixed]) * 2.0 - 1,
        )
        rows = np.random.default_rng(0).permutation(len(y))[:MOST_TRIALS]
        return GP().fit(Dataset(self.inputs, self.inputs.encode(unit[rows]), y[rows], np.full(len(rows), np.nan)))

    def _converted(self, study: EarlierStudy) -> Converted:
        cube, goal, count = self.history.cube, self.history.goal, len(study.points)
        values = cube.from_points(study.points)
        observed = np.array([study.results.get(name, np.full(count, np.nan)) for name in goal.results], float).T
        measurements = Measurements(observed, np.full(observed.shape, np.nan), np.zeros(observed.shape))
        found = outcomes(goal, cube, values, measurements)
        # An objective that is computed here may have been matched with one that the earlier study measured.
        for column, name in enumerate(goal.objectives):
            if np.isnan(found.results[:, column]).all():
                found.results[:, column] = goal.loss(name, observed[:, column])
        return Converted(cube.to_unit(values), found, np.array(study.failed, bool))

    def _completed(self, unit: Array) -> Array:
        """Points of this space: a parameter that the earlier trial lacked is in the middle, unless it is inactive."""
        cube, filled = self.history.cube, np.nan_to_num(unit, nan=0.5)
        return np.where(np.isnan(cube.deactivate(cube.to_values(filled))), np.nan, filled)

    def _results(self, study: Converted, target: Target) -> Array:
        names, found = self.history.goal.results, study.outcomes
        if target.kind == "violation":
            return found.violations[:, int(target.name)]
        if target.name not in names:
            return np.full(len(found.results), np.nan)
        return (found.results if target.kind == "loss" else found.observed)[:, names.index(str(target.name))]

    def _dataset(self, study: Converted, target: Target) -> Dataset | None:
        """The normal scores of its ranks (Salinas et al., 2020), so that its scale does not matter. Best first."""
        results = self._results(study, target)
        rows = np.flatnonzero(~np.isnan(results))
        rows = thinned(rows, results[rows, None], MOST_TRIALS)
        rows = rows[np.argsort(results[rows], kind="stable")]
        if len(rows) < FEWEST_RESULTS or results[rows[0]] == results[rows[-1]]:
            return None
        scores = ndtri(mid_ranks(results[rows]))
        return Dataset(self.inputs, self.inputs.encode(study.unit[rows]), scores, np.full(len(rows), np.nan))
