"""Every keyword of `Study`, `Study.optimize` and `bayes_optimize`, declared once.

Their signatures and help, the reference, the study file's keys and the integrations' options all come from here.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, Protocol, TypedDict, TypeVar, get_type_hints

from leadline.acquisition import Acquisition, Thompson
from leadline.errors import InvalidType, near_match
from leadline.storage import Location
from leadline.trial import Trial

Function = TypeVar("Function", bound=Callable[..., Any])
StudyType_co = TypeVar("StudyType_co", covariant=True)
Objective = Callable[[Any], Any]
Callback = Callable[[Any, Trial], object]
Names = str | Sequence[str] | None
Switch = bool | Literal["auto"]
Part = Callable[..., Any] | Mapping[str, Any]
"""A function of your own, or a name with options, such as {"type": "ucb", "kappa": 3}."""

NAMES_ELSEWHERE = {  # what other tuners call the same option
    **dict.fromkeys(("n_trials", "n_iter", "max_evals", "maxiter", "budget"), "n_calls"),
    **dict.fromkeys(("seed", "random_state"), "random_seed"),
    **dict.fromkeys(("n_jobs", "n_workers"), "workers"),
    "timeout": "max_seconds",
    "acq_func": "acquisition",
    "direction": "maximize",
    "verbose": "progress",
}


class Option(NamedTuple):
    """What a keyword means, and its value where it is left out."""

    help: str
    default: Any = None


class Fittable(Protocol):
    """A surrogate given as an object."""

    def fit(self, *args: Any, **kwargs: Any) -> Any: ...


class GoalOptions(TypedDict, total=False):
    """The keywords of `Goal.declare`."""

    minimize: Annotated[Names, Option('The name of a result, or a list of names. With no objective, it is "value".')]
    maximize: Annotated[
        Names, Option('The name of a result, or a list; "value" stands for a bare number. It combines with `minimize`.')
    ]
    match: Annotated[
        Mapping[str, float | Sequence[float]] | None,
        Option('Objectives that should be near a value or inside a window: {"pH": 7.4, "size": (70, 90)}.'),
    ]
    desirability: Annotated[
        Mapping[str, Sequence[float]] | None,
        Option(
            'Makes one objective, "desirability", of several results. Each has (worthless, ideal), or (too low, ideal,'
            " too high)."
        ),
    ]
    weights: Annotated[
        Mapping[str, float] | None, Option("The weight of each result in `desirability`. The default is 1.")
    ]
    computed: Annotated[
        Mapping[str, str] | None, Option('Results worked out from results and parameters: {"output": "rate * hours"}.')
    ]
    result_ranges: Annotated[
        Mapping[str, Sequence[float]] | None,
        Option('What is possible, as in {"yield": (0, 100)}. Predictions keep to it, and a result past it is refused.'),
    ]
    cost: Annotated[str | None, Option('The result that says what a trial cost. "seconds" is always recorded.')]


class SearchOptions(TypedDict, total=False):
    """The keywords of `Settings`."""

    noise: Annotated[
        Switch | float,
        Option('"auto" learns it. True or a standard deviation allows replicates. False means exact results.', "auto"),
    ]
    surrogate: Annotated[
        Literal["auto", "gp", "tpe", "forest", "neural", "linear", "spline", "random"] | Fittable | Mapping[str, Any],
        Option('"auto", "gp", "tpe", "forest", "neural", "linear", "spline", "random", or an object.', "auto"),
    ]
    acquisition: Annotated[
        Literal["auto", "ei", "pi", "ucb", "lcb", "thompson", "explore"] | Acquisition | Thompson | Part,
        Option('"auto", "ei", "pi", "ucb" (the same as "lcb"), "thompson", "explore", or an object.', "auto"),
    ]
    maximizer: Annotated[
        Literal["auto", "gradient", "random", "evolution"] | Part,
        Option('How the acquisition is maximized: "auto", "gradient", "random", "evolution", or an object.', "auto"),
    ]
    trust_region: Annotated[Switch, Option("Whether to search only around the best point.", "auto")]
    n_initial: Annotated[int | None, Option("How many trials come from the initial design.")]
    initial_design: Annotated[
        Literal["auto", "sobol", "lhs", "random"], Option('"auto", "sobol", "lhs" or "random".', "auto")
    ]
    early_stopping: Annotated[
        Literal["auto", "predictive", "asha", "hyperband", "median", False] | Part | None,
        Option('For learning curves: "auto", "predictive", "asha", "hyperband", "median", None, or an object.', "auto"),
    ]
    max_steps: Annotated[
        int | None, Option("A learning curve's length, where known. No trial is stopped at its last step.")
    ]


class StudyOptions(GoalOptions, SearchOptions, total=False):
    """The keywords of `Study`."""

    constraints: Annotated[
        Iterable[str] | None,
        Option('Texts such as "a + b <= 1". Every proposal obeys one on parameters; one on a result is learned.', ()),
    ]
    candidates: Annotated[Any, Option("A data frame, or a CSV or Excel file, of the only points to propose.")]
    learn_from: Annotated[
        Any,
        Option(
            "Earlier results that guide the search without becoming trials: a `Study`, a storage, a CSV or Excel file,"
            " a data frame, or a list of those."
        ),
    ]
    words: Annotated[
        Mapping[str, Any] | None,
        Option('What the words in the cells of this study\'s tables mean: {"n.d.": "<0.05", "rt": 22}. Not stored.'),
    ]
    storage: Annotated[
        Location | None,
        Option("A SQLite file, a folder whose path ends in a slash, or a PostgreSQL URL. None is memory."),
    ]
    name: Annotated[str | None, Option("The study's name, where a storage holds several.")]
    accept_changes: Annotated[
        bool,
        Option(
            "Resume although the value behind a label, or a study file's command, has changed. The old results then"
            " count as results of the new one.",
            False,
        ),
    ]
    random_seed: Annotated[
        int | None, Option("With one worker, the same seed gives the same trials. None keeps the stored seed.")
    ]


class LoopOptions(TypedDict, total=False):
    """The keywords of `Study.optimize` but `n_calls`, which it also takes by position."""

    max_seconds: Annotated[float | None, Option("No trial starts later than this into the call. Running ones finish.")]
    max_cost: Annotated[float | None, Option("The study's total budget, in the units of its `cost`.")]
    target: Annotated[
        float | Mapping[str, float] | None,
        Option("End once the best result is this good. With several objectives, a dict that one trial must meet."),
    ]
    stop_when_converged: Annotated[bool, Option("End once the model expects no more improvement.", False)]
    confirm: Annotated[int, Option("How many of the last trials repeat the best points, to average out noise.", 0)]
    fixed: Annotated[Mapping[str, Any] | None, Option("Values that some parameters have in every trial of this run.")]
    workers: Annotated[
        int | None,
        Option(
            "How many trials run at once; more than 1 means processes. The default is 1, or one for each of `gpus`, or"
            " as many as `executor` has room for."
        ),
    ]
    gpus: Annotated[
        Iterable[int | str] | None, Option("Each running trial sees one of these, through CUDA_VISIBLE_DEVICES.")
    ]
    executor: Annotated[
        Any, Option('A Dask client, "ray", a `leadline.running.Ray`, or a `concurrent.futures.Executor`.')
    ]
    trial_seconds: Annotated[float | None, Option("Past this, a trial's process tree is killed and the trial fails.")]
    trial_memory: Annotated[
        str | float | None, Option('Past this much RAM, such as "8GB", a trial is killed and fails.')
    ]
    callbacks: Annotated[
        Iterable[Callback] | Callback,
        Option("Each is called as `callback(study, trial)` after a trial ends. Returning True ends the run.", ()),
    ]
    progress: Annotated[Switch, Option('"auto" shows a bar in a terminal or notebook, and none in a pipe.', "auto")]


class RunOptions(LoopOptions, total=False):
    """The keywords of `Study.optimize`."""

    n_calls: Annotated[
        int | None,
        Option(
            "The study's total of complete, stopped and failed trials, over all runs and workers. Results given to"
            " `add` do not count. It is 50 where neither `max_seconds` nor `max_cost` is given."
        ),
    ]


class Options(StudyOptions, RunOptions, total=False):
    """The keywords of `bayes_optimize`."""


class RunResult(Protocol[StudyType_co]):
    """What a run returns: a `scipy.optimize.OptimizeResult` with these fields.

    Attributes:
        x: The best observed point, or a list over the Pareto front. None where nothing is feasible.
        fun: Its value, or a list of lists over the front.
        success: Whether there is an `x`.
        message: Why the run ended.
        ending: One word for that.
        nfev: The study's calls, over all runs.
        nit: This run's calls.
    """

    x: Any
    fun: Any
    success: bool
    message: str
    ending: str
    nfev: int
    nit: int

    @property
    def study(self) -> StudyType_co:
        """The study, with every trial."""

    def __getitem__(self, field: str) -> Any: ...

    def keys(self) -> Iterable[str]: ...


@cache
def describe(declared: type) -> dict[str, Option]:
    """The keywords of one of the declarations above."""
    return {name: hint.__metadata__[0] for name, hint in get_type_hints(declared, include_extras=True).items()}


def only(options: Mapping[str, Any], declared: type) -> dict[str, Any]:
    """Those of the options that belong to a declaration."""
    return {name: value for name, value in options.items() if name in describe(declared)}


def with_defaults(options: Mapping[str, Any], declared: type, caller: str) -> dict[str, Any]:
    """A value for every keyword. An unknown one is refused, with the nearest known name."""
    known = describe(declared)
    for keyword in options:
        if keyword in known:
            continue
        meant = NAMES_ELSEWHERE.get(keyword, keyword)
        if declared is RunOptions and meant in describe(StudyOptions):
            hint = f" Give it to the study: Study(space, {meant}=...)."
        elif declared is StudyOptions and meant in describe(RunOptions):
            hint = f" Give it to the run: study.optimize(objective, {meant}=...)."
        else:
            hint = near_match(meant, known) or f" Its keywords are {', '.join(known)}."
        raise InvalidType(f"{caller} has no keyword {keyword!r}.{hint}")
    return {name: options.get(name, option.default) for name, option in known.items()}


def takes(declared: type) -> Callable[[Function], Function]:
    """Spells out a function's `**options` in its signature and its docstring, for `help` and notebooks."""

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        *parameters, _ = signature.parameters.values()
        options = {name: option for name, option in describe(declared).items() if name not in signature.parameters}
        for name, option in options.items():
            parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default))
        vars(function)["__signature__"] = signature.replace(parameters=parameters)

        before, _, after = inspect.cleandoc(function.__doc__ or "").partition("    **options:")
        entries = "".join(f"    {name}: {option.help}\n" for name, option in options.items())
        function.__doc__ = before + entries + after.partition("\n")[2]
        return function

    return spell_out
