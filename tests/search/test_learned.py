"""The network of the default acquisition, and the code that trains it."""

import importlib
from pathlib import Path

import numpy as np
import pytest

import leadline as ll
from leadline.acquisition.learned.features import log_expected_improvement
from leadline.acquisition.learned.network import COLD, TRANSFER, forward, stored_weights


@pytest.mark.parametrize("network", [COLD, TRANSFER])
def test_the_network_puts_the_candidates_that_gain_higher_than_expected_improvement_does(network, monkeypatch):
    """On synthetic objectives that it was not trained on."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "training")
    searches, weights = importlib.import_module("searches"), stored_weights(network)
    found = [searches.search(np.random.default_rng([1, number]), weights, network == TRANSFER) for number in range(60)]
    examples = searches.Examples(*map(np.concatenate, zip(*filter(None, found), strict=True)))
    exists, features = examples.regrets >= 0, examples.features.astype(np.float32)
    gains = np.log((examples.best_regret[:, None] + 5e-3) / (examples.regrets.clip(0) + 5e-3)).clip(0) * exists

    def gain_of_the_best_quarter(scores):
        top = np.argsort(np.where(exists, -scores, np.inf), axis=1)[:, :16]
        return np.take_along_axis(gains, top, axis=1).mean()

    learned = forward(weights, features, examples.history_features[:, None].astype(np.float32))[..., 0]
    plain = np.array([log_expected_improvement(each, network == TRANSFER) for each in features])
    assert gain_of_the_best_quarter(learned) > gain_of_the_best_quarter(plain)


@pytest.mark.parametrize("network", [COLD, TRANSFER])
def test_the_weights_are_small_plain_arrays(network):
    assert sum(array.nbytes for array in stored_weights(network).values()) < 2_000_000
    assert all(np.isfinite(array).all() for array in stored_weights(network).values())


@pytest.mark.parametrize(
    ("dimensions", "trials", "options", "is_used"),
    [
        (3, 10, {}, True),
        (3, 10, {"constraints": ["size <= 0.7"], "cost": "size", "noise": True}, True),
        (21, 10, {}, False),
        (3, 140, {}, False),
        (3, 10, {"acquisition": "ei"}, False),
        (3, 10, {"surrogate": ll.GP(kernel="rbf")}, False),
    ],
)
def test_the_network_chooses_only_where_it_was_trained_to(dimensions, trials, options, is_used, monkeypatch):
    def next_batch():
        study = ll.Study([(0.0, 1.0)] * dimensions, random_seed=0, **options)
        for x in np.random.default_rng(0).random((trials, dimensions)):
            study.add(list(x), {"value": np.sin(5 * x).sum(), "size": x[0]})
        return [trial.params for trial in study.ask_batch(2)]

    usual = next_batch()
    monkeypatch.setitem(stored_weights(COLD), "output", -stored_weights(COLD)["output"])
    assert (next_batch() != usual) == is_used
