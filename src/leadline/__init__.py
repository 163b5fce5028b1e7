"""Bayesian optimization for evaluations that take minutes to days."""

from importlib import import_module

TYPE_CHECKING = False  # `typing` is slow to import, and the command's --help passes through this file
if TYPE_CHECKING:
    from leadline import plots as plots
    from leadline.acquisition import EI as EI
    from leadline.acquisition import PI as PI
    from leadline.acquisition import UCB as UCB
    from leadline.errors import Abandon as Abandon
    from leadline.errors import LeadlineError as LeadlineError
    from leadline.errors import SpaceExhausted as SpaceExhausted
    from leadline.models import GP as GP
    from leadline.running import Stopped as Stopped
    from leadline.running import current_trial as current_trial
    from leadline.running import note as note
    from leadline.running import report as report
    from leadline.space import Choice as Choice
    from leadline.space import Fidelity as Fidelity
    from leadline.space import Float as Float
    from leadline.space import Int as Int
    from leadline.study import Study as Study
    from leadline.study import bayes_optimize as bayes_optimize
    from leadline.trial import Trial as Trial

__version__ = "0.2.0"

_EXPORTS = {
    "acquisition": ("EI", "PI", "UCB"),
    "errors": ("Abandon", "LeadlineError", "SpaceExhausted"),
    "models": ("GP",),
    "running": ("Stopped", "current_trial", "note", "report"),
    "space": ("Choice", "Fidelity", "Float", "Int"),
    "study": ("Study", "bayes_optimize"),
    "trial": ("Trial",),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __dir__() -> list[str]:
    return [*__all__, "plots"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports each layer on first use, so that a worker or the command pays only for what it needs."""
        if name == "plots":
            return import_module("leadline.plots")
        if name not in _HOMES:
            raise AttributeError(f"module 'leadline' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"leadline.{_HOMES[name]}"), name)
        return value
