"""The parts of benchmarks/run.py: its score on made-up curves whose answer is known, and its play on small problems."""

import sys
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

from peers import optimizers, scoring, tables
from peers.contenders import CONTENDERS
from peers.interface import Objective, Range, Task
from peers.models import without_exponents
from peers.outcomes import outcomes
from peers.players import Player, RemotePlayer
from peers.playing import Entrant, play, play_problems
from peers.problems import CONSTRAINED, RELATED, TUNING, Problem, problems
from peers.records import Records

LINE = Task({"x": Range(0, 1)})


def descent(*paces, start=100.0, budget=400):
    """A seed for each pace, in decades an evaluation."""
    return np.maximum(start - np.outer(paces, np.arange(1, budget + 1)), 0)


def ratio(ours, theirs):
    return scoring.score([(ours, theirs)]).ratio


def test_progress_is_the_best_so_far_in_decades_above_the_precision():
    losses = np.array([[101.0, 1001.0, 2.0, 1.01, 0.5]])
    assert scoring.progress(losses, optimum=1, precision=0.1, worst=1001)[0] == pytest.approx([3, 3, 1, 0, 0])


def test_a_peer_at_half_the_pace_needs_twice_the_evaluations():
    assert ratio(descent(0.2), descent(0.1)) == pytest.approx(2, rel=0.01)


def test_changing_sides_inverts_the_ratio():
    ours, theirs = descent(0.2, 0.05), descent(0.07, 0.1)
    assert ratio(theirs, ours) == pytest.approx(1 / ratio(ours, theirs))
    assert ratio(theirs, ours) < 1


def test_a_negligible_lead_is_a_tie():
    plateau = descent(0, start=3)
    assert ratio(plateau - np.log10(1.01), plateau) == 1


def test_where_both_solve_the_problem_each_pays_until_it_has():
    assert ratio(descent(5), descent(1)) == pytest.approx(100 / 20)


def test_a_lucky_first_point_counts_as_five_evaluations():
    assert ratio(descent(100), descent(2)) == pytest.approx(50 / 5)


def test_problems_are_combined_by_their_geometric_mean():
    assert scoring.score([(descent(4), descent(1)), (descent(1), descent(1))]).ratio == pytest.approx(2)


def test_the_error_shrinks_with_the_root_of_the_number_of_seeds():
    few, many = (scoring.score([(descent(*[0.15, 0.25] * n), descent(*[0.1] * 2 * n))]).error for n in (2, 32))
    assert few / many == pytest.approx(4, rel=0.2)


def test_an_instance_that_is_hard_for_both_sides_adds_no_error():
    paces = np.array([0.05, 0.1, 0.2])
    assert scoring.score([(descent(*paces), descent(*paces / 2))]).error < 0.005


def test_a_run_without_a_result_stands_at_the_worst_loss():
    losses = np.array([[np.nan, 10, np.nan, 1]])
    assert scoring.progress(losses, optimum=0, precision=1, worst=1000)[0] == pytest.approx([3, 1, 1, 0])


def test_the_median_the_wins_and_the_worst_loss_show_what_one_problem_hides():
    result = scoring.score([(descent(ours), descent(theirs)) for ours, theirs in [(10, 1), (1, 1), (1, 2)]])
    assert result.ratio > 1.5
    assert (result.median, result.won, result.worst) == pytest.approx((1, 1, 0.5))


def test_an_exponent_becomes_its_power():
    assert without_exponents({"log2_C": 3, "log10_reg_alpha": -1, "l1_ratio": 0.5}) == pytest.approx(
        {"C": 8, "reg_alpha": 0.1, "l1_ratio": 0.5}
    )


def entrant(name, player=None):
    return Entrant(CONTENDERS[name], player or Player(), "1.0")


def slope(task=LINE, family=TUNING, budget=12):
    objective = Objective(task, lambda point: {"loss": 1 + point["x"], "size": 1 - point["x"]})
    return Problem(family, "slope", budget, lambda seed: objective)


def test_optuna_first_tries_the_best_points_of_each_earlier_study_in_turn():
    earlier = [[({"x": x}, sign * x) for x in (0.2, 0.1, 0.4, 0.3, 0.6, 0.5)] for sign in (1, -1)]
    run = entrant("optuna-tpe").run(slope(replace(LINE, earlier=earlier)), 0)
    assert run["losses"][:5] == pytest.approx([1.1, 1.6, 1.2, 1.5, 1.3])


def test_only_the_warm_leadline_learns_from_earlier_studies():
    taught = slope(replace(LINE, earlier=[[({"x": x}, x) for x in np.linspace(0, 1, 15)]]), budget=3)
    fresh = entrant("leadline").run(slope(budget=3), 0)["losses"]
    assert entrant("leadline-cold").run(taught, 0)["losses"] == fresh
    assert entrant("leadline").run(taught, 0)["losses"][0] < fresh[0]


@pytest.mark.parametrize("name", ["leadline", "optuna-tpe"])
def test_a_contender_hears_of_a_limit_and_only_results_within_it_count(name):
    objective, tried = slope(replace(LINE, limits={"size": 0.4})).objective(0), []
    watched = replace(objective, evaluate=lambda point: tried.append(point["x"]) or objective.evaluate(point))
    losses = [loss for loss, _ in islice(entrant(name).steps(watched, 0), 30)]
    assert None in losses
    assert 1.6 <= min(loss for loss in losses if loss) < 1.65
    assert np.median(tried[15:]) > 0.5  # without the limit, it would be near 0


def test_another_interpreter_plays_the_same_run_and_outlives_a_crash():
    with closing(RemotePlayer(Path(sys.executable))) as player:
        remote = entrant("random", player)
        crashed = remote.run(slope(Task({"x": ()})), 0)
        assert "ValueError" in crashed["crash"]
        assert crashed["losses"] == [None] * 12
        assert remote.run(slope(), 3)["losses"] == entrant("random").run(slope(), 3)["losses"]


def test_a_peer_that_is_not_installed_is_named_and_left_out(tmp_path, capsys):
    play(Records(tmp_path), [replace(CONTENDERS["hebo"], name="absent")], [slope()], seeds=2, in_full=True)
    assert "absent is left out" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_slow_peer_plays_a_sample_unless_it_is_told_otherwise():
    every, baybe = problems(), CONTENDERS["baybe"]
    sample = baybe.schedule(every, seed=0, in_full=False)
    assert [problem for problem in sample if problem.family == TUNING] == every[:16:4]
    assert not baybe.schedule(every, seed=9, in_full=False)
    assert baybe.schedule(every, seed=9, in_full=True) == [each for each in every if each.family != CONSTRAINED]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_tuning_task_trains_and_depends_on_its_parameters():
    for problem in problems():
        if problem.family == TUNING:
            objective = problem.objective(0)
            points = islice(optimizers.random_search(objective.task, 0), 3)
            losses = [objective.evaluate(point)["loss"] for point in points]
            assert 0 < min(losses) < max(losses) < np.inf, problem.name


def test_an_enlarged_benchmark_plays_only_what_is_missing_and_is_published(tmp_path):
    records, chosen = Records(tmp_path), [slope(family=RELATED)]
    for seeds in (2, 3):
        play_problems(records, [entrant("leadline"), entrant("random")], chosen, seeds, in_full=False)
    assert [run["seed"] for run in records.read("random")] == [0, 1, 2]

    page = tmp_path / "page.md"
    page.write_text("Before.\n<!-- table: evaluations needed -->stale<!-- end -->\nAfter.")
    tables.rewrite(page, tables.tables(records, outcomes(records, chosen)))
    text = page.read_text(encoding="utf-8")
    assert f"| {RELATED} | random |" in text
    assert "stale" not in text
    assert text.endswith("After.")
