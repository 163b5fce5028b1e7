"""How long Leadline takes to start, as ratios to what it cannot avoid or competes with.

    python benchmarks/startup.py [--rounds 7]

Each command runs once a round, in turn, as a fresh process. The figures are medians of wall time and of CPU time. The
last comparison needs Optuna and PyTorch.
"""

import argparse
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import median

STUDY = """\
maximize = "yield"
[space]
temperature = { type = "float", low = 20, high = 120 }
hours = { type = "float", low = 0.5, high = 24, log = true }
equivalents = { type = "float", low = 1, high = 3, step = 0.1 }
solvent = { type = "choice", values = ["water", "ethanol", "toluene", "DMF"] }
"""


def write_campaign(folder):
    """A study file and a sheet of 100 rows."""
    rng = random.Random(0)
    lines = ["temperature,hours,equivalents,solvent,yield"]
    for _ in range(100):
        heat, hours, solvent = rng.uniform(20, 120), rng.uniform(0.5, 24), rng.randrange(4)
        result = 90 - (heat - 80) ** 2 / 60 - abs(hours - 6) - 5 * solvent + rng.gauss(0, 2)
        name = ["water", "ethanol", "toluene", "DMF"][solvent]
        lines.append(f"{heat:.1f},{hours:.1f},{rng.randint(10, 30) / 10},{name},{result:.1f}")
    (folder / "runs.csv").write_text("\n".join(lines) + "\n")
    (folder / "study.toml").write_text(STUDY)


def python(code):
    return (sys.executable, "-c", code)


def numerical_imports(code):
    """A command that imports only those public parts of NumPy and SciPy that `code` does."""
    listing = subprocess.check_output(python(f"{code}; import sys; print(*sys.modules)"), text=True).split()
    parts = [name for name in listing if name.split(".")[0] in ("numpy", "scipy") and name.count(".") < 2]
    return python("; ".join(f"import {name}" for name in parts if "._" not in name) or "pass")


def seconds(command, folder):
    """Wall time and CPU time."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
    leadline = shutil.which("leadline", path=Path(sys.executable).parent)
    in_use = "from leadline import Float, Study, bayes_optimize"
    numerical = numerical_imports(in_use)
    comparisons = [
        ("import leadline", python("import leadline"), "its NumPy and SciPy imports", numerical, 1.2),
        ("from leadline import Study", python(in_use), "its NumPy and SciPy imports", numerical, 1.2),
        ("leadline --help", (leadline, "--help"), "a bare Python start", python("pass"), 5),
    ]
    if find_spec("optuna") and find_spec("torch"):
        suggest = (leadline, "suggest", "study.toml", "runs.csv", "-n", "6")
        comparisons.append(
            ("suggest -n 6, 100 rows", suggest, "import optuna, torch", python("import optuna, torch"), 0.5)
        )

    samples = {command: [] for _, ours, _, theirs, _ in comparisons for command in (ours, theirs)}
    with tempfile.TemporaryDirectory() as folder:
        write_campaign(Path(folder))
        for _ in range(rounds + 1):
            for command, taken in samples.items():
                taken.append(seconds(command, folder))
    wall, cpu = ({command: median(pair[i] for pair in taken[1:]) for command, taken in samples.items()} for i in (0, 1))
    print(f"{'':28}{'seconds':>8}  {'beside':29}{'seconds':>8}{'ratio':>7}{'by CPU':>8}{'target':>8}")
    for name, ours, other, theirs, target in comparisons:
        ratios = f"{wall[ours] / wall[theirs]:7.2f}{cpu[ours] / cpu[theirs]:8.2f}{target:8}"
        print(f"{name:28}{wall[ours]:8.3f}  {other:29}{wall[theirs]:8.3f}{ratios}")


if __name__ == "__main__":
    main()
