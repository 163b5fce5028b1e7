import moocore
import mpmath
import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

import leadline as ll
from leadline.acquisition import terms
from leadline.acquisition.hypervolume import hypervolume_improvement, undominated_boxes
from leadline.acquisition.utilities import log_h
from leadline.models import Dataset, Inputs
from leadline.models.gp_fit import NegativeLogPosterior
from leadline.models.gp_posterior import GPPosterior
from leadline.models.gp_prior import Hyperparameters
from leadline.models.kernels import MATERN52
from leadline.models.warps import TWO_SIDED, Shape, Warp
from leadline.space import Space

MIXED = {"x": ll.Float(0, 1), "y": ll.Float(1, 9), "turn": ll.Float(0, 1, periodic=True), "c": ll.Choice([*"abc"])}


def dataset(space, count=25, seed=0, **box):
    rng, inputs = np.random.default_rng(seed), Inputs(Space(space).cube)
    x = inputs.encode(rng.random((count, inputs.cube.size)))
    x[1] = x[0]  # a distance of zero
    y = np.sin(5 * x @ rng.random(x.shape[1])) + 0.1 * rng.standard_normal(count)
    return Dataset(inputs, x, y, np.where(np.arange(count) % 3, np.nan, 0.02), **box)


def posterior_of(data):
    return GPPosterior(data, MATERN52, Hyperparameters(np.linspace(0.4, 1.1, data.x.shape[1]), 1.3, 0.4, 0.01))


def differences(function, x, step=1e-6):
    nudges = step * np.eye(x.shape[-1])
    return np.stack([(function(x + nudge) - function(x - nudge)) / (2 * step) for nudge in nudges], axis=-1)


def test_the_posterior_and_the_likelihood_agree_with_scikit_learn():
    data = dataset([(0, 1)] * 3)._replace(noise=np.full(25, np.nan))
    lengths, queries = np.array([0.3, 0.8, 2.0]), np.random.default_rng(1).random((40, 3))
    ours = GPPosterior(data, MATERN52, Hyperparameters(lengths, signal=1.7, trend=0.0, noise=0.1, level=0.3))
    kernel = ConstantKernel(1.7) * Matern(lengths, nu=2.5) + ConstantKernel(0.3)
    theirs = GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None).fit(data.x, data.y)
    np.testing.assert_allclose(ours.predict(queries), theirs.predict(queries, return_std=True), rtol=0, atol=1e-8)
    assert ours.log_likelihood == pytest.approx(theirs.log_marginal_likelihood_value_, abs=1e-8)


@pytest.mark.parametrize("ard", [True, False])
@pytest.mark.parametrize("shift", [-0.7, 0.9])
def test_the_evidence_gradient_agrees_with_finite_differences(ard, shift):
    evidence = NegativeLogPosterior(dataset(MIXED), MATERN52, ard)
    theta = evidence.centre + shift * np.linspace(0.5, 1.5, len(evidence.centre))
    theta[-1] = -4
    gradient = evidence.derivatives(theta, evidence.loss(theta)[0])[0]
    np.testing.assert_allclose(gradient, differences(lambda t: evidence.loss(t)[1], theta), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("dimensions", [3, 80])
def test_the_newton_fit_gets_close_to_what_a_slow_optimizer_finds(dimensions):
    from scipy.optimize import minimize

    data = dataset([(0, 1)] * dimensions, count=30)
    evidence = NegativeLogPosterior(data, MATERN52, True)

    def loss_and_gradient(theta):
        posterior, loss = evidence.loss(theta)
        return loss, evidence.derivatives(theta, posterior)[0]

    start = evidence.pack(ll.GP().fit(data).hyperparameters)
    polished = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 200})
    assert evidence.loss(start)[1] < min(polished.fun + 1.0, evidence.loss(evidence.centre)[1])


def all_terms(data):
    first, second = posterior_of(data), posterior_of(data._replace(y=data.y[::-1]))
    fantasized = first.fantasize(data.x[2:5] + 0.05, np.random.default_rng(0).standard_normal((4, 3)))
    boxes = undominated_boxes(np.array([[-0.5, 0.5], [0.2, -0.3]]), np.ones(2))
    return {
        "ei": terms.improvement(first, ll.EI(), -0.9, std_scale=2),
        "pi": terms.improvement(first, ll.PI(), -0.9),
        "ucb": terms.improvement(first, ll.UCB(), -0.9),
        "fantasies": terms.improvement(fantasized, ll.EI(), np.linspace(-1, -0.7, 4)[:, None]),
        "front": hypervolume_improvement([first, second], boxes, np.linspace(1, 2, len(boxes.lower))),
        "sum": terms.total(
            [terms.chance_below(first, 0.0, 3), terms.cheapness(second, 0.5), terms.normal_prior(*data.x[2:4])]
        ),
    }


@pytest.mark.parametrize("name", ["ei", "pi", "ucb", "fantasies", "front", "sum"])
@pytest.mark.parametrize("box", [{}, {"centre": 0.4, "width": 0.7}])
def test_each_scores_gradient_agrees_with_finite_differences(name, box):
    data = dataset(MIXED, **box)
    term, inputs = all_terms(data)[name], data.inputs
    unit = np.random.default_rng(2).random((6, 4))
    gradient = inputs.input_gradient(unit, term(inputs.encode(unit))[1]())
    np.testing.assert_allclose(gradient, differences(lambda u: term(inputs.encode(u))[0], unit), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("z", [1e6, 40, 8.1, 7.9, 1, 0, -1, -6, -39, -99.9, -100.1, -1e4, -1e8])
def test_log_expected_improvement_agrees_with_mpmath_far_into_the_tail(z):
    with mpmath.workdps(80):
        h = mpmath.npdf(z) + z * mpmath.ncdf(z)
        expected = float(mpmath.log(h)), float(mpmath.ncdf(z) / h)
    assert np.concatenate(log_h(np.array([float(z)]))) == pytest.approx(expected, rel=1e-11)


def test_fantasizing_the_expected_results_equals_fitting_with_them():
    data = dataset(MIXED)._replace(noise=np.full(25, np.nan))
    posterior, more, queries = posterior_of(data), dataset(MIXED, 3, seed=1).x, dataset(MIXED, 9, seed=2).x
    y = np.append(data.y, posterior.predict(more)[0])
    refitted = posterior_of(data._replace(x=np.vstack([data.x, more]), y=y, noise=np.full(28, np.nan)))
    fantasized = posterior.fantasize(more, np.zeros(3))
    np.testing.assert_allclose(fantasized.predict(queries), refitted.predict(queries), atol=1e-6)


def test_leaving_one_out_equals_fitting_without_it():
    data = dataset(MIXED)
    others = posterior_of(data._replace(x=data.x[:-1], y=data.y[:-1], noise=data.noise[:-1]))
    mean, std = others.predict(data.x[-1:])
    left_mean, left_variance = posterior_of(data).leave_one_out(data.y)
    assert (left_mean[-1], left_variance[-1]) == pytest.approx((mean[0], std[0] ** 2 + data.noise[-1]), abs=1e-8)


class Known:
    noise = 0.0

    def __init__(self, mean, std):
        self.moments = np.array([mean]), np.array([std])

    def differentiate(self, x):
        return *self.moments, None


@pytest.mark.parametrize("objectives", [2, 3, 4])
def test_expected_hypervolume_improvement_agrees_with_sampling(objectives):
    rng, corner = np.random.default_rng(objectives), np.full(objectives, 1.2)
    front = moocore.filter_dominated(rng.random((12, objectives)))
    boxes = undominated_boxes(front, corner)
    term = hypervolume_improvement([Known(0.4, 0.3)] * objectives, boxes, np.ones(len(boxes.lower)))
    results = 0.4 + 0.3 * rng.standard_normal((4000, objectives))
    gains = [moocore.hypervolume(np.vstack([front, y]), corner) for y in results] - np.float64(
        moocore.hypervolume(front, corner)
    )
    assert np.exp(term(np.zeros((1, 1)))[0][0]) == pytest.approx(gains.mean(), abs=4 * gains.std() / len(gains) ** 0.5)


@pytest.mark.parametrize("shape", [*(Shape(bend, margin=0.3) for bend in (1e3, 1.0, 0.1, 0.01)), *TWO_SIDED])
def test_a_warp_keeps_the_order_and_can_be_undone(shape):
    y = np.array([-3.0, -2.9, -1.0, 0.0, 4.0, 1e3, 1e9])
    warp, probes = Warp.of(y, shape), np.array([-4.0, *y])
    assert (np.diff(warp(probes)) > 0).all()
    np.testing.assert_allclose(warp.invert(warp(probes)), probes, rtol=1e-6, atol=1e-5)
