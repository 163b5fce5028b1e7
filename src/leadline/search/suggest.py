"""The default search, top to bottom: initial design → training set → fit → acquisition → optimize."""

import logging
from collections.abc import Callable, Iterator

import numpy as np

from leadline.acquisition import terms
from leadline.acquisition.optimizers.screening import screen
from leadline.acquisition.problem import AcquisitionProblem, Rated
from leadline.acquisition.terms import Term
from leadline.arrays import Array, Mask
from leadline.defaults import DEFAULTS
from leadline.errors import SpaceExhausted
from leadline.models.kernels import squared_distances
from leadline.search import fidelity, guesses, learned, scoring, trust_region
from leadline.search.fitted_models import FittedModels
from leadline.search.history import PENDING, History
from leadline.search.initial_design import first_points, space_filling, untried_values
from leadline.search.scoring import Score
from leadline.search.settings import Settings
from leadline.search.threads import one_thread
from leadline.search.transfer import CONTROL_POSITION, FEWEST_RESULTS
from leadline.space.cube import row_keys
from leadline.space.sampling import Region

MOST_PENDING = 200  # the latest that condition the posterior
TWIN = 0.005  # of every range: nobody would run two such points at once
log = logging.getLogger("leadline")


class Proposer:
    """A function of the history: the same trials and seed give the same points.

    Args:
        models: Gives the models of the present training set.
    """

    def __init__(self, history: History, settings: Settings, seed: int, models: Callable[[], FittedModels]) -> None:
        self.history, self.settings, self.seed, self.models = history, settings, seed, models
        self.cube, self.parts = history.cube, settings.parts()
        self.n_initial = DEFAULTS.n_initial if settings.n_initial is None else settings.n_initial
        self._design: Array | None = None

    def next_point(self, region: Region, chosen: list[Array]) -> Array:
        """The values of one more point, after those `chosen` for the same batch."""
        in_batch = set(row_keys(np.array(chosen)))
        for options, is_barred in self._options(region, chosen):
            for row, key in enumerate(row_keys(options)):
                if key not in in_batch and not is_barred(key):
                    return np.array(options[row])
        if region.listed is None:
            raise SpaceExhausted(
                "No new point that meets the constraints was found among many that were drawn, though there may be"
                " more. Loosen the constraints, or enqueue points."
            )
        where = "among the candidates" if region.candidates is not None else "in the space"
        left = f"Only {len(chosen)} new points are" if chosen else "No new point is"
        raise SpaceExhausted(f"{left} left {where}: it is exhausted. Widen it, or allow replicates with noise=True.")

    def _options(self, region: Region, chosen: list[Array]) -> Iterator[tuple[Array, Callable[[bytes], bool]]]:
        """The search. It gives points in order of preference, each lot with the test that rules one out."""
        history, is_taken = self.history, self.history.is_taken
        position = history.position + len(chosen)
        rng = np.random.default_rng([self.seed, position])
        running = history.values[history.state == PENDING]
        pending = self.cube.to_unit(np.vstack([running, *chosen[-MOST_PENDING:]])[-MOST_PENDING:])
        may_repeat = self._may_repeat()
        is_barred = set(row_keys(running)).__contains__ if may_repeat else is_taken

        # The initial design.
        if position and not chosen and guesses.is_owed(history):
            yield self._from_design(region, 0, rng)[:1], is_taken
        n_initial = self._design_size()
        if position < n_initial:
            yield self._from_design(region, position, rng), is_taken

        # The models' choice.
        if position >= n_initial and not self.parts.is_random:
            try:
                if position == CONTROL_POSITION and self._is_guided and self.cube.ranged.any():
                    yield self._control(region, rng), is_taken
                with one_thread():
                    best_first = self._best_first(self.rate(region, pending, rng), region, pending)
                yield best_first, is_barred
            except np.linalg.LinAlgError as error:
                log.warning("The model could not be fitted (%s), so this trial fills the space instead.", error)

        # With nothing to learn from, or no new point among those: any point, with more and more effort.
        if not self.parts.is_random:
            yield space_filling(history, region, pending, rng), is_taken
        yield region.sample(1, rng), is_taken
        yield region.sample(100, rng), is_taken
        listed = region.listed
        rest = region.sample(200_000 // self.cube.size, rng) if listed is None else rng.permutation(listed)
        yield rest, is_taken
        if may_repeat:
            yield rest, lambda _: False

    def rate(self, region: Region, pending: Array, rng: np.random.Generator) -> Rated | None:
        """Many scored points, the acquisition's maximum among them; None while there is nothing to learn from."""
        # The training set, whose models are fitted when the score first needs them.
        models = self.models().with_fixed(region.fixed) if region.has_fixed else self.models()
        training_set, region = models.training_set, region.at_full_level()
        if training_set.restarted and len(training_set.rows) < DEFAULTS.n_initial:
            return None
        transfer = models.fitter.transfer
        is_opening = transfer is not None and np.count_nonzero(models.measured) < FEWEST_RESULTS
        if self.parts.ranker is not None and not is_opening:
            return self.parts.ranker(models, region, pending, rng)

        # The acquisition function. Earlier studies give the first one.
        score = None if is_opening else scoring.score(models, self.parts.acquisition, pending, rng)
        if score is not None:
            is_learned = self._is_learned(models, score, region, pending)
            total = score.total() if is_learned else self._total(models, score, len(pending))
            incumbents = models.leaders(score.incumbents)
        elif transfer and (opening := transfer.opening(pending)):
            total, incumbents = opening
        else:
            return None

        # Its maximum, over the whole space or in the trust region.
        low, high = trust_region.away_from_failures(self.history, training_set.rows, incumbents[0])
        if training_set.centre is not None:
            lowest, highest = trust_region.box(self.cube, incumbents[0], training_set.width)
            low, high = np.maximum(low, lowest), np.minimum(high, highest)
        problem = AcquisitionProblem(total, models.fitter.inputs, region, low, high, incumbents, rng)
        if score and is_learned and (rated := learned.rank(models, score, problem, pending)):
            return rated
        return screen(problem) if region.candidates is not None or region.is_small else self.parts.maximizer(problem)

    def log_acquisition(self, models: FittedModels, values: Array) -> Array:
        history, parts = self.history, self.parts
        pending = history.unit[history.state == PENDING][-MOST_PENDING:]
        rng = np.random.default_rng([self.seed, history.position])  # the next proposal's, for the same Thompson draw
        if parts.is_random or parts.ranker or not (score := scoring.score(models, parts.acquisition, pending, rng)):
            return np.full(len(values), np.nan)
        if self._is_learned(models, score, Region.whole(self.cube), pending):
            return learned.rate(models, score, values, pending).scores
        return self._total(models, score, len(pending))(models.fitter.inputs.encode(self.cube.to_unit(values)))[0]

    def _best_first(self, rated: Rated | None, region: Region, pending: Array) -> Array:
        """By score, but a value of a choice that is long overdue goes first, and a pending point's twin last."""
        if rated is None:
            return pending[:0]
        overdue = untried_values(self.history, rated.values, pending, overdue=True)
        twins = _twins(rated.unit, pending) & (not self._may_repeat())
        best_first = rated.values[np.lexsort([-rated.scores, twins, -overdue])]
        if (region.free & self.cube.is_fidelity).any():
            return np.vstack([fidelity.levels_by_worth(self.models(), best_first[:3], pending), best_first])
        return best_first

    def _total(self, models: FittedModels, score: Score, pending: int) -> Term:
        """A process that is fitted to its own choices is too sure of itself, so the default widens it by turns."""
        is_local = models.training_set.centre is not None
        if not self.parts.is_default or is_local or len(self.history.goal.objectives) > 1:
            return score.total()
        explores = (np.count_nonzero(models.measured) + pending) % 2
        incumbent, numeric = models.comparable_inputs(score.incumbents[:1])[0], models.fitter.inputs.numeric
        nearby = terms.normal_prior(incumbent, np.where(numeric, DEFAULTS.incumbent_precision, 0.0))
        priors = score.priors or [nearby]  # it would hold back a guess or a cost
        return score._replace(priors=priors).total(DEFAULTS.exploring_std_scale if explores else 1.0)

    def _is_learned(self, models: FittedModels, score: Score, region: Region, pending: Array) -> bool:
        """The network never chooses a replicate, which is what a small noisy space needs most."""
        is_wanted = self.parts.is_default and self.settings.maximizer == "auto"
        is_suited = self.parts.surrogate.capabilities.learned_acquisition and learned.applies(
            models, score, region, pending
        )
        return is_wanted and is_suited and not (self.cube.discrete.all() and self._may_repeat())

    def _may_repeat(self) -> bool:
        return self.settings.is_noisy or bool((self.history.errors > 0).any())

    @property
    def _is_guided(self) -> bool:
        """Earlier studies take the place of the design, unless the user has asked for one."""
        return bool(self.history.earlier) and not self.settings.has_design and not self.parts.is_random

    def _design_size(self) -> int:
        """After earlier studies, only a guess is left of the design."""
        return int(not np.isnan(guesses.guessed_unit(self.cube)).all()) if self._is_guided else self.n_initial

    def _control(self, region: Region, rng: np.random.Generator) -> Array:
        """The centre, unless it is known to fail. Trials that all follow the earlier studies say little about them."""
        centre, transfer = self._from_design(region, 0, rng)[:1], self.models().fitter.transfer
        assert transfer is not None
        with one_thread():
            return centre[~transfer.is_unusable(self.cube.to_unit(centre))]

    def _from_design(self, region: Region, position: int, rng: np.random.Generator) -> Array:
        if self._design is None:
            kind = self.settings.initial_design
            kind = "random" if kind == "auto" and self.parts.is_random else kind
            self._design = first_points(self.cube, kind, max(self.n_initial, 1), np.random.default_rng(self.seed))
        # It wraps around, because the point of an abandoned trial is free again.
        rows = self._design.take(position + np.arange(20), axis=0, mode="wrap")
        if region.candidates is not None:
            return region.nearest(rows[:1])
        return guesses.as_typed(self.cube, region.to_feasible(rows, rng))


def _twins(unit: Array, pending: Array) -> Mask:
    if not len(pending):
        return np.zeros(len(unit), bool)
    distances = squared_distances(np.nan_to_num(unit), np.nan_to_num(pending))
    twins: Mask = distances.min(axis=1) < TWIN**2
    return twins
