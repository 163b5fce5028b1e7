"""Arrays in, an immutable posterior out."""

from leadline.models.gp import GP
from leadline.models.inputs import Inputs
from leadline.models.protocol import Dataset, Posterior, Surrogate

__all__ = ["GP", "Dataset", "Inputs", "Posterior", "Surrogate"]
