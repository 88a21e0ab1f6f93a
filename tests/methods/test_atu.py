from itertools import permutations

import pytest
import torch

from taskloom.core.methods.probe import LearnerProbe, hardness
from taskloom.core.tensors.emd import emd
from taskloom.core.tensors.randomness import Random
from taskloom.spec.methods import Atu
from tests.methods.small import Small, gradients

UPSAMPLERS = [
    ("regression", "pointset"),
    ("regression", "process"),
    ("regression", "function"),
    ("table", "transform"),
    ("images", "transform"),
    ("table", "residual"),
    ("images", "residual"),
]
TERMS = {"loss": {"similarity_weight": 0}, "similarity": {"loss_weight": 0}}


@pytest.mark.parametrize("size", [1, 2, 5, 6])
def test_emd_and_its_gradient_match_brute_force(size):
    first, second = Random(size).normal(2, 3, size, 2).double()
    first.requires_grad_()
    orders = torch.tensor(list(permutations(range(size))))
    expected = (first[:, None] - second[:, orders]).norm(dim=-1).mean(-1).amin(1)
    found = emd(first, second)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(e.sum(), first) for e in (found, expected)))


def off_the_start(small):
    """A steering network starts where its EMD is least."""
    random = Random(1)
    weights = small.augmenter.optimizer.weights
    return {name: each + 0.02 * random.normal(*each.shape) for name, each in weights.items()}


def proposal(small, weights):
    return small.augmenter.generator.propose(weights, small.known.train, Random(2))


def assert_moves(loss_of, weights, *, downhill=True):
    found = gradients(loss_of, weights)
    length = torch.cat([each.flatten() for each in found.values()]).norm()
    assert 0 < length < torch.inf
    moved = {name: weight - 2e-3 * found[name] / length for name, weight in weights.items()}
    assert not downhill or loss_of(moved) < loss_of(weights)


@pytest.mark.parametrize(("form", "upsampler"), UPSAMPLERS)
def test_the_emd_alone_moves_the_upsampler(form, upsampler):
    small = Small(form, "r2d2", f"tu:{upsampler}")
    assert_moves(lambda weights: proposal(small, weights)[1], off_the_start(small))


def test_the_consistency_term_alone_moves_pointset():
    with_term, without = (
        Small(
            "regression",
            "r2d2",
            {"kind": "tu", "upsampler": "pointset", "warmup": 0, "consistency_weight": weight},
        )
        for weight in (1.0, 0.0)
    )
    assert_moves(
        lambda weights: proposal(with_term, weights)[1] - proposal(without, weights)[1],
        off_the_start(without),
    )


@pytest.mark.parametrize(("form", "upsampler"), UPSAMPLERS)
@pytest.mark.parametrize("learner", [{"kind": "maml", "inner_steps": 1}, "r2d2"], ids=str)
@pytest.mark.parametrize("term", TERMS)
def test_each_adversarial_term_alone_moves_the_upsampler(form, upsampler, learner, term):
    small = Small(form, learner, f"atu:{upsampler}")
    spec = Atu(kind="atu", relative_loss=False, **TERMS[term])
    assert_moves(
        lambda weights: -hardness(spec, small.probe, proposal(small, weights)[0]),
        off_the_start(small),
        # An inner gradient through ReLU and pooling jumps, so no finite step is sure to descend.
        downhill=form != "images" or learner == "r2d2",
    )


@pytest.mark.parametrize(("form", "upsampler"), UPSAMPLERS)
def test_no_term_reaches_the_learner_and_the_learner_never_reaches_the_upsampler(form, upsampler):
    small = Small(form, "maml", f"atu:{upsampler}")
    augmenter, random = small.augmenter, Random(0)

    def atu_loss(weights):
        own = {name: each.requires_grad_() for name, each in off_the_start(small).items()}
        return augmenter.loss(own, LearnerProbe(small.learner, weights), random)

    assert not any(each.any() for each in gradients(atu_loss, small.weights).values())
    before = augmenter.optimizer.adam.weights
    augmenter.learn(small.probe, random)
    assert not augmenter.optimizer.adam.weights.equal(before)
    assert not any(t.requires_grad for t in augmenter(small.tasks(4), small.probe, random).tensors)


@pytest.mark.parametrize("similarity", ["cosine", "inner"])
def test_the_adversarial_loss_is_equation_4(similarity):
    small = Small("regression", {"kind": "maml", "inner_steps": 1, "inner_lr": 0.1})
    weights, tasks = small.in_float64()
    task = tasks[:1]

    def error(at, examples):
        return (small.learner.predict(at, {}, examples).outputs - examples.y).square().mean()

    slopes = [gradients(lambda at, e=e: error(at, e), weights) for e in (task.support, task.query)]
    adapted = {name: weight - 0.1 * slopes[0][name] for name, weight in weights.items()}
    support, query = (torch.cat([g.flatten() for g in each.values()]) for each in slopes)
    alike = support @ query / (support.norm() * query.norm() if similarity == "cosine" else 1)
    spec = Atu(
        kind="atu", loss_weight=2, similarity_weight=3, relative_loss=False, similarity=similarity
    )
    found = hardness(spec, LearnerProbe(small.learner, weights), task)
    torch.testing.assert_close(found, 2 * error(adapted, task.query) - 3 * alike)
