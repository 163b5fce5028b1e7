"""Runs the Python blocks of each page in order, as one script in an empty folder.

A block that cannot run has `<!-- not run: reason -->` on the line before it, and is only compiled.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import leadline
from leadline.cli.study_file import KEYS

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?P<excuse><!-- not run: .+ -->\n)?^(?P<indent> *)```python\n(?P<code>(?s:.*?))^ *```", re.M)
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}


def script_of(text):
    """Each line keeps its number on the page, for tracebacks."""
    lines = [""] * (text.count("\n") + 1)
    for block in BLOCK.finditer(text):
        code = [line.removeprefix(block["indent"]) for line in block["code"].splitlines()]
        if block["excuse"]:
            compile("\n".join(code), "a block that is not run", "exec")
        else:
            first = text.count("\n", 0, block.start("code"))
            lines[first : first + len(code)] = code
    return "\n".join(lines)


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if BLOCK.search(text)])
def test_the_code_on_a_page_runs(page, tmp_path):
    script, folder = tmp_path / f"{Path(page).stem}.md.py", tmp_path / "empty"
    script.write_text(script_of(PAGES[page]), encoding="utf-8")
    folder.mkdir()
    command = [sys.executable, "-X", "utf8", "-W", "error::RuntimeWarning", script]
    run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=300)
    if re.search(r"^OSError: .*libg?omp", run.stderr, re.M):
        pytest.skip("OpenMP, which LightGBM needs, is not installed")
    if "needs scikit-learn 1.9" in run.stderr:
        pytest.skip("the page's early stopping needs scikit-learn 1.9")
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "```toml" in text])
def test_the_toml_on_a_page_has_only_keys_of_a_study_file(page):
    for block in re.findall(r"^```toml\n(.*?)^```", PAGES[page], re.M | re.S):
        assert tomllib.loads(block).keys() <= set(KEYS)


def test_the_reference_has_every_public_name():
    documented = re.findall(r"^::: leadline\.(?:\w+\.)*(\w+)$", PAGES["docs/reference.md"], re.M)
    assert set(leadline.__all__) <= set(documented)
