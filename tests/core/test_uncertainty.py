"""The default model's intervals, and targets that span decades."""

from functools import cache

import numpy as np
import pytest
import torch

from taskloom.core.planning import resolve
from taskloom.core.problems.regression import Regression
from taskloom.core.tensors.predictive import Predictive
from taskloom.spec.errors import InputError
from tests.core.samples import curves, default_run, lines, quick_run, spec_for

pytestmark = pytest.mark.usefixtures("one_core")
BRIEF = {"train": {"folds": 2, "steps": 100, "validate_every": 50}, "augment": {"kind": "none"}}


def waves(noise):
    return lambda x, offset, rng: np.sin(2 * x + 6 * offset) + rng.normal(0, noise, x.shape)


@cache
def model(noise):
    return (
        default_run(curves(waves(noise), tasks=16), episode={"shots": 5}, **BRIEF).outcome().model
    )


def widths(noise, support, x):
    """Of the 90% interval, on average over tasks."""
    rng, found = np.random.default_rng(0), []
    for offset in np.linspace(0, 1, 10):
        y = waves(noise)(np.array(support), offset, rng)
        predicted = model(noise).predict(np.c_[support], y, np.c_[x])
        found.append(predicted.upper - predicted.lower)
    return np.mean(found, 0)


def test_intervals_widen_away_from_the_support():
    left = np.linspace(0.5, 0.7, 5)
    near, far = widths(0.05, left, [0.6, 2.9])
    now_far, now_near = widths(0.05, left + 2.3, [0.6, 2.9])
    assert far > 1.3 * now_near and now_far > 1.3 * near


def test_intervals_widen_away_from_the_training_inputs():
    """Even at the same distance from the support."""
    inside, outside = widths(0.05, np.linspace(3.6, 4, 5), [1.8, 5.8])
    assert outside > 1.2 * inside
    usual, beyond = widths(0.05, np.linspace(0, 4, 5), [2.5, 8])
    assert beyond > 2 * usual


def test_intervals_widen_with_the_noise():
    quiet, noisy = (widths(noise, np.linspace(0, 4, 10), [1, 2, 3]) for noise in (0.05, 0.5))
    assert (noisy > 2 * quiet).all()


def test_intervals_and_deviations_hold_on_new_tasks():
    new, inside, errors = curves(waves(0.5), tasks=100, rows=15, seed=1), [], []
    for x, y in zip(new.x.reshape(100, -1, 1), new.y.reshape(100, -1), strict=True):
        predicted = model(0.5).predict(x[:5], y[:5], x[5:])
        inside.append((predicted.lower <= y[5:]) & (y[5:] <= predicted.upper))
        errors.append((predicted.y - y[5:]) / predicted.std)
    assert 0.83 < np.mean(inside) < 0.97
    assert 0.75 < np.std(errors) < 1.25


def decades(x, offset, _):
    return 10 ** (offset + x)


@pytest.mark.parametrize(
    "sections",
    [{}, {"learner": {"kind": "r2d2"}, "data": {"target_scale": "log"}}],
    ids=["default", "stated"],
)
def test_a_target_over_decades_is_answered_in_its_units_and_never_below_zero(sections):
    outcome = default_run(curves(decades), **BRIEF | sections).outcome()
    assert any("log scale" in note for note in outcome.result.notes)
    x = np.linspace(0, 4, 21)
    y = decades(x, 0.4, None)
    for support in ([0, 5, 10, 15, 20], [20], [0, 1]):
        predicted = outcome.model.predict(x[support, None], y[support], x[:, None], level=0.99)
        assert (predicted.lower >= 0).all() and (predicted.lower <= predicted.y).all()
        assert (predicted.y <= predicted.upper).all() and np.isfinite(predicted.upper).all()
    predicted = outcome.model.predict(x[::5, None], y[::5], x[:, None])
    np.testing.assert_allclose(np.log10(predicted.y), np.log10(y), atol=0.3)


def test_a_log_scale_takes_zeros():
    counts = curves(lambda x, offset, rng: rng.poisson(10 ** (offset + x - 2)).astype(float))
    outcome = quick_run(counts, data={"target_scale": "log"}).outcome()
    predicted = outcome.model.predict([[0], [1], [3]], [0, 0, 30], [[0], [4]])
    assert 0 <= predicted.lower[0] <= predicted.y[0] < predicted.y[1] < predicted.upper[1] < 1e6


def test_a_log_scale_is_not_tried_on_a_narrow_target_and_refused_for_a_negative_one():
    signed = curves(waves(0.1))
    for dataset in (lines(), signed):
        assert resolve(spec_for(dataset), dataset).data.target_scale == "linear"
    with pytest.raises(InputError, match="0 or more") as refused:
        resolve(spec_for(signed, data={"target_scale": "log"}), signed)
    assert refused.value.field == "data.target_scale"


def test_on_a_log_scale_only_a_sure_prediction_passes_the_highest_target_seen():
    problem = Regression().fitted(torch.tensor([1.0, 10, 100]).double(), "log", scale=True)
    means = problem.scaled(torch.tensor([50.0, 1e4, 1e4]).double()).expand(2, 3)[..., None]
    variances = torch.tensor([9.0, 9, 1e-12]).expand(2, 3)[..., None]
    supports = problem.scaled(torch.tensor([5.0, 300]).double()).view(2, 1, 1)
    answers = problem.unscaled(problem.restrained(Predictive(means, variances), supports))
    np.testing.assert_allclose(answers.outputs[..., 0], [[50, 100, 1e3], [50, 300, 3e3]], 1e-3)


@pytest.mark.parametrize("responds", [0, 1])
def test_a_gaussian_process_fits_targets_that_vary_in_one_task_or_none(responds):
    dataset = curves(lambda x, offset, _: 5 + responds * (offset == offset.max()) * 10**x)
    for seed in range(2):
        run = quick_run(dataset, learner={"kind": "gp"}, augment={"kind": "none"}, seed=seed)
        predicted = run.outcome().model.predict([[1.0], [2.0]], [5, 5], [[1.5]])
        assert predicted.y == pytest.approx(5, abs=1)


def test_a_far_forecast_on_a_log_scale_stays_within_ten_times_the_data():
    dataset = curves(lambda x, offset, rng: 10 ** (offset + x))
    alone = {"learner": {"kind": "gp"}, "augment": {"kind": "none"}}
    model = quick_run(dataset, data={"target_scale": "log"}, **alone).outcome().model
    got = model.predict(dataset.x[:8], dataset.y[:8], [[2.0], [7.0]])
    assert got.y[1] == pytest.approx(10 * dataset.y.max(), rel=1e-3)
    near, far = got.upper / got.lower
    assert near < 1.1 and far > 5
