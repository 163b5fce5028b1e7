"""The objective of every job. Run as a program, it prints what `leadline run` reads."""

import json
import math
import os
import random
import sys

STEPS = 12
DETECTION_LIMIT = 0.015  # for each parameter


def measure(params, feature):
    """Results by name, or None for a failure."""
    x = [value for name, value in params.items() if name.startswith("x")]
    loss = sum((v - 0.2 - 0.6 * i / len(x)) ** 2 + 0.02 * math.sin(9 * v) for i, v in enumerate(x))
    loss += 0.1 * "abcd".index(params.get("kind", "a")) + params.get("extra", 0) + 0.01 / params.get("share", 1)
    loss += 0.05 * (int(params.get("ligand", "L0")[1:]) % 7)
    if feature == "failures" and x[0] + x[1] < 0.6:
        return None
    if feature == "noise":
        loss += random.Random(repr(x)).gauss(0, 0.1)
    if feature == "censored results" and loss < DETECTION_LIMIT * len(x):
        loss = f"<{DETECTION_LIMIT * len(x):g}"
    return {"loss": loss, "price": math.exp(x[-1] + x[-2])}


def curve(results, feature):
    """(step, results) of the learning curve, where the job has one."""
    steps = range(1, STEPS + 1) if feature == "curves" else ()
    return [(step, {"loss": results["loss"] + 1 / step - 1 / STEPS}) for step in steps]


if __name__ == "__main__":
    final = measure(json.loads(os.environ["LEADLINE_PARAMS"]), sys.argv[1]) or sys.exit(1)
    for line in [*({"step": step, **point} for step, point in curve(final, sys.argv[1])), final]:
        print("leadline:", json.dumps(line))
