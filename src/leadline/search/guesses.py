"""`guess=`: it is tried first, and the search keeps near it for as long as the results bear it out.

It acts as a prior over the optimum that fades (πBO; Hvarfner et al., 2022), and centres the first trust region.
"""

import numpy as np

from leadline.acquisition import terms
from leadline.acquisition.terms import Term
from leadline.arrays import Array, Rows
from leadline.defaults import DEFAULTS
from leadline.models import Inputs
from leadline.search.history import History
from leadline.space import UNSET
from leadline.space.cube import Cube

CATEGORY_PRECISION = 4.0  # another category is e⁻² times as likely as the guessed one


def guessed_unit(cube: Cube) -> Array:
    """The guesses as one unit row, NaN where there is none."""
    values = _guessed_values(cube)
    return np.full(cube.size, np.nan) if values is None else cube.to_unit(values)[0]


def as_typed(cube: Cube, values: Array) -> Array:
    """Rows of values, with each guess exactly as it was given. The way through the unit cube rounds it."""
    guess = _guessed_values(cube)
    return values if guess is None else np.where(np.isclose(values, guess, rtol=1e-12, atol=0), guess, values)


def is_owed(history: History) -> bool:
    """Whether every trial so far was added from elsewhere, and none of them has the guessed values."""
    if history.position > np.count_nonzero(history.added):
        return False
    guess = guessed_unit(history.cube)
    given = ~np.isnan(guess)
    return bool(given.any()) and not (history.unit[:, given] == guess[given]).all(axis=1).any()


def with_guess(cube: Cube, design: Array) -> Array:
    """The design, shrunk around the guess, which comes first. The centre comes second, as a check on the guess."""
    guess = guessed_unit(cube)
    if np.isnan(guess).all():
        return design
    is_moved = ~np.isnan(guess) & ~cube.categorical & (cube.levels > 1 / DEFAULTS.guess_width)
    shrink = np.minimum(3 * DEFAULTS.guess_width * (1 + np.arange(len(design))[:, None] // 8), 1.0)
    near = np.where(is_moved, guess + (design - 0.5) * shrink, design).clip(0, 1)
    return np.vstack([np.where(np.isnan(guess), design[0], guess), design[0], near[1:]])[: len(design)]


def trusted(cube: Cube, incumbent: Array) -> Array | None:
    """`guessed_unit`; None without a guess, and once the incumbent's unit row lies far from it."""
    guess = guessed_unit(cube)
    gaps = incumbent - guess
    if np.isnan(gaps).all():
        return None
    gaps = np.where(cube.categorical, np.abs(np.sign(gaps)) * DEFAULTS.guess_refuted, gaps)
    return guess if np.nanmean(gaps**2) <= DEFAULTS.guess_refuted**2 else None


def prior(history: History, inputs: Inputs, incumbent: Array) -> Term | None:
    if (guess := trusted(history.cube, incumbent)) is None:
        return None
    fading = 1 / (1 + (history.position / DEFAULTS.guess_trials) ** 2)
    precision = np.where(history.cube.categorical, CATEGORY_PRECISION, DEFAULTS.guess_width**-2) * ~np.isnan(guess)
    return terms.normal_prior(inputs.encode(guess[None])[0], fading * precision[inputs.owner])


def first_trust_region(history: History, rows: Rows, losses: Array) -> tuple[Rows, Array, float] | None:
    """Where every range has a guess that the best trial bears out: the trials near it, its unit row, and a width."""
    cube, numeric = history.cube, history.cube.ranged
    is_young = 0 < len(rows) <= 10 + 6 * cube.size
    if not is_young or losses.shape[1] > 1 or np.isinf(losses).all() or not numeric.any():
        return None
    guess, width = trusted(cube, history.unit[rows[losses.argmin()]]), DEFAULTS.guess_region
    if guess is None or np.isnan(guess[numeric]).any():
        return None
    near = np.nan_to_num(np.abs(history.unit[rows] - guess))[:, numeric].max(axis=1) <= 1.5 * width
    return (rows[near], np.nan_to_num(guess, nan=0.5), width) if near.sum() > 1 else None


def _guessed_values(cube: Cube) -> Array | None:
    guesses = {name: p.guess for name, p in cube.parameters.items() if p.guess is not UNSET}
    return cube.from_points([guesses]) if guesses else None
