"""Which point next, which trial to stop, which to recommend. No I/O, no clock, no Study."""

from leadline.search.answers import Prediction, Recommendation
from leadline.search.goal import Goal, Remaining
from leadline.search.search import Search
from leadline.search.settings import Settings

__all__ = ["Goal", "Prediction", "Recommendation", "Remaining", "Search", "Settings"]
