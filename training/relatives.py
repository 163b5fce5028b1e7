"""Synthetic earlier studies: of related objectives, of strangers, and of the opposite."""

import numpy as np
from objectives import Objective, Rng, log_uniform, on_grid

from leadline.arrays import Array
from leadline.search.earlier import EarlierStudy
from leadline.space.cube import Cube

COUNTS = (1, 1, 1, 1, 2, 2, 3, 4, 5, 5, 8)
KINDS = {"related": 0.75, "mixed": 0.09, "strangers": 0.11, "opposite": 0.05}


def earlier_studies(cube: Cube, objective: Objective, rng: Rng) -> list[EarlierStudy]:
    kind, distance = rng.choice(list(KINDS), p=list(KINDS.values())), float(log_uniform(rng, 0.25, 1.6))
    ancestor = objective.relative(distance, rng)
    if kind == "strangers" and rng.random() < 0.25:  # they agree with each other, and still mislead
        kind, ancestor = "related", Objective(cube, rng)
    trials, keeps_failures, studies = int(log_uniform(rng, 12, 160)), rng.random() < 0.5, []
    for number in range(rng.choice(COUNTS)):
        is_stranger = kind == "strangers" or (kind == "mixed" and number > 0 and rng.random() < 0.7)
        source = Objective(cube, rng) if is_stranger else ancestor.relative(distance, rng)
        unit, losses = _searched(cube, source, -1 if kind == "opposite" else 1, trials, rng)
        if not keeps_failures:
            unit, losses = unit[~np.isnan(losses)], losses[~np.isnan(losses)]
        points = [cube.to_point(row) for row in cube.deactivate(cube.to_values(unit))]
        studies.append(EarlierStudy(str(number), points, {"value": losses.tolist()}, np.isnan(losses).tolist()))
    return studies


def _searched(cube: Cube, objective: Objective, sign: int, trials: int, rng: Rng) -> tuple[Array, Array]:
    """Unit rows and their losses: random ones, and then mutations of the best. A good search screens them first."""
    unit = on_grid(cube, rng.random((max(int(trials * rng.choice([0.2, 0.35, 0.5, 0.5, 1.0])), 4), cube.size)))
    losses, step, screened = sign * objective(unit), log_uniform(rng, 0.08, 0.3), rng.choice([1, 1, 3])
    count = -(-(trials - len(unit)) // 5)
    for _ in range(5 if count else 0):
        parent = np.nan_to_num(unit[np.argsort(losses)[0]], nan=0.5)
        steps = rng.normal(size=(count * screened, cube.size)) * np.maximum(step, 0.6 / cube.levels)
        moved = np.where(cube.categorical, rng.random(steps.shape), parent + steps).clip(0, 1)
        children = on_grid(cube, np.where(rng.random(steps.shape) < 0.5, moved, parent))
        kept = np.argsort(found := sign * objective(children))[:count]
        unit, losses = np.vstack([unit, children[kept]]), np.append(losses, found[kept])
    distinct = np.unique(np.nan_to_num(unit), axis=0, return_index=True)[1]
    return unit[distinct], losses[distinct] + objective.noise * rng.normal(size=len(distinct))
