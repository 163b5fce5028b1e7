import re
import shlex
import shutil
import subprocess
import sys

import pytest

import leadline as ll
from leadline.cli.arguments import build, parse


@pytest.mark.parametrize("command", build()[1])
def test_each_command_has_help_with_examples_that_parse(leadline, command):
    examples = re.findall(rf"leadline ({command} [^\n)>]*)", leadline(command, "--help").out.split("examples:")[1])
    assert examples
    for example in examples:
        assert parse(shlex.split(example)).handler.endswith(command)


def test_version(leadline):
    assert leadline("--version").out == f"leadline {ll.__version__}\n"


def test_a_misspelt_command_gets_a_near_match(leadline):
    assert "Did you mean 'suggest'" in leadline("sugest", expect=2).err


def imported_by(*words, cwd=None):
    ran = subprocess.run([sys.executable, "-X", "importtime", "-m", "leadline", *words], capture_output=True, cwd=cwd)
    assert ran.returncode == 0, ran.stderr
    return set(re.findall(r"\| +(\S+)$", ran.stderr.decode(), re.MULTILINE))


def test_help_imports_nothing_heavy():
    modules = imported_by("--help")
    assert "argparse" in modules
    assert not modules & {"numpy", "rich", "msgspec", "shtab"}


def test_suggesting_from_a_csv_file_needs_no_extra_and_no_slow_import(write, tmp_path):
    write("study.toml", '[space]\nx = { type = "float", low = 0, high = 1 }')
    write("runs.csv", "x,value\n" + "".join(f"{x / 20},{(x - 7) ** 2}\n" for x in range(20)))
    modules = imported_by("suggest", "study.toml", "runs.csv", cwd=tmp_path)
    assert "numpy" in modules
    assert not modules & {"pandas", "scipy.stats", "sqlalchemy", "openpyxl", "python_calamine", "sklearn"}


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completes_commands_and_flags(leadline):
    def completions(*words):
        line = f"COMP_WORDS=(leadline {' '.join(words)}); COMP_CWORD={len(words)}; _shtab_leadline; echo $COMPREPLY"
        return subprocess.check_output(["bash", "-c", f"{leadline('completion', 'bash').out}\n{line}"], text=True)

    assert completions("sug").strip() == "suggest"
    assert completions("suggest", "--app").strip() == "--append"


@pytest.mark.parametrize("shell", ["zsh", "fish", "tcsh"])
def test_other_shells_get_a_script(leadline, shell):
    assert "append" in leadline("completion", shell).out
