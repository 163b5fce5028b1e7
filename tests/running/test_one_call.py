import inspect
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import OptimizeResult

import leadline as ll

LINE = {"x": ll.Float(0, 1)}


def test_a_list_space_gives_lists_and_finds_the_optimum():
    def bowl(x):
        assert type(x) is list
        return (x[0] - 1) ** 2 + (x[1] + 2) ** 2

    result = ll.bayes_optimize(
        bowl, space=[(-3, 3), (-6, 1)], surrogate="gp", acquisition="ei", n_initial=10, n_calls=25, random_seed=0
    )
    assert isinstance(result, OptimizeResult)
    assert result.x == pytest.approx([1, -2], abs=0.2)
    assert result.fun == bowl(result.x) == result.study.best.value
    assert (result.success, result.nfev, result.nit, result.ending) == (True, 25, 25, "n_calls")


def test_a_dict_space_gives_a_plain_dict_that_the_objective_may_change():
    def objective(params):
        assert type(params) is dict
        return params.pop("x")

    result = ll.bayes_optimize(objective, LINE, maximize="value", n_calls=5)
    assert result.x == {"x": result.fun}
    assert result.fun == max(trial.params["x"] for trial in result.study.trials)


def test_where_nothing_is_feasible_there_is_no_x():
    result = ll.bayes_optimize(lambda p: {"value": p["x"], "load": 1}, LINE, constraints=["load >= 5"], n_calls=3)
    assert (result.x, result.fun, result.success) == (None, None, False)
    assert "None feasible" in result.message and "load >= 5" in result.message


def test_several_objectives_give_lists_over_the_front():
    result = ll.bayes_optimize(lambda p: {"a": p["x"], "b": 2 * p["x"]}, LINE, minimize="a", maximize="b", n_calls=4)
    assert len(result.x) == 4
    assert result.fun == [[point["x"], 2 * point["x"]] for point in result.x]


@pytest.mark.parametrize("wrap", [np.float32, np.array, lambda v: (np.float64(v), 0.1), lambda v: {"value": [v, 1]}])
def test_results_may_be_numpy_values_and_pairs(wrap):
    assert ll.bayes_optimize(lambda p: wrap(0.5), LINE, n_calls=1).fun == 0.5


def test_it_takes_exactly_the_keywords_and_defaults_of_study_and_optimize():
    def defaults(function):
        return {name: each.default for name, each in inspect.signature(function).parameters.items() if name != "self"}

    assert defaults(ll.bayes_optimize) == defaults(ll.Study) | defaults(ll.Study.optimize)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"n_call": 5}, "Did you mean 'n_calls'"),
        ({"random_state": 0}, "Did you mean 'random_seed'"),
        ({"zzz": 0}, "Its keywords are"),
        ({"n_calls": -1}, "n_calls"),
        ({"n_calls": 2.5}, "n_calls"),
        ({"max_seconds": 0}, "max_seconds=0"),
        ({"max_seconds": "1h"}, "max_seconds"),
        ({"max_cost": float("nan")}, "max_cost"),
        ({"target": "low"}, "target"),
        ({"confirm": 5, "n_calls": 5}, "confirm=5"),
        ({"workers": 0}, "workers"),
        ({"workers": 10**6}, "workers=1000000"),
        ({"gpus": 2}, r"\[0, 1\]"),
        ({"gpus": []}, "at least one"),
        ({"gpus": ["0,1"]}, "gpus"),
        ({"gpus": [0], "executor": "ray"}, "num_gpus"),
        ({"trial_memory": 8}, "8GB"),
        ({"trial_memory": "lots"}, "8GB"),
        ({"trial_seconds": -1}, "trial_seconds"),
        ({"executor": "dask"}, "Dask client"),
        ({"executor": ThreadPoolExecutor(), "trial_seconds": 1}, "can kill"),
        ({"executor": ThreadPoolExecutor(), "trial_memory": "1GB"}, "can kill"),
        ({"callbacks": [3]}, "callbacks"),
        ({"callbacks": [lambda trial: None]}, r"f\(study, trial\)"),
        ({"progress": "yes"}, "progress"),
        ({"objective": lambda a, b: 0}, r"f\(\*\*params\)"),
        ({"objective": 3}, "objective"),
    ],
)
def test_a_bad_option_is_refused_before_any_file_is_made(tmp_path, options, words):
    with pytest.raises(ll.LeadlineError, match=words) as refusal:
        ll.bayes_optimize(**{"objective": lambda p: 0, "space": LINE, "storage": tmp_path / "runs.db"} | options)
    assert isinstance(refusal.value, TypeError | ValueError)
    assert not list(tmp_path.iterdir())


def test_a_keyword_of_the_study_given_to_optimize_is_sent_there():
    with pytest.raises(TypeError, match=r"Study\(space, random_seed=...\)"):
        ll.Study(LINE).optimize(lambda p: 0, random_seed=0)


def test_a_pipe_gets_no_progress(capfd):
    ll.bayes_optimize(lambda p: 0, LINE, n_calls=2)
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar_and_a_pipe_keeps_what_the_objective_prints(scripts):
    screen, terminal = os.openpty()
    source = """
        import leadline as ll
        ll.bayes_optimize(lambda x: print("hello") or 0.25, [(0, 1)], n_calls=3)
    """
    output, _ = scripts.start(source, stderr=terminal, env=os.environ | {"TERM": "xterm"}).communicate()
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen), os.close(terminal)
    assert output == "hello\n" * 3
    assert "3/3" in shown and "best value 0.25" in shown
