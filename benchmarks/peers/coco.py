"""COCO's test functions. Each seed has its own instance, with the optimum elsewhere, and the loss there is 0."""

from contextlib import chdir
from tempfile import TemporaryDirectory

import numpy as np

from .interface import Objective, Point, Range, Results, Space, Task

FIRST_INSTANCE = 11


def coco(suite: str, function: int, seed: int, dimensions: int = 5, on_bounds: bool = False) -> Objective:
    """With `on_bounds`, every other range is cut at the optimum, and its longer part is kept."""
    import cocoex  # the other problems do without it

    instances = cocoex.Suite(
        suite, f"instances:{FIRST_INSTANCE + seed}", f"dimensions:{dimensions} function_indices:{function}"
    )
    instance = instances.get_problem(0)
    with TemporaryDirectory() as folder, chdir(folder):  # COCO gives its optimum away only as a file
        instance._best_parameter("print")
        best = np.loadtxt("._bbob_problem_best_parameter.txt")
    lowest = instance(best)

    space: Space = {}
    for i, ends in enumerate(zip(instance.lower_bounds, instance.upper_bounds, strict=True)):
        if on_bounds and i % 2 == 0:
            ends = sorted([best[i], max(ends, key=lambda end, i=i: abs(end - best[i]))])
        integer = i < instance.number_of_integer_variables
        space[f"x{i}"] = Range(*map(int if integer else float, ends), integer=integer)
    limits = {f"g{i}": 0.0 for i in range(instance.number_of_constraints)}

    def evaluate(point: Point) -> Results:
        x = [point[name] for name in space]
        limited = instance.constraint(x).tolist() if limits else []
        return {"loss": float(instance(x) - lowest), **dict(zip(limits, limited, strict=True))}

    return Objective(Task(space, limits), evaluate)
