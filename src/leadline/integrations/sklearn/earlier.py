"""A fitted search as an item of `learn_from=`."""

from typing import Any

import numpy as np
from sklearn.model_selection._search import BaseSearchCV

from leadline.errors import InvalidValue
from leadline.integrations.choices import text_of
from leadline.plain import is_plain, unwrap


def as_earlier(item: Any, objectives: list[str]) -> Any:
    """Its study, or else its candidates as the rows of a table. What is no search is left as it is."""
    if not isinstance(item, BaseSearchCV):
        return item
    if not hasattr(item, "cv_results_"):
        raise InvalidValue(f"learn_from= has a {type(item).__name__} that is not fitted. Call its fit first.")
    if hasattr(item, "study_"):
        return item.study_
    results = item.cv_results_
    columns = {name: name for name in objectives if name in results}
    theirs = f"mean_test_{item.refit if item.multimetric_ else 'score'}"
    if len(objectives) == 1 and theirs in results:  # one objective matches another, whatever their names
        columns = {objectives[0]: theirs}
    if not columns:
        scores = [name for name in results if name.startswith("mean_test_")]
        raise InvalidValue(
            f"learn_from= has a {type(item).__name__} with the scores {scores}, and this search needs {objectives}."
            " Name the scorers alike, or set that search's refit to the one to learn from."
        )
    # Successive halving scores a candidate again in each round. Only the first round has all, on equal terms.
    rows = np.flatnonzero(results["iter"] == 0) if "iter" in results else range(len(results["params"]))
    return [
        {name: _stored(value) for name, value in results["params"][row].items()}
        | {ours: _score(results[column][row]) for ours, column in columns.items()}
        for row in rows
    ]


def _stored(value: Any) -> Any:
    return unwrap(value) if is_plain(unwrap(value)) else text_of(value)


def _score(mean: float) -> float | str:
    return float(mean) if np.isfinite(mean) else "failed"
