"""The quick convolutional blocks against plain `torch.nn` modules."""

import pytest
import torch
from torch import nn
from torch.func import functional_call

from taskloom.core.methods.backbones.conv4 import Conv4
from taskloom.core.tensors.batch import ExampleBatch
from taskloom.core.tensors.randomness import Random
from taskloom.spec import methods

TASKS, IMAGES, FILTERS = 3, 4, 8
INPUTS = (18, 22, 3)  # Odd sides appear after the first pooling.


def reference(norm):
    layers = []
    for inputs in (INPUTS[2], FILTERS, FILTERS, FILTERS):
        normalise = nn.GroupNorm(4, FILTERS) if norm == "group" else nn.BatchNorm2d(FILTERS)
        convolve = nn.Conv2d(inputs, FILTERS, 3, padding=1, bias=False)
        layers.append(nn.Sequential(convolve, normalise, nn.ReLU(), nn.MaxPool2d(2)))
    return nn.Sequential(*layers).double()


def apply_reference(network, weights, task, images):
    named = {}
    for index in range(4):
        named[f"{index}.0.weight"] = weights[f"stage{index}.weight"][task].permute(0, 3, 1, 2)
        named[f"{index}.1.weight"] = weights[f"stage{index}_norm.gain"][task]
        named[f"{index}.1.bias"] = weights[f"stage{index}_norm.shift"][task]
    return functional_call(network, named, images.permute(0, 3, 1, 2)).flatten(1)


def build(norm, owners):
    """Gains of both signs, and images with the blank areas that make pooling tie."""
    random = Random(0)
    backbone = Conv4(methods.Conv4(kind="conv4", filters=FILTERS, norm=norm), INPUTS)
    weights = {
        name: random.normal(owners, *weight.shape[1:]).double().requires_grad_()
        for name, weight in backbone.initial(random).items()
    }
    x = random.normal(TASKS, IMAGES, *INPUTS).double()
    x[:, :, :6] = -1
    return backbone, weights, x.requires_grad_()


def features(backbone, weights, x):
    return backbone(weights, ExampleBatch(x, x.new_empty(0)))


def derivatives(output, weights, x):
    first = torch.autograd.grad(output.sin().sum(), list(weights.values()), create_graph=True)
    size = sum(gradient.square().sum() for gradient in first)
    *second, of_images = torch.autograd.grad(size, [*weights.values(), x])
    # Where pooling ties, any of the equal pixels may take the gradient.
    return output, first, second, of_images[:, :, 8:]


@pytest.mark.parametrize(
    ("norm", "owners"),
    [("batch", 1), ("group", 1), ("group", TASKS), ("transductive", 1), ("transductive", TASKS)],
)
def test_features_and_two_derivatives_match(norm, owners):
    backbone, weights, x = build(norm, owners)
    network = reference(norm)
    if norm == "batch":
        expected = apply_reference(network, weights, 0, x.flatten(0, 1)).view(TASKS, IMAGES, -1)
    else:
        each = [apply_reference(network, weights, task % owners, x[task]) for task in range(TASKS)]
        expected = torch.stack(each)
    found = features(backbone, weights, x)
    torch.testing.assert_close(derivatives(found, weights, x), derivatives(expected, weights, x))
    with torch.no_grad():
        torch.testing.assert_close(features(backbone, weights, x), expected)


def test_measured_statistics_match_batch_norm_in_evaluation():
    backbone, weights, x = build("batch", 1)
    network = reference("batch")
    with torch.no_grad():
        fixed = weights | backbone.statistics(weights, ExampleBatch(x, x))
        torch.testing.assert_close(features(backbone, fixed, x), features(backbone, weights, x))
    for index, block in enumerate(network.eval()):
        block[1].running_mean, block[1].running_var = fixed[f"stage{index}_norm.statistics"]
    others = x[:1, :2] + 0.5
    expected = apply_reference(network, weights, 0, others[0])[None]
    found = features(backbone, fixed, others)
    torch.testing.assert_close(derivatives(found, weights, x), derivatives(expected, weights, x))
