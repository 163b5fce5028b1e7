"""How earlier studies are read, matched and stored. What the search makes of them is tested with the search."""

import shutil

import numpy as np
import pandas as pd
import pytest

import leadline as ll
from leadline.study.earlier import matched
from leadline.study.learn_from import copy_studies

SPACE = {"x": ll.Float(0, 1), "c": ll.Choice(["a", (1, 2)])}
XS = (0.1, 0.5, 0.9)


def make(space=SPACE, **options):
    return ll.Study(space, **{"surrogate": "random", "random_seed": 0, **options})


def finished(result=lambda x: x, **options):
    study = make(**options)
    for x in XS:
        study.add({"x": x, "c": (1, 2)}, result(x))
    return study


def seen_by(study, old):
    [copy] = copy_studies(old)
    return matched(copy, study.space, study.goal)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.db"


def test_every_kind_of_item_is_copied_once_and_is_no_trial(tmp_path, path):
    finished(storage=tmp_path / "old.db"), finished(lambda x: 2 * x, storage=tmp_path / "old.db", name="second")
    pd.DataFrame({"x": [0.2, 0.4], "value": [1, 2]}).to_csv(tmp_path / "2026.csv", index=False)
    items = [
        finished(lambda x: -x),
        tmp_path / "old.db",
        str(tmp_path / "2026.csv"),
        pd.DataFrame([{"x": 1, "value": 0}]),
    ]
    study = make(storage=path, learn_from=items)
    expected = [("study 1", 3), ("old.db", 3), ("second", 3), ("2026.csv", 2), ("table 4", 1)]
    assert (study.earlier_studies, study.trials, study.best, study.to_columns()["x"]) == (expected, [], None, [])

    stored = path.read_bytes()
    make(storage=path, learn_from=items[::-1])
    (tmp_path / "old.db").unlink()
    for again in (ll.Study.load(path), make(storage=path)):
        assert again.earlier_studies == expected
    assert path.read_bytes() == stored
    assert make(storage=path).optimize(lambda p: p["x"], n_calls=2).nit == 2


def test_an_earlier_study_or_table_that_has_grown_replaces_its_copy(path):
    old, rows = finished(), [{"x": 0.1, "c": (1, 2), "value": 5}]
    make(storage=path, learn_from=[old, pd.DataFrame(rows)])
    old.amend(0, 7.0), old.add({"x": 0, "c": "a"}, None)
    study = make(storage=path, learn_from=[pd.DataFrame(rows * 2), old, old])
    assert [each.size for each in study.earlier_studies] == [4, 2]


def test_a_frame_that_was_sorted_corrected_or_read_for_more_parameters_is_not_copied_again(path):
    frame = pd.DataFrame({"x": [0.1, 0.2, 0.3, 0.4], "y": [0, 1, 0, 1], "value": [4.0, 3, 2, 1]})
    make(storage=path, learn_from=frame)
    for changed in (frame[::-1], frame.replace(4.0, 5.0)):
        assert make(storage=path, learn_from=changed).earlier_studies == [("table 1", 4)]
    wider = {**SPACE, "y": ll.Int(0, 1, previously=0)}
    assert make(wider, storage=path, learn_from=frame).earlier_studies == [("table 1", 4)]


def test_two_screens_that_share_their_zeros_are_two_studies(path):
    for best in ([1, 2], [8, 9]):
        study = make(storage=path, learn_from=pd.DataFrame({"x": [n / 9 for n in range(9)], "value": [0] * 7 + best}))
    assert len(study.earlier_studies) == 2


def test_a_frame_that_is_given_again_is_kept_beside_a_like_one(path):
    frame = pd.DataFrame({"x": [0.1, 0.2, 0.3], "value": [3, 2, 1]})
    make(storage=path, learn_from=frame)
    assert len(make(storage=path, learn_from=[frame, frame.replace(3, 4)]).earlier_studies) == 2


def test_a_study_learns_from_the_others_in_its_storage_but_never_from_itself(path, tmp_path):
    assert finished(storage=path, name="january", learn_from=path).earlier_studies == []
    make({"other": ll.Float(0, 1)}, storage=path, name="unrelated").add({"other": 0}, 1.0)
    finished(lambda x: -x, storage=path, name="february", learn_from=path)
    backup = shutil.copy(path, tmp_path / "backup.db")
    assert make(storage=path, name="february", learn_from=[path, backup]).earlier_studies == [("january", 3)]


def test_a_result_of_a_run_and_a_dict_of_columns_are_items_too():
    old = finished()
    assert make(learn_from=old.to_columns()).earlier_studies == [("table 1", 3)]
    assert make(learn_from=old.optimize(lambda params: params["x"], n_calls=2)).earlier_studies == [("study 1", 5)]


@pytest.mark.parametrize("column", [list, tuple, np.array, pd.Series])
def test_each_dict_of_columns_in_a_list_is_a_study(column):
    tables = [{"x": column(XS), "value": column([1.0, 2.0, last])} for last in (3.0, 4.0)]
    assert make(learn_from=tables).earlier_studies == [("table 1", 3), ("table 2", 3)]
    assert make(learn_from=tables[:1]).earlier_studies == [("table 1", 3)]


def test_its_own_storage_may_be_spelled_another_way_and_hold_studies_that_teach_nothing(path):
    make(storage=f"sqlite:///{path}", name="not begun", learn_from=path)
    finished(storage=path, name="first", learn_from=path)
    make({"other": ll.Float(0, 1)}, storage=path, name="unrelated").add({"other": 0}, 1.0)
    assert make(storage=path, name="first", learn_from=path).earlier_studies == []
    with pytest.raises(ll.LeadlineError, match="no parameter in common"):
        make({"typo": ll.Float(0, 1)}, storage=path, name="new", learn_from=path)


def test_the_same_script_resumes_once_the_earlier_files_are_gone(tmp_path, monkeypatch, caplog):
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    finished(storage="old.db", name="january").to_dataframe()[:2].to_csv("old.csv")
    make(storage="runs.db", learn_from=["old.db", "old.csv"])
    monkeypatch.chdir(tmp_path)  # only the study was taken along
    shutil.copy(project / "runs.db", "runs.db")
    assert make(storage="runs.db", learn_from=["old.db", "old.csv"]).earlier_studies == [("january", 3), ("old.csv", 2)]
    assert "old.csv, which is gone" in caplog.text
    with pytest.raises(ll.LeadlineError, match="no such file"):
        make(storage="runs.db", learn_from="elsewhere/old.db")


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    for month, factor in (("jan", 1), ("feb", 2)):
        (tmp_path / month).mkdir()
        finished(lambda x, factor=factor: factor * x, storage=tmp_path / month / "study.db")
    study = make(learn_from=sorted(tmp_path.glob("*/study.db")))
    assert [each.name for each in study.earlier_studies] == ["feb/study.db", "jan/study.db"]


def test_a_parameter_that_the_earlier_study_lacks_is_mentioned_once(path, caplog):
    old = finished()
    for _ in range(2):
        make({"X": ll.Float(0, 1), "c": SPACE["c"]}, storage=path, learn_from=old)
    assert caplog.messages == [
        "The earlier study 'study 1' says nothing about ['X']. Parameters match by name. Did you mean 'x'?"
    ]


def test_parameters_match_by_name_whatever_their_ranges_and_failures_carry_over():
    old = make({"x": ll.Float(0, 9), "n": ll.Float(0, 64), "c": ll.Choice(["z"]), "old": ll.Int(0, 1)})
    old.add({"x": 8, "n": 16, "c": "z", "old": 1}, 1.0)
    old.fail(old.ask(fixed={"x": 7, "n": 5}))
    old.ask(), old.abandon(old.ask())
    earlier = seen_by(make({**SPACE, "n": ll.Choice([16, 32]), "new": ll.Int(0, 1)}), old)
    assert repr(earlier.points[0]) == "{'x': 8.0, 'n': 16, 'c': 'z'}"
    assert (len(earlier.points), list(earlier.failed)) == (2, [False, True])


@pytest.mark.parametrize(
    ("theirs", "result", "ours", "expected"),
    [
        ({"maximize": "accuracy"}, lambda x: x, {"minimize": "loss"}, {"loss": [-0.1, -0.5, -0.9]}),
        ({"maximize": "value"}, lambda x: x, {}, {"value": [-0.1, -0.5, -0.9]}),
        ({"maximize": "a"}, lambda x: {"a": 0, "loss": x}, {"minimize": "loss"}, {"loss": XS}),
        ({}, lambda x: {"value": 1, "ms": x}, {"constraints": ["ms <= 1"]}, {"value": [1] * 3, "ms": XS}),
        ({"minimize": ["a", "b"]}, lambda x: {"a": x, "b": 0}, {"minimize": ["a", "z"]}, {"a": XS}),
        ({"match": {"pH": 0.5}}, lambda x: x, {"match": {"pH": 7}}, {"pH": XS}),
        ({"match": {"pH": 0.5}}, lambda x: x, {}, {"value": [0.4, 0, 0.4]}),
        ({}, lambda x: x, {"match": {"pH": 7}}, {"pH": [7, 7.4, 7.8]}),
        ({}, lambda x: x, {"computed": {"d": "value / x"}, "maximize": "d"}, {"value": XS, "d": [1] * 3}),
    ],
)
def test_results_match_by_name_and_two_only_objectives_match_anyway(theirs, result, ours, expected):
    results = seen_by(make(**ours), finished(result, **theirs)).results
    assert results == {name: pytest.approx(list(values)) for name, values in expected.items()}


def test_a_stopped_trial_counts_with_its_expected_end_and_not_with_its_last_report():
    old = make(early_stopping=lambda curve, peers, length: curve.trial.number == 3 and curve.step == 5, max_steps=20)
    for floor in (1.0, 1.1, 1.2, 1.3):
        trial = old.ask()
        for step in range(1, 21):
            trial = old.report(trial, floor + 20 / step, step=step)
        old.tell(trial, trial.curve[-1].metrics)
    *complete, stopped = seen_by(make(), old).results["value"]
    assert (trial.value, complete) == (5.3, [2.0, 2.1, 2.2])
    assert 2.0 < stopped < 4


def test_the_search_gets_the_earlier_studies_also_when_they_join_a_study_that_is_open(path):
    def bowl(x):
        return (x - 0.7) ** 2

    line = {"x": ll.Float(0, 1)}
    like, reversed_ = ([{"x": k / 15, "value": sign * bowl(k / 15)} for k in range(16)] for sign in (1, -1))
    study = ll.Study(line, storage=path, random_seed=0)
    for k in range(8):
        study.add({"x": k / 7}, 100 * bowl(k / 7))
    assert study.similarity() == []
    ll.Study(line, storage=path, learn_from=[like, reversed_])
    first, second = study.similarity()
    assert 1 >= first > 0.5 and -1 <= second < -0.5
    assert ll.Study.load(path).similarity() == pytest.approx([first, second])
    assert ll.Study(line, learn_from=like).ask().params["x"] == pytest.approx(0.7, abs=0.2)


def unrelated():
    study = make({"other": ll.Float(0, 1)})
    study.add({"other": 0.5}, 1.0)
    return study


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (lambda: "missing.db", "missing.db"),
        (lambda: "missing.csv", "missing.csv"),
        (unrelated, "no parameter in common"),
        (lambda: pd.DataFrame({"other": [1], "value": [1]}), "parameter in common"),
        (lambda: pd.DataFrame({"x": [1]}), "no column for the objective"),
        (lambda: finished(lambda x: {"a": x, "b": x}, minimize=["a", "b"]), r"needs the results \['value'\]"),
        (make, "no finished trial"),
        (lambda: 3, "type int"),
        (lambda: {"x": [0.1, 0.2], "value": [1.0]}, "differ in length: {'x': 2, 'value': 1}"),
        (lambda: [{"x": [0.5] * 999, "value": 1.0}], r"(?s)^.{,200} is not a number"),
        (lambda: pytest.importorskip("optuna").create_study(), r"type optuna.Study.*from_optuna"),
        (lambda: __file__, r"no SQLite database.*ends in \.csv"),
    ],
)
def test_a_bad_item_is_refused_and_nothing_changes(item, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    finished(storage="runs.db")
    stored = (tmp_path / "runs.db").read_bytes()
    for storage in ("runs.db", "new.db"):
        with pytest.raises(ll.LeadlineError, match=message):
            make(storage=storage, learn_from=[finished(), item()])
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("runs.db", stored)]
