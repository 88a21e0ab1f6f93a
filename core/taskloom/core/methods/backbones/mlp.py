"""Multilayer perceptrons that run a whole batch of tasks, each with its own weights."""

from itertools import pairwise

import torch
from torch import Tensor

from taskloom.core.methods.backbones.backbone import Backbone
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights, dense, new_dense
from taskloom.spec import methods

ACTIVATIONS = {"relu": torch.relu, "silu": torch.nn.functional.silu}


class Mlp(Backbone):
    def __init__(self, spec: methods.Mlp, inputs: int) -> None:
        self.inputs, self.channels = inputs, spec.hidden
        self.features, self.widest = spec.hidden[-1], max(inputs, *spec.hidden)
        self.activation = ACTIVATIONS[spec.activation]

    def initial(self, random: Random) -> Weights:
        weights: Weights = {}
        for index, widths in enumerate(pairwise([self.inputs, *self.channels])):
            weights |= new_dense(f"stage{index}", *widths, random)
        return weights

    def stage(self, index: int, weights: Weights, hidden: Tensor) -> Tensor:
        return self.activation(dense(weights, f"stage{index}", hidden))


class IdentityMlp(Backbone):
    """Residual blocks that start at zero, so training begins from the raw features."""

    def __init__(self, spec: methods.Mlp, inputs: int) -> None:
        self.hidden, self.channels = spec.hidden, [inputs] * len(spec.hidden)
        self.features, self.widest = inputs, max(inputs, *spec.hidden)
        self.activation = ACTIVATIONS[spec.activation]

    def initial(self, random: Random) -> Weights:
        weights: Weights = {}
        for index, width in enumerate(self.hidden):
            weights |= new_dense(f"stage{index}", self.features, width, random)
            weights |= new_dense(f"stage{index}_out", width, self.features, random, gain=0.0)
        return weights

    def stage(self, index: int, weights: Weights, hidden: Tensor) -> Tensor:
        inner = self.activation(dense(weights, f"stage{index}", hidden))
        if (gain := weights.get(f"stage{index}.skip")) is not None:
            hidden = hidden * gain
        return hidden + dense(weights, f"stage{index}_out", inner)

    def skip_gains(self, layer: str, random: Random) -> Weights:
        return {f"{layer}.skip": torch.ones(1, 1, self.features, device=random.device)}
