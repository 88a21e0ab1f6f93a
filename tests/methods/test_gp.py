"""The Gaussian process against scikit-learn's, on cases that both can express."""

import math

import numpy as np
import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern

from taskloom.core.methods.direct.gp.kernel import Kernel
from taskloom.core.methods.direct.gp.new_task import NewTask, Posterior, Rows
from taskloom.core.methods.direct.gp.padded import Padded
from taskloom.core.methods.direct.gp.population import Population, outlook

NOISE = 0.05
SHARED = {"constant": 0.7, "linear": 0.3, "smooth": 1.5, "rough": 0.3, "lengths": [0.8, 2.0]}
OWN = {"constant": 0.2, "linear": 0.05, "smooth": 0.4, "rough": 0.1, "lengths": [1.5, 0.6]}
SLOPE = 0.5
rng = np.random.default_rng(0)
X, QUERY = rng.normal(size=(24, 2)), rng.normal(0, 1.5, (9, 2))
Y = np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.2, len(X))


def ours(name, constant, linear, smooth, rough, lengths):
    scales = [[SLOPE] * len(lengths), [1 / each for each in lengths]]
    return {
        f"{name}.sizes": torch.from_numpy(np.log([constant, linear, smooth, rough])),
        f"{name}.scales": torch.from_numpy(np.log(scales)),
    }


def theirs(constant, linear, smooth, rough, lengths):
    curved = smooth * Matern(lengths, nu=2.5) + rough * Matern(np.divide(lengths, 5**0.5), nu=0.5)
    return constant + linear * SLOPE**2 * DotProduct(1e-12) + curved


def regressor(kernel, x, y):
    return GaussianProcessRegressor(kernel, alpha=NOISE, optimizer=None).fit(x, y)


def population(sizes):
    """The rows in tasks of these sizes, with rubbish for padding. Every input is inducing."""
    used = torch.arange(max(sizes)) < torch.tensor(sizes)[:, None]
    x, y = (torch.full((*used.shape, width), 9.0, dtype=torch.double) for width in (2, 1))
    x[used], y[used] = torch.from_numpy(X), torch.from_numpy(Y[:, None])
    kernels = ours("shared", **SHARED) | ours("own", **OWN)
    kernels["noise"] = torch.tensor(math.log(NOISE), dtype=torch.double)
    return Population(kernels, Padded(x, y, used), torch.from_numpy(X))


def test_the_kernel_is_a_constant_a_linear_and_two_matern_terms():
    kernel, x = Kernel(ours("shared", **SHARED), "shared"), torch.from_numpy(X)
    np.testing.assert_allclose(kernel(x, torch.from_numpy(QUERY)), theirs(**SHARED)(X, QUERY))
    np.testing.assert_allclose(kernel.diagonal(x), theirs(**SHARED).diag(X))


def test_one_known_task_is_an_ordinary_gaussian_process():
    oracle, fitted = regressor(theirs(**SHARED) + theirs(**OWN), X, Y), population([len(X)])
    constant = len(X) / 2 * math.log(2 * math.pi)
    assert -fitted.surprise() - constant == pytest.approx(oracle.log_marginal_likelihood(), 1e-4)
    known = outlook(fitted.summary(), torch.from_numpy(QUERY))
    np.testing.assert_allclose(
        known.mean + known.departures[:, 0], oracle.predict(QUERY), atol=1e-3
    )


@pytest.mark.parametrize("left_out", [None, 1])
def test_the_shared_function_of_unequal_tasks_follows_the_dense_formulas(left_out):
    """Rasmussen and Williams 2006, equations 2.23 and 2.24, over all the rows at once."""
    sizes = [10, 6, 8]
    task = np.repeat(np.arange(3), sizes)
    x, y, task = (each[task != left_out] for each in (X, Y, task))
    shared, own = theirs(**SHARED), theirs(**OWN)
    covariance = shared(x) + own(x) * (task[:, None] == task) + NOISE * np.eye(len(x))
    gain = np.linalg.solve(covariance, shared(x, QUERY)).T
    marked = None if left_out is None else torch.arange(3) == left_out
    known = outlook(population(sizes).summary(marked), torch.from_numpy(QUERY))
    np.testing.assert_allclose(known.mean, gain @ y, atol=1e-3)
    doubt = np.diag(shared(QUERY) - gain @ shared(x, QUERY))
    np.testing.assert_allclose(known.doubt, doubt, atol=1e-3)


def test_with_no_departures_a_new_task_is_an_ordinary_process_around_the_shared_mean():
    def mean(x):
        return 2 - x[:, 0]

    def rows(x):
        ones = torch.ones(1, len(x), dtype=torch.double)
        means = torch.from_numpy(mean(x))[None, :, None]
        return Rows(torch.from_numpy(x)[None], ones, 0 * means, NOISE * ones, means)

    one = torch.tensor(1.0, dtype=torch.double)
    # With very many degrees of freedom, a Student-t process is Gaussian.
    given = {"freedom": 12 * one, "typical": one, "oddness": one.new_zeros(1)}
    prior = NewTask(NewTask.initial(1, one, one) | ours("new", **OWN) | given)
    used = torch.ones(1, len(X), dtype=torch.bool)
    oracle = regressor(theirs(**OWN), X, Y - mean(X))
    expected, std = oracle.predict(QUERY, return_std=True)
    posterior = Posterior(prior, rows(X), torch.from_numpy(Y)[None, :, None], used)
    predicted = posterior.predict(rows(QUERY))
    np.testing.assert_allclose(predicted.outputs.flatten(), mean(QUERY) + expected, atol=1e-5)
    np.testing.assert_allclose(predicted.variance.flatten(), std**2 + NOISE, rtol=5e-3)
