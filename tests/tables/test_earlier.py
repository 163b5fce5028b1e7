import pandas as pd
import pytest

from leadline import LeadlineError, Study
from leadline.search import Goal
from leadline.space import Choice, Float, Space
from leadline.tables import Row, read_earlier

SPACE = Space({"x": Float(0, 1), "new": Float(0, 1), "solvent": Choice(["toluene", "water"])})
GOAL = Goal.declare(SPACE, maximize="yield", result_ranges={"yield": (0, 1)})


def test_an_earlier_table_may_have_other_parameters_choices_and_bounds(text_file):
    earlier = read_earlier(text_file("x,old,solvent,yield\n5,1,toluol,80\n,2,water,failed\n1,3,water,\n"), SPACE, GOAL)
    assert earlier.rows == [
        Row({"x": 5, "solvent": "toluol"}, {"yield": 80}, "complete"),
        Row({"solvent": "water"}, {}, "failed"),
    ]
    assert earlier.objective is None


@pytest.mark.parametrize(
    ("titles", "objective"),
    [("old,x,height,id", ("height", -1)), ("x,y,value,cost", ("value", -1)), ("x,old,loss,z", ("loss", 1))],
)
def test_the_only_objective_may_have_another_name(text_file, titles, objective):
    earlier = read_earlier(text_file(f"{titles}\n1,1,7,4\n"), SPACE, GOAL)
    assert (earlier.objective, earlier.rows[0].metrics) == (objective, {"yield": 7})


@pytest.mark.parametrize(
    "text",
    [
        "number,value,params_x,params_solvent,state\n0,7,0.5,water,COMPLETE",
        "mean_fit_time,param_x,param_solvent,split0_test_score,mean_test_score,rank_test_score\n3,0.5,water,6,7,1",
        "yield,config/x,config/solvent\n7,0.5,water",
        "params.x,x,params.solvent,yield\n9,0.5,water,7",
    ],
)
def test_the_tables_of_other_tuners_are_read_as_they_are(text_file, text):
    rows = read_earlier(text_file(text), SPACE, GOAL).rows
    assert rows == [Row({"x": 0.5, "solvent": "water"}, {"yield": 7}, "complete")]


def test_a_word_where_a_range_is_now_is_an_unknown_setting_but_a_mistyped_number_is_refused(text_file, remarks):
    earlier = read_earlier(text_file("x,solvent,yield\nauto,water,1\n0.5,water,2"), SPACE, GOAL, notify=remarks.append)
    assert [row.point for row in earlier.rows] == [{"solvent": "water"}, {"x": 0.5, "solvent": "water"}]
    assert "'x' is no number in row 2" in remarks[0]
    with pytest.raises(LeadlineError, match="cell A2"):
        read_earlier(text_file("x,solvent,yield\nO.5,water,1"), SPACE, GOAL)


def test_an_export_has_one_objective_among_its_other_numbers():
    study = Study({"x": Float(0, 1)}, minimize="height")
    study.add({"x": 0.5}, (3.0, 0.1))
    assert read_earlier(study.to_dataframe(), SPACE, GOAL).rows[0].metrics == {"yield": 3}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1], "yield": [2]}, "parameter in common"),
        ({"x": [1], "notes": [2]}, "no column for the objective 'yield'"),
        ({"x": [1], "a": [2], "b": [3]}, "'a' or 'b'"),
        ({"x": [1], "yield": [None]}, "no results"),
    ],
)
def test_a_table_that_can_teach_nothing_is_refused(columns, message):
    with pytest.raises(LeadlineError, match=message):
        read_earlier(pd.DataFrame(columns), SPACE, GOAL)
