"""The kinds of array that every layer passes around."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
"""Indices of rows, such as the numbers of trials."""


def tamed(results: Array) -> Array:
    """Clipped so that their squares and ratios stay finite."""
    return results.clip(-1e150, 1e150)
