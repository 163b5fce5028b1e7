"""Fills in the blank results of runs.csv from a made-up reaction, so that the example can go round without a lab."""

import csv
import math
import random
import sys
from pathlib import Path

SPEED = {"ethanol": 0.5, "toluene": 0.25, "DMF": 1.0}
SIDE_REACTION = {"ethanol": 0.6, "toluene": 0.15, "DMF": 1.4}


def react(temperature, hours, equivalents, solvent, rng):
    """The yield and the purity, in percent: heat and time make the product, and then spoil it."""
    converted = 1 - math.exp(-SPEED[solvent] * 0.12 * equivalents * hours * 2 ** ((temperature - 60) / 15))
    intact = math.exp(-SIDE_REACTION[solvent] * 0.006 * equivalents**2 * hours * 2 ** ((temperature - 60) / 11))
    return [f"{min(max(98 * share + rng.gauss(0, 1), 0), 100):.1f}" for share in (converted * intact, intact)]


path = Path(sys.argv[1] if len(sys.argv) > 1 else "runs.csv")
with path.open(newline="", encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
for number, row in enumerate(rows, 1):
    if not row["yield (%)"]:
        settings = [float(row[name]) for name in ("temperature", "hours", "equivalents")]
        row["yield (%)"], row["purity (%)"] = react(*settings, row["solvent"], random.Random(number))
        row["run"] = number
with path.open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
