"""The kinds of array that every layer passes around."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
"""Indices of rows, such as the numbers of trials."""

LARGEST = 1e150  # squares and ratios of results must stay finite


def tamed(results: Array) -> Array:
    return results.clip(-LARGEST, LARGEST)
