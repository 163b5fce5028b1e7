"""Trials and studies as they appear in JSON."""

from typing import Any

from leadline.cli.view import StudyView
from leadline.tables import RowSource
from leadline.trial import Trial


def trial_record(trial: Trial, source: RowSource | None = None) -> dict[str, Any]:
    """A trial, with its row if it came from a sheet."""
    return {
        "number": trial.number,
        **row_record(source),
        "state": trial.state,
        "params": trial.point,
        "metrics": trial.metrics,
        "standard_errors": trial.standard_errors,
        "bounds": trial.bounds,
        "notes": trial.notes,
        "outside": trial.outside,
        "stopped": trial.stopped,
        "reason": trial.reason,
        "curve": [{"step": step, **metrics} for step, metrics in trial.curve],
        "seed": trial.seed,
        "attempt": trial.attempt,
        "folder": trial.folder and str(trial.folder),
        "started": None if source else trial.started,  # a sheet does not say when its rows were run
        "finished": None if source else trial.finished,
        "seconds": None if source else trial.seconds,
    }


def row_record(source: RowSource | None) -> dict[str, Any]:
    """Where a row stands, and the user's own ID for it."""
    if source is None:
        return {}
    return {"file": str(source.path), "sheet": source.sheet, "row": source.row, "id": source.id}


def study_record(view: StudyView) -> dict[str, Any]:
    """A study. With several objectives there is no one best trial."""
    study = view.study
    best = study.best if len(study.goal.objectives) == 1 else None
    earlier = zip(study.earlier_studies, study.similarity(), strict=True)
    return {
        "name": study.name,
        "trials": [trial_record(trial, view.source(trial)) for trial in study.trials],
        "best": best and trial_record(best, view.source(best)),
        "best_replicates": best and _replicates_record(view, best),
        "pareto_front": [trial_record(trial, view.source(trial)) for trial in study.pareto_front],
        "unlikely_results": [result._asdict() | {"trial": result.trial.number} for result in view.unlikely],
        "earlier_studies": [{"name": each.name, "size": each.size, "similarity": alike} for each, alike in earlier],
    }


def _replicates_record(view: StudyView, trial: Trial) -> dict[str, Any]:
    replicates = view.study.replicates(trial)
    return {
        "trials": [each.number for each in replicates.trials],
        "count": replicates.count,
        "mean": replicates.mean,
        "spread": replicates.spread,
    }
