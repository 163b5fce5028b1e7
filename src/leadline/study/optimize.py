"""`Study.optimize` and `bayes_optimize`: the options of a run, and what it returns."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Never

from leadline.errors import InvalidType, near_match
from leadline.trial import Trial

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

    from leadline.storage import Location
    from leadline.study.study import Study

Callback = Callable[["Study", Trial], object]

NAMES_ELSEWHERE = {  # what other tuners call the same option
    **dict.fromkeys(("n_trials", "n_iter", "max_evals", "maxiter", "budget"), "n_calls"),
    **dict.fromkeys(("seed", "random_state"), "random_seed"),
    **dict.fromkeys(("n_jobs", "n_workers"), "workers"),
    "timeout": "max_seconds",
    "acq_func": "acquisition",
    "direction": "maximize",
    "verbose": "progress",
}


def optimize(
    self: "Study",
    objective: Callable[[Any], Any],
    n_calls: int | None = None,
    *,
    max_seconds: float | None = None,
    max_cost: float | None = None,
    target: float | Mapping[str, float] | None = None,
    stop_when_converged: bool = False,
    confirm: int = 0,
    workers: int | None = None,
    gpus: Iterable[int | str] | None = None,
    executor: Any = None,
    trial_seconds: float | None = None,
    trial_memory: str | float | None = None,
    callbacks: Iterable[Callback] | Callback = (),
    progress: bool | Literal["auto"] = "auto",
    **unknown: Never,
) -> "OptimizeResult":
    """Runs trials until the budget is spent. On a stored study, running it again does only what is missing.

    An exception in the objective fails that trial, and the run goes on. Ctrl-C and SIGTERM end the run at once; the
    next run tries the interrupted points again.

    Args:
        objective: Takes the parameters. Returns a number, or a dict of named numbers or `(mean, standard error)` pairs.
        n_calls: The study's total of complete, stopped and failed trials, over all runs and workers. Results given
            to `add` do not count. It is 50 where neither `max_seconds` nor `max_cost` is given.
        max_seconds: No trial starts later than this into the call. Running trials finish.
        max_cost: The study's total, in the units of its `cost`.
        target: End once the best result is this good. With several objectives, a dict that one trial must meet.
        stop_when_converged: End once the model expects no more improvement.
        confirm: How many of the last calls measure the leaders again.
        workers: How many trials run at once; more than 1 means processes. The default is 1, or one for each of
            `gpus`, or as many as `executor` has room for.
        gpus: Each running trial sees one of these devices, through CUDA_VISIBLE_DEVICES.
        executor: A Dask client, "ray", a `leadline.running.Ray`, or a `concurrent.futures.Executor`.
        trial_seconds: Past this, a trial's process tree is killed and the trial fails.
        trial_memory: Likewise for its RAM, such as "8GB".
        callbacks: Each is called as `callback(study, trial)` after a trial ends. Returning True ends the run.
        progress: "auto" shows a bar in a terminal or notebook, and nothing in a pipe.
        **unknown: Refused, with the nearest known name.

    Returns:
        A `scipy.optimize.OptimizeResult`. `x` and `fun` are the best observed point and its value, or lists over the
        Pareto front; where nothing is feasible they are None and `success` is False. `message` says why the run
        ended, and `ending` is one word for it. `nfev` counts the study's calls and `nit` this run's. `study` is this.

    Raises:
        RunFailed: 15 trials in a row ended without a result, or the budget ended with no success.
    """
    from leadline.running.plan import Plan
    from leadline.study.run import run

    _refuse(unknown, optimize)
    return run(self, Plan(locals()))


def bayes_optimize(
    objective: Callable[[Any], Any],
    space: Mapping[str, Any] | Sequence[Any],
    *,
    minimize: str | Sequence[str] | None = None,
    maximize: str | Sequence[str] | None = None,
    constraints: Iterable[str] | None = (),
    storage: "Location | None" = None,
    name: str | None = None,
    random_seed: int | None = None,
    noise: Any = "auto",
    surrogate: Any = "auto",
    acquisition: Any = "auto",
    maximizer: Any = "auto",
    trust_region: Any = "auto",
    n_initial: int | None = None,
    initial_design: str = "auto",
    early_stopping: Any = "auto",
    max_steps: int | None = None,
    cost: str | None = None,
    candidates: Any = None,
    n_calls: int | None = None,
    max_seconds: float | None = None,
    max_cost: float | None = None,
    target: float | Mapping[str, float] | None = None,
    stop_when_converged: bool = False,
    confirm: int = 0,
    workers: int | None = None,
    gpus: Iterable[int | str] | None = None,
    executor: Any = None,
    trial_seconds: float | None = None,
    trial_memory: str | float | None = None,
    callbacks: Iterable[Callback] | Callback = (),
    progress: bool | Literal["auto"] = "auto",
    **unknown: Never,
) -> "OptimizeResult":
    """Minimizes a costly function in few calls. It is `Study(space, ...)` and then `study.optimize(objective, ...)`.

    Example:
        >>> result = bayes_optimize(lambda x: (x[0] - 0.3) ** 2, [(0, 1)], n_calls=20, random_seed=0)
        >>> round(result.x[0], 1)
        0.3

    Args:
        objective: Takes a list or a dict, as `space` is. Returns a number, or a dict of named numbers.
        space: A list of `(low, high)`, or a dict of `Float`, `Int`, `Choice` and `Fidelity`.
        minimize: The name of a result, or a list of names. With no objective given, it is "value".
        maximize: Likewise; "value" maximizes a bare number.
        constraints: Texts such as "a + b <= 1", on parameters or on results.
        storage: The path of a SQLite file, or a PostgreSQL URL. The same call again then resumes the run.
        name: Which study of that storage.
        random_seed: With one worker, the same seed gives the same trials.
        noise: "auto", True, False, or a standard deviation.
        surrogate: "auto", "gp", "tpe", "forest", "neural", "linear", "spline", "random", or an object.
        acquisition: "auto", "ei", "pi", "ucb" (the same as "lcb"), "thompson", or an object.
        maximizer: Of the acquisition: "auto", "gradient", "random", "evolution", or an object.
        trust_region: "auto", True or False.
        n_initial: How many trials come from the initial design.
        initial_design: "auto", "sobol", "lhs" or "random".
        early_stopping: For objectives that call `report`: "auto", "asha", "hyperband", "median", None, or an object.
        max_steps: A learning curve's length, where known.
        cost: The result that says what a trial cost, such as "seconds".
        candidates: A table of the only points that may be proposed.
        n_calls: The study's total of trials; 50 where no budget is given.
        max_seconds: A budget of time for this call.
        max_cost: A budget of `cost` for the study.
        target: A result that is good enough to end the run.
        stop_when_converged: End once the model expects no more improvement.
        confirm: How many of the last calls measure the leaders again.
        workers: How many trials run at once, in processes.
        gpus: Devices, of which each running trial sees one.
        executor: A Dask client, "ray", or a `concurrent.futures.Executor`.
        trial_seconds: A limit for each trial.
        trial_memory: A limit of RAM for each trial, such as "8GB".
        callbacks: Each is called as `callback(study, trial)` after a trial ends. Returning True ends the run.
        progress: "auto", True or False.
        **unknown: Refused, with the nearest known name.

    Returns:
        As `Study.optimize`: the best point is `result.x`, its value `result.fun`, and the history `result.study`.
    """
    from leadline.running.plan import Plan
    from leadline.study.run import run
    from leadline.study.study import Study

    _refuse(unknown, bayes_optimize)
    given = locals()
    plan = Plan(given)  # before the study, so that a refused call makes no file
    return run(Study(**{keyword: given[keyword] for keyword in _keywords(Study)}), plan)


def _keywords(function: Callable[..., Any]) -> list[str]:
    return [name for name in inspect.signature(function).parameters if name not in ("self", "unknown")]


def _refuse(unknown: Mapping[str, object], function: Callable[..., Any]) -> None:
    for keyword in unknown:
        known, meant = _keywords(function), NAMES_ELSEWHERE.get(keyword, keyword)
        if meant not in known and meant in _keywords(bayes_optimize):
            hint = f" Give it to the study: Study(space, {meant}=...)."
        else:
            hint = near_match(meant, known) or f" Its keywords are {', '.join(known)}."
        raise InvalidType(f"{function.__name__}() has no keyword {keyword!r}.{hint}")
