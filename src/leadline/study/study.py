"""The public face of a study."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self, Unpack

from leadline.errors import InvalidValue
from leadline.search import Goal, Recommendation, Replicates, Search
from leadline.space import Space
from leadline.storage import Location, open_log, study_names
from leadline.study import asking, changes, columns
from leadline.study.activity import Activity, activity
from leadline.study.declaration import Declaration
from leadline.study.earlier import EarlierSummary, news
from leadline.study.learn_from import read_learn_from
from leadline.study.ledger import Ledger, find_trial
from leadline.study.options import (
    LoopOptions,
    Objective,
    Options,
    RunOptions,
    RunResult,
    StudyOptions,
    only,
    takes,
    with_defaults,
)
from leadline.study.outages import check_for_outage
from leadline.trial import Trial
from leadline.validation import flag, whole_number

if TYPE_CHECKING:
    import pandas

    from leadline.analysis.explanation import Prediction
    from leadline.analysis.outlook import Outlook
    from leadline.running.plan import Plan
    from leadline.tables import Row

Params = Mapping[str, Any] | Sequence[Any]
MAX_BATCH = 100_000


class Study:
    """The history of one search, and the way to its next trial. Any number of threads and processes may share it.

    On a stored study this resumes it. Other bounds, constraints, choices and settings keep the history, and a new
    parameter needs `previously=`. A removed parameter, other objectives or a changed direction are refused.
    """

    @takes(StudyOptions)
    def __init__(self, space: Params, **options: Unpack[StudyOptions]) -> None:
        """Creates the study, or resumes a stored one.

        Args:
            space: A dict of parameters, or a list of `(low, high)`.
            **options: The keywords of a study.
        """
        given = with_defaults(options, StudyOptions, "Study()")
        declaration = Declaration.from_options(space, given)
        declaration.new_search()  # refuses a mix of settings without meaning, before any file is made
        accept_changes = flag(given["accept_changes"], "accept_changes")
        self._words = given["words"]
        copies = read_learn_from(declaration.space, declaration.goal, given)
        log = open_log(given["storage"], given["name"], "create")
        self._ledger = Ledger.declare(
            log, declaration, keep_seed=given["random_seed"] is None, accept_changes=accept_changes
        )
        if copies:
            self._ledger.commit(lambda history: news(list(history.earlier.values()), copies))

    @classmethod
    def load(cls, storage: Location, name: str | None = None, *, read_only: bool = False) -> Self:
        """Opens a stored study as it was last declared. It never creates a file.

        Your own objects are not stored: a labelled choice comes back as its label, and a surrogate or an acquisition of
        your own as "auto".

        Args:
            storage: A SQLite file, a folder or a PostgreSQL URL.
            name: Needed where the storage holds several studies.
            read_only: Refuse every change. Such a study still follows what others write.
        """
        study = cls.__new__(cls)
        study._ledger = Ledger(open_log(storage, name, "read" if read_only else "write"), None)
        study._words = None
        study._ledger.sync()
        return study

    @staticmethod
    def names(storage: Location) -> list[str]:
        """The names of the studies in a storage, sorted."""
        return study_names(storage)

    @property
    def space(self) -> Space:
        """The parameters, their conditions and the constraints."""
        return self._ledger.declaration.space

    @property
    def goal(self) -> Goal:
        """The objectives with their directions, the constraints on results, and the cost."""
        return self._ledger.declaration.goal

    @property
    def seed(self) -> int:
        """The `random_seed` that was given, stored or drawn."""
        return self._ledger.declaration.seed

    @property
    def name(self) -> str:
        """Its name within its storage."""
        return self._ledger.log.name

    @property
    def location(self) -> str | None:
        """The storage's absolute path, or its URL without the password. None in memory."""
        return self._ledger.log.location

    @property
    def source(self) -> dict[str, Any] | None:
        """What `record_source` last stored."""
        return copy.deepcopy(self._ledger.sync().source)

    def record_source(
        self, source: Mapping[str, Any], check: Callable[[dict[str, Any] | None], object] | None = None
    ) -> None:
        """Records what the results come from, such as a command line or the version of a data set.

        Args:
            source: Any JSON values by name.
            check: Is given the stored source first, and may raise to refuse the change. Nothing is written then.
        """
        changes.record_source(self._ledger, source, check)

    @takes(RunOptions)
    def optimize(
        self, objective: Objective, n_calls: int | None = None, **options: Unpack[LoopOptions]
    ) -> RunResult[Self]:
        """Runs trials until the budget is spent. On a stored study, running it again does only what is missing.

        An exception in the objective fails that trial, and the run goes on. Ctrl-C and SIGTERM end the run at once; the
        next run tries the interrupted points again.

        Args:
            objective: Takes the parameters. Returns a number, or a dict of named results.
            n_calls: The study's total of trials, over all runs.
            **options: The keywords of a run.

        Raises:
            RunFailed: 15 trials in a row ended without a result, or the budget ended with no success.
        """
        given = with_defaults({"n_calls": n_calls, **options}, RunOptions, "optimize()")
        return self._run(_plan(objective, given))

    def ask(self, fixed: Mapping[str, Any] | None = None) -> Trial:
        """The next trial to evaluate. It stays pending until you end it, however long that takes.

        Args:
            fixed: Values that some parameters must have in this trial.

        Raises:
            SpaceExhausted: A finite space has no new point left.
        """
        return self._start(1, fixed)[0]

    def ask_batch(
        self, n: int, fixed: Mapping[str, Any] | None = None, *, shared: Iterable[str] | str | None = ()
    ) -> list[Trial]:
        """Exactly `n` different trials, chosen together and with regard to those still pending.

        Args:
            n: How many.
            fixed: As for `ask`.
            shared: Parameters of which the whole batch has one value, which the search chooses.
        """
        if (count := whole_number(n, "n", 1)) > MAX_BATCH:
            raise InvalidValue(f"n={n} is more than the {MAX_BATCH:,} trials of one batch. Ask for fewer at a time.")
        return self._start(count, fixed, asking.checked_shared(self.space, shared))

    def tell(self, trial: Trial | int, result: Any, params: Params | None = None) -> Trial:
        """Records a trial's result. A stored study has it on disk when this returns. Telling it again changes nothing.

        Args:
            trial: A `Trial` or its number.
            result: A number, a tuple `(mean, standard error)`, a bound such as "<0.1", or a dict of those. Its other
                values go to `trial.notes`. NaN, None or an infinity makes the trial fail. Leave out what is not
                measured yet, and give it to `amend` later.
            params: What was really run, where that differs from the proposal.
        """
        return changes.tell(self._ledger, trial, result, params=params)

    def report(self, trial: Trial | int, result: Any, step: float) -> Trial:
        """Records one point of a learning curve. Steps must rise. If the returned trial is `.stopped`, end it now."""
        return changes.report(self._ledger, trial, result, step)

    def fail(self, trial: Trial | int, reason: object = "no reason was given") -> Trial:
        """Marks a trial as failed because of its parameters, as by divergence. The search avoids similar points."""
        return changes.fail(self._ledger, trial, reason)

    def abandon(self, trial: Trial | int, reason: object = "abandoned by hand") -> Trial:
        """Discards a trial that went wrong through no fault of its parameters. It is not modelled or counted."""
        return changes.abandon(self._ledger, trial, reason)

    def amend(self, trial: Trial | int, result: Any, params: Params | None = None) -> Trial:
        """Corrects or completes a result. Names left out keep their values, and the old result stays in the log."""
        return changes.amend(self._ledger, trial, result, params)

    def note(self, trial: Trial | int, /, **notes: object) -> Trial:
        """Adds any JSON values to `trial.notes`, at any time."""
        return changes.note(self._ledger, trial, notes)

    def add(self, params: Params, result: Any) -> Trial:
        """Records a result from elsewhere. It spends no budget, and its numbers may lie outside their ranges."""
        return changes.add(self._ledger, params, result)

    def add_table(
        self,
        table: Any,
        sheet: str | Sequence[str] | None = None,
        *,
        words: Mapping[str, Any] | None = None,
        replace: bool | None = None,
    ) -> list[Trial]:
        """Records a table of results from elsewhere, all or nothing. Give it again whenever it has changed.

        A row that the study already has adds nothing, but replicates within the table are all kept. A row that fills
        in a pending or partly measured trial completes that trial, and a corrected row of a file corrects its trial.

        Args:
            table: A data frame, or the path of a CSV or Excel file, with a column for each parameter and result.
            sheet: Which sheets of a workbook. The default is each one that has the columns.
            words: In place of the study's `words`.
            replace: Needed where the table seems to have been added before, but lacks rows that it had then. True
                corrects or abandons their trials. False keeps them, and takes the other rows as further experiments.

        Returns:
            The trials that were added or changed.
        """
        from leadline.tables import read_results

        new_rows = read_results(table, self.space, self.goal, sheet, words=self._words if words is None else words)
        return self.add_rows(new_rows, replace=replace)

    def add_rows(self, new_rows: Iterable["Row"], *, replace: bool | None = None) -> list[Trial]:
        """`add_table` for rows as `leadline.tables.read_results` gives them."""
        from leadline.study.rows import events_for_rows

        ledger, listed = self._ledger, list(new_rows)
        replace = None if replace is None else flag(replace, "replace")
        with ledger.lock:
            entry = ledger.commit(lambda history: events_for_rows(history, listed, self.seed, replace))
            return ledger.history_since(len(ledger.history.changed) - len(entry))

    def enqueue(self, params: Params) -> None:
        """Makes the next `ask` give this point, even if it is a repeat. Parameters left out are chosen then."""
        asking.enqueue(self._ledger, params)

    @property
    def trials(self) -> list[Trial]:
        """Every trial, by number."""
        with self._ledger.lock:
            return list(self._ledger.sync().trials)

    def trial(self, number: int) -> Trial:
        """One trial as it stands now."""
        with self._ledger.lock:
            return find_trial(self._ledger.sync(), number)

    def changes(self, since: int = 0) -> tuple[int, list[Trial]]:
        """What has changed, in time proportional to that alone.

        Args:
            since: The cursor that an earlier call gave, in this or another process. 0 gives every trial.

        Returns:
            The cursor for the next call, and the new or changed trials, by number.
        """
        ledger = self._ledger
        with ledger.lock:
            return len(ledger.sync().changed), ledger.history_since(whole_number(since, "since", 0))

    @property
    def best(self) -> Trial | None:
        """The best trial that is complete, feasible, inside the current space and at full fidelity.

        A point that was measured several times is judged by its mean, and the trial nearest to that is returned.
        """
        return self._ledger.answer(Search.best)

    @property
    def pareto_front(self) -> list[Trial]:
        """The trials that no other trial dominates, under the same rule as `best`."""
        return self._ledger.answer(Search.pareto_front)

    def recommend(self) -> Recommendation | None:
        """The evaluated point that the model believes best: `.params`, `.mean`, `.std`. Without noise it is `best`."""
        return self._ledger.answer(Search.recommend)

    def replicates(self, trial: Trial | int) -> Replicates:
        """The complete trials at a trial's point: `.trials`, `.count`, and by result their `.mean` and `.spread`."""
        return self._ledger.answer(lambda search: search.replicates(find_trial(self._ledger.history, trial)))

    def is_feasible(self, trial: Trial) -> bool:
        """Whether a trial's results meet the constraints on results."""
        return self._ledger.consult(lambda search: search.is_feasible(trial))

    def predict(self, params: Any, metric: str | None = None) -> "Prediction":
        """The model's `.mean` and `.std`, in your units.

        Args:
            params: One point, which gives floats; or a list or data frame of points, which gives arrays.
            metric: Which result, where there are several.
        """
        from leadline.analysis.explanation import Prediction, predict

        if hasattr(params, "columns"):  # a data frame, which may hold results and notes too
            params = params.filter(list(self.space.parameters)).to_dict("records")
        several = _are_several(params)
        points = [self.space.check(each) for each in (params if several else [params])]
        prediction = self._ledger.answer(lambda search: predict(search, points, metric))
        return prediction if several else Prediction(float(prediction.mean[0]), float(prediction.std[0]))

    def importance(self, metric: str | None = None) -> dict[str, float]:
        """How much each parameter matters to a result, according to the model, as shares that sum to 1."""
        from leadline.analysis.importance import importance

        return self._ledger.answer(lambda search: importance(search, metric))

    def outlook(self, n: int = 10) -> "Outlook":
        """The `.chance` that `n` more trials beat the best by more than the noise, and their expected `.gain`."""
        from leadline.analysis.outlook import outlook

        return self._ledger.answer(lambda search: outlook(search, n))

    @property
    def earlier_studies(self) -> list[EarlierSummary]:
        """The `.name` and `.size` of each study that this one learns from, in the order first given."""
        with self._ledger.lock:
            return [EarlierSummary(each.name, len(each.points)) for each in self._ledger.sync().earlier.values()]

    def similarity(self) -> list[float]:
        """For each of `earlier_studies`, from -1 to 1: how well it has predicted this study's results."""
        return self._ledger.answer(Search.similarity)

    @contextmanager
    def search(self) -> Iterator[Search]:
        """Gives the internal `Search` object, up to date, while holding the study's lock."""
        with self._ledger.lock:
            self._ledger.sync()
            with self._ledger.searching() as search:
                yield search

    def to_columns(self) -> dict[str, list[Any]]:
        """The table of `to_dataframe` as plain lists, with None for a blank. It needs no pandas."""
        with self.search() as search:
            return columns.to_columns(self._ledger.history, search)

    def to_dataframe(self) -> "pandas.DataFrame":
        """One row a trial: `number`, `state`, each parameter and result under its own name, and then the details."""
        with self.search() as search:
            return columns.to_dataframe(self._ledger.history, search)

    def activity(self) -> Activity:
        """How many runs are going on, which trials have lost their runner, and the latest run's budget."""
        return activity(self._ledger)

    def was_replaced(self) -> bool:
        """Whether the storage no longer holds what this object has read, as after restoring a backup over it."""
        return self._ledger.was_replaced()

    def close(self) -> None:
        """Frees the database connection now. Nothing is lost without it, and a later call connects again."""
        self._ledger.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        where = "memory" if self.location is None else repr(self.location)
        with self._ledger.lock:
            return f"<Study {self.name!r} in {where}: {len(self._ledger.current().trials)} trials>"

    def _repr_html_(self) -> str:
        from leadline.study.summary import notebook_html

        with self.search() as search:
            return notebook_html(search, self.name)

    def _run(self, plan: "Plan") -> RunResult[Self]:
        from leadline.study.run import run

        result: RunResult[Self] = run(self, plan, self._ledger)
        return result

    def _start(self, count: int, fixed: Mapping[str, Any] | None, shared: Sequence[str] = ()) -> list[Trial]:
        ledger = self._ledger
        wish = None if fixed is None else asking.checked_wish(self.space, fixed)
        request = asking.Request(ledger, count, wish, shared=shared)
        with ledger.lock:
            check_for_outage(ledger)
            ledger.commit(request.starts)
            return ledger.history.trials[-count:]


@takes(Options)
def bayes_optimize(objective: Objective, space: Params, **options: Unpack[Options]) -> RunResult[Study]:
    """Minimizes a costly function in few calls. It is `Study(space, ...)` and then `study.optimize(objective, ...)`.

    Example:
        >>> result = bayes_optimize(lambda x: (x[0] - 0.3) ** 2, [(0, 1)], n_calls=20, random_seed=0)
        >>> round(result.x[0], 1)
        0.3

    Args:
        objective: Takes a list or a dict, as `space` is. Returns a number, or a dict of named results.
        space: A list of `(low, high)`, or a dict of `Float`, `Int`, `Choice` and `Fidelity`.
        **options: The keywords of a study and those of a run.
    """
    given = with_defaults(options, Options, "bayes_optimize()")
    plan = _plan(objective, only(given, RunOptions))  # before the study, so that a refused call makes no file
    return Study(space, **only(given, StudyOptions))._run(plan)


def _plan(objective: Objective, options: Mapping[str, Any]) -> "Plan":
    from leadline.running.plan import Plan

    return Plan({"objective": objective, **options})


def _are_several(params: Any) -> bool:
    """Tells a list of points from the one point of a list space."""
    if hasattr(params, "keys") or isinstance(params, str) or not hasattr(params, "__len__"):
        return False
    return all(isinstance(each, Mapping | list) or getattr(each, "ndim", 0) == 1 for each in params)
