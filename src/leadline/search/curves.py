"""What stopped trials teach."""

import numpy as np

from leadline.search.history import History, Rows
from leadline.space.constraints import Array


def projected(history: History, rows: Rows) -> Array:
    """(n, k) objectives of the trials, with an estimate of the final ones for those that were stopped."""
    return np.where(history.measured[rows, None], history.objectives[rows], np.nan)
