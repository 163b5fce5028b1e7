"""Scores of a posterior, and their maximization."""

from leadline.acquisition.thompson import Thompson
from leadline.acquisition.utilities import EI, PI, UCB, Acquisition

__all__ = ["EI", "PI", "UCB", "Acquisition", "Thompson"]
