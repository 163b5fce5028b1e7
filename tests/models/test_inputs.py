import numpy as np
import pytest

import leadline as ll
from leadline.models import Dataset, Inputs
from leadline.models.descriptors import distinct_descriptors
from leadline.models.gp_fit import NegativeLogPosterior
from leadline.models.kernels import MATERN52
from leadline.space import Space

RNG = np.random.default_rng(0)
USEFUL, NOISE = RNG.standard_normal(60), RNG.standard_normal((60, 100))


def encoded(features):
    """Sixty values of one choice."""
    inputs = Inputs(Space({"ligand": ll.Choice(range(60), features=features)}).cube)
    return inputs, inputs.encode((np.arange(60)[:, None] + 0.5) / 60)


def test_descriptors_that_are_all_constant_change_nothing():
    assert np.array_equal(encoded(np.full((60, 5), 0.1))[1], encoded(None)[1])


def test_copies_of_a_descriptor_are_merged_whatever_their_unit_and_sign():
    features = np.column_stack([USEFUL, 1e200 * USEFUL, 5 - 1e-3 * USEFUL, np.zeros(60), NOISE[:, 0]])
    columns = distinct_descriptors(features)
    assert columns.shape == (60, 2)
    assert (columns[:, 0].argsort() == USEFUL.argsort()).all()


def test_thousands_of_descriptors_give_no_more_columns_than_values():
    assert distinct_descriptors(np.random.default_rng(1).standard_normal((60, 3000))).shape == (60, 59)


def test_the_one_useful_descriptor_among_a_hundred_predicts_untried_values():
    inputs, x = encoded(np.column_stack([NOISE, USEFUL]))
    posterior = ll.GP().fit(Dataset(inputs, x[:30], USEFUL[:30], np.full(30, np.nan)))
    assert np.corrcoef(posterior.predict(x[30:])[0], USEFUL[30:])[0, 1] > 0.9


@pytest.mark.parametrize("ard", [True, False])
def test_the_gradient_by_the_descriptors_length_scales_agrees_with_finite_differences(ard, slopes):
    inputs, x = encoded(NOISE[:, :3])
    objective = NegativeLogPosterior(Dataset(inputs, x[:15], USEFUL[:15], np.full(15, np.nan)), MATERN52, ard)
    theta = objective.centre + np.linspace(-0.5, 2, len(objective.centre))
    expected = slopes(lambda rows: np.array([objective.loss(rows[0])[1]]), theta[None])[0]
    np.testing.assert_allclose(objective.derivatives(theta, objective.loss(theta)[0])[0], expected, 1e-5, 1e-6)


def test_one_extreme_descriptor_value_does_not_make_the_others_alike():
    skewed = np.exp(40 * (USEFUL - USEFUL.mean()) / np.ptp(USEFUL))
    np.testing.assert_allclose(distinct_descriptors(skewed[:, None]), distinct_descriptors(USEFUL[:, None]))
