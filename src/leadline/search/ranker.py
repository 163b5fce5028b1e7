"""The seam for a method that scores points without a posterior."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from leadline.acquisition.landscape import Rated
from leadline.space.constraints import Array
from leadline.space.sampling import Region

if TYPE_CHECKING:  # beliefs hold the settings, which name this
    from leadline.search.beliefs import Beliefs

Ranker = Callable[["Beliefs", Region, Array, np.random.Generator], Rated | None]
"""Given also the pending points as unit rows: rated points, or None while it knows too little."""
