from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.linalg import fractional_matrix_power
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import NearestCentroid

from taskloom.core.episodes.splits import Splits
from taskloom.core.methods.whitening import Spread, whitened
from taskloom.core.scoring.baselines import fit_baselines, simple
from taskloom.core.scoring.baselines.simple import Geometry
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from tests.core.samples import blobs, lines, resolved


def tasks_of(dataset, size):
    batch = Splits(resolved(dataset), dataset).known.train.sample(4, size, Random(0))
    root = batch.support.x.shape[-1] ** 0.5
    arrays = [batch.support.x / root, batch.support.y, batch.query.x / root]
    return Geometry.of(batch), list(zip(*(each.double().numpy() for each in arrays), strict=True))


@pytest.mark.parametrize(
    ("ours", "oracle"),
    [
        (lambda tasks: simple.ridge(tasks, 0.1), Ridge(0.1)),
        (
            lambda tasks: simple.gaussian_process(tasks, 0.7, 0.1, 3),
            GaussianProcessRegressor(RBF(0.7) + ConstantKernel(3), alpha=0.1, optimizer=None),
        ),
    ],
)
def test_regression_baselines_agree_with_scikit_learn(ours, oracle):
    geometry, tasks = tasks_of(lines(), Size(1, 8, 6))
    expected = [oracle.fit(x, y[:, 0]).predict(query) for x, y, query in tasks]
    np.testing.assert_allclose(ours(geometry)[..., 0], expected, atol=1e-3)


def test_nearest_mean_agrees_with_scikit_learn():
    geometry, tasks = tasks_of(blobs(), Size(5, 3, 10))
    expected = [NearestCentroid().fit(x, y.argmax(1)).predict(query) for x, y, query in tasks]
    np.testing.assert_array_equal(simple.nearest_mean(geometry, False).argmax(-1), expected)


@pytest.mark.parametrize("shots", [1, 5])
@pytest.mark.parametrize("cost", [1, 100])
def test_logistic_regression_agrees_with_scikit_learn(shots, cost):
    geometry, tasks = tasks_of(blobs(), Size(5, shots, 10))
    oracle = LogisticRegression(alpha=1 / cost, tol=1e-8, max_iter=1000)
    expected = [oracle.fit(x, y.argmax(1)).predict_proba(query) for x, y, query in tasks]
    np.testing.assert_allclose(simple.logistic(geometry, cost).softmax(-1), expected, atol=0.02)


def test_whitening_is_by_the_shrunk_covariance_within_classes():
    dataset = blobs()
    dataset = replace(dataset, x=dataset.x @ np.random.default_rng(0).normal(size=(12, 12)))
    train = Splits(resolved(dataset), dataset).known.train
    x = train.x.double().numpy()
    within = (x.reshape(-1, 20, 12) - x.reshape(-1, 20, 12).mean(1, keepdims=True)).reshape(-1, 12)
    covariance = within.T @ within
    shrunk = 0.6 * covariance + 0.4 * np.diag(covariance.diagonal())
    expected = (x - x.mean(0)) @ fractional_matrix_power(shrunk, -0.5)
    found = whitened(Spread.of(train, 12, Random(0)).whitening(0.4), train.x).double().numpy()
    first, second = (each @ each.T / np.square(each).sum() for each in (found, expected))
    np.testing.assert_allclose(first, second, atol=1e-6)


def errors_of_baselines(dataset, shots):
    splits = Splits(resolved(dataset, episode={"shots": shots}), dataset)
    draw = splits.test.draw(300, Size(1, shots, 20), Random(0))
    fitted = fit_baselines(splits.known)
    return draw, {name: draw.problem.error(draw.answered_by(each)) for name, each in fitted.items()}


def test_the_mixed_model_is_near_the_best_possible_on_data_of_its_own_kind():
    draw, errors = errors_of_baselines(lines([30] * 80, noise=10), shots=2)
    tasks = draw.batch()
    support, query = (
        torch.stack([torch.ones_like(side.x[..., 0]), side.x[..., 0] - 500], -1)
        for side in (tasks.support, tasks.query)
    )
    mean, spread = torch.tensor([[1000.0], [2]]).double(), torch.tensor([50.0, 1]).double().diag()
    gain = (
        spread**2 @ support.mT @ (support @ spread**2 @ support.mT + 100 * torch.eye(2)).inverse()
    )
    bayes = query @ (mean + gain @ (tasks.support.y - support @ mean))
    least = float((bayes - tasks.query.y).square().mean())
    assert errors["mixed_model"] == pytest.approx(least, rel=0.15)
    assert errors["mixed_model"] < 0.7 * errors["ridge"]


def test_boosting_learns_a_shape_that_all_tasks_share():
    dataset = lines([30] * 40)
    steps = 40.0 * (np.sin(dataset.x[:, 0] / 5) > 0) + dataset.unit
    _, errors = errors_of_baselines(replace(dataset, y=steps), shots=3)
    assert errors["boosting"] < 0.25 * min(errors["gaussian_process"], errors["mixed_model"])
