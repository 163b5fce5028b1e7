"""The default search, top to bottom: start, learn, score, maximize, and take the best point that is new."""

import logging
from collections.abc import Callable, Iterator

import numpy as np

from leadline.acquisition.landscape import Landscape, Rated
from leadline.acquisition.library import screen
from leadline.errors import SpaceExhausted
from leadline.search import fidelity, scoring
from leadline.search.beliefs import Beliefs
from leadline.search.history import PENDING, History
from leadline.search.settings import Settings
from leadline.search.start import DEFAULT_COUNT, first_points, opening_box
from leadline.search.threads import one_thread
from leadline.space.constraints import Array
from leadline.space.cube import row_keys
from leadline.space.sampling import Region

MOST_PENDING = 200  # the latest that condition the posterior
log = logging.getLogger("leadline")


class Proposer:
    """A function of the history: the same trials and seed give the same points."""

    def __init__(self, history: History, settings: Settings, seed: int, beliefs: Callable[[], Beliefs]) -> None:
        self.history, self.settings, self.seed, self.beliefs = history, settings, seed, beliefs
        self.cube, self.parts = history.cube, settings.parts()
        self.n_initial = DEFAULT_COUNT if settings.n_initial is None else settings.n_initial
        self._design: Array | None = None

    def next_point(self, region: Region, chosen: list[Array]) -> Array:
        """The values of one more point, after those `chosen` for the same batch."""
        position = self.history.position + len(chosen)
        rng = np.random.default_rng([self.seed, position])
        in_batch = set(row_keys(np.array(chosen)))
        for options, may_repeat in self._options(region, chosen, position, rng):
            for values, key in zip(options, row_keys(options), strict=True):
                if key not in in_batch and (may_repeat or not self.history.is_taken(key)):
                    return values  # type: ignore[no-any-return]
        where = "among the candidates" if region.library is not None else "in the space"
        left = f"Only {len(chosen)} new points are" if chosen else "No new point is"
        raise SpaceExhausted(f"{left} left {where}: it is exhausted. Widen it, or allow replicates with noise=True.")

    def _options(
        self, region: Region, chosen: list[Array], position: int, rng: np.random.Generator
    ) -> Iterator[tuple[Array, bool]]:
        """Points in order of preference, and whether each may be one that was tried before."""
        history = self.history
        if self.parts.surrogate is None:
            if self.settings.initial_design != "auto" or position == 0:
                yield self._from_design(region, position, rng), False
            yield region.sample(1, rng), False
        else:
            if position < self.n_initial:
                yield self._cheapest(self._from_design(region, position, rng)), False
            pending = history.unit[history.state == PENDING]
            pending = np.vstack([pending, *map(self.cube.to_unit, chosen)])[-MOST_PENDING:]
            if (
                position >= self.n_initial
                and (best_first := self._from_model(region, pending, position, rng)) is not None
            ):
                yield best_first, self._allows_replicates() and not len(pending)
            yield self._cheapest(self._far_from_others(region, pending, position, rng)), False
        yield region.sample(100, rng), False
        if region.listed is not None:
            yield rng.permutation(region.listed), False
        else:
            yield region.sample(200_000 // self.cube.size, rng), False
        if self._allows_replicates():
            yield region.sample(100, rng) if region.listed is None else rng.permutation(region.listed), True

    def _from_design(self, region: Region, position: int, rng: np.random.Generator) -> Array:
        if self._design is None:
            kind = self.settings.initial_design
            kind = "random" if kind == "auto" and self.parts.surrogate is None else kind
            self._design = first_points(self.cube, kind, max(self.n_initial, 1), np.random.default_rng(self.seed))
        # Rolled, not cut: the point of an abandoned trial is free again, and comes last.
        rows = np.roll(self._design, -position, axis=0)[: len(self._design) if position < self.n_initial else 0]
        return region.nearest(rows[:1]) if region.library is not None else region.settle(rows[:20], rng)

    def _from_model(self, region: Region, pending: Array, position: int, rng: np.random.Generator) -> Array | None:
        try:
            with one_thread():
                rated = self.rate(region, pending, position, rng)
                if rated is None:
                    return None
                best_first = rated.values[np.argsort(-rated.scores, kind="stable")]
                if self.history.level_column is None or not region.free[self.history.level_column]:
                    return best_first
                levels = (fidelity.at_levels(self.history, values) for values in best_first[:3])
                return np.vstack([*(fidelity.by_worth(self.beliefs(), rows) for rows in levels), best_first])
        except np.linalg.LinAlgError as error:
            log.warning("The model could not be fitted (%s), so this trial fills the space instead.", error)
            return None

    def rate(self, region: Region, pending: Array, position: int, rng: np.random.Generator) -> Rated | None:
        """Many scored points, the acquisition's maximum among them; None while there is nothing to learn from."""
        beliefs = self.beliefs()
        window = beliefs.window
        if window.restarted and len(window.rows) < DEFAULT_COUNT:
            return None
        region = region.at_full_level(self.history.level_column)
        if self.parts.ranker is not None:
            return self.parts.ranker(beliefs, region, pending, rng)
        if (aim := scoring.aim(beliefs, self.parts.acquisition, pending, rng)) is None:
            return None
        low, high = opening_box(self.cube, position, aim.leaders[0] if len(aim.leaders) else None)
        if window.centre is not None and len(aim.leaders):
            reach = np.where(self.cube.categorical, 1.0, np.maximum(window.width / 2, 1.5 / self.cube.levels))
            low, high = np.fmax(aim.leaders[0] - reach, 0.0), np.fmin(aim.leaders[0] + reach, 1.0)
        land = Landscape(aim.score, beliefs.learner.inputs, region, low, high, aim.leaders, rng)
        return screen(land) if region.library is not None or region.is_small else self.parts.maximizer(land)

    def _far_from_others(self, region: Region, pending: Array, position: int, rng: np.random.Generator) -> Array:
        """Random points, those farthest from every trial first."""
        if region.library is not None or self.history.state.max(initial=PENDING) > PENDING:
            options = region.sample(30, rng)
        else:
            low, high = opening_box(self.cube, position, None)
            options = region.settle(low + (high - low) * rng.random((30, self.cube.size)), rng)
        others = np.nan_to_num(np.vstack([self.history.unit[-500:], pending]), nan=0.5)
        gaps = np.abs(np.nan_to_num(self.cube.to_unit(options), nan=0.5)[:, None] - others)
        gaps = np.where(self.cube.categorical, gaps > 1e-9, gaps)
        return options[np.argsort(-(gaps**2).sum(axis=2).min(axis=1, initial=np.inf), kind="stable")]

    def _cheapest(self, options: Array) -> Array:
        return options

    def _allows_replicates(self) -> bool:
        return self.settings.is_noisy or bool((self.history.errors > 0).any())
