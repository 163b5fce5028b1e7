import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from leadline import LeadlineError, Study
from leadline.space import Choice, Float, Int, Space
from leadline.tables import Row, read_candidates

SPACE = {"kind": Choice(["a", "b"]), "n": Int(1, 9, when={"kind": "b"}), "size": Choice([0.1, 0.2, 16])}


def test_a_data_frame_is_read_by_position_whatever_its_types_and_index(read):
    frame = pd.DataFrame(
        {
            "Kind": pd.Categorical(["a", "b"]),
            "n": pd.array([None, 3], "Int64"),
            "size": np.array([0.1, 16], np.float32),
            "yield": pd.array([1.5, None], "Float64"),
        },
        index=[7.5, 0],
    )
    assert repr(read(frame, SPACE)) == repr(
        [
            Row({"kind": "a", "size": 0.1}, {"yield": 1.5}, "complete"),
            Row({"kind": "b", "n": 3, "size": 16}, {}, "pending"),
        ]
    )


def test_choices_that_python_calls_equal_keep_their_type(read):
    labels = [1, 1.0, True, "1", None]
    rows = read([{"c": label, "yield": 1} for label in labels], {"c": Choice(labels)})
    assert repr([row.point["c"] for row in rows]) == repr(labels)


def test_a_category_that_pandas_has_swallowed_is_not_guessed(read):
    with pytest.raises(LeadlineError, match=r"row 1 .*'base'.*keep_default_na=False"):
        read(pd.read_csv(io.StringIO("base,yield\nKOH,1\nNA,2\n")), {"base": Choice(["KOH", "NA", "None"])})


def test_an_exported_study_keeps_its_failures_and_drops_what_was_abandoned(read):
    study = Study(SPACE, maximize="yield", random_seed=0)
    trials = study.ask_batch(4)
    study.tell(0, 5.0), study.fail(1, "tar"), study.abandon(2)
    assert read(study.to_dataframe(), SPACE) == [
        Row(trials[0].point, {"yield": 5.0}, "complete"),
        Row(trials[1].point, {}, "failed"),
        Row(trials[3].point, {}, "pending"),
    ]


def test_an_import_is_all_or_nothing(text_file):
    study = Study({"x": Float(0, 1)}, maximize="yield")
    with pytest.raises(LeadlineError, match="row 4"):
        study.add_table(text_file("x,yield\n0.1,1\n0.2,2\n0.3,high\n"))
    assert study.trials == []


def test_replicates_rounded_rows_and_rows_out_of_range_are_all_kept(text_file):
    study = Study(dict.fromkeys("abc", Float(0, 60)), maximize="yield", constraints=["a + b + c == 100"])
    study.add_table(text_file("a,b,c,yield\n33.3,33.3,33.3,5\n33.3,33.3,33.3,6\n70,20,10,9\n"))
    assert [(trial.value, trial.outside) for trial in study.trials] == [(5, False), (6, False), (9, True)]


def test_candidates_are_the_same_from_a_file_a_frame_and_a_list(text_file, workbook):
    points = [{"kind": "a", "size": 16}, {"kind": "b", "n": 3, "size": 0.2}]
    space = Space(SPACE)
    for table in (
        points,
        pd.DataFrame(points),
        text_file("id;size;n;kind\nA1;16;5;a\n\nA2;0,2;3;b\n"),
        workbook(Library=[["kind", "n", "size"], ["a", None, 16], ["b", 3, 0.2]]),
    ):
        np.testing.assert_array_equal(read_candidates(table, space), space.to_values(points))


def test_a_table_without_candidates_is_refused(text_file):
    with pytest.raises(LeadlineError, match="no candidates"):
        read_candidates(text_file("kind,n,size\n"), Space(SPACE))


def test_a_large_library_takes_little_more_memory_than_its_numbers(text_file):
    values = np.random.default_rng(0).integers(0, 100, (100_000, 2)) / 4
    path = text_file("x,y,remark\n" + "".join(f"{x},{y},{'text ' * 2}\n" for x, y in values))
    space = Space({"x": Float(0, 25), "y": Float(0, 25)})
    read_candidates(text_file("x,y\n1,2\n", name="warm.csv"), space)
    tracemalloc.start()
    read = read_candidates(path, space)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(read, values)
    assert peak < 16e6  # its cells as Python strings would take 30 MB


def test_parameters_may_be_in_a_frames_index(read):
    frame = pd.DataFrame({"kind": ["a", "a"], "size": [0.5, 0.5], "yield": [1.0, 2.0]})
    assert [(row.point, row.metrics) for row in read(frame.groupby(["kind", "size"]).mean(), SPACE)] == [
        ({"kind": "a", "size": 0.5}, {"yield": 1.5})
    ]


def test_descriptors_may_share_a_name():
    frame = pd.DataFrame([["a", 1.0, 5.0], ["b", 2.0, 7.0]], columns=["kind", "charge", "charge"])
    assert Choice(["a", "b"], features=frame).features == ((1.0, 5.0), (2.0, 7.0))


def test_a_cell_that_holds_an_array_is_named(read):
    with pytest.raises(LeadlineError, match=r"row 0.*'yield'.*not a number"):
        read(pd.DataFrame({"kind": ["a"], "size": [0.5], "yield": [np.array([1.0, 2.0])]}), SPACE)


def test_a_path_may_start_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "points.csv").write_text("kind,size\na,16\n")
    assert len(read_candidates("~/points.csv", Space({"kind": SPACE["kind"], "size": SPACE["size"]}))) == 1


@pytest.mark.parametrize("kind", ["datetime64[ns]", "timedelta64[ns]"])
def test_a_time_in_nanoseconds_is_no_number(read, kind):
    with pytest.raises(LeadlineError, match="date or time"):
        read(pd.DataFrame({"kind": ["a"], "size": [16], "yield": np.array([10**18], kind)}), SPACE)
