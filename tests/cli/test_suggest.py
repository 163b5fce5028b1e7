import os
import tomllib
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

from leadline import Study

STUDY = """\
maximize = "yield"
[space]
heat = { type = "float", low = 20, high = 120 }
solvent = { type = "choice", values = ["water", "=ethanol"] }
"""
SHEET = "run,heat,solvent,yield\n" + "".join(
    f"{run},{heat},{solvent},{90 - (heat - 80) ** 2 / 40 - 20 * (solvent != 'water')}\n"
    for run, (heat, solvent) in enumerate((h, s) for h in range(20, 121, 14) for s in ("water", "=ethanol"))
)


@pytest.fixture(autouse=True)
def campaign(write):
    write("study.toml", STUDY)
    write("runs.csv", SHEET)


def test_suggestions_are_near_the_optimum_with_predictions_and_change_no_file(leadline):
    rows = leadline("suggest", "study.toml", "runs.csv", "-n", 3).rows
    assert list(rows[0]) == ["heat", "solvent", "yield", "predicted_yield", "predicted_yield_std", "why"]
    assert (float(rows[0]["heat"]), rows[0]["solvent"], rows[0]["yield"]) == (pytest.approx(80, abs=5), "water", "")
    assert float(rows[0]["predicted_yield"]) == pytest.approx(90, abs=3) and float(rows[0]["predicted_yield_std"]) > 0
    assert len({(row["heat"], row["solvent"]) for row in rows}) == 3
    assert all(len(row["heat"]) <= 6 for row in rows)
    assert sorted(os.listdir()) == ["runs.csv", "study.toml"] and Path("runs.csv").read_text() == SHEET


def test_the_same_rows_give_the_same_suggestions_in_any_file_or_several(leadline, write):
    header, *lines = SHEET.splitlines(keepends=True)
    write("first.csv", (header + "".join(lines[:5])).replace(",", ";").replace(".", ","), "utf-16")
    write("second.csv", header + "".join(lines[5:]))
    expected = leadline("suggest", "study.toml", "runs.csv", "-n", 2).out
    assert leadline("suggest", "study.toml", "first.csv", "-n", 2, "second.csv").out == expected


def test_appended_rows_are_pending_and_not_suggested_again(leadline):
    first = leadline("suggest", "study.toml", "runs.csv", "-n", 2, "--append").rows
    assert Path("runs.csv").read_text() == SHEET + "".join(f",{row['heat']},{row['solvent']},\n" for row in first)
    assert Path("runs.csv.bak").read_text() == SHEET
    again = leadline("suggest", "study.toml", "runs.csv", "-n", 2)
    assert "16 complete, 2 pending" in again.err
    assert len({(row["heat"], row["solvent"]) for row in first + again.rows}) == 4


def test_a_campaign_can_start_from_no_sheet_and_go_on_in_a_workbook(leadline):
    assert "no file new.xlsx" in leadline("suggest", "study.toml", "new.xlsx", expect=2).err
    leadline("suggest", "study.toml", "new.xlsx", "-n", 4, "--append")
    book = openpyxl.load_workbook("new.xlsx")
    for row, result in zip((2, 3, 4), (41, 58.5, "failed"), strict=True):
        book.active.cell(row, 3, result)
    book.save("new.xlsx")
    assert "2 complete, 1 failed, 1 pending" in leadline("suggest", "study.toml", "new.xlsx", "-n", 2, "--append").err
    rows = list(openpyxl.load_workbook("new.xlsx").active.values)
    assert len(rows) == 7 and len({row[:2] for row in rows}) == 7 and rows[-1][4] > 0


def test_out_never_loses_a_file(leadline, write):
    assert "would replace" in leadline("suggest", "study.toml", "runs.csv", "--out", "runs.csv", expect=2).err
    write("next.csv", "results typed in by hand")
    printed = leadline("suggest", "study.toml", "runs.csv", "--out", "next.csv").out
    assert (Path("next.csv").read_text(), Path("next.csv.bak").read_text()) == (printed, "results typed in by hand")


def test_fixed_holds_a_setting(leadline):
    rows = leadline("suggest", "study.toml", "runs.csv", "-n", 2, "--fixed", "solvent==ethanol").rows
    assert [row["solvent"] for row in rows] == ["'=ethanol"] * 2


def test_a_terminal_gets_a_table(leadline, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    out = leadline("suggest", "study.toml", "runs.csv").out
    assert "predicted_yield_std" in out and "water" in out and "," not in out


def test_a_mixture_with_two_objectives_and_a_limit_on_a_result(leadline, write):
    parts = "".join(f'{name} = {{ type = "float", low = 0, high = 100 }}\n' for name in "abc")
    write(
        "study.toml",
        f'maximize = "gloss"\nminimize = "price"\nconstraints = ["a + b + c == 100", "drying <= 5"]\n[space]\n{parts}',
    )
    mixes = [(33.3, 33.3, 33.3), (80, 10, 10), (10, 80, 10), (10, 10, 80), (50, 50, 0), (0, 50, 50), (50, 0, 50)]
    write(
        "runs.csv",
        "a,b,c,gloss,price,drying\n" + "".join(f"{a},{b},{c},{a + b / 2},{2 * a + c},{b / 10}\n" for a, b, c in mixes),
    )
    for row in leadline("suggest", "study.toml", "runs.csv", "-n", 4).rows:
        assert sum(float(row[name]) for name in "abc") == pytest.approx(100, abs=1e-9)
        assert all(row[f"predicted_{name}"] for name in ("gloss", "price", "drying"))


def test_candidates_are_the_only_suggestions_and_are_named(leadline, write):
    write("stock.csv", "item,solvent,heat,yield\nA,water,20,1\nB,water,77.123456,1\nC,water,21,1\n")
    write("study.toml", 'candidates = "stock.csv"\n' + STUDY)
    rows = leadline("suggest", "study.toml", "runs.csv", "-n", 2).rows
    assert [(r["item"], r["candidate_row"], r["heat"], r["yield"]) for r in rows] == [
        ("B", "3", "77.123456", ""),
        ("C", "4", "21.0", ""),
    ]
    assert "ask for fewer" in leadline("suggest", "study.toml", "runs.csv", "-n", 3, expect=2).err


def test_a_sheet_that_lists_every_experiment_is_its_own_library(leadline, write):
    rows = (f"{heat},{90 - abs(heat - 80) if heat % 20 == 0 else 'PENDING'}\n" for heat in range(200))
    write("all.csv", "heat,yield\n" + "".join(rows))
    leadline("init", "all.csv", "--force")
    write("study.toml", Path("study.toml").read_text().replace("# heat", "heat"))
    [row] = leadline("suggest", "study.toml", "all.csv").rows
    assert int(row["candidate_row"]) == float(row["heat"]) + 2 and float(row["heat"]) % 20
    assert "already has a row" in leadline("suggest", "study.toml", "all.csv", "--append", expect=2).err


def test_init_tells_settings_from_results_counters_descriptors_and_remarks(leadline, write):
    rows = [
        f"{n + 1};2026-03-{n + 1:02};{('L1;4', 'L2;5', 'None;6')[n % 3]},5;{20 + n * 7 % 50},5;THF;{n},1;x{n}"
        for n in range(24)
    ]
    header = "No.;Day;Ligand;Cone angle;T (°C);Solvent;Yield;Notes"
    write("old.csv", "\n".join(["Screen 4", "", header, ";;;°;°C;;%;", *rows]), "cp1252")
    leadline("init", "old.csv", "-o", "old.toml")
    features = {"file": "old.csv", "key": "Ligand", "columns": ["Cone angle"]}
    assert tomllib.loads(Path("old.toml").read_text(encoding="utf-8")) == {
        "maximize": "Yield",
        "space": {
            "Ligand": {"type": "choice", "values": ["L1", "L2", "None"], "features": features},
            "T (°C)": {"type": "float", "low": 20.5, "high": 69.5},
        },
    }
    assert len(leadline("suggest", "old.toml", "old.csv", "-n", 2).rows) == 2


def test_init_takes_the_results_that_it_is_given(leadline):
    leadline("init", "runs.csv", "--minimize", "HEAT", "--force")
    written = tomllib.loads(Path("study.toml").read_text())
    assert written["minimize"] == "heat" and "maximize" not in written and "heat" not in written["space"]


def test_a_plate_shares_one_setting_and_its_mixtures_are_round(leadline, write):
    parts = "".join(f'{name} = {{ type = "float", low = 0, high = 100 }}\n' for name in ("a", "b", "c", "heat"))
    write("study.toml", f'constraints = ["a + b + c == 100"]\n[space]\n{parts}')
    rows = leadline("suggest", "study.toml", "-n", 8, "--shared", "heat").rows
    assert len({row["heat"] for row in rows}) == 1 and len({row["a"] for row in rows}) > 1
    for row in rows:
        assert sum(Decimal(row[name]) for name in "abc") == 100
        assert all(len(row[name].partition(".")[2]) <= 2 for name in ("a", "b", "c", "heat"))


def test_context_may_be_blank_and_is_no_part_of_a_recipe(leadline, write):
    write("study.toml", STUDY + 'humidity = { type = "float", low = 20, high = 90, context = true }')
    write("runs.csv", "heat,solvent,humidity,yield\n30,water,40,10\n60,water,,50\n90,water,70,30\n")
    assert leadline("suggest", "study.toml", "runs.csv").rows[0]["humidity"] == ""
    assert float(leadline("suggest", "study.toml", "runs.csv", "--fixed", "humidity=55").rows[0]["humidity"]) == 55
    assert leadline("best", "study.toml", "runs.csv").json == {"heat": 60, "solvent": "water"}
    assert "yield = " in leadline("predict", "study.toml", "runs.csv", "--at", "heat=50", "solvent=water").out


def test_a_window_gets_suggestions_inside_it_with_their_chance(leadline, write):
    write("study.toml", STUDY.replace('maximize = "yield"', "match = { yield = [74, 78] }"))
    [row] = leadline("suggest", "study.toml", "runs.csv").rows
    assert 73 < float(row["predicted_yield"]) < 79 and float(row["chance_in_spec"]) > 0.5 and row["why"]


def test_each_sheet_that_is_named_is_read(leadline):
    book = openpyxl.Workbook()
    for name, count in {"A": 1, "B": 2, "C": 4}.items():
        sheet = book.create_sheet(name)
        sheet.append(["heat", "solvent", "yield"])
        for row in range(count):
            sheet.append([30 + row, "water", 50 - count - row])
    book.save("plates.xlsx")
    out = leadline("show", "study.toml", "plates.xlsx", "--sheet", "A", "--sheet", "B").out
    assert "3 complete" in out and "sheet 'A', row 2" in out


def test_a_wide_table_is_printed_in_parts_that_fit(leadline, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "50")
    out = leadline("suggest", "study.toml", "-n", 8).out
    assert "predicted_yield_std" in out and out.count("initial design") == 8


def test_init_writes_the_labs_words_to_be_filled_in(leadline, write):
    rows = ["1,rt,XPhos,12", "2,40,SPhos,35", "3,60,xphos,n.d.", "4,80,PPh3,>90", "5,50,SPhos,44", "6,70,X-Phos,61"]
    write("lab.csv", "\n".join(["Entry,T (C),ligand,yield (%)", *rows]))
    leadline("init", "lab.csv", "-o", "lab.toml")
    text = Path("lab.toml").read_text()
    written = tomllib.loads(text)
    assert (written["maximize"], list(written["space"])) == ("yield (%)", ["T (C)", "ligand"])
    assert written["words"] == {"rt": "", "n.d.": "", "X-Phos": "XPhos"}
    assert "cell B2" in leadline("suggest", "lab.toml", "lab.csv", expect=2).err
    write("lab.toml", text.replace('rt = ""', "rt = 22").replace('"n.d." = ""', '"n.d." = "<1"'))
    assert "Best: row 5 (Entry 4), yield (%) = >90" in leadline("show", "lab.toml", "lab.csv").out


@pytest.mark.parametrize("files", [1, 2])
def test_init_makes_features_of_the_columns_that_describe_a_choice(leadline, write, files):
    rows = [f"L{n % 4},{20 + n * 7 % 50},{(n % 4) ** 2},{-0.5 * (n % 4)},{n * 11 % 37}\n" for n in range(24)]
    for part in range(files):
        write(f"data/{part}.csv", "ligand,heat,cone,HOMO,yield\n" + "".join(rows[part::files]))
    write("plans/study.toml", "")
    leadline("init", *sorted(Path("data").iterdir()), "-o", "plans/study.toml", "--force")
    assert "cone =" not in Path("plans/study.toml").read_text()
    leadline("ask", "plans/study.toml")
    ligand = Study.load("plans/study.db").space.parameters["ligand"]
    assert dict(zip(ligand.labels, ligand.features, strict=True))["L3"] == (9, -1.5)


def test_init_rounds_a_measured_range_outwards(leadline, write):
    write("old.csv", "time,yield\n0.00123456,1\n70.5,2\n1427.456675,3\n")
    leadline("init", "old.csv", "--force")
    assert "low = 0.001234, high = 1428 }" in Path("study.toml").read_text()


def test_an_earlier_sheet_guides_the_first_suggestion_and_show_says_how_alike_it_is(leadline, write):
    write("old/first.csv", SHEET + "99,rt,water,0\n")
    write("old/study.toml", f'learn_from = "first.csv"\n{STUDY}[words]\nrt = 22')
    [row] = leadline("suggest", "old/study.toml").rows
    assert (float(row["heat"]), row["solvent"]) == (pytest.approx(80, abs=15), "water")
    shown = leadline("show", "old/study.toml", "runs.csv", "--json").json
    [earlier] = shown["earlier_studies"]
    assert (len(shown["trials"]), earlier["size"]) == (16, 17) and earlier["similarity"] > 0.5
    assert "first.csv" in leadline("show", "old/study.toml", "runs.csv").out
    assert "named twice" in leadline("suggest", "old/study.toml", "old/first.csv", expect=2).err


def test_the_first_suggestion_learns_from_the_sheet_that_a_flag_names(leadline, write):
    write("plan/study.toml", 'maximize = "yield"\n[space]\nT = { type = "float", low = 0, high = 100 }')
    write("old.csv", "T,yield\n" + "".join(f"{heat},{90 - (heat - 80) ** 2 / 99}\n" for heat in range(0, 101, 10)))
    words = ["suggest", "plan/study.toml", "--learn-from", "old.csv"]
    assert float(leadline(*words).rows[0]["T"]) == pytest.approx(80, abs=10)
    assert "which the study reads" in leadline(*words, "--out", "old.csv", expect=2).err
