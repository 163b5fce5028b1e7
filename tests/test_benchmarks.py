"""The scoring of benchmarks/run.py, on made-up curves whose answer is known."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

scoring = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "peers" / "scoring.py")))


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
