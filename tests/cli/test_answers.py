"""`show`, `predict` and `best` on sheets, and the formats of `best`."""

import json
import re
import shlex
import tomllib

import pytest
import yaml

import leadline as ll

SPACE = """
[space]
T = { type = "float", low = 20, high = 120 }
base = { type = "choice", values = ["KOH", "NaH"] }
"""
GOAL = 'maximize = "yield"\nconstraints = ["purity >= 90"]'


def true_yield(heat, base):
    return 90 - (heat - 80) ** 2 / 50 - 10 * (base == "NaH")


ROWS = [(heat, base) for heat in range(20, 121, 10) for base in ("KOH", "NaH")]
SHEET = "Entry,T,base,yield,purity\n" + "".join(
    f"E{n},{heat},{base},{true_yield(heat, base)},{109 - heat / 5}\n" for n, (heat, base) in enumerate(ROWS, 1)
)


@pytest.fixture(autouse=True)
def campaign(write):
    write("study.toml", GOAL + SPACE)
    write("runs.csv", SHEET)


def test_every_answer_names_the_row_and_the_users_id(leadline, write):
    write("runs.csv", SHEET + "E23,130,KOH,40,83\nE24,115,NaH,failed,\n")
    out = leadline("show", "study.toml", "runs.csv").out
    assert "Best: row 14 (Entry E13), yield = 90" in out
    assert "row 24 (Entry E23): T = 130" in out
    assert re.search(r"1 failed: .*row 25 \(Entry E24\)", out)
    assert not re.search(r"trial \d|\w\(\)|\w=", out)
    assert "row 14 (Entry E13)" in leadline("best", "study.toml", "runs.csv").err
    best = leadline("show", "study.toml", "runs.csv", "--json").json["best"]
    assert (best["row"], best["id"]) == (14, "E13")
    assert leadline("export", "study.toml", "runs.csv").rows[12]["source_id"] == "E13"


def test_a_suspected_typo_is_not_shown_as_the_best(leadline, write):
    write("runs.csv", SHEET.replace("E3,30,KOH,40.0", "E3,30,KOH,400"))
    out = leadline("show", "study.toml", "runs.csv").out
    assert "Check cell D4" in out and out.count("400") == 1
    assert "Best, leaving out row 4 (Entry E3): row 14 (Entry E13), yield = 90" in out

    write("study.toml", 'maximize = ["yield", "purity"]' + SPACE)
    out = leadline("show", "study.toml", "runs.csv").out
    assert "7 on the Pareto front, leaving out row 4 (Entry E3):" in out and out.count("400") == 1


def test_a_typo_that_is_no_good_result_leaves_the_best_as_it_is(leadline, write):
    write("runs.csv", SHEET.replace("E3,30,KOH,40.0", "E3,30,KOH,-400"))
    out = leadline("show", "study.toml", "runs.csv").out
    assert "Check cell D4" in out and "Best: row 14" in out


def test_best_warns_of_a_typo_that_was_told(leadline):
    study = ll.Study({"T": ll.Float(20, 120)}, maximize="yield", storage="told.db")
    for heat in range(20, 121, 5):
        study.add({"T": heat}, true_yield(heat, "KOH") * (10 if heat == 30 else 1))
    ran = leadline("best", "told.db")
    assert ran.json == {"T": 80} and "Check trial 2: yield = 400" in ran.err


def test_show_says_when_more_runs_are_unlikely_to_help(leadline, write):
    write("study.toml", GOAL + SPACE.replace("high = 120", "high = 120, step = 10"))  # every point has been run
    assert "unlikely to help" in leadline("show", "study.toml", "runs.csv").out
    write("early.csv", "".join(SHEET.splitlines(keepends=True)[:9]))  # the yield still rises steeply
    assert "may help" in leadline("show", "study.toml", "early.csv").out


def test_show_says_when_a_front_has_stopped_improving(leadline, write):
    write("study.toml", 'minimize = ["a", "b"]\n[space]\nx = { type = "int", low = 0, high = 40 }')
    rows = [f"{x},{(x - 1) ** 2},{(x - 3) ** 2}\n" for x in range(30)]
    write("runs.csv", "x,a,b\n" + "".join(rows))
    assert "unlikely to help" in leadline("show", "study.toml", "runs.csv").out
    write("runs.csv", "x,a,b\n" + "".join(rows[:5:-1]))
    assert "unlikely to help" not in leadline("show", "study.toml", "runs.csv").out


def test_rows_that_meet_several_windows_are_named_as_such(leadline, write):
    write("study.toml", "match = { yield = [85, 95], purity = [92, 96] }" + SPACE)
    out = leadline("show", "study.toml", "runs.csv").out
    assert "2 within every window" in out and "the specification is met" in out
    assert leadline("best", "study.toml", "runs.csv").json["T"] in (70, 80)


def test_of_several_files_the_one_with_the_row_is_named(leadline, write):
    write("later.csv", "T,base,yield,purity\n79,KOH,90.1,93\n")
    assert "Best: later.csv, row 2," in leadline("show", "study.toml", "runs.csv", "later.csv").out


def test_a_point_is_judged_by_all_its_replicates(leadline, write):
    write("study.toml", 'maximize = "yield"' + SPACE)
    results = {40: (91, 55, 58, 52), 80: (85, 86, 84, 87)}
    write("runs.csv", "T,base,yield\n" + "".join(f"{T},KOH,{y}\n" for T in results for y in results[T]))
    out = leadline("show", "study.toml", "runs.csv").out
    assert "mean of 4 replicates: yield = 85.5 (sd 1.29)" in out and "T = 80" in out
    shown = leadline("show", "study.toml", "runs.csv", "--json").json["best_replicates"]
    assert (shown["trials"], shown["mean"]) == ([4, 5, 6, 7], {"yield": 85.5})
    assert leadline("best", "study.toml", "runs.csv").json == {"T": 80, "base": "KOH"}


@pytest.mark.parametrize("command", ["show", "suggest"])
def test_a_typo_is_named_by_its_cell(leadline, write, command):
    write("runs.csv", SHEET.replace("E5,40,KOH,58.0", "E5,40,KOH,580"))
    ran = leadline(command, "study.toml", "runs.csv")
    assert "cell D6 in row 6 (Entry E5): yield = 580" in ran.out + ran.err


def test_predict_gives_intervals_and_the_chance_of_meeting_the_constraints(leadline):
    at = ("--at", "T=75", "--at", "base=KOH", "--at", "T=115", "base=NaH")
    cool, hot = leadline("predict", "study.toml", "runs.csv", *at, "--json").json
    for answer in (cool, hot):
        expected = answer["results"]["yield"]
        assert expected["low"] <= expected["mean"] <= expected["high"]
        assert expected["mean"] == pytest.approx(true_yield(*answer["params"].values()), abs=2)
    assert cool["chance"] > 0.9 and hot["chance"] < 0.1
    out = leadline("predict", "study.toml", "runs.csv", "--at", "T=130", "base=koh").out
    assert "outside the space: T = 130" in out and "95% interval" in out and "specification: " in out


def test_without_a_point_the_pending_rows_are_predicted(leadline, write):
    assert "No experiment is pending" in leadline("predict", "study.toml", "runs.csv", expect=2).err
    write("runs.csv", SHEET + "E23,85,NaH,,\n")
    assert leadline("predict", "study.toml", "runs.csv").out.startswith("row 24 (Entry E23): T = 85, base = NaH\n")


@pytest.mark.parametrize(
    ("at", "message"),
    [("T=70", "no value for base"), ("T=70 base=KOH T=80", "T is given twice"), ("T=70 bas=KOH", "mean 'base'")],
)
def test_a_point_that_is_not_whole_is_refused(leadline, at, message):
    assert message in leadline("predict", "study.toml", "runs.csv", "--at", *at.split(), expect=2).err


def test_every_format_of_best_reads_back_as_it_was(leadline):
    text = 'a "b" $(c) \\ \n\x7f\x85é😀: #'
    space = {"lr": ll.Float(1e-6, 1), "on": "no", "model": {"depth": ll.Int(1, 9), "a b": text, "amp": True}}
    space["widths"] = ll.Choice([(8, 8)])
    params = {"lr": 1e-5, "on": "no", "model": {"depth": 3, "a b": text, "amp": True}, "widths": [8, 8]}
    with ll.Study(space, storage="study.db") as study:
        study.add(params, 1)
    for name, load in {"json": json.loads, "yaml": yaml.safe_load, "toml": tomllib.loads}.items():
        loaded = load(leadline("best", "study.db", "--format", name).out)
        assert json.dumps(loaded, sort_keys=True) == json.dumps(params, sort_keys=True)
    words = shlex.split(leadline("best", "study.db", "--format", "args").out)
    assert words[:4] == ["--lr=1.0e-05", "--on=no", "--model.depth=3", f"--model.a b={text}"]


def test_best_prints_nothing_where_there_is_no_one_answer(leadline, write):
    write("study.toml", 'maximize = ["yield", "purity"]' + SPACE)
    assert "Pareto front" in leadline("best", "study.toml", "runs.csv", expect=2).err
    write("study.toml", GOAL.replace("90", "200") + SPACE)
    ran = leadline("best", "study.toml", "runs.csv", expect=2)
    assert "No trial is feasible" in ran.err and not ran.out


def test_none_is_not_dropped_from_toml(leadline):
    with ll.Study({"depth": ll.Choice([None, 3])}, storage="study.db") as study:
        study.add({"depth": None}, 1)
    assert "TOML has no null" in leadline("best", "study.db", "--format", "toml", expect=2).err
