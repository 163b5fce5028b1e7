"""`leadline best`: the recommended parameters alone, for another program to read."""

import shlex
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from leadline.analysis.phrases import counted
from leadline.cli.literals import as_toml, as_yaml, literal
from leadline.cli.predictions import chances
from leadline.cli.printing import as_json, note
from leadline.cli.sources import open_view
from leadline.cli.standing import describe_results, recipe, unlikely_sentences, why_no_best
from leadline.errors import InvalidValue
from leadline.study import Study
from leadline.trial import Trial

_WRITERS: dict[str, Callable[[Any], str]] = {"json": as_json, "yaml": as_yaml, "toml": as_toml}


def best(arguments: Namespace) -> None:
    """Prints the parameters. A sheet's row and any doubts go to standard error."""
    view = open_view(arguments)
    trial = _recommended(view.study)
    point = recipe(view.study.space, trial.point)
    if arguments.format == "args":
        texts = {name: value if isinstance(value, str) else literal(value) for name, value in point.items()}
        print(shlex.join(f"--{name}={text}" for name, text in texts.items()))
    else:
        print(_WRITERS[arguments.format](view.study.space.nested(point)))
    if view.sources is not None:
        note(f"From {describe_results(view, trial)}")
    for sentence in unlikely_sentences(view):
        note(sentence)


def _recommended(study: Study) -> Trial:
    front = study.pareto_front
    if not front:
        raise InvalidValue(f"There is no best trial. {why_no_best(study)}")
    if len(study.goal.objectives) == 1:
        recommendation = study.recommend()
        return recommendation.trial if recommendation else front[0]
    goal = study.goal
    means = [study.replicates(trial).mean for trial in front]
    if len({tuple(float(goal.loss(name, mean[name])) for name in goal.objectives) for mean in means}) > 1:
        raise InvalidValue(
            f"The study has several objectives, and {counted(len(front), 'trial')} on its Pareto front. `leadline show`"
            " lists them. To have one chosen, declare a desirability in place of the objectives."
        )
    # They tie, as all do that lie inside every window. The one that is likeliest to do so again is the best.
    in_spec = chances(study, [trial.point for trial in front])
    return front[in_spec.index(max(in_spec))] if in_spec else front[0]
