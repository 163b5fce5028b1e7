"""The search's keywords, checked, and the parts that their names stand for."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, cast

import numpy as np

from leadline.acquisition import EI, PI, UCB, Acquisition, Thompson
from leadline.acquisition.explore import Explore
from leadline.acquisition.optimizers.gradient import multi_start_gradient
from leadline.acquisition.optimizers.reach import WithinReach
from leadline.acquisition.optimizers.sampled import evolution, random_search
from leadline.acquisition.own import OwnAcquisition, OwnMaximizer
from leadline.acquisition.problem import Maximizer, Rated
from leadline.arrays import Array
from leadline.errors import InvalidType, InvalidValue, near_match
from leadline.models import GP, Inputs, Surrogate
from leadline.models.forest import Forest
from leadline.models.linear import Linear
from leadline.models.neural import Neural
from leadline.models.own_kernel import OwnKernel
from leadline.models.own_regressor import OwnRegressor
from leadline.models.spline import Spline
from leadline.models.subspace import Subspace
from leadline.plain import is_plain, unwrap
from leadline.search.fitted_models import FittedModels
from leadline.search.goals.goal import Goal
from leadline.search.noise import Noise
from leadline.search.pruners import ASHA, Hyperband, Median, Predictive, StoppingRule
from leadline.search.tpe import tpe
from leadline.space import Space
from leadline.space.sampling import Region
from leadline.validation import finite_number, whole_number

Table = dict[str, Callable[..., Any]]
SURROGATES: Table = {
    "auto": GP,
    "gp": GP,
    "forest": Forest,
    "neural": Neural,
    "linear": Linear,
    "spline": Spline,
}
Ranker = Callable[[FittedModels, Region, Array, np.random.Generator], Rated | None]
"""Scores points without a posterior, given also the pending unit rows. None while it knows too little."""
RANKERS: dict[str, Ranker | None] = {"tpe": tpe, "random": None}
ACQUISITIONS: Table = {"auto": EI, "ei": EI, "pi": PI, "ucb": UCB, "lcb": UCB, "thompson": Thompson, "explore": Explore}
MAXIMIZERS: Table = {
    "auto": lambda: multi_start_gradient,
    "gradient": lambda: multi_start_gradient,
    "random": lambda: random_search,
    "evolution": lambda: evolution,
}
RULES: Table = {"auto": Predictive, "predictive": Predictive, "asha": ASHA, "hyperband": Hyperband, "median": Median}
DESIGNS = ("auto", "sobol", "lhs", "random")
_PARTS = {
    "surrogate": SURROGATES | dict.fromkeys(RANKERS, lambda: None),
    "acquisition": ACQUISITIONS,
    "maximizer": MAXIMIZERS,
    "early_stopping": RULES,
}
_OWN = {
    "surrogate": "a regressor with fit(X, y) and predict(X, return_std=True)",
    "acquisition": "a function (mean, std, best) -> score",
    "maximizer": "a function (landscape) -> landscape.rate(rows)",
    "early_stopping": "a function (curve, peers, last_step) -> bool",
}


@dataclass(frozen=True)
class Settings:
    """How to search. `Study` documents each keyword."""

    noise: Any = "auto"
    surrogate: Any = "auto"
    acquisition: Any = "auto"
    maximizer: Any = "auto"
    trust_region: Any = "auto"
    n_initial: int | None = None
    initial_design: str = "auto"
    early_stopping: Any = "auto"
    max_steps: int | None = None

    def __post_init__(self) -> None:
        def keep(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        keep("noise", unwrap(self.noise))
        if self.noise != "auto" and not isinstance(self.noise, bool):
            rule = "noise= (if not 'auto', True or False)"
            if finite_number(self.noise, rule) < 0:
                raise InvalidValue(f"{rule} is a standard deviation, so it cannot be {self.noise!r}.")
        if self.trust_region != "auto" and not isinstance(self.trust_region, bool):
            raise InvalidValue(f"trust_region={self.trust_region!r} must be 'auto', True or False.")
        for name, least in (("n_initial", 0), ("max_steps", 1)):
            if getattr(self, name) is not None:
                keep(name, whole_number(getattr(self, name), f"{name}=", least))
        keep("initial_design", _known("initial_design", self.initial_design, DESIGNS))
        for keyword, table in _PARTS.items():
            if isinstance(given := getattr(self, keyword), Mapping):
                keep(keyword, _from_description(keyword, given))
            elif isinstance(given, str):
                keep(keyword, _known(keyword, given, table))
        self._refuse_idle_keywords()
        self.parts()

    @property
    def is_noisy(self) -> bool:
        """Whether the user has declared noise, which allows replicates."""
        return Noise(self.noise).is_declared

    @property
    def has_design(self) -> bool:
        """Whether the user has asked for an initial design."""
        return self.n_initial is not None or self.initial_design != "auto"

    def parts(self) -> "Parts":
        surrogate, maximizer = self._surrogate(), self._named("maximizer")
        if self.maximizer == "auto" and not surrogate.capabilities.cheap_gradient:
            maximizer = evolution
        elif not isinstance(self.maximizer, str):
            maximizer = OwnMaximizer(self._function("maximizer", 1))
        if not surrogate.capabilities.extrapolates:
            maximizer = WithinReach(maximizer)
        acquisition = self._named("acquisition")
        if isinstance(acquisition, type) or not (hasattr(acquisition, "log_utility") or hasattr(acquisition, "draw")):
            acquisition = OwnAcquisition(self._function("acquisition", 3))
        rule = None if self.early_stopping in (None, False) else self._function("early_stopping", 3)
        ranker = RANKERS.get(self.surrogate) if isinstance(self.surrogate, str) else None
        is_default = self.acquisition == "auto" and ranker is None and surrogate.capabilities.warm_start
        return Parts(surrogate, acquisition, maximizer, rule, ranker, self.surrogate == "random", is_default)

    def require_suited(self, space: Space, goal: Goal) -> None:
        """Refuses what has no meaning for this space or goal."""
        gp = self.surrogate if isinstance(self.surrogate, GP) else GP()
        if callable(gp.mean) and not _takes(gp.mean, 1):
            raise InvalidType(f"mean={gp.mean!r} of GP must take one argument: the parameters, as the objective does.")
        if callable(gp.kernel):
            if not _takes(gp.kernel, 2):
                raise InvalidType(f"kernel={gp.kernel!r} must be a function (a, b) -> matrix, of two arrays of rows.")
            columns = len(Inputs(space.cube).owner)
            OwnKernel(gp.kernel).require_valid(min(columns, gp.subspace or columns))
        for what, given in (("mean= of GP", gp.mean is not None), ("xi=", getattr(self.acquisition, "xi", 0))):
            if given and len(goal.objectives) > 1:
                raise InvalidValue(
                    f"{what} is in the units of one objective, but there are {len(goal.objectives)}. Leave it out."
                )

    def describe(self) -> dict[str, Any]:
        """The keywords as plain data. A user's own object cannot be stored, and gives way to the default."""
        return {field.name: _describe(field.name, getattr(self, field.name)) for field in fields(self)}

    def _refuse_idle_keywords(self) -> None:
        """A keyword that the surrogate would ignore is a misunderstanding."""

        def refuse(keyword: str, reason: str) -> None:
            raise InvalidValue(
                f"{keyword}={getattr(self, keyword)!r} has no meaning with surrogate={self.surrogate!r}, which"
                f" {reason}. Leave {keyword} at 'auto', or use another surrogate, such as 'gp'."
            )

        if self.surrogate == "random":
            for keyword in ("acquisition", "maximizer", "trust_region"):
                if getattr(self, keyword) not in ("auto", False):
                    refuse(keyword, "has no model")
        if self.surrogate == "tpe" and self.acquisition not in ("auto", "ei", EI()):
            refuse("acquisition", "has no mean or deviation, and maximizes expected improvement by construction")
        if self.surrogate == "tpe" and self.maximizer != "auto":
            refuse("maximizer", "draws its candidates from its own density")
        if self.surrogate == "forest" and self.maximizer == "gradient":
            refuse("maximizer", "is flat between its splits")

    def _named(self, keyword: str) -> Any:
        given = getattr(self, keyword)
        return _PARTS[keyword][given]() if isinstance(given, str) else given

    def _surrogate(self) -> Surrogate:
        if isinstance(self.surrogate, str) and self.surrogate in RANKERS:
            return GP()  # for predictions, which these cannot make
        given = self._named("surrogate")
        if isinstance(given, GP) and given.subspace:
            return Subspace(given)
        if hasattr(given, "capabilities") and not isinstance(given, type):
            return cast(Surrogate, given)
        if isinstance(given, type) or not hasattr(given, "predict") or not _takes(getattr(given, "fit", None), 2):
            raise _wrong_kind("surrogate", given)
        return OwnRegressor(given)

    def _function(self, keyword: str, arguments: int) -> Any:
        if not _takes(given := self._named(keyword), arguments):
            raise _wrong_kind(keyword, given)
        return given


@dataclass(frozen=True)
class Parts:
    """The objects that the settings name.

    Attributes:
        ranker: Proposes in the place of the surrogate and the acquisition.
        is_random: The search uses no model.
        is_default: The acquisition is left to the search, and the surrogate is a GP.
    """

    surrogate: Surrogate
    acquisition: Acquisition
    maximizer: Maximizer
    stopping_rule: StoppingRule | None
    ranker: Ranker | None
    is_random: bool
    is_default: bool


def _takes(function: Any, arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError:
        return False
    except ValueError:  # compiled code may not tell
        pass
    return not isinstance(function, type)


def _wrong_kind(keyword: str, given: Any) -> InvalidType:
    hint = f" Did you mean {given.__name__}()?" if isinstance(given, type) else ""
    return InvalidType(f"{keyword}={given!r} must be one of {', '.join(_PARTS[keyword])}, or {_OWN[keyword]}.{hint}")


def _known(keyword: str, name: Any, options: Any) -> str:
    if not isinstance(name, str) or name.lower() not in options:
        raise InvalidValue(f"{keyword}={name!r} must be one of {', '.join(options)}.{near_match(name, options)}")
    return name.lower()


def _from_description(keyword: str, description: Mapping[str, Any]) -> Any:
    options, table = dict(description), _PARTS[keyword]
    name = _known(keyword, options.pop("type", None), table)
    accepted = inspect.signature(table[name]).parameters
    for option in options.keys() - accepted:
        rule = f"takes {', '.join(accepted)}" if accepted else "has no options"
        raise InvalidValue(f"{keyword} {name!r} has no option {option!r}: it {rule}.{near_match(option, accepted)}")
    return table[name](**options) if options else name


def _describe(keyword: str, value: Any) -> Any:
    if is_plain(value):
        return value
    for name, kind in _PARTS[keyword].items():
        if name != "auto" and type(value) is kind:
            return {"type": name, **{option: given for option, given in vars(value).items() if is_plain(given)}}
    return "auto"
