"""The search as its users see it: trials go in; points, stops and answers come out."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from leadline.arrays import Array, Mask, Rows
from leadline.errors import InvalidValue
from leadline.search import answers, closing, pruners
from leadline.search.answers import Recommendation
from leadline.search.earlier import EarlierStudy
from leadline.search.fitted_models import FittedModels
from leadline.search.fitting import ModelFitter
from leadline.search.goals import explore
from leadline.search.goals.goal import Goal, Remaining
from leadline.search.goals.outcomes import Measurements, Verdict, outcomes, verdict
from leadline.search.history import History
from leadline.search.noise import Noise
from leadline.search.observations import context, feasibility, outliers
from leadline.search.observations.replicates import Replicates
from leadline.search.settings import Settings
from leadline.search.shared import batch, shared_columns
from leadline.search.suggest import Proposer
from leadline.search.threads import one_thread
from leadline.search.training_set import TrainingSets
from leadline.search.transfer import Transfer
from leadline.space import Space, substitute
from leadline.space.cube import row_keys
from leadline.space.sampling import Region
from leadline.trial import Point, Trial

SLIGHT_GAIN = 0.02  # an expected improvement, in standard deviations of the warped results


def numpy_defaults() -> np.errstate:
    """NumPy's own handling of floating-point errors, whatever the user has set: small probabilities do underflow."""
    return np.errstate(all="warn", under="ignore")


class Search:
    """Not thread-safe.

    Args:
        candidates: The only rows that may be proposed, as `Space.to_values` gives them.
        earlier: Studies to learn from.

    Attributes:
        region: All that may be proposed.
    """

    @numpy_defaults()
    def __init__(
        self,
        space: Space,
        goal: Goal,
        settings: Settings,
        seed: int,
        candidates: Array | None = None,
        earlier: Sequence[EarlierStudy] = (),
    ) -> None:
        settings.require_suited(space, goal)
        if settings.trust_region is True and len(goal.objectives) > 1:
            raise InvalidValue(
                "trust_region=True follows one best point, so it needs one objective. Leave it at 'auto'."
            )
        if candidates is not None and space.fidelity is not None:
            raise InvalidValue(f"candidates= fixes every value, but the study picks the Fidelity {space.fidelity!r}.")
        self.space, self.goal, self.settings, self.seed = space, goal, settings, seed
        self._history = History(space, goal, earlier)
        self._proposer = Proposer(self._history, settings, seed, self._search_models)
        transfer = Transfer(self._history) if earlier else None
        self._fitter = ModelFitter(self._history, self._proposer.parts.surrogate, transfer)
        self._overview_fitter = ModelFitter(self._history, self._fitter.surrogate)
        self._training_sets = TrainingSets(
            self._history, False if settings.is_noisy and settings.trust_region == "auto" else settings.trust_region
        )
        self._latest: dict[bool, tuple[int, FittedModels]] = {}
        self.region = Region.whole(_with_known_constraints(space, goal).cube, candidates)
        self._feasible: tuple[Verdict, Mask] | None = None

    @property
    @numpy_defaults()
    def history(self) -> History:
        """The trials as arrays."""
        return self._history.refresh()

    def observe(self, trials: Iterable[Trial]) -> None:
        """Takes every new or changed trial, pending ones too."""
        self._history.observe(trials)

    @numpy_defaults()
    def propose(
        self,
        count: int = 1,
        fixed: Point | None = None,
        remaining: Remaining | None = None,
        shared: str | Iterable[str] | None = (),
    ) -> list[dict[str, Any]]:
        """`count` different points, chosen together. They are not recorded.

        Args:
            fixed: Values that every point has. A context parameter is in the points only if it is given here.
            remaining: A run's budget, whose last calls measure the best points again.
            shared: Parameters that have one value in all the points, which the search chooses.
        """
        cube, history, fixed = self.space.cube, self.history, fixed or {}
        columns = shared_columns(self.space, shared)
        held = history.in_context(cube.from_points([fixed]))[0] if fixed or self.space.context else None
        region = self.region if held is None else self.region.with_fixed(held)
        is_held = bool(fixed) or columns.any()
        next_point = partial(self._next_point, None if is_held else remaining, columns)
        unknown = [name for name in self.space.context if name not in fixed]
        points = batch(next_point, history, region, count, columns)
        return [context.without(cube.to_point(values), unknown) for values in points]

    def is_taken(self, point: Point) -> bool:
        history = self.history
        return history.is_taken(next(row_keys(history.in_context(self.space.to_values([point])))))

    @numpy_defaults()
    def should_stop(self, trial: Trial) -> bool:
        """Whether the last point of the trial's curve shows it to be hopeless."""
        rule = self._proposer.parts.stopping_rule
        return rule is not None and pruners.should_stop(rule, self._history, trial, self.settings.max_steps)

    @numpy_defaults()
    def is_feasible(self, trial: Trial) -> bool:
        """Whether the trial meets the outcome constraints, as `feasible` judges it."""
        trials = self._history.trials
        if trial.number < len(trials) and trials[trial.number] == trial:
            return bool(self.feasible()[trial.number])
        goal, cube, values = self.goal, self.space.cube, self.space.to_values([trial.point])
        alone = outcomes(goal, cube, values, Measurements.of(goal, [trial]))
        return bool(verdict(goal, cube, values, alone.observed, alone.sides).meets_constraints[0])

    @numpy_defaults()
    def feasible(self) -> Mask:
        """Which trials meet the outcome constraints: by the mean of their replicates, and under noise by the model."""
        history = self.history
        if self._feasible is None or self._feasible[0] is not history.verdict:
            with one_thread():
                self._feasible = history.verdict, feasibility.feasible(history, self.overview, self.settings.is_noisy)
        return self._feasible[1]

    @numpy_defaults()
    def front_rows(self) -> Rows:
        """The numbers of the trials in `pareto_front`. With one objective, the first is the best."""
        return answers.front(self.history, self.feasible())

    def best(self) -> Trial | None:
        self._require_one_objective("best")
        rows = self.front_rows()
        return self._history.trials[rows[0]] if len(rows) else None

    def pareto_front(self) -> list[Trial]:
        return [self._history.trials[row] for row in self.front_rows()]

    @numpy_defaults()
    def replicates(self, trial: Trial) -> Replicates:
        """The complete trials at the trial's point, with the mean and the spread of their results."""
        return self.history.replicates(trial.number)

    @numpy_defaults()
    def recommend(self) -> Recommendation | None:
        self._require_one_objective("recommend()")
        if self.best() is None:
            return None
        with one_thread():
            # Unlike `best`, a recommendation also allows for noise that only the model has seen.
            history, models = self.history, self.overview()
            presumed = self.settings.noise == "auto"
            feasible = feasibility.feasible(history, self.overview, self.settings.is_noisy, presumed)
            return answers.recommend(models, feasible if feasible[history.eligible].any() else self.feasible())

    @numpy_defaults()
    def log_acquisition(self, values: Array) -> Array:
        """What the next proposal maximizes, at rows of the space's values; NaN where the search has no such score."""
        with one_thread():
            return self._proposer.log_acquisition(self.overview(), self.history.in_context(values))

    @numpy_defaults()
    def converged(self) -> bool:
        """Whether the last trials gained next to nothing, and the model expects no more of the next."""
        if not answers.has_stalled(history := self.history):
            return False
        with one_thread():
            judge = Proposer(history, Settings(acquisition="ei"), self.seed, self.overview)
            rated = judge.rate(self.region, history.unit[:0], np.random.default_rng(self.seed))
        return rated is None or rated.scores.max(initial=-np.inf) < math.log(SLIGHT_GAIN)

    @numpy_defaults()
    def similarity(self) -> list[float]:
        """For each earlier study, from −1 to 1: how well it has predicted this one."""
        self._history.refresh()
        with one_thread():
            return self._fitter.transfer.similarity() if self._fitter.transfer else []

    def cost_spent(self) -> float:
        return self._history.cost_spent

    @numpy_defaults()
    def owes_full_level(self) -> bool:
        """Whether the best point has not been measured at the full level of fidelity yet."""
        if self.space.fidelity is None:
            return False
        with one_thread():
            return closing.best_untried_at_full_level(self.overview(), [], among=1) is not None

    def overview(self) -> FittedModels:
        """The models of the whole space, also while the search keeps to a trust region."""
        long = len(self._history.trials) > min(self._training_sets.size, self._training_sets.local_from)
        is_transferred = self._fitter.transfer is not None  # answers rest on this study's own results
        return self._models(overview=long or is_transferred or self._models().training_set.centre is not None)

    def _next_point(self, remaining: Remaining | None, shared: Mask, region: Region, chosen: list[Array]) -> Array:
        """A best point again at the end of a run, a check on an outlier, or else the search's own choice."""
        history, point = self.history, None
        if remaining and closing.is_due(history, remaining):
            with one_thread():
                point = closing.last_point(self.overview(), self.feasible(), remaining, chosen)
        elif not self._proposer.parts.is_random and (doubted := self._search_models().outliers):
            decides_for_all = (shared & region.free).any()
            point = None if decides_for_all else outliers.check(history, doubted, region, chosen)
        return self._suggest(region, chosen) if point is None else point

    def _suggest(self, region: Region, chosen: list[Array]) -> Array:
        position, point = self.history.position + len(chosen), None
        designed = max(self._proposer.n_initial, 1) if self.settings.has_design else 1  # the centre, or a guess
        if self.settings.acquisition == "explore" and position >= designed:
            rng = np.random.default_rng([self.seed, position])
            with one_thread():
                point = explore.next_point(self.overview(), self.region, region, chosen, rng)
        return self._proposer.next_point(region, chosen) if point is None else point

    def _search_models(self) -> FittedModels:
        """Those of the present training set, unless that is a trust region around an outlier."""
        models = self._models()
        is_misled = models.outliers and models.training_set.centre is not None and self.overview().outliers
        return self.overview() if is_misled else models

    def _models(self, overview: bool = False) -> FittedModels:
        version = self.history.version
        if overview not in self._latest or self._latest[overview][0] != version:
            fitter, training_set = (
                (self._overview_fitter, self._training_sets.overview())
                if overview
                else (self._fitter, self._training_sets.current())
            )
            with one_thread():
                self._latest[overview] = version, FittedModels(fitter, Noise(self.settings.noise), training_set)
        return self._latest[overview][1]

    def _require_one_objective(self, what: str) -> None:
        if len(self.goal.objectives) > 1:
            raise InvalidValue(
                f"{what} needs one objective, but there are {len(self.goal.objectives)}. Use pareto_front."
            )


def _with_known_constraints(space: Space, goal: Goal) -> Space:
    """The space, whose proposals also obey each limit on a result that is computed from the parameters alone."""
    texts = [constraint.text for constraint in goal.constraints if goal.is_known(constraint.results)]
    if not texts:
        return space
    for name, formula in reversed(list(goal.computed.items())):
        texts = [substitute(text, {name: formula.text}) for text in texts]
    return Space(space.nested(space.parameters), [*(constraint.text for constraint in space.constraints), *texts])
