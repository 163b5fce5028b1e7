"""At which level of a `Fidelity` to measure a point."""

import numpy as np

from leadline.search.beliefs import Beliefs
from leadline.search.history import History
from leadline.space.constraints import Array

LEVEL_RATIO = 3.0


def at_levels(history: History, values: Array) -> Array:
    """One point at each level that the search uses, cheapest first."""
    cube, column = history.cube, history.level_column
    low, high = cube.low[column], cube.high[column]
    rows = np.tile(values, (1 + max(1, round(np.log(high / low) / np.log(LEVEL_RATIO))), 1))
    rows[:, column] = np.geomspace(low, high, len(rows))
    rows[:, column] = cube.rounded(rows)[:, column]
    return rows[cube.allows(rows)]


def by_worth(beliefs: Beliefs, rows: Array) -> Array:
    """The rows of `at_levels`, ordered by what each tells about the full level for its cost."""
    history, belief = beliefs.history, beliefs.result(0)
    assert belief is not None
    x = beliefs.learner.inputs.encode(history.cube.to_unit(rows))
    cost = rows[:, history.level_column]
    if log_cost := beliefs.log_cost:
        cost = np.exp(log_cost.warp.invert(log_cost.posterior.predict(x)[0]))
    posterior = belief.posterior
    if not hasattr(posterior, "fantasize"):
        return rows
    before = posterior.predict(x[-1:])[1]
    after = np.concatenate([posterior.fantasize(row[None], np.zeros(1)).predict(x[-1:])[1] for row in x])
    return rows[np.argsort(-(before**2 - after**2) / cost, kind="stable")]
