"""Each large part of the default search earns evaluations. Each bound fails with its part switched off."""

import math

import numpy as np
import pytest

import leadline as ll

UNIT = ll.Float(0, 1)


def runs(objective, space, n_calls, seeds, **options):
    return [ll.bayes_optimize(objective, space, n_calls=n_calls, random_seed=seed, **options) for seed in range(seeds)]


def typical_best(objective, dimensions, n_calls, seeds=5, **options):
    found = [result.fun for result in runs(objective, [(0.0, 1.0)] * dimensions, n_calls, seeds, **options)]
    return math.exp(np.mean(np.log(np.add(found, 1e-9))))


def bowl(x, centre=0.3):
    return float(((np.array(x) - centre) ** 2).sum())


def test_local_optimization_of_the_score_gives_precision():
    assert typical_best(bowl, 12, 55, seeds=3) < 8e-4  # random search reaches about 0.55


def test_the_warp_copes_with_results_that_span_orders_of_magnitude():
    assert typical_best(lambda x: math.expm1(25 * bowl(x, 0.2)), 4, 35) < 0.03


def test_length_scales_find_the_two_parameters_that_matter_among_sixteen():
    def valley(x):
        return (x[3] - 0.8) ** 2 + 10 * (x[11] - 0.25 - 0.15 * math.sin(9 * x[3])) ** 2

    assert typical_best(valley, 16, 50, seeds=3) < 6e-3


def test_two_parameters_that_matter_are_found_among_a_thousand():
    def objective(x):
        return -x[100] - x[101]

    found = [result.fun for result in runs(objective, [(0.0, 1.0)] * 1000, 60, 1)]
    assert found[0] < -1.98  # 60 random points get there once in 80 runs


def test_main_effects_are_learned_on_a_screen_of_categories():
    effects = np.random.default_rng(0).random((4, 7))

    def objective(p):
        return float(sum(row[value] - row.min() for row, value in zip(effects, p.values(), strict=True)))

    found = [result.fun for result in runs(objective, dict.fromkeys("abcd", ll.Choice(list(range(7)))), 35, 5)]
    assert np.mean(found) < 0.05  # random search reaches about 0.5


def test_an_optimum_in_a_corner_is_reached_exactly():
    assert [result.x for result in runs(lambda x: bowl(x, -0.2) ** 0.5, [(0.0, 1.0)] * 5, 25, 4)] == [[0.0] * 5] * 4


def test_an_optimum_on_the_rim_of_a_failing_disc_is_found_from_any_side():
    found = []
    for seed, angle in enumerate(np.linspace(0, 2 * np.pi, 6, endpoint=False) + 0.3):
        optimum = 0.5 + 0.35 * np.array([math.cos(angle), math.sin(angle)])

        def objective(x, optimum=optimum):
            return math.nan if bowl(x, 0.5) < 0.35**2 else bowl(x, optimum)

        found.append(ll.bayes_optimize(objective, [(0.0, 1.0)] * 2, n_calls=60, random_seed=seed).fun)
    assert sum(best < 0.02**2 for best in found) >= 5


def test_a_parameter_that_only_raises_the_cost_goes_to_its_cheap_end():
    def objective(p):
        return {"value": bowl([p["x"], p["y"]]), "price": 1 + 9 * p["size"]}

    results = runs(objective, dict.fromkeys(["x", "y", "size"], UNIT), 25, 4, cost="price")
    assert np.mean([trial.params["size"] for result in results for trial in result.study.trials[14:]]) < 0.1
    assert max(result.x["size"] for result in results) < 0.05


def test_a_guess_is_tried_exactly_as_it_was_typed():
    space = {"rate": ll.Float(1e-5, 1, log=True, guess=3e-4), "share": ll.Float(0.1, 0.7, guess=0.33)}
    assert ll.Study(space).ask().params == {"rate": 3e-4, "share": 0.33}


def test_a_good_guess_saves_evaluations():
    def objective(p):
        x = np.array(list(p.values())) - [0.2, 0.75, 0.35, 0.8]
        return float(1 - math.exp(-8 * x @ x) + (x[0] + x[1]) ** 2)

    def mean_log_best(guesses, n_calls):
        space = {name: ll.Float(0, 1, guess=guess) for name, guess in zip("abcd", guesses, strict=True)}
        return np.mean([math.log(result.fun + 1e-4) for result in runs(objective, space, n_calls, 6)])

    assert mean_log_best([0.25, 0.7, 0.3, 0.85], 10) < mean_log_best([None] * 4, 16)


@pytest.mark.parametrize("surrogate", ["gp", ll.GP(ard=False)], ids=str)
def test_how_a_range_is_declared_changes_no_trial(surrogate):
    def unit_points(parameter, to_unit):
        def objective(p):
            return round(bowl([to_unit(value) for value in p.values()]), 9)

        result = ll.bayes_optimize(
            objective, dict.fromkeys("ab", parameter), n_calls=8, random_seed=0, surrogate=surrogate
        )
        return [to_unit(value) for trial in result.study.trials for value in trial.params.values()]

    plain = unit_points(ll.Float(-4, 0), lambda exponent: exponent / 4 + 1)
    assert unit_points(ll.Float(1e-4, 1, log=True), lambda rate: math.log10(rate) / 4 + 1) == pytest.approx(
        plain, abs=1e-4
    )
    assert unit_points(ll.Float(1, 41), lambda amount: (amount - 1) / 40) == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("candidates", [False, True])
def test_a_first_plate_covers_every_value_of_each_choice_that_fits(seed, candidates):
    import pandas as pd

    space = {
        "ligand": ll.Choice(list("abcdefgh")),
        "base": ll.Choice(list("xyz")),
        "heat": ll.Choice([20, 40, 60, 80, 100, 120], ordered=True),
    }
    table = pd.MultiIndex.from_product([p.labels for p in space.values()], names=list(space)).to_frame(index=False)
    plate = ll.Study(space, random_seed=seed, candidates=table if candidates else None).ask_batch(8)
    assert [len({trial.params[name] for trial in plate}) for name in space] == [8, 3, 6]


def test_trust_region_false_holds_where_every_parameter_has_a_guess():
    space = dict.fromkeys("xy", ll.Float(0, 1, guess=0.3))
    study = ll.bayes_optimize(lambda p: bowl(list(p.values())), space, n_calls=10, trust_region=False).study
    with study.search() as search:
        assert len(search.overview().training_set.rows) == 10
        assert search._models().training_set.centre is None
