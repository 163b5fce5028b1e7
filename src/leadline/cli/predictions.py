"""What the model expects of experiments that have not been run."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from leadline.analysis.chance import chance
from leadline.analysis.explanation import explain
from leadline.study import Study
from leadline.trial import Point

_FEWEST_RESULTS = 2


class Estimate(NamedTuple):
    """One result at one point, with the ends of its 95% interval, to the digits that its uncertainty justifies."""

    mean: float
    std: float
    low: float
    high: float


def estimates(study: Study, points: Sequence[Point], name: str) -> list[Estimate] | None:
    """One for each point. None until there is a model of that result."""
    if sum(name in trial.metrics for trial in study.trials) < _FEWEST_RESULTS:
        return None
    values = study.space.to_values(points)
    with study.search() as search:
        if (model := explain(search, name)) is None:
            return None
        mean, std = model.estimate(values)
        band = model.predict(values)
    columns = (mean.tolist(), std.tolist(), band.low.tolist(), band.high.tolist())
    return [_rounded(Estimate(*numbers)) for numbers in zip(*columns, strict=True)]


def chances(study: Study, points: Sequence[Point]) -> list[float] | None:
    """For each point, the chance that a run meets the specification. None where there is none, or no model."""
    with study.search() as search:
        found = chance(search, study.space.to_values(points))
    return None if found is None else [round(each, 2) for each in found.tolist()]


def _rounded(estimate: Estimate) -> Estimate:
    places = 2 - math.floor(math.log10(estimate.std)) if 0 < estimate.std < math.inf else 12
    return Estimate(*(round(number, places) + 0.0 for number in estimate))
