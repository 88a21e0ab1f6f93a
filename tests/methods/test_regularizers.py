import math

import pytest
import torch
from torch.distributions import Categorical, Normal, kl_divergence

from taskloom.core.methods.assembly import build_learner
from taskloom.core.methods.regularizers import REGULARIZERS
from taskloom.core.methods.regularizers.taml import theil
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random
from tests.methods.small import FITTING, Small, gradients


def noisy(small):
    return build_learner(small.spec.network(), small.known.shape, Random(0))


def penalty(small, weights, tasks):
    learner = small.learner
    weights = learner.hooks[0].weights(weights)
    encoded = learner.encode(weights, tasks)
    fitted = learner.adapt(weights, encoded.support)
    return learner.hooks[0].penalty(learner, weights, encoded, fitted)


@pytest.mark.parametrize("kind", REGULARIZERS)
def test_noise_is_drawn_in_meta_training_alone(kind):
    small = Small("table", "maml", "none", kind)
    tasks, training = small.tasks(), noisy(small)
    still, drawn = (
        len({learner.loss(small.weights, tasks).item() for _ in range(2)})
        for learner in (small.learner, training)
    )
    assert still == 1
    assert drawn == (1 if small.spec.regularizers[0].compiles else 2)


@pytest.mark.parametrize("learner", FITTING)
def test_cm_is_zero_with_a_finite_gradient_where_query_and_support_agree(learner):
    small = Small("table", learner, "none", "cm")
    weights, tasks = small.in_float64()
    same = TaskBatch(tasks.support, tasks.support)
    assert penalty(small, weights, same) < 1e-5 < 1e-3 < penalty(small, weights, tasks)
    found = gradients(lambda each: penalty(small, each, same), weights)
    assert all(gradient.isfinite().all() for gradient in found.values())


def test_taml_is_the_entropy_after_adapting_less_that_before():
    small = Small("table", "maml", "none", {"kind": "taml", "weight": 2})
    weights, tasks = small.in_float64()
    before, after = (
        Categorical(logits=small.learner.predict(weights, fit, tasks.support).outputs)
        .entropy()
        .mean()
        for fit in ({}, small.learner.adapt(weights, tasks.support))
    )
    torch.testing.assert_close(penalty(small, weights, tasks), 2 * (after - before))


@pytest.mark.parametrize(
    ("losses", "index"), [([3.0, 3.0], 0), ([0.0, 0.0], 0), ([0.0, 0.0, 5.0], math.log(3))]
)
def test_the_theil_index_at_its_extremes(losses, index):
    assert theil(torch.tensor(losses)).item() == pytest.approx(index, abs=1e-6)


def test_drop_grad_keeps_the_mean_and_has_the_stated_variance():
    hook = noisy(Small("table", "maml", "none", {"kind": "drop_grad", "rate": 0.2})).hooks[0]
    factors = hook.inner_gradient(torch.full((100_000,), 3.0)) / 3
    assert (factors.mean().item(), factors.var().item()) == pytest.approx((1, 0.25), abs=0.01)


def test_meta_dropout_predicts_with_the_mean_of_its_noise():
    small = Small("table", "maml", "none", "meta_dropout")
    hidden = torch.ones(1, 50_000, 8)
    weights = small.weights | {"dropout0_1.bias": torch.linspace(-4, 4, 8).view(1, 1, 8)}
    drawn, mean = (each.perturbed(weights, 0, hidden) for each in (noisy(small), small.learner))
    torch.testing.assert_close(drawn.mean(1), mean[:, 0], atol=0.03, rtol=0)
    torch.testing.assert_close(small.learner.perturbed(small.weights, 0, hidden), hidden)


@pytest.mark.parametrize("learner", FITTING)
@pytest.mark.parametrize(
    ("kind", "own"), [("meta_dropout", "dropout1"), ("meta_reg", "log_spread")]
)
def test_their_own_weights_are_meta_learned_and_never_adapted(learner, kind, own):
    small = Small("table", learner, "none", kind)
    (weights, tasks), training = small.in_float64(), noisy(small)
    found = gradients(lambda each: training.loss(each, tasks), weights)
    fitted = training.adapt(weights, training.encode(weights, tasks).support)
    names = [name for name in weights if name.startswith(own)]
    assert names and all(found[name].any() and name not in fitted for name in names)


def test_meta_reg_freezes_its_encoder_and_pays_its_kl_divergence():
    small = Small("table", "meta_sgd", "none", {"kind": "meta_reg", "weight": 0.5})
    weights, tasks = small.in_float64()
    fitted = small.learner.adapt(weights, tasks.support)
    assert set(fitted) == {"stage1.weight", "stage1.bias", "head.weight", "head.bias"}
    assert {name for name in weights if name.startswith("rate_")} == {f"rate_{n}" for n in fitted}
    expected = sum(
        kl_divergence(
            Normal(weights[name], weights[f"log_spread_{name}"].exp()), Normal(0, 1)
        ).sum()
        for name in ("stage0.weight", "stage0.bias")
    )
    torch.testing.assert_close(penalty(small, weights, tasks), 0.5 * expected)


def test_no_input_gets_around_meta_regs_noise_by_the_skip_connection():
    small = Small("table", "protonet", "none", "meta_reg", backbone={"identity": True})
    training, tasks = noisy(small), small.tasks()
    # The blocks start at zero, so only the skip connection carries anything.
    first, second = (training.loss(small.weights, tasks) for _ in range(2))
    assert abs(first - second) > 1e-4
