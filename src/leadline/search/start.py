"""Where to look before there is a model, and how far from there to look at first."""

from functools import cache

import numpy as np

from leadline.space import UNSET
from leadline.space.constraints import Array
from leadline.space.cube import Cube
from leadline.space.sampling import unit_design

DEFAULT_COUNT = 5
FIRST_REACH = 0.25  # half the width of the first box
TRIALS_TO_OPEN = 4  # for each parameter, until the box is the whole space


@cache
def guessed_unit(cube: Cube) -> Array:
    """The guesses as one unit row, NaN where there is none."""
    guesses = {name: p.guess for name, p in cube.parameters.items() if p.guess is not UNSET}
    return cube.to_unit(cube.from_points([guesses]))[0]


def opening_box(cube: Cube, position: int, leader: Array | None) -> tuple[Array, Array]:
    """A box around the centre, or the guess, that grows to the whole space and always reaches past the leader.

    A young model is least sure at the walls, and would otherwise spend its first trials there.
    """
    guess = guessed_unit(cube)
    centre = np.where(np.isnan(guess), 0.5, guess)
    opened = min(position / (TRIALS_TO_OPEN * cube.size), 1.0)
    low, high = (centre - FIRST_REACH) * (1 - opened), 1 - (1 - centre - FIRST_REACH) * (1 - opened)
    if leader is not None:
        low, high = np.fmin(low, leader - 0.1), np.fmax(high, leader + 0.1)
    whole = cube.categorical | cube.periodic | (cube.levels <= 5)
    return np.where(whole, 0.0, np.maximum(low, 0.0)), np.where(whole, 1.0, np.minimum(high, 1.0))


def first_points(cube: Cube, kind: str, count: int, rng: np.random.Generator) -> Array:
    """Unit rows. By default the centre, then a Latin hypercube in the first box that takes the categories in turn."""
    guess = guessed_unit(cube)
    if kind != "auto":
        unit = unit_design(kind, count, cube.size, rng)  # type: ignore[arg-type]
    else:
        low, high = opening_box(cube, max(count - DEFAULT_COUNT, 0), None)
        unit = np.vstack([np.full(cube.size, 0.5), low + (high - low) * unit_design("lhs", count - 1, cube.size, rng)])
        for column in np.flatnonzero(cube.categorical):
            levels = int(cube.levels[column])
            turns = np.concatenate([rng.permutation(levels) for _ in range(count // levels + 1)])
            unit[:, column] = (turns[:count] + 0.5) / levels
    unit[0] = np.where(np.isnan(guess), unit[0], guess)
    return unit
