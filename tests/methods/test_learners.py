import numpy as np
import pytest
import torch
import torchopt
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestCentroid
from torch import nn

from taskloom.core.tensors.batch import ExampleBatch, TaskBatch
from taskloom.core.tensors.randomness import Random
from tests.methods.small import FITTING, Small, gradients

MAML = {"kind": "maml", "inner_steps": 3, "inner_lr": 0.2}
CM = {"kind": "cm", "weight": 1.0}
LAYERS = ("stage0", "stage1", "head")


@pytest.mark.parametrize(
    ("form", "learner", "regularizer"),
    [
        *(("regression", kind, each) for kind in (MAML, "r2d2") for each in (None, CM)),
        *(("table", kind, each) for kind in FITTING for each in (None, "cm")),
        *((form, MAML, "taml") for form in ("regression", "table")),
        *(("table", "meta_sgd", each) for each in ("meta_dropout", "meta_reg")),
        ("images", {"kind": "maml", "inner_steps": 1}, "cm"),
        ("images", "r2d2", "cm"),
    ],
    ids=str,
)
def test_the_meta_gradient_matches_finite_differences(form, learner, regularizer):
    small = Small(form, learner, "none", regularizer)
    weights, tasks = small.in_float64()
    found = gradients(lambda each: small.learner.loss(each, tasks), weights)
    random, nudge = Random(2), 1e-7
    for name, weight in weights.items():
        direction = random.normal(*weight.shape).double()
        up, down = (
            small.learner.loss(weights | {name: weight + step * direction}, tasks).item()
            for step in (nudge, -nudge)
        )
        expected = pytest.approx((up - down) / (2 * nudge), rel=1e-5, abs=1e-7)
        assert (found[name] * direction).sum().item() == expected, name


def torch_module(weights):
    layers = []
    for name in LAYERS:
        layer = nn.Linear(*weights[f"{name}.weight"].shape[1:])
        layer.weight.data = weights[f"{name}.weight"][0].T.clone()
        layer.bias.data = weights[f"{name}.bias"].flatten().clone()
        layers += [layer, nn.SiLU()]
    return nn.Sequential(*layers[:-1])


def torchopt_losses(module, tasks, criterion, cm):
    start = torchopt.extract_state_dict(module)

    def adapt(x, y):
        torchopt.recover_state_dict(module, start)
        optimizer = torchopt.MetaSGD(module, lr=MAML["inner_lr"])
        for _ in range(MAML["inner_steps"]):
            optimizer.step(criterion(module(x), y))
        return [torch.cat([layer.weight.flatten(), layer.bias]) for layer in module[::2]]

    for support_x, support_y, x, y in zip(*tasks.tensors, strict=True):
        to_query, to_support = adapt(x, y), adapt(support_x, support_y)
        loss = criterion(module(x), y)
        if cm:
            loss = loss + sum((a - b).norm() for a, b in zip(to_query, to_support, strict=True))
        yield loss / len(tasks), [layer.weight for layer in module[::2]]


@pytest.mark.parametrize("form", ["regression", "table"])
@pytest.mark.parametrize(("first_order", "cm"), [(False, None), (True, None), (False, CM)], ids=str)
def test_maml_agrees_with_torchopt(form, first_order, cm):
    small = Small(form, MAML | {"first_order": first_order}, "none", cm)
    weights, tasks = small.in_float64()
    module = torch_module(weights)
    initial = [layer.weight for layer in module[::2]]
    criterion = nn.MSELoss() if form == "regression" else nn.CrossEntropyLoss()
    expected = [torch.zeros_like(weight) for weight in initial]
    for loss, adapted in torchopt_losses(module, tasks, criterion, cm):
        # To first order, the meta-gradient is the gradient at the adapted weights.
        for total, part in zip(
            expected, torch.autograd.grad(loss, adapted if first_order else initial), strict=True
        ):
            total += part
    found = gradients(lambda each: small.learner.loss(each, tasks), weights)
    for name, gradient in zip(LAYERS, expected, strict=True):
        torch.testing.assert_close(found[f"{name}.weight"][0].T, gradient)


@pytest.mark.parametrize("shots", [3, 20], ids=["wide", "tall"])
@pytest.mark.parametrize("ways", [1, 3])
def test_r2d2_agrees_with_scikit_learn(shots, ways):
    learner = Small("table", {"kind": "r2d2", "ridge": 0.7, "calibrate": False}).learner
    random = Random(0)
    x, y, queries = (
        random.normal(2, *shape).double() for shape in ((shots, 8), (shots, ways), (5, 8))
    )
    found = learner.solve({}, TaskBatch.of(x, y, queries, y[:, :0])).outputs
    for task in range(2):
        expected = Ridge(0.7, fit_intercept=False).fit(x[task], y[task]).predict(queries[task])
        np.testing.assert_allclose(found[task], expected.reshape(5, ways), rtol=1e-9)


def test_protonet_agrees_with_scikit_learn():
    learner = Small("table", {"kind": "protonet", "metric": "euclidean"}).learner
    tasks = TaskBatch.of_classes(Random(0).normal(1, 4, 30, 8), shots=3)
    x, y, queries, _ = (tensor[0].numpy() for tensor in tasks.tensors)
    expected = NearestCentroid().fit(x, y.argmax(1)).predict(queries)
    assert learner.solve({}, tasks).outputs[0].argmax(1).tolist() == expected.tolist()


def test_meta_sgd_steps_each_weight_by_its_own_learned_rate():
    small = Small("regression", {"kind": "meta_sgd", "inner_steps": 1})
    weights, tasks = small.in_float64()
    slopes = small.learner.initial_gradient(weights, tasks.support)
    learned = gradients(lambda each: small.learner.loss(each, tasks), weights)
    for name, fitted in small.learner.adapt(weights, tasks.support).items():
        torch.testing.assert_close(fitted, weights[name] - weights[f"rate_{name}"] * slopes[name])
        assert learned[f"rate_{name}"].all()


def first_prediction(small, change_the_rest):
    learner, tasks = small.learner, small.tasks(1)
    weights = small.weights | learner.backbone.statistics(small.weights, small.tasks(4).pooled())
    x = tasks.query.x
    if change_the_rest:
        x = torch.cat([x[:, :1], 3 * x[:, 2:] + 1], 1)
    batch = TaskBatch(tasks.support, ExampleBatch(x, tasks.query.y[:, : x.shape[1]]))
    with torch.no_grad():
        return learner.solve(weights, learner.encode(weights, batch)).outputs[0, 0]


@pytest.mark.parametrize("form", ["table", "images"])
@pytest.mark.parametrize("learner", FITTING)
def test_by_default_a_prediction_ignores_the_other_queries(form, learner):
    small = Small(form, learner, "none", "meta_dropout")
    torch.testing.assert_close(first_prediction(small, True), first_prediction(small, False))


def test_attention_ignores_the_other_queries_and_the_order_of_the_support():
    small = Small("regression", "attention")
    torch.testing.assert_close(first_prediction(small, True), first_prediction(small, False))
    learner, (weights, tasks) = small.learner, small.in_float64()
    flipped = TaskBatch(ExampleBatch(tasks.support.x.flip(1), tasks.support.y.flip(1)), tasks.query)
    usual, other = (learner.solve(weights, learner.encode(weights, t)) for t in (tasks, flipped))
    torch.testing.assert_close(usual, other)
    assert (usual.variance > 0).all()


@pytest.mark.parametrize("learner", ["maml", "r2d2"])
def test_under_the_transductive_norm_it_depends_on_them(learner):
    small = Small("images", learner, backbone={"norm": "transductive"})
    assert (first_prediction(small, True) - first_prediction(small, False)).abs().max() > 1e-2
