"""`leadline show`: where a study stands, and what the search has found."""

from argparse import Namespace
from collections import defaultdict

from leadline.analysis.findings import findings, outlook_sentence, similarity_sentences
from leadline.analysis.phrases import listed
from leadline.cli.printing import as_json, say
from leadline.cli.records import study_record
from leadline.cli.sources import open_view
from leadline.cli.standing import describe_results, matches_everything, print_settings, print_standing
from leadline.cli.view import StudyView
from leadline.errors import abridge
from leadline.trial import Trial

_MOST_REASONS = 3


def show(arguments: Namespace) -> None:
    """Prints the progress, the best trial, and what the search has found."""
    view = open_view(arguments)
    if arguments.json:
        print(as_json(study_record(view)))
        return
    front = print_standing(view)
    if front and len(view.study.goal.objectives) == 1:
        _print_recommendation(view, front[0])
    _print_failures(view)
    is_matched = matches_everything(view.study)
    with view.study.search() as search:
        for sentence in (*findings(search), *similarity_sentences(search)):
            say(sentence)
        if is_matched:
            say("More trials are unlikely to help, except as replicates: the specification is met.")
        elif outlook := outlook_sentence(search):
            say(outlook)
        elif len(search.goal.objectives) > 1 and search.converged():  # the outlook is for one objective
            say("More trials within these ranges are unlikely to help: the Pareto front has stopped improving.")


def _print_recommendation(view: StudyView, best: Trial) -> None:
    """Under noise, the best result may be luck. This is the point that `leadline best` gives."""
    study = view.study
    recommended = study.recommend()
    if recommended and recommended.trial not in study.replicates(best).trials:
        doubted = any(result.trial in study.replicates(recommended.trial).trials for result in view.unlikely)
        proviso = ", if the result is right" if doubted else ""
        say(f"Recommended by the model{proviso}: {describe_results(view, recommended.trial)}")
        print_settings(study.space, recommended.trial)


def _print_failures(view: StudyView) -> None:
    by_reason = defaultdict(list)
    for trial in view.study.trials:
        if trial.state == "failed":
            by_reason[str(trial.reason).split(" (see ")[0]].append(view.label(trial))
    for reason in sorted(by_reason, key=lambda reason: -len(by_reason[reason]))[:_MOST_REASONS]:
        say(f"{len(by_reason[reason])} failed: {abridge(reason, 200)}: {listed(by_reason[reason], most=4)}")
