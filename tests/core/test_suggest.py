import tracemalloc

import numpy as np
import pytest
import torch
from scipy.integrate import quad
from scipy.stats import norm

from taskloom.core.tensors.improvement import log_expected_improvement
from taskloom.spec.errors import InputError, LimitError
from tests.core.samples import blobs, curves, default_run, quick_run

pytestmark = pytest.mark.usefixtures("one_core")
GRID = np.linspace(0, 4, 201)[:, None]
ALONE = {"augment": {"kind": "none"}, "evaluate": {"episodes": 10}}


def peak(x, offset, rng=None):
    return np.exp(-((x - 1 - 2 * offset) ** 2))


@pytest.fixture(scope="module")
def model(one_core):
    return default_run(curves(peak, rows=12), learner={"kind": "gp"}, **ALONE).outcome().model


@pytest.mark.parametrize("lead", [3.0, 0.0, -1.0, -12.0, -200.0])
def test_expected_improvement_is_its_integral(lead):
    """Divided by the density at the best value, so that the integral does not round to zero."""
    share = quad(lambda t: t * np.exp((2 * lead * t - t * t) / 8), 0, 40, points=[0.1, 1])[0]
    found = log_expected_improvement(torch.tensor(lead), torch.tensor(2.0))
    assert float(found) == pytest.approx(np.log(share) + norm.logpdf(0, lead, 2), abs=1e-6)


@pytest.mark.parametrize("offset", [0.1, 0.9])
def test_a_few_rounds_find_the_peak_of_a_new_task(model, offset):
    rows, y = [0], peak(GRID[:, 0], offset)
    for _ in range(4):
        rows += model.suggest(GRID[rows], y[rows], GRID).rows
    assert len(set(rows)) == 5 and y[rows].max() > 0.99
    assert y[model.suggest(GRID[rows], y[rows], GRID, goal="minimize").rows] < 0.1


def test_one_row_is_the_best_by_what_predict_says(model):
    support = GRID[[20, 150]], [0.2, 0.4]
    answer = model.predict(*support, GRID)
    z = (answer.y - 0.4) / answer.std
    improvement = answer.std * (z * norm.cdf(z) + norm.pdf(z))
    assert model.suggest(*support, GRID).rows == [improvement.argmax()]
    assert model.suggest(*support, GRID, goal="learn").rows == [answer.std.argmax()]
    assert model.suggest([], [], GRID).rows == [model.predict([], [], GRID).y.argmax()]


@pytest.mark.parametrize("goal", ["maximize", "learn"])
def test_a_batch_from_many_candidates_is_varied_and_takes_little_memory(model, goal):
    x = np.random.default_rng(0).uniform(0, 4, (100_000, 1))
    tracemalloc.start()
    rows = model.suggest([[0.0]], [0.0], x, count=4, goal=goal).rows
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.diff(np.sort(x[rows, 0])).min() > 0.1 and most < 5 * x.nbytes


def test_repeats_and_measured_rows_come_last(model):
    rows = model.suggest([[2.0]], [0.9], [[2.0], [2.2], [2.2], [0.0]], count=4).rows
    assert set(rows[:2]) == {1, 3} and set(rows[2:]) == {0, 2}


def test_a_learner_with_no_variance_learns_far_from_its_support():
    model = quick_run(curves(peak), **ALONE).outcome().model
    assert model.suggest(GRID[:50:10], np.zeros(5), GRID, goal="learn").rows == [200]


def test_new_classes_can_only_be_learned():
    model = default_run(blobs(), learner={"kind": "whitened_mean"}, **ALONE).outcome().model
    x = blobs().x
    support, candidates = (x[[0, 20]], ["a", "b"]), x[1:20]
    [row] = model.suggest(*support, candidates, goal="learn").rows
    assert row == model.predict(*support, candidates).probabilities.max(1).argmin()
    with pytest.raises(InputError, match="two shared labels; use learn"):
        model.suggest(*support, candidates)


@pytest.mark.parametrize(
    ("options", "error", "reason"),
    [
        ({"count": 0}, InputError, "count: give from 1 to the number of candidates, 201"),
        ({"count": 202}, InputError, "number of candidates"),
        ({"count": 385}, LimitError, "at most 384"),
        ({"goal": "max"}, InputError, "maximize, minimize, learn"),
    ],
)
def test_what_cannot_be_suggested_is_refused(model, options, error, reason):
    with pytest.raises(error, match=reason):
        model.suggest([[1.0]], [0.5], GRID, **options)
