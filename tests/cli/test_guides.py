"""The commands of the README and the guides, run as written on a copy of the examples."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LEFT_BY_A_READER = shutil.ignore_patterns("study.db*", "*.trials")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def follow(leadline, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=LEFT_BY_A_READER)
    (tmp_path / "examples/quickstart/study.toml").unlink(missing_ok=True)  # the README has the reader write it
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def follow(page, nth=0):
        """Gives the output of the block's last `leadline` command."""
        ran = None
        for program, *words in (shlex.split(line, comments=True) for line in blocks(page, "sh")[nth].splitlines()):
            if program == "cd":
                monkeypatch.chdir(*words)
            elif program == "leadline":
                ran = leadline(*words)
            else:
                subprocess.run([program, *words], check=True)
        return ran

    return follow


def test_the_readme_shows_the_files_of_the_quickstart():
    for language, name in [("toml", "solver.toml"), ("csv", "runs.csv")]:
        assert blocks("README.md", language) == [(ROOT / "examples/quickstart" / name).read_text(encoding="utf-8")]


def test_the_readme_tunes_a_program_and_plans_from_a_sheet(follow, leadline):
    follow("README.md", 1)
    assert leadline("show", "solver.toml", "--json").json["best"]["metrics"]["iterations"] < 120  # 814 at omega = 1
    suggestions = follow("README.md", 2).rows
    assert len(suggestions) == 3 and all(row["predicted_yield"] for row in suggestions)


def test_the_guide_for_programs_finds_a_good_fit(follow, leadline):
    follow("docs/command.md")
    assert leadline("show", "study.db", "--json").json["best"]["metrics"]["loss"] < 0.2  # the noise is 0.1


def test_the_guide_for_the_lab_improves_the_yield(follow):
    follow("docs/lab.md")
    with open("runs.csv", encoding="utf-8") as file:
        yields = [float(row["yield (%)"].replace("failed", "0") or 0) for row in csv.DictReader(file)]
    assert len(yields) > 8 and max(yields[8:]) > max(yields[:8])


def test_the_guide_for_a_formulation_meets_its_specification(follow, leadline):
    follow("docs/lab.md", 1)
    shown = leadline("show", "study.toml", "runs.csv", "--json").json
    assert shown["best"]["number"] >= 9 and shown["best"]["metrics"]["desirability"] > 0
    for start in (9, 15):
        batch = [trial["params"] for trial in shown["trials"][start : start + 6]]
        assert len({point["temperature"] for point in batch}) == 1
        assert {point["oil"] + point["surfactant"] + point["water"] for point in batch} == {100}
