"""From trials to fitted models: one for each quantity that the search cares about."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from leadline.arrays import Array, tamed
from leadline.defaults import DEFAULTS
from leadline.models import GP, Dataset, Inputs, Posterior, Surrogate
from leadline.models.gp_prior import Hyperparameters
from leadline.models.transfer import Relation, relate
from leadline.models.warps import LABELS, STRAIGHT, TWO_SIDED, UNBENT, Shape, Warp, rank_scores
from leadline.search.history import History
from leadline.search.prior_mean import around_mean
from leadline.search.targets import Target
from leadline.search.training_set import TrainingSet
from leadline.search.transfer import Transfer

Fit = TypeVar("Fit")

FEWEST_TO_WARP = 5
FEWEST_TO_SETTLE = 100  # with fewer trials, a fit for each new one costs little
BENDS = (1.0, STRAIGHT, 0.3, 0.1, 0.03, 0.01)  # of an objective's warp; the first is used until results can choose
LET_GO, PATIENCE = -4.0, 27  # earlier studies are left out below these log odds, which rise to 0 over so many results


class FittedModel(NamedTuple):
    """A posterior over warped results, the data that it was fitted to, and its relation to earlier studies."""

    posterior: Posterior
    warp: Warp
    data: Dataset
    relation: Relation | None = None

    def expecting(self, pending: Array, draws: Array) -> Posterior:
        """The posterior after results at the pending model inputs that lie `draws` deviations from its mean."""
        return self.posterior.fantasize(pending, draws) if len(pending) else self.posterior


class ModelFitter:
    """Fits the surrogate. For a GP, it also chooses the warp, and keeps that and the hyperparameters between refits."""

    def __init__(self, history: History, surrogate: Surrogate, transfer: Transfer | None = None) -> None:
        self.transfer = transfer
        self.history, self.surrogate, self.inputs = history, surrogate, Inputs(history.cube)
        self._last_refit: dict[Hashable, tuple[bytes, Any]] = {}

    def fit(
        self, target: Target, training_set: TrainingSet, results: Array, errors: Array | float = np.nan
    ) -> FittedModel | None:
        """`results` and their standard `errors` have one entry for each row of the training set, NaN where unknown."""
        known = ~np.isnan(results)
        if not known.any():
            return None
        rows, inputs, capabilities = training_set.rows[known], self.inputs, self.surrogate.capabilities
        centre = 0.5 if training_set.centre is None else inputs.encode(training_set.centre[None])[0]
        raw = Dataset(
            inputs,
            x=inputs.encode(self.history.unit[rows]),
            y=tamed(results[known]),
            noise=np.broadcast_to(errors, known.shape)[known],
            centre=np.where(inputs.numeric, centre, 0.5),
            width=training_set.width,
            smoothness=DEFAULTS.constraint_smoothness if target.kind in ("measured", "violation") else 1.0,
        )
        if capabilities.prior_mean is not None and target == Target("loss", self.history.goal.objectives[0]):
            return FittedModel(*around_mean(self.surrogate, self.history, raw))
        shapes = _shapes(target)
        if not capabilities.warm_start:
            warp = Warp.of(raw.y, capabilities.loss_shape if target.kind == "loss" else shapes[0])
            return FittedModel(self.surrogate.fit(data := raw.warped(warp)), warp, data)

        gp, count = cast(GP, self.surrogate), int(np.searchsorted(rows, training_set.horizon, "right"))
        count = count if count >= FEWEST_TO_WARP else len(rows)
        settled = raw._replace(x=raw.x[:count], y=raw.y[:count], noise=raw.noise[:count])
        shape, hyperparameters = self._kept(
            target,
            [settled.x, settled.y, settled.noise, np.append(centre, raw.width)],
            lambda: _refit(gp, settled, shapes, prefer_sharp=target.kind == "loss"),
        )
        data = raw.warped(warp := Warp.of(raw.y, shape))
        alone = gp.fit(data, hyperparameters, steps=0)
        earlier = self.transfer.model(target) if self.transfer and training_set.centre is None else None
        least_odds = LET_GO * max(1 - len(data.y) / PATIENCE, 0)
        if earlier and np.ptp(data.y) and (relation := relate(earlier, alone)).log_odds > least_odds:
            return FittedModel(relation.transferred if relation.log_odds > 0 else alone, warp, data, relation)
        return FittedModel(alone, warp, data)

    def at_refit_point(
        self, name: Hashable, training_set: TrainingSet, fit: Callable[..., Fit], *arrays: Array
    ) -> Fit | None:
        """`fit` of the arrays' rows up to the training set's horizon, or None while those are few."""
        count = int(np.searchsorted(training_set.rows, training_set.horizon, "right"))
        settled = [array[:count] for array in arrays]
        return self._kept(name, settled, lambda: fit(*settled)) if count >= FEWEST_TO_SETTLE else None

    def _kept(self, name: Hashable, data: Sequence[Array], fit: Callable[[], Fit]) -> Fit:
        key = b"".join(part.tobytes() for part in data)
        if name not in self._last_refit or self._last_refit[name][0] != key:
            self._last_refit[name] = key, fit()
        return cast(Fit, self._last_refit[name][1])


def _shapes(target: Target) -> Sequence[Shape]:
    """The warps to choose from."""
    if target.kind == "loss":
        return [Shape(bend, DEFAULTS.presumed_quantile, margin=DEFAULTS.presumed_margin) for bend in BENDS]
    return {"failure": [LABELS], "cost": [UNBENT]}.get(target.kind, TWO_SIDED)


def _refit(gp: GP, raw: Dataset, shapes: Sequence[Shape], prefer_sharp: bool) -> tuple[Shape, Hyperparameters]:
    """Fits under the first warp, takes the one that then ranks left-out results best, and fits again."""
    if len(shapes) == 1 or len(raw.y) < FEWEST_TO_WARP:
        return shapes[0], gp.fit(raw.warped(Warp.of(raw.y, shapes[0]))).hyperparameters
    warps = [Warp.of(raw.y, shape) for shape in shapes]
    posterior = gp.fit(raw.warped(warps[0]), steps=4)
    targets = np.array([warp(raw.y) for warp in warps])
    scores = rank_scores(targets, *posterior.leave_one_out(targets))
    if prefer_sharp:
        scores += DEFAULTS.sharper_warp * np.argsort([-shape.bend for shape in shapes])
    chosen = int(scores.argmax())
    return shapes[chosen], gp.fit(raw.warped(warps[chosen]), posterior.hyperparameters).hyperparameters
