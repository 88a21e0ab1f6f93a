"""Explicit weights, and dense layers as functions of them.

Every weight has a leading axis: of length 1 if all tasks share it, else one entry a task.
Its name is `<layer>.<part>`.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from taskloom.core.tensors.randomness import Random

Weights = dict[str, Tensor]


def new_dense(name: str, inputs: int, outputs: int, random: Random, gain: float = 1.0) -> Weights:
    """Drawn as `torch.nn.Linear` draws them, times `gain`."""
    bound = gain * inputs**-0.5
    return {
        f"{name}.weight": random.uniform(1, inputs, outputs, low=-bound, high=bound),
        f"{name}.bias": random.uniform(1, 1, outputs, low=-bound, high=bound),
    }


def dense(weights: Weights, name: str, x: Tensor) -> Tensor:
    """`x[T, N, inputs]` to `[T, N, outputs]`. Shared weights take any leading axes."""
    weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    if weight.shape[0] == 1:
        return torch.nn.functional.linear(x, weight.squeeze(0).T, bias.flatten())
    return torch.baddbmm(bias, x, weight)


def new_network(name: str, widths: Sequence[int], random: Random, gain: float = 1.0) -> Weights:
    """Dense layers through `widths`; `gain` scales the last."""
    weights: Weights = {}
    for index, (inputs, outputs) in enumerate(pairwise(widths)):
        is_last = index == len(widths) - 2
        weights |= new_dense(f"{name}{index}", inputs, outputs, random, gain if is_last else 1.0)
    return weights


def network(weights: Weights, name: str, x: Tensor) -> Tensor:
    """The layers of `new_network`, with SiLU between them."""
    x = dense(weights, f"{name}0", x)
    index = 1
    while f"{name}{index}.weight" in weights:
        x = dense(weights, f"{name}{index}", torch.nn.functional.silu(x))
        index += 1
    return x


def layer_of(name: str) -> str:
    return name.rpartition(".")[0]


def safe_norm(squared: Tensor) -> Tensor:
    """The root of a sum of squares, with a finite gradient at zero."""
    return (squared + 1e-12).sqrt()
