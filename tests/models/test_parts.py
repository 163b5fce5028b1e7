"""Acquisitions, maximizers and users' own parts in a study, and the mixes that are refused."""

import math
import sys

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import BayesianRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import leadline as ll

SPACE = [(0, 1)] * 3


def bowl(x):
    return float(((np.array(x) - (0.8, 0.15, 0.4)) ** 2).sum())


def best(**options):
    return ll.bayes_optimize(bowl, SPACE, n_calls=18, random_seed=0, **options).fun


@pytest.mark.parametrize("maximizer", ["gradient", "random", "evolution"])
@pytest.mark.parametrize("acquisition", ["ei", "pi", "ucb", "thompson", lambda mean, std, best: mean + std - 100])
def test_every_acquisition_works_with_every_maximizer(acquisition, maximizer):
    assert best(acquisition=acquisition, maximizer=maximizer) < 0.01  # random search gets to about 0.05


@pytest.mark.parametrize("surrogate", ["forest", "neural", "linear", "spline", GaussianProcessRegressor(alpha=1e-6)])
def test_every_surrogate_can_be_thompson_sampled(surrogate):
    study = ll.Study(SPACE, surrogate=surrogate, acquisition="thompson", random_seed=0)
    for x in np.random.default_rng(0).random((40, 3)):
        study.add(x, bowl(x))
    assert np.median([bowl(list(trial.params.values())) for trial in study.ask_batch(25)]) < 0.2  # about 0.4 at random


@pytest.mark.parametrize("maximizer", ["auto", "gradient"])
def test_a_pipeline_is_a_surrogate_and_is_left_unfitted(maximizer):
    pipeline = make_pipeline(StandardScaler(), GaussianProcessRegressor(RBF(2.0), alpha=1e-4, optimizer=None))
    assert best(surrogate=pipeline, maximizer=maximizer) < 0.005  # random search gets to about 0.04
    assert not hasattr(pipeline[-1], "alpha_")


def test_an_unseeded_regressor_does_not_spoil_the_studys_seed():
    regressor = GaussianProcessRegressor(RBF(np.ones(3)), alpha=1e-6, n_restarts_optimizer=1)
    runs = [ll.bayes_optimize(bowl, SPACE, surrogate=regressor, n_calls=8, random_seed=0) for _ in range(2)]
    assert runs[0].study.trials[-1].params == runs[1].study.trials[-1].params


@pytest.mark.parametrize("sign", [1, -1])
def test_an_own_acquisition_sees_a_maximization_in_either_direction(sign):
    study = ll.Study(
        [(0, 1)], acquisition=lambda mean, std, best: mean, **{"maximize" if sign > 0 else "minimize": "y"}
    )
    for x in np.linspace(0, 1, 8):
        study.add([x], -sign * (x - 0.35) ** 2)
    assert study.ask().params["x0"] == pytest.approx(0.35, abs=0.03)


def test_an_own_acquisition_may_rule_points_out():
    def sure_only(mean, std, best):
        return np.where(std < 0.3, mean + 3 * std, -np.inf)

    assert best(acquisition=sure_only) < 0.02


def test_an_own_maximizer_decides_among_which_points_the_best_is_taken():
    grid = np.linspace(0.05, 0.95, 10)[:, None] * np.ones(3)
    result = ll.bayes_optimize(bowl, SPACE, maximizer=lambda problem: problem.rate(grid), n_calls=8, random_seed=0)
    assert all(np.ptp(list(trial.params.values())) == 0 for trial in result.study.trials[5:])


def test_an_own_stopping_rule_sees_curves_where_lower_is_better():
    study = ll.Study(SPACE, maximize="score", early_stopping=lambda curve, peers, last: curve.at(curve.step)[0] > -0.5)
    assert [study.report(study.ask(), score, step=1).stopped for score in (0.9, 0.1)] == [False, True]


def test_a_large_thompson_batch_is_spread_out_and_near_the_optimum():
    study = ll.Study(SPACE, acquisition="thompson", random_seed=0)
    for x in np.random.default_rng(0).random((15, 3)):
        study.add(x, math.sqrt(bowl(x)))
    batch = np.array([list(trial.params.values()) for trial in study.ask_batch(40)])
    assert len(np.unique(batch.round(2), axis=0)) > 25
    assert np.median([bowl(x) for x in batch]) < 0.05


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"surrogate": "tpe", "acquisition": "ucb"}, "acquisition='ucb' has no meaning with surrogate='tpe'"),
        ({"surrogate": "tpe", "acquisition": ll.EI(xi=0.1)}, "has no meaning"),
        ({"surrogate": "tpe", "acquisition": lambda mean, std, best: mean}, "has no meaning"),
        ({"surrogate": "tpe", "maximizer": "evolution"}, "maximizer='evolution' has no meaning"),
        ({"surrogate": "random", "acquisition": "ei"}, "has no model"),
        ({"surrogate": "random", "trust_region": True}, "trust_region=True has no meaning"),
        ({"surrogate": "forest", "maximizer": "gradient"}, "flat between its splits"),
        ({"surrogate": "forrest"}, "Did you mean 'forest'"),
        ({"surrogate": None}, "must be one of"),
        ({"surrogate": RandomForestRegressor()}, "return_std=True"),
        ({"surrogate": make_pipeline(PolynomialFeatures(), RandomForestRegressor())}, "return_std=True"),
        ({"surrogate": GaussianProcessRegressor}, r"Did you mean GaussianProcessRegressor\(\)"),
        ({"surrogate": {"type": "gp", "kernal": "rbf"}}, "Did you mean 'kernel'"),
        ({"surrogate": ll.GP(kernel=lambda a, b: a @ b.T - 1)}, "positive semi-definite"),
        ({"surrogate": ll.GP(kernel=lambda a, b: 1.0)}, "a row for each row of a"),
        ({"surrogate": ll.GP(kernel=lambda distance: distance)}, r"a function \(a, b\)"),
        ({"surrogate": ll.GP(mean=lambda x, y, z: 0)}, "one argument"),
        ({"surrogate": ll.GP(mean=1.0), "minimize": ["a", "b"]}, "units of one objective"),
        ({"acquisition": ll.EI(xi=0.1), "minimize": ["a", "b"]}, "units of one objective"),
        ({"acquisition": ll.UCB}, r"Did you mean UCB\(\)"),
        ({"acquisition": lambda mean, std: mean}, r"\(mean, std, best\)"),
        ({"maximizer": 3}, "must be one of auto, gradient, random, evolution"),
        ({"early_stopping": lambda curve: True}, r"\(curve, peers, last_step\)"),
    ],
)
def test_a_mix_without_meaning_is_refused_before_any_file_is_made(options, words, tmp_path):
    with pytest.raises(ll.LeadlineError, match=words):
        ll.Study(SPACE, storage=tmp_path / "runs.db", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options", [{"kernel": "matern"}, {"kernel": 3}, {"ard": 1}, {"mean": "zero"}, {"subspace": 0}]
)
def test_a_bad_setting_of_the_gp_is_refused_by_name(options):
    with pytest.raises(ll.LeadlineError, match=f"{next(iter(options))}="):
        ll.GP(**options)


class MeanOnly(BayesianRidge):
    def predict(self, x, return_std=False):
        return super().predict(x)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"surrogate": MeanOnly()}, r"a pair \(mean, std\)"),
        ({"surrogate": ll.GP(mean=lambda x: None)}, "What mean= of GP gives for"),
        ({"acquisition": lambda mean, std, best: best}, "one score for each entry"),
        ({"maximizer": lambda problem: problem.uniform(5)}, r"landscape.rate\(rows\)"),
    ],
)
def test_an_own_part_that_answers_wrongly_is_named_and_no_trial_is_lost(options, words):
    study = ll.Study(SPACE, random_seed=0, n_initial=5, **options)
    with pytest.raises(ll.LeadlineError, match=words):
        study.optimize(bowl, n_calls=8)
    assert [trial.state for trial in study.trials] == ["complete"] * 5


@pytest.mark.parametrize(
    "options",
    [
        {"surrogate": "tpe", "acquisition": "ei"},
        {"surrogate": "spline", "acquisition": ll.UCB(1.0), "maximizer": "random"},
        {"surrogate": ll.GP("matern32", ard=False, mean=0.5, subspace=2), "acquisition": "thompson"},
    ],
)
def test_a_loaded_study_searches_as_it_was_declared(options, tmp_path):
    stored = ll.bayes_optimize(bowl, SPACE, n_calls=6, storage=tmp_path / "a.db", random_seed=0, **options).study
    unstored = ll.bayes_optimize(bowl, SPACE, n_calls=6, random_seed=0, **options).study
    stored.close()
    assert ll.Study.load(tmp_path / "a.db").ask().params == unstored.ask().params


@pytest.mark.parametrize("surrogate", ["forest", "neural"])
def test_a_missing_scikit_learn_is_named_before_the_first_trial(surrogate, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(ll.LeadlineError, match=r"leadline\[sklearn\]"):
        ll.Study(SPACE, surrogate=surrogate)
