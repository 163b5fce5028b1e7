"""Where to look before there is a model."""

import numpy as np

from leadline.arrays import Array, Mask
from leadline.defaults import DEFAULTS
from leadline.search import guesses
from leadline.search.history import ABANDONED, PENDING, History
from leadline.space.cube import Cube
from leadline.space.sampling import Region, unit_design

LARGEST_DESIGN = 2_000_000  # entries; a longer start goes on with space-filling points
SPACE_FILLING_OPTIONS, LATEST_TRIALS = 30, 200  # each option is compared with so many trials
MOST_COVERED = 12  # values of an ordered choice; one with more is spread like a range
FEW_LEVELS = 5  # the first design covers all of such a grid
TRIALS_FOR_EACH_VALUE = 4  # after that many, a value of a choice that is still untried goes first


def first_points(cube: Cube, kind: str, count: int, rng: np.random.Generator) -> Array:
    """Unit rows. By default the centre, then a Latin hypercube around it that takes each choice's values in turn."""
    count = min(count, LARGEST_DESIGN // cube.size)
    if kind != "auto":
        unit, guess = unit_design(kind, count, cube.size, rng), guesses.guessed_unit(cube)  # type: ignore[arg-type]
        unit[0] = np.where(np.isnan(guess), unit[0], guess)
        return unit
    spread = _drawn_in(cube, unit_design("lhs", count - 1, cube.size, rng), count)
    unit = np.vstack([np.where(cube.is_fidelity, 0.0, 0.5), spread])
    for column in cube.choices:
        levels = int(cube.levels[column])
        turns = np.concatenate([rng.permutation(levels) for _ in range(count // levels + 1)])
        if not cube.categorical[column]:
            if levels > MOST_COVERED:
                continue
            turns = (turns - turns[0] + levels // 2) % levels  # the middle value first
        unit[:, column] = (turns[:count] + 0.5) / levels
    return guesses.with_guess(cube, unit)


def is_centre(cube: Cube, values: Array) -> Mask:
    """For each row of values, whether it is in the middle of every range. Categories alone have no middle."""
    is_middle = np.isclose(values, cube.to_values(np.full((1, cube.size), 0.5)), atol=0) | np.isnan(values)
    centred: Mask = is_middle[:, cube.ranged].all(axis=1) & cube.ranged.any()
    return centred


def space_filling(history: History, region: Region, pending: Array, rng: np.random.Generator) -> Array:
    """Random points, those farthest from every trial first. Each choice gets a value that was tried least."""
    cube, others = history.cube, np.vstack([history.unit[-LATEST_TRIALS:], pending])
    if region.candidates is None:
        unit = rng.random((SPACE_FILLING_OPTIONS, cube.size))
        if history.position <= len(pending):  # a large first batch
            unit = _drawn_in(cube, unit, len(pending))
        for column in cube.choices:
            uses = _uses(history, pending, column)
            unit[:, column] = (rng.choice(np.flatnonzero(uses == uses.min()), len(unit)) + 0.5) / len(uses)
        options = region.to_feasible(unit, rng)
    else:
        options = region.sample(10 * SPACE_FILLING_OPTIONS, rng)
    gaps = np.abs(np.nan_to_num(cube.to_unit(options), nan=0.5)[:, None] - np.nan_to_num(others, nan=0.5))
    gaps = np.where(cube.categorical, gaps > 1e-9, gaps)
    distance = np.vecdot(gaps, gaps).min(axis=1, initial=np.inf)
    return options[np.lexsort([-distance, -untried_values(history, options, pending)])]


def untried_values(history: History, values: Array, pending: Array, overdue: bool = False) -> Array:
    """How many of each row's choices have a value that no trial has had.

    Args:
        overdue: Count only choices that have had many trials for each value, as when a value was added later.
    """
    untried = np.zeros(len(values))
    for column in history.cube.choices:
        uses = _uses(history, pending, column)
        if not uses.all() and (not overdue or uses.sum() > TRIALS_FOR_EACH_VALUE * (len(uses) + 1)):
            untried += np.isin(values[:, column], np.flatnonzero(uses == 0))
    return untried


def _uses(history: History, pending: Array, column: int) -> Array:
    """How many trials have had each value of a choice. `pending` holds the running trials and those about to start."""
    levels = int(history.cube.levels[column])
    ended: Mask = (history.state != ABANDONED) & (history.state != PENDING)
    tried = np.append(history.values[ended, column], pending[:, column] * levels)
    return np.bincount(tried[tried >= 0].astype(int), minlength=levels)[:levels].astype(float)


def _drawn_in(cube: Cube, unit: Array, count: int) -> Array:
    """Unit rows drawn towards the centre, and at the lowest fidelity. A design of more points gets more room."""
    width = DEFAULTS.design_width + max(count - DEFAULTS.n_initial, 0) / (10 * cube.size)
    widths = np.where(cube.categorical | cube.periodic | (cube.levels <= FEW_LEVELS), 1.0, min(width, 1.0))
    return np.where(cube.is_fidelity, 0.0, 0.5 + (unit - 0.5) * widths)
