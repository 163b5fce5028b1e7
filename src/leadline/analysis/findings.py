"""What the trials say, in plain sentences. Each is held back until the evidence for it is strong."""

from collections.abc import Iterator

import numpy as np

from leadline.analysis.explanation import Band, Explanation, explain, preference
from leadline.analysis.failures import Cluster, failure_cluster
from leadline.analysis.importance import FEWEST_TRIALS, is_reliable, share_intervals, shares
from leadline.analysis.outlook import outlook
from leadline.analysis.phrases import counted, listed, number, percent_range, setting
from leadline.analysis.sections import section
from leadline.analysis.standing import best_first, eligible_rows, observed
from leadline.analysis.unlikely import UnlikelyResult
from leadline.arrays import Rows
from leadline.search.history import History
from leadline.search.search import Search

ENOUGH_TRIALS = 20  # to say that something is absent
NO_SKILL, GOOD_SKILL = 0.1, 0.7
MOST_NAMED = 3  # parameters with the strongest effects
SLIGHT = 0.05  # of a typical distance from the best result
MORE_TRIALS, UNLIKELY = 10, 0.2  # of the outlook
NEGLIGIBLE = 0.01  # a gain, as a share of the results' interquartile range
FEWEST_TO_COMPARE = 3  # results, for a word on earlier studies
LIKENESS = (
    (0.7, "has predicted this one well"),
    (0.3, "has predicted this one in part"),
    (-0.3, "has said little about this one"),
    (-1.0, "has predicted the opposite of this one"),
)
AT_BOUND, ALMOST_EQUAL = 0.01, 0.003  # of a range


def findings(search: Search) -> list[str]:
    """Sentences that call for a decision, the most pressing first.

    They never contradict each other: no range is to be widened where trials fail, and a parameter that one of them
    gives an effect is not called idle.
    """
    history, goal, cluster = search.history, search.goal, failure_cluster(search.history)
    names = list(dict.fromkeys([*goal.objectives, *goal.constrained]))
    fitted = (explain(search, name) for name in names if history.measured.sum() >= FEWEST_TRIALS)
    models = {model.metric: model for model in fitted if model and model.typical and len(model.rows) >= FEWEST_TRIALS}
    objectives = [models[name] for name in goal.objectives if name in models]
    found = [_failures(cluster)] if cluster else []
    with_an_effect = set(cluster.columns if cluster else ())
    for model in objectives:
        found += _no_skill(model)
    if len(goal.objectives) == 1 and objectives and len(eligible_rows(search)):
        pressed = _pressed_bounds(search, objectives[0], spared=with_an_effect)
        with_an_effect.update(pressed)
        found += [*_widen(objectives[0], list(pressed.values())), *_noise(search, objectives[0])]
    for model in objectives[:MOST_NAMED]:
        found += _strongest(search, model)
    if len(models) == len(names):
        found += _idle(search, list(models.values()), spared=with_an_effect)
    return found


def unlikely_sentence(result: UnlikelyResult, where: str) -> str:
    """`where` names the result's trial, or its cell in a sheet."""
    effect = " The model does not rely on it until a repeat confirms it." if result.set_aside else ""
    return (
        f"Check {where}: {result.name} = {number(result.value, 6)} is very unlikely. The other results suggest"
        f" {number(result.low, 3)} to {number(result.high, 3)}.{effect}"
    )


def outlook_sentence(search: Search) -> str | None:
    """Whether to go on. None with several objectives, or while there are few results or no best."""
    objectives = search.goal.objectives
    if len(objectives) > 1 or search.history.measured.sum() < FEWEST_TRIALS or search.best() is None:
        return None
    if (model := explain(search)) and model.typical and any(_no_skill(model)):
        return None  # a finding already says that the results may need more trials
    chance, gain = outlook(search, MORE_TRIALS)
    percent = "under 5%" if chance < 0.05 else "over 95%" if chance > 0.95 else f"about {5 * round(20 * chance)}%"
    odds = f"the chance that {MORE_TRIALS} more beat the best by more than the noise is {percent}"
    expected = f"the expected gain in {objectives[0]} is {number(gain, 2)}"
    results = observed(search.history, objectives[0])
    quartiles = np.nanquantile(results, [0.25, 0.75])
    if chance < UNLIKELY:
        return f"More trials within these ranges are unlikely to help: {odds}."
    if gain < NEGLIGIBLE * (quartiles[1] - quartiles[0]):
        return f"More trials within these ranges are unlikely to help much: over {MORE_TRIALS} more, {expected}."
    return f"More trials may help: {odds}, and {expected}."


def similarity_sentences(search: Search) -> list[str]:
    """For each earlier study, how like this one it has proved."""
    earlier = search.history.earlier
    if not earlier:
        return []
    if search.history.measured.sum() < FEWEST_TO_COMPARE:
        return [f"It is too early to say how like this study {listed([each.name for each in earlier])} will prove."]
    sentences = []
    for each, similarity in zip(earlier, search.similarity(), strict=True):
        verdict = next(words for least, words in LIKENESS if similarity >= least)
        size = counted(len(each.points), "trial")
        sentences.append(f"The earlier study {each.name} ({size}) {verdict} (similarity {similarity:.2f}).")
    return sentences


def _failures(cluster: Cluster) -> str:
    return (
        f"Failures gather where {cluster.text}: {cluster.failed_inside:,} of {cluster.inside:,} trials there failed,"
        f" and {cluster.failed_outside:,} of {cluster.outside:,} elsewhere."
    )


def _no_skill(model: Explanation) -> Iterator[str]:
    """A few wild results can ruin the squared error of a model that orders the others well, so ranks are asked too."""
    if len(model.rows) < ENOUGH_TRIALS or model.skill >= NO_SKILL:
        return
    ranks = [np.searchsorted(np.sort(each), each) for each in (model.measured, model.left_out.middle)]
    if np.cov(ranks)[0, 1] <= 0.4 * np.prod(np.std(ranks, axis=1, ddof=1)):
        yield (
            f"The model predicts {model.metric} no better than its mean does, so do not rely on importance or effects."
            " The results may be mostly noise, or need more trials."
        )


def _pressed_bounds(search: Search, model: Explanation, spared: set[int]) -> dict[int, str]:
    """By column, in words. The search also leaves idle parameters at their bounds, so the model must see a slope."""
    history, cube, sign = model.history, model.history.cube, preference(model.history, model.metric)
    order = best_first(search, model.metric)
    values, unit, pressed = history.values[order[0]], history.unit[order[0]], {}
    upper, lower = (values == cube.high) | (unit >= 1 - AT_BOUND), (values == cube.low) | (unit <= AT_BOUND)
    can_widen = cube.ranged & ~cube.periodic & (cube.levels > 2)
    if not sign or not is_reliable(model):
        return {}
    for column, (name, parameter) in enumerate(history.space.parameters.items()):
        if column in spared or not (can_widen & (upper | lower))[column]:
            continue
        cut = section(model, [column], 41, order)
        if cut is None or not _improves_towards_bound(model, cut.band, bool(upper[column])):
            continue
        end = cut.axes[0][-1 if upper[column] else 0]
        bound = cube.to_point(np.where(np.arange(cube.size) == column, end, np.nan))[name]
        where = "at" if values[column] == end else "near"
        side = "upper" if upper[column] else "lower"
        pressed[column] = f"{name} {where} its {side} bound ({setting(parameter, bound)})"
    return pressed


def _improves_towards_bound(model: Explanation, band: Band, is_upper: bool) -> bool:
    """Steadily and by enough over the last third of the range, where even the interval's better end is worse."""
    middle, *ends = (model.sign * (part[::-1] if is_upper else part) for part in band)
    inward, optimistic = middle[: len(middle) // 3 + 1], np.minimum(*ends)[len(middle) // 3]
    return bool((np.diff(inward) > 0).all() and optimistic > middle[0] and np.ptp(inward) > SLIGHT / 2 * model.typical)


def _widen(model: Explanation, pressed: list[str]) -> Iterator[str]:
    if pressed:
        yield (
            f"The best trial has {listed(pressed)}, and {model.metric} improves that way."
            f" If you can, widen the {'ranges' if len(pressed) > 1 else 'range'}."
        )


def _strongest(search: Search, model: Explanation) -> Iterator[str]:
    intervals = share_intervals(search, model) if model.history.cube.tunable.sum() > 1 else None
    columns = intervals.clearly_first() if intervals else []
    if not intervals or not 0 < len(columns) <= MOST_NAMED or len(columns) == model.history.cube.tunable.sum():
        return
    names = list(search.space.parameters)
    parts = [f"{names[i]} ({percent_range(intervals.low[i], intervals.high[i])} of its variation)" for i in columns]
    yield f"{model.metric} depends most on {listed(parts)}."


def _noise(search: Search, model: Explanation) -> Iterator[str]:
    """The mean of several replicates is known better than one result, so each point has its own noise."""
    history, declared = model.history, search.settings.noise
    order = best_first(search, model.metric)[: min(len(eligible_rows(search)), 200)]
    if declared is False or len(order) < FEWEST_TRIALS:
        return
    told = history.errors[order[:5], 0]
    if not np.isnan(told).all():
        noise = float(np.nanmedian(told))
    elif declared is not True and declared != "auto" and not search.goal.is_derived(model.metric):
        noise = float(declared)
    else:
        noise = model.noise(float(np.median(history.pooled[order[:10], 0])))
        if len(order) < ENOUGH_TRIALS or noise < SLIGHT / 2 * model.typical:
            return
        if declared == "auto" and not _neighbours_differ(history, order, noise):
            return
    _, firsts, counts = np.unique(history.point[order], return_index=True, return_counts=True)
    losses = search.goal.loss(model.metric, history.pooled[order[firsts], 0])
    errors = noise * np.sqrt((1 / counts + 1 / counts[losses.argmin()]) / 2)
    is_in_specification = model.metric in search.goal.match and not losses.min()
    if (tied := int((losses < losses.min() + errors).sum())) > 1 and not is_in_specification:
        yield (
            f"The best {tied} points differ by less than the noise (about {number(noise, 2)} in {model.metric}), so"
            " their order may be luck. Measuring them again would settle it."
        )


def _neighbours_differ(history: History, rows: Rows, noise: float) -> bool:
    """A model also calls a rough function noisy. Real noise does not fade between points that nearly coincide."""
    unit, values = np.nan_to_num(history.unit[rows], nan=-1.0), history.observed[rows, 0]
    first, second = np.triu_indices(len(rows), 1)
    distance = np.concatenate([np.abs(unit[i + 1 :] - unit[i]).max(axis=1) for i in range(len(rows))])
    nearest = np.argsort(distance, kind="stable")[:5]
    nearest = nearest[distance[nearest] <= ALMOST_EQUAL]
    return len(nearest) >= 3 and bool(np.median(np.abs(values[first[nearest]] - values[second[nearest]])) > noise / 2)


def _idle(search: Search, models: list[Explanation], spared: set[int]) -> Iterator[str]:
    """A parameter that bears on a constraint or on failures matters, whatever it does to the objectives."""
    columns = [column for column in np.flatnonzero(search.space.cube.tunable).tolist() if column not in spared]
    for model in models:
        order = best_first(search, model.metric)
        columns = [column for column in columns if model.skill >= GOOD_SKILL and _moves_nothing(model, column, order)]
        columns = columns and _idle_among_the_best(search, model, columns)
    if names := [name for column, name in enumerate(search.space.parameters) if column in columns]:
        several, metrics = len(names) > 1, listed([model.metric for model in models], last="or")
        yield (
            f"{listed(names)} {'do' if several else 'does'} not matter for {metrics} so far: the model sees almost no"
            f" effect over {'their whole ranges' if several else 'its whole range'}."
        )


def _moves_nothing(model: Explanation, column: int, order: Rows) -> bool:
    """It was tried all over its range, the best trials disagree on it, and it has no effect overall or at the best."""
    history, cube = model.history, model.history.cube
    order = order[~np.isnan(history.values[order, column])]
    if len(order) < max(ENOUGH_TRIALS, 3 * cube.size):
        return False
    tried = history.unit[order, column]
    if cube.categorical[column]:
        covered = (np.unique(tried, return_counts=True)[1] >= 3).sum() >= cube.levels[column]
    else:
        covered = np.ptp(tried) >= 0.75 - 1 / cube.levels[column]
    if not covered or np.ptp(tried[: max(len(tried) // 3, 10)]) < 0.25 or shares(model)[column] > 0.002:
        return False
    cut = section(model, [column], 9, order)
    expected = cut.band.middle[~np.isnan(cut.band.middle)] if cut else np.empty(0)
    return len(expected) > 1 and bool(np.ptp(expected) < SLIGHT * model.typical)


def _idle_among_the_best(search: Search, model: Explanation, columns: list[int]) -> list[int]:
    """A cliff, such as the loss of diverged runs, hides all smaller effects. So the best trials get their own model."""
    best = np.argsort(model.sign * model.measured, kind="stable")[: len(model.rows) * 2 // 5]
    steps = np.diff(model.sign * model.measured[best])
    if steps.max() > 0.75 * steps.sum():
        best = best[: steps.argmax() + 1]
    if len(best) < FEWEST_TRIALS - 1:
        return []
    local = model.refitted(search.overview(), model.rows[best])
    if local.skill < GOOD_SKILL:
        return columns
    values = model.history.values[local.rows]
    expected, kept = local.predict(values).middle, []
    for column in columns:
        shuffled, active = values.copy(), ~np.isnan(values[:, column])
        shuffled[active, column] = np.random.default_rng(0).permutation(values[active, column])
        if np.std(local.predict(shuffled).middle - expected) < 0.25 * np.std(local.measured):
            kept.append(column)
    return kept
