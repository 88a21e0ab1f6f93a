"""The default generator of regression tasks: what it keeps of a real task, and of the data."""

from dataclasses import astuple, replace

import numpy as np
import pytest
import safetensors.numpy
import torch

from taskloom.core.episodes.real_tasks import sample_tasks
from taskloom.core.methods.direct.gp.kernel import Kernel
from taskloom.core.methods.probe import Probe, hardness
from taskloom.core.tensors.randomness import Random
from taskloom.spec.data import Column, Schema
from taskloom.spec.methods import Atu
from taskloom.spec.tasks import Examples, Task
from tests.core.samples import curves, lines, quick_run


def fitted(dataset, **augment):
    run = quick_run(dataset, learner=None, augment={"kind": "tu"} | augment)
    return run.outcome().upsampler, sample_tasks(run.spec, dataset, "train", 12, seed=0)


def pooled(tasks):
    x = np.concatenate([tasks.support_x, tasks.query_x], 1)[..., 0]
    return x, np.concatenate([tasks.support_y, tasks.query_y], 1)


def decades(x, offset, rng):
    return 10 ** (offset + x)


def test_waves_have_the_kernel_as_their_covariance():
    x, others = Random(0).normal(2, 6, 2).double()
    kernel = Kernel(Kernel.initial("k", 2, 0.0, x) | {"k.sizes": x.new_tensor([-1, -2, 0, 0])}, "k")
    waves = kernel.waves(x, others, 100_000, Random(1)).double()
    exact = kernel(x, x, torch.cdist(others, others).square())
    torch.testing.assert_close(waves @ waves.T, exact, atol=0.03, rtol=0)


@pytest.mark.parametrize("height", [decades, lambda x, offset, rng: np.abs(x - 4 * offset)])
def test_without_straying_it_gives_back_any_real_task(height):
    upsampler, real = fitted(curves(height))
    for at in range(3):
        copied = upsampler.upsample(real[at : at + 1], 1, 0, stray=0)
        (x, y), (real_x, real_y) = pooled(copied), pooled(real[at : at + 1])
        np.testing.assert_allclose(np.sort(x), np.sort(real_x), atol=1e-5)
        np.testing.assert_allclose(y[0, x.argsort()], real_y[0, real_x.argsort()], rtol=0.01)


def test_steps_at_different_times_give_single_steps_at_new_times():
    dataset = curves(lambda x, offset, rng: np.tanh(8 * (x - 1 - 2 * offset)), 20, rows=60)
    upsampler, _ = fitted(dataset)
    x = np.linspace(0, 4, 80)
    step = Task(Examples(x[:, None], np.tanh(8 * (x - 2))), Examples([], []))
    x, y = pooled(upsampler.upsample([step], 100, 0, shots=40, queries=40))
    y, x = np.take_along_axis(y, x.argsort(1), 1), np.sort(x)
    times = x[np.arange(100), (y > 0).argmax(1)]
    # A blend of an early step and a late one would linger half way.
    assert np.median((np.abs(y) < 0.4).mean(1)) < 0.1
    assert times.std() > 0.08


@pytest.mark.parametrize("with_patch", [True, False])
@pytest.mark.parametrize(
    ("height", "holds"),
    [
        (decades, lambda y: y.min() > 0.01 and 0.1 < (y < 30).mean() < 0.45),
        (lambda *each: -decades(*each), lambda y: y.max() < 0),
        (lambda x, *each: decades(x, *each) - 4, lambda y: (y < 0).mean() < 0.15),
        (lambda x, offset, rng: np.exp(-x * offset), lambda y: 0 < y.min() < y.max() <= 1),
        (lambda x, offset, rng: 1.0 * rng.poisson(x + offset), lambda y: set(y) < set(range(50))),
        (lambda x, offset, rng: (x + offset).clip(2, 4), lambda y: (y.min(), y.max()) == (2, 4)),
    ],
    ids=["decades", "negative", "less a background", "shares", "counts", "limits of detection"],
)
def test_values_are_such_as_the_data_has(height, holds, with_patch):
    upsampler, real = fitted(curves(height))
    x, y = pooled(upsampler.upsample(real if with_patch else None, 500, 0, stray=2))
    assert holds(y.ravel()) and 0 <= x.min() < x.max() <= 4


def test_a_patch_keeps_targets_that_training_never_had():
    upsampler, real = fitted(curves(lambda x, offset, rng: 1.0 * rng.poisson(x + offset)))
    real.support_y[:] = real.query_y[:] = -2.5
    assert upsampler.upsample(real, 4, 0, stray=0).query_y == pytest.approx(-2.5, abs=1e-4)


def test_further_rows_keep_a_task_s_level_and_its_fixed_inputs():
    dataset = lines()
    dataset.x[:, 1] = np.random.default_rng(0).normal(size=30)[dataset.unit]
    upsampler, real = fitted(dataset)
    real.support_y[:] = real.query_y[:] = 5000
    further = upsampler.upsample(real, 20, 0, queries=60, stray=0)
    assert further.query_y == pytest.approx(5000, abs=250)
    for tasks in (further, upsampler.upsample(None, 20, 0)):
        assert not np.ptp(tasks.query_x[..., 1], axis=1).any()
        assert np.ptp(tasks.query_x[..., 1]) > 1


def test_tasks_of_an_exact_family_stay_in_it():
    run = quick_run(None, learner=None, data={"tasks": 12}, augment={"kind": "tu", "warmup": 96})
    x, y = pooled(run.outcome().upsampler.upsample(None, 50, 0, shots=20, queries=20, stray=2))
    # Waves of any amplitude and phase, at the frequencies that the sine data has.
    waves = [f(w * x) for w in np.linspace(0.8, 1.2, 3) for f in (np.sin, np.cos)]
    basis = np.stack(waves, 2)
    left = y[..., None] - basis @ np.linalg.pinv(basis) @ y[..., None]
    assert np.median(left.std(1)) < 0.01 * y.std()


def test_it_fits_a_wide_table():
    narrow = lines([12] * 8)
    x = np.hstack([narrow.x, np.random.default_rng(0).normal(size=(96, 120))])
    columns = [Column(name=f"x{at}") for at in range(122)]
    wide = replace(narrow, x=x, schema=Schema(problem="regression", shape=[122], columns=columns))
    upsampler, real = fitted(wide, warmup=10)
    assert upsampler.upsample(real, 50, 0).query_y.mean() == pytest.approx(1000, abs=60)


def test_the_file_holds_no_row_of_the_data():
    dataset = lines()
    upsampler, _ = fitted(dataset)
    stored = safetensors.numpy.load(upsampler.to_bytes())
    [points] = [value for name, value in stored.items() if name.endswith("points")]
    rows = upsampler._coding.scaling.inputs(dataset.x).double()
    assert torch.cdist(torch.tensor(points), rows).min() > 1e-5
    assert all(np.isfinite(part).all() for part in astuple(upsampler.upsample(None, 9, 0)))


def test_an_adversary_gains_nothing_from_a_loss_that_no_learner_could_avoid():
    class Noisy(Probe):
        def loss(self, noise):
            return 3 * noise.square()

        def loss_and_gradients(self, batch):
            raise NotImplementedError

    noise, spec = torch.ones(4, requires_grad=True), Atu(kind="atu", similarity_weight=0)
    [lured] = torch.autograd.grad(hardness(spec, Noisy(), noise), noise)
    [told] = torch.autograd.grad(hardness(spec, Noisy(), noise, noise.square()), noise)
    assert lured.min() > 0.1 and told.abs().max() < 1e-6
