import math

import numpy as np
import pytest

import leadline as ll

SPACE = dict.fromkeys("abcd", ll.Float(0, 1))
OPTIMUM = np.array([0.15, 0.8, 0.85, 0.2])


def well(params, optimum=OPTIMUM):
    gaps = np.array([params[name] for name in "abcd"]) - optimum
    return float(1 - math.exp(-3 * gaps @ gaps))


def earlier(objective, space=SPACE, trials=60, seed=0, **options):
    study = ll.Study(space, surrogate="random", random_seed=seed, **options)
    for trial in study.ask_batch(trials):
        study.tell(trial, objective(trial.params))
    return study


def typical_best(n_calls, seeds=4, **options):
    found = [ll.bayes_optimize(well, SPACE, n_calls=n_calls, random_seed=seed, **options).fun for seed in range(seeds)]
    return math.exp(np.mean(np.log(np.add(found, 1e-3))))


def test_a_related_study_on_another_scale_guides_the_first_trial_and_halves_the_evaluations():
    related = earlier(lambda p: 1000 + 50 * well(p, OPTIMUM + 0.03))
    assert well(ll.Study(SPACE, learn_from=related).ask().params) < 0.3  # the centre gives 0.72
    assert typical_best(6, seeds=8, learn_from=related) < typical_best(12, seeds=8)


@pytest.mark.parametrize("batch", [1, 4])
def test_the_third_trial_is_a_control_at_the_centre(batch):
    study, centre = ll.Study(SPACE, learn_from=earlier(well), random_seed=0), dict.fromkeys("abcd", 0.5)
    for _ in range(4 // batch):
        for trial in study.ask_batch(batch):
            study.tell(trial, well(trial.params))
    assert [trial.params == centre for trial in study.trials] == [False, False, True, False]


def test_there_is_no_control_where_the_earlier_study_failed_at_the_centre():
    holed = earlier(lambda p: math.nan if abs(p["a"] - 0.5) < 0.15 else well(p))
    batch = ll.Study(SPACE, learn_from=holed, random_seed=0).ask_batch(4)
    assert all(abs(trial.params["a"] - 0.5) > 0.1 for trial in batch)


def test_a_misleading_study_soon_counts_for_nothing():
    stranger = earlier(lambda p: math.sin(7 * p["a"]) * math.cos(5 * p["b"] - 3 * p["d"]))
    assert typical_best(36, learn_from=stranger) < 2 * typical_best(28)


def test_a_reversed_study_still_helps():
    assert typical_best(10, seeds=8, learn_from=earlier(lambda p: -well(p))) < typical_best(10, seeds=8)


def test_similarity_tells_like_from_unlike():
    studies = [earlier(well), earlier(lambda p: -well(p), seed=1), earlier(lambda p: math.sin(40 * p["a"]), seed=2)]
    study = ll.Study(SPACE, learn_from=studies, random_seed=0)
    assert study.similarity() == [0, 0, 0]
    for x in np.random.default_rng(0).random((40, 4)):
        study.add(params := dict(zip("abcd", x, strict=True)), well(params))
    like, reversed_, unlike = study.similarity()
    assert like > 0.9 and reversed_ < -0.9 and abs(unlike) < 0.6


@pytest.mark.parametrize("limit", ["failure", "constraint"])
def test_where_earlier_trials_failed_or_broke_a_limit_is_avoided_from_the_start(limit):
    def objective(p):
        if limit == "failure":
            return math.nan if p["a"] < 0.4 else well(p)
        return {"value": well(p), "heat": 1.4 - p["a"]}

    constraints = ["heat <= 1"] * (limit == "constraint")
    study = ll.Study(
        SPACE, constraints=constraints, learn_from=earlier(objective, constraints=constraints), random_seed=0
    )
    assert sum(trial.params["a"] >= 0.35 for trial in study.ask_batch(6)) >= 5


def test_parameters_that_only_one_side_has_are_fine():
    old_space = {"a": ll.Float(0, 2), "b": ll.Float(0, 1), "gone": ll.Choice(["x", "y"])}
    related = earlier(lambda p: (p["a"] - 0.15) ** 2 + (p["b"] - 0.8) ** 2, old_space)
    first = ll.Study(SPACE, learn_from=related, random_seed=0).ask().params
    assert (first["a"], first["b"]) == pytest.approx((0.15, 0.8), abs=0.15)


@pytest.mark.parametrize("added", [ll.Float(0, 1), ll.Int(1, 9), ll.Choice(["x", "y", "z"])])
@pytest.mark.parametrize("acquisition", ["auto", "ucb"])
def test_a_parameter_that_the_earlier_study_lacked_is_in_every_suggestion(added, acquisition):
    related = earlier(well)
    for seed in range(4):
        study = ll.Study(SPACE | {"added": added}, learn_from=related, acquisition=acquisition, random_seed=seed)
        study.optimize(well, n_calls=12)
        assert all("added" in trial.params for trial in study.trials)


def test_both_ends_of_an_earlier_front_are_in_the_first_batch():
    def objective(p):
        return {"near": well(p), "far": well(p, 1 - OPTIMUM)}

    goal = {"minimize": ["near", "far"]}
    study = ll.Study(SPACE, learn_from=earlier(objective, **goal), random_seed=0, **goal)
    first = [objective(trial.params) for trial in study.ask_batch(2)]
    assert max(min(result[name] for result in first) for name in ("near", "far")) < 0.35


def test_of_several_earlier_studies_the_one_that_is_alike_comes_to_count_most():
    strangers = [earlier(lambda p, k=k: math.sin(6 * p[k]) + math.cos(5 * p["d"]), seed=1) for k in "abc"]
    assert typical_best(14, learn_from=[*strangers, earlier(well)]) < typical_best(14, learn_from=strangers) / 2


def test_a_computed_objective_learns_from_one_that_was_measured():
    study = ll.Study(SPACE, computed={"total": "wear + 1"}, minimize="total", learn_from=earlier(well), random_seed=0)
    assert well(study.ask().params) < 0.3


def test_earlier_results_that_are_huge_or_all_alike_do_no_harm():
    wild = earlier(lambda p: 1e300 if p["a"] > 0.8 else well(p))
    study = ll.Study(SPACE, learn_from=[wild, earlier(lambda p: 1.0)], random_seed=0)
    assert study.optimize(well, n_calls=8).fun < 0.2
