"""The model of the earlier studies, and the one that builds on it, against slow references."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

import leadline as ll
from leadline.acquisition import EI, terms
from leadline.models import GP, Dataset, Inputs
from leadline.models.earlier import EarlierModel
from leadline.models.gp_fit import NegativeLogPosterior, fit_shared_hyperparameters
from leadline.models.kernels import MATERN52
from leadline.models.transfer import CORRELATIONS, TransferPrior, relate
from leadline.space import Space

INPUTS = Inputs(Space(dict.fromkeys("abc", ll.Float(0, 1))).cube)


def dataset(count, seed, own=0.5, sign=1):
    """A common function, plus one of the study's own."""
    rng = np.random.default_rng(seed)
    x = rng.random((count, 3))
    y = sign * np.sin(x @ [5, 2, -3]) + own * np.sin(x @ rng.normal(0, 4, 3) + seed)
    return Dataset(INPUTS, x, (y - y.mean()) / y.std(), np.full(count, np.nan))


def test_the_earlier_model_is_the_exact_joint_process_while_every_trial_is_an_inducing_point():
    studies, x = [dataset(20, 0), dataset(25, 1), dataset(15, 2)], dataset(6, 3).x
    model = EarlierModel([studies[0], None, *studies[1:]])
    rows, y = np.vstack([study.x for study in studies]), np.concatenate([study.y for study in studies])
    owner = np.repeat([0, 1, 2], [20, 25, 15])
    same, share, (*_, noise, level) = owner[:, None] == owner, model.agreement, model.hyperparameters

    def kernel(a, b):
        return model.prior.with_rows(b).moments(a).cross[:, -len(b) :]

    precision = np.linalg.inv(np.where(same, 1, share) * kernel(rows, rows) + level * same + noise * np.eye(len(y)))
    cross = kernel(x, rows)
    means = [np.where(owner == study, 1, share) * cross @ precision @ y for study in range(3)]
    np.testing.assert_allclose(model.means(x), [means[0], np.zeros(6), *means[1:]], atol=5e-3)
    inducing = model.prior.moments(x).cross
    np.testing.assert_allclose(inducing @ model.explained @ inducing.T, share * cross @ precision @ cross.T, atol=5e-3)


def test_the_agreement_tells_related_studies_from_strangers():
    assert EarlierModel([dataset(40, seed, own=0.2) for seed in range(3)]).agreement > 0.8
    assert EarlierModel([dataset(40, seed, own=20) for seed in range(3)]).agreement < 0.4


def test_shared_hyperparameters_are_as_probable_as_those_of_a_general_optimizer():
    studies = [dataset(25, seed) for seed in range(3)]
    parts = [NegativeLogPosterior(study, MATERN52, ard=True, prior_share=1 / 3) for study in studies]

    def loss(theta):
        return sum(part.loss(theta)[1] for part in parts)

    slow = minimize(loss, parts[0].centre, bounds=list(zip(parts[0].lowest, parts[0].highest, strict=True)))
    assert loss(parts[0].pack(fit_shared_hyperparameters(studies, MATERN52))) < slow.fun + 0.3


@pytest.mark.parametrize("sign", [1, -1])
def test_the_relation_is_the_one_whose_prior_explains_the_results_best(sign):
    model, data = EarlierModel([dataset(40, 0), dataset(40, 1)]), dataset(12, 2, sign=sign)
    relation = relate(model, GP().fit(data))
    chosen = relation.transferred.prior
    assert relation.log_odds > 2 and np.sign(chosen.correlation) == sign

    def log_posterior(correlation, amplitude):
        prior = TransferPrior(model, data, chosen.hyperparameters, correlation, amplitude)
        mean, covariance, *_ = prior.moments(data.x)
        density = multivariate_normal(mean, covariance + prior.hyperparameters.noise * np.eye(12)).logpdf(data.y)
        return density + np.log(amplitude * CORRELATIONS[correlation])  # the level is free at any amplitude

    others = [log_posterior(each, amplitude) for each in CORRELATIONS for amplitude in np.geomspace(0.3, 3, 40)]
    assert log_posterior(chosen.correlation, chosen.amplitude) == pytest.approx(max(others), abs=0.02)


@pytest.mark.parametrize("fantasies", [0, 3])
def test_the_gradient_through_the_earlier_studies_agrees_with_finite_differences(fantasies):
    rng, x = np.random.default_rng(0), dataset(5, 3).x
    posterior = relate(EarlierModel([dataset(20, 0), None, dataset(30, 1)]), GP().fit(dataset(8, 2))).transferred
    if fantasies:
        posterior = posterior.fantasize(rng.random((2, 3)), rng.normal(size=(fantasies, 2)))
    term = terms.improvement(posterior, EI(), 0.0)
    differences = [(term(x + step)[0] - term(x - step)[0]) / 2e-5 for step in 1e-5 * np.eye(3)]
    np.testing.assert_allclose(term(x)[1](), np.transpose(differences), rtol=1e-3, atol=1e-4)
