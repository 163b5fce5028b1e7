"""The search's keywords, checked, and the parts that their names stand for."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import Any

from leadline.acquisition import EI, PI, UCB, Acquisition
from leadline.acquisition.gradient import multi_start_gradient
from leadline.acquisition.landscape import Maximizer
from leadline.errors import InvalidType, InvalidValue, near_match
from leadline.models import GP, Surrogate
from leadline.search.ranker import Ranker
from leadline.search.stopping import ASHA, Hyperband, Median, StoppingRule
from leadline.space.plain import finite_number, is_plain, unwrap, whole_number

SURROGATES: dict[str, Callable[..., Any]] = {"auto": GP, "gp": GP, "random": lambda: None}
ACQUISITIONS: dict[str, Callable[..., Any]] = {"auto": EI, "ei": EI, "pi": PI, "ucb": UCB, "lcb": UCB}
MAXIMIZERS: dict[str, Callable[..., Any]] = dict.fromkeys(("auto", "gradient"), lambda: multi_start_gradient)
RULES: dict[str, Callable[..., Any]] = {"auto": ASHA, "asha": ASHA, "hyperband": Hyperband, "median": Median}
DESIGNS = ("auto", "sobol", "lhs", "random")
_PARTS = {"surrogate": SURROGATES, "acquisition": ACQUISITIONS, "maximizer": MAXIMIZERS, "early_stopping": RULES}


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
                options = dict(given)
                keep(keyword, table[_known(keyword, options.pop("type", None), table)](**options))
            elif isinstance(given, str):
                keep(keyword, _known(keyword, given, table))
        self.parts()

    @property
    def is_noisy(self) -> bool:
        """Whether the user has declared noise, which allows replicates."""
        return self.noise != "auto" and bool(self.noise)

    def parts(self) -> "Parts":
        return Parts(
            self._part("surrogate", "fit"),
            self._part("acquisition", "log_utility"),
            self._part("maximizer", "__call__"),
            None if self.early_stopping in (None, False) else self._part("early_stopping", "__call__"),
        )

    def describe(self) -> dict[str, Any]:
        """The keywords as plain data. A user's own object cannot be stored, and becomes "auto"."""
        return {field.name: _describe(field.name, getattr(self, field.name)) for field in fields(self)}

    def _part(self, keyword: str, method: str) -> Any:
        given = getattr(self, keyword)
        if isinstance(given, str):
            return _PARTS[keyword][given]()
        if isinstance(given, type) or not hasattr(given, method):
            raise InvalidType(
                f"{keyword}={given!r} must be one of {', '.join(_PARTS[keyword])}, or an object with {method}."
            )
        return given


@dataclass(frozen=True)
class Parts:
    """The objects that the settings name. No surrogate means random search; a ranker proposes in the surrogate's place."""

    surrogate: Surrogate | None
    acquisition: Acquisition
    maximizer: Maximizer
    stopping_rule: StoppingRule | None
    ranker: Ranker | None = None


def _known(keyword: str, name: Any, options: Any) -> str:
    if not isinstance(name, str) or name.lower() not in options:
        raise InvalidValue(f"{keyword}={name!r} must be one of {', '.join(options)}.{near_match(name, options)}")
    return name.lower()


def _describe(keyword: str, value: Any) -> Any:
    if is_plain(value):
        return value
    for name, kind in _PARTS[keyword].items():
        if name != "auto" and type(value) is kind and is_dataclass(value) and all(map(is_plain, vars(value).values())):
            return {"type": name, **asdict(value)}  # type: ignore[arg-type]
    return "auto"
