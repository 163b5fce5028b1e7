"""The default acquisition: a network ranks a shortlist in the place of the improvement and the chances."""

from typing import NamedTuple, cast

import numpy as np

from leadline.acquisition import terms
from leadline.acquisition.learned.features import LEAST_LOG_CHANCE, Situation, describe, log_expected_improvement
from leadline.acquisition.learned.network import COLD, TRANSFER, forward, stored_weights
from leadline.acquisition.learned.shortlist import first_new, shortlist
from leadline.acquisition.problem import AcquisitionProblem, Rated
from leadline.arrays import Array, tamed
from leadline.defaults import DEFAULTS
from leadline.models.gp_posterior import GPPosterior
from leadline.search.fitted_models import FittedModels
from leadline.search.fitting import FittedModel
from leadline.search.history import FAILED
from leadline.search.scoring import Score
from leadline.space.sampling import Region

MOST_PARAMETERS, MOST_TRIALS, MOST_PENDING, FEWEST_RESULTS = 20, 130, 12, 3  # the sizes that it was trained on


class Described(NamedTuple):
    """Candidates, whose scores are the terms that the network does not replace; and what it is told about them."""

    rated: Rated
    features: Array
    history_features: Array
    log_usable: Array


def applies(models: FittedModels, score: Score, region: Region, pending: Array) -> bool:
    """Whether the search is of the kind that the network was trained on."""
    history, training_set = models.history, models.training_set
    return bool(
        len(history.goal.objectives) == 1
        and not history.goal.is_composite
        and score.improvement is not None
        and region.free.all()
        and 0 < np.count_nonzero(history.cube.tunable) <= MOST_PARAMETERS
        and training_set.centre is None
        and len(training_set.rows) <= MOST_TRIALS
        and len(pending) <= MOST_PENDING
        and np.count_nonzero(~np.isnan(models.outcomes[:, 0])) >= FEWEST_RESULTS
    )


def rank(models: FittedModels, score: Score, problem: AcquisitionProblem, pending: Array) -> Rated | None:
    """None if the shortlist has no new point."""
    values = candidates(models, score, problem)
    return rate(models, score, values, pending) if len(values) else None


def candidates(models: FittedModels, score: Score, problem: AcquisitionProblem) -> Array:
    """The shortlist. After earlier studies, also their best points and the centre."""
    history = models.history
    values = shortlist(problem, score.total, history.is_taken)
    if not _objective(models).relation or problem.region.candidates is not None:
        return values
    known = np.vstack([models.earlier_best(), np.full(history.cube.size, 0.5)]).clip(problem.low, problem.high)
    values = np.vstack([values, problem.region.to_feasible(known, problem.rng)])
    return values[first_new(values, history.is_taken)]


def rate(models: FittedModels, score: Score, values: Array, pending: Array) -> Rated:
    """The scores of rows of values, which compare only with each other."""
    rated, features, history_features, log_usable = described(models, score, values, pending)
    is_transferred = _objective(models).relation is not None
    weights = stored_weights(TRANSFER if is_transferred else COLD)
    gains = forward(weights, features.astype(np.float32), history_features.astype(np.float32))[:, 0]
    # The network is coarse where the process is exact, as near a smooth optimum. So the plain score has a say too.
    plain = log_expected_improvement(features, is_transferred) + log_usable
    gains += DEFAULTS.plain_score_share * np.maximum(plain - plain.max(), -10)
    return rated._replace(scores=rated.scores + gains)


def described(models: FittedModels, score: Score, values: Array, pending: Array) -> Described:
    history, rows, model = models.history, models.training_set.rows, _objective(models)
    unit = history.cube.to_unit(values)
    x, nothing = models.fitter.inputs.encode(unit), np.zeros(len(unit))
    log_usable = terms.total(score.usable)(x)[0] if score.usable else nothing
    log_prior = terms.total(score.priors)(x)[0] if score.priors else nothing

    known = ~np.isnan(models.outcomes[:, 0])
    situation = Situation(
        model.relation.alone if model.relation else cast(GPPosterior, model.posterior),
        measured=history.unit[rows[known]],
        results=tamed(models.outcomes[known, 0]),
        incumbent=int(np.searchsorted(rows[known], score.incumbents[0])),
        failed=history.unit[rows[history.state[rows] == FAILED]],
        pending=pending,
        relation=model.relation,
    )
    rest = log_prior + np.minimum(log_usable - LEAST_LOG_CHANCE, 0)
    return Described(Rated(values, unit, rest), *describe(situation, unit, log_usable), log_usable)


def _objective(models: FittedModels) -> FittedModel:
    model = models.result(0)
    assert model is not None
    return model
