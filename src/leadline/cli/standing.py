"""Where a study stands: its trials, those that need a second look, and the best."""

from collections import Counter
from collections.abc import Iterator, Sequence

from leadline.analysis.findings import unlikely_sentence
from leadline.analysis.phrases import listed, number
from leadline.analysis.standing import trusted_front
from leadline.cli.printing import print_table, printable, say
from leadline.cli.view import StudyView
from leadline.search import Replicates
from leadline.space import Space
from leadline.study import Study
from leadline.trial import Point, Trial

_MOST_OF_THE_FRONT = 20
_MOST_PARAMETERS, _MOST_SIDE_BY_SIDE = 6, 5  # a table that has more of both fits no terminal, either way up
_MOST_OUTSIDE = 10


def tally(study: Study) -> str:
    """How many trials there are, in which states."""
    trials = study.trials
    counts = Counter[str](trial.state for trial in trials)
    states = ", ".join(f"{count} {state}" for state, count in counts.most_common())
    return f"{len(trials)} trial{'s' * (len(trials) != 1)}" + (f": {states}" if states else "")


def outside_sentences(view: StudyView) -> Iterator[str]:
    """Which trials lie outside the space, and why."""
    outside = {view.label(trial): trial for trial in view.study.trials if trial.outside and trial.state != "abandoned"}
    if outside:
        yield f"{len(outside)} outside the space (learned from, but never the best):"
    for label, trial in list(outside.items())[:_MOST_OUTSIDE]:
        yield f"  {label}: {why_outside(view.study.space, trial.point)}"
    if len(outside) > _MOST_OUTSIDE:
        yield f"  and {len(outside) - _MOST_OUTSIDE} more, which `leadline export` marks"


def why_outside(space: Space, point: Point) -> str:
    """The values that the space does not hold, or else the parameter constraints that the point breaks."""
    values = [
        f"{name} = {printable(value)}" for name, value in point.items() if not space.parameters[name].holds(value)
    ]
    broken = [f"breaks {constraint.text}" for constraint in space.constraints if not constraint.holds(point)]
    return listed(values or broken or ["other parameters are active now"])


def unlikely_sentences(view: StudyView) -> Iterator[str]:
    """The results that the others make very unlikely, each by its cell."""
    for result in view.unlikely:
        source = view.source(result.trial)
        cell = source and source.cell(result.name)
        place = f"cell {cell} in {view.label(result.trial)}" if cell else view.label(result.trial)
        yield unlikely_sentence(result, place)


def print_standing(view: StudyView) -> Sequence[Trial]:
    """Prints how many trials there are, and the best of them, which it returns. A suspected typo is not among them."""
    study = view.study
    say(f"{tally(study)}.")
    for sentence in (*outside_sentences(view), *unlikely_sentences(view)):
        say(sentence)
    front, left_out = _trusted_front(view)
    without = f", leaving out {listed(list(dict.fromkeys(map(view.label, left_out))))}" if left_out else ""
    if not front:
        say(f"No trial is feasible{without}." if left_out else why_no_best(study))
    elif len(study.goal.objectives) > 1:
        _print_front(view, front, without)
    else:
        say(f"Best{without}: {describe_results(view, front[0])}")
        print_settings(study.space, front[0])
    return front


def _trusted_front(view: StudyView) -> tuple[list[Trial], list[Trial]]:
    with view.study.search() as search:
        trials = search.history.trials
        front, left_out = trusted_front(search, [result.trial.number for result in view.unlikely])
        return [trials[row] for row in front], [trials[row] for row in left_out]


def why_no_best(study: Study) -> str:
    """One sentence."""
    if any(trial.state == "complete" for trial in study.trials):
        return "No trial is feasible, fully measured and inside the space."
    return "No results yet."


def matches_everything(study: Study) -> bool:
    """Whether each objective is a match, and the best trials meet them all. None can then be better."""
    goal, front = study.goal, study.pareto_front
    if not front or len(goal.match) < len(goal.objectives):
        return False
    mean = study.replicates(front[0]).mean
    return all(goal.loss(name, mean[name]) <= 0 for name in goal.objectives)


def describe_results(view: StudyView, trial: Trial) -> str:
    """The trial's name and results, or those of its replicates together."""
    replicates = view.study.replicates(trial)
    results = ", ".join(f"{name} = {text}" for name, text in _result_texts(trial, replicates).items())
    if replicates.count < 2:
        return f"{view.label(trial)}, {results}"
    labels = listed(list(dict.fromkeys(map(view.label, replicates.trials))))
    return f"{labels}, mean of {replicates.count} replicates: {results}"


def print_settings(space: Space, trial: Trial) -> None:
    """Prints the recipe, one parameter a line."""
    for name, value in recipe(space, trial.point).items():
        say(f"  {name} = {value}")


def recipe(space: Space, point: Point) -> Point:
    """What can be set again: the point without its context."""
    return {name: value for name, value in point.items() if name not in space.context}


def _result_texts(trial: Trial, replicates: Replicates) -> dict[str, str]:
    if replicates.count < 2:
        return {name: f"{trial.bounds.get(name, '')}{value:.8g}" for name, value in trial.metrics.items()}
    texts = {}
    for name, mean in replicates.mean.items():
        bounds = {each.bounds[name] for each in replicates.trials if name in each.bounds}
        if bounds:  # the mean of bounds is itself a bound, and has no spread
            texts[name] = f"{bounds.pop() if len(bounds) == 1 else '~'}{mean:.6g}"
        elif name in replicates.spread:
            texts[name] = f"{mean:.6g} (sd {number(replicates.spread[name], 3)})"
        else:
            texts[name] = f"{mean:.6g}"
    return texts


def _print_front(view: StudyView, front: Sequence[Trial], without: str) -> None:
    study = view.study
    say(f"{len(front)} {'within every window' if matches_everything(study) else 'on the Pareto front'}{without}:")
    narrow = len(study.space.parameters) <= _MOST_PARAMETERS or len(front) <= _MOST_SIDE_BY_SIDE
    shown = {trial: study.replicates(trial) for trial in front[:_MOST_OF_THE_FRONT]}
    any_repeated = any(replicates.count > 1 for replicates in shown.values())
    print_table(
        [
            {
                **({"replicates": replicates.count} if any_repeated else {}),
                **_result_texts(trial, replicates),
                **(recipe(study.space, trial.point) if narrow else {}),
            }
            for trial, replicates in shown.items()
        ],
        [view.label(trial) for trial in shown],
    )
    if len(front) > _MOST_OF_THE_FRONT or not narrow:
        say("`leadline show --json` lists the rest.")
