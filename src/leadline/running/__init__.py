"""The run loop, and the places where it runs trials. Every worker imports this file, so it stays light."""

from leadline.running.context import Fail, RunningTrial, current_trial, report
from leadline.running.job import Ray

__all__ = ["Fail", "Ray", "RunningTrial", "current_trial", "report"]
