"""`learn_from=` in BayesSearchCV and LeadlineSampler."""

import math
import pickle

import optuna
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import leadline as ll
from leadline.optuna import LeadlineSampler
from leadline.sklearn import BayesSearchCV

X, y = load_iris(return_X_y=True)
MODEL = Pipeline([("scale", StandardScaler()), ("tree", DecisionTreeClassifier(random_state=0))])
GRID = {"scale": [StandardScaler(), MinMaxScaler()], "tree__max_depth": [1, 3, None]}


def search(**options):
    return BayesSearchCV(MODEL, GRID, **{"n_iter": 3, "cv": 2, "random_state": 0, **options})


def earlier_of(fitted):
    with fitted.study_.search() as engine:
        return engine.history.earlier


def test_a_fitted_search_guides_the_next_and_its_clones_but_adds_no_row():
    first = search(n_iter=4).fit(X, y)
    for second in (search(learn_from=first), clone(search(learn_from=[first]))):
        assert len(pickle.loads(pickle.dumps(second)).fit(X, y).cv_results_["params"]) == 3
        assert [each.size for each in second.fit(X, y).study_.earlier_studies] == [4]


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::sklearn.exceptions.FitFailedWarning")
def test_a_grid_search_does_so_too_with_its_objects_its_failures_and_another_scorer():
    grid = GRID | {"tree__max_depth": [-1, 3, None]}
    first = GridSearchCV(MODEL, grid, cv=2, scoring=["f1_macro", "accuracy"], refit="f1_macro").fit(X, y)
    [earlier] = earlier_of(search(learn_from=[first]).fit(X, y))
    assert earlier.points[5] == {"scale": "MinMaxScaler()", "tree__max_depth": None}
    assert list(earlier.failed) == [True, False, False] * 2
    assert earlier.results["mean_test_score"][5] == first.cv_results_["mean_test_f1_macro"][5]


def test_the_results_of_a_search_may_be_given_without_it():
    first = GridSearchCV(MODEL, {"tree__max_depth": [1, 3]}, cv=2).fit(X, y)
    [earlier] = earlier_of(search(learn_from=first.cv_results_).fit(X, y))
    assert earlier.points == first.cv_results_["params"]
    assert earlier.results == {"mean_test_score": list(first.cv_results_["mean_test_score"])}


def test_a_search_with_several_scores_and_no_refit_is_refused_with_their_names():
    first = GridSearchCV(MODEL, GRID, cv=2, scoring=["f1_macro", "accuracy"], refit=False).fit(X, y)
    with pytest.raises(ll.LeadlineError, match=r"mean_test_f1_macro.*refit"):
        search(learn_from=first).fit(X, y)


def test_the_sampler_says_only_once_how_it_has_read_a_table(caplog):
    rows = [{"rate": rate, "loss": rate} for rate in (0.1, 0.2, 0.3)]
    optuna.create_study(sampler=LeadlineSampler(learn_from=rows)).optimize(objective, n_trials=3)
    assert caplog.text.count("is taken for that study's objective") == 1


def test_a_search_that_is_not_fitted_or_has_other_parameters_is_refused():
    with pytest.raises(ll.LeadlineError, match="not fitted"):
        search(learn_from=[search()]).fit(X, y)
    other = BayesSearchCV(MODEL, {"tree__splitter": ["best", "random"]}, n_iter=2, cv=2).fit(X, y)
    with pytest.raises(ll.LeadlineError, match="no parameter in common"):
        search(learn_from=[other]).fit(X, y)


def objective(trial, high=1):
    rate = trial.suggest_float("rate", 1e-4, high, log=True)
    solver = trial.suggest_categorical("solver", ["sgd", "adam", None])
    return (math.log10(rate) + 1) ** 2 + abs(trial.suggest_int("depth", 0, 20, step=2) - 16) + (solver is not None)


def optimized(function, n_trials, sampler=None, **options):
    study = optuna.create_study(sampler=sampler or optuna.samplers.RandomSampler(0), **options)
    study.optimize(function, n_trials)
    return study


def earlier_in(study):
    return study.sampler._state(study)[0]._search.history.earlier


def test_the_first_trial_is_the_best_of_an_earlier_optuna_study_and_the_search_has_the_rest():
    first = optimized(lambda trial: -objective(trial), 20, direction="maximize")
    sampler = pickle.loads(pickle.dumps(LeadlineSampler(seed=0, learn_from=[first])))
    second = optimized(objective, 3, sampler)
    assert len(second.trials) == 3
    assert second.trials[0].params == pytest.approx(first.best_params)
    [earlier] = earlier_in(second)
    assert list(earlier.results["value"]) == [-trial.value for trial in first.trials]


def test_a_table_serves_too_and_its_best_value_is_brought_into_todays_range(tmp_path):
    (tmp_path / "old.csv").write_text("rate,depth,value\n0.5,15.2,1\n0.001,2,9\n")
    study = optimized(lambda trial: objective(trial, high=0.01), 2, LeadlineSampler(learn_from=tmp_path / "old.csv"))
    assert (study.trials[0].params["rate"], study.trials[0].params["depth"]) == (pytest.approx(0.01), 16)
    assert len(earlier_in(study)[0].points) == 2


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_objectives_without_a_name_in_common_match_by_position():
    def two(trial):
        return (x := trial.suggest_float("x", 0, 1)), 5 - x

    first = optimized(two, 4, directions=["minimize"] * 2)
    first.set_metric_names(["size", "loss"])
    second = optimized(two, 2, LeadlineSampler(learn_from=first), directions=["minimize"] * 2)
    assert list(earlier_in(second)[0].results["value_1"]) == [trial.values[1] for trial in first.trials]


def test_what_has_nothing_in_common_is_refused_once_the_space_is_known():
    other = optimized(lambda trial: trial.suggest_float("other", 0, 1), 3)
    with pytest.raises(ll.LeadlineError, match="no parameter in common"):
        optimized(objective, 5, LeadlineSampler(learn_from=other))
    with pytest.raises(ll.LeadlineError, match="no such file"):
        LeadlineSampler(learn_from="missing.csv")
