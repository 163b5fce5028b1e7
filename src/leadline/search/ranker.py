"""The seam for a method that orders points without a posterior."""

from collections.abc import Callable

import numpy as np

from leadline.search.history import History
from leadline.search.window import Window
from leadline.space.constraints import Array
from leadline.space.sampling import Region

Ranker = Callable[[History, Window, Region, Array, np.random.Generator], Array | None]
"""Given also the pending points as unit rows: values to propose, best first, or None while it knows too little."""
