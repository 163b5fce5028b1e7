"""The study: it folds the log into trials, checks what the user gives it, and answers questions."""

from leadline.study.optimize import bayes_optimize
from leadline.study.study import Study

__all__ = ["Study", "bayes_optimize"]
