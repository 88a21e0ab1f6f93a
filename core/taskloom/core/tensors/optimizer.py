"""Adam (Kingma and Ba 2015) as a pure function of one flat vector, so that it compiles."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from taskloom.core.tensors.weights import Weights

BETAS = (0.9, 0.999)
EPSILON = 1e-8


class Layout:
    """Where each named weight lies in the flat vector."""

    def __init__(self, weights: Weights) -> None:
        self.shapes = {name: weight.shape for name, weight in weights.items()}
        self._sizes = [weight.numel() for weight in weights.values()]

    def flatten(self, weights: Weights) -> Tensor:
        return torch.cat([weights[name].flatten() for name in self.shapes])

    def unflatten(self, flat: Tensor) -> Weights:
        parts = zip(self.shapes.items(), flat.split_with_sizes(self._sizes), strict=True)
        return {name: part.view(shape) for (name, shape), part in parts}

    def gradient(self, loss_of: Callable[[Weights], Tensor], flat: Tensor) -> tuple[Tensor, Tensor]:
        """The loss at `flat`, and its flat gradient."""
        weights = self.unflatten(flat.detach())
        leaves = [weight.requires_grad_() for weight in weights.values()]
        with torch.enable_grad():
            loss = loss_of(weights)
        gradients = torch.autograd.grad(loss, leaves, materialize_grads=True)
        return loss.detach(), torch.cat([gradient.flatten() for gradient in gradients])


class Adam(NamedTuple):
    weights: Tensor
    mean: Tensor
    variance: Tensor
    count: Tensor  # type: ignore[assignment]  # It hides `tuple.count`.

    @classmethod
    def start(cls, flat: Tensor) -> Adam:
        return cls(flat, torch.zeros_like(flat), torch.zeros_like(flat), flat.new_zeros(()))

    def step(self, gradient: Tensor, lr: float) -> Adam:
        count = self.count + 1
        mean = self.mean.lerp(gradient, 1 - BETAS[0])
        variance = self.variance.lerp(gradient * gradient, 1 - BETAS[1])
        spread = (variance / (1 - BETAS[1] ** count)).sqrt() + EPSILON
        weights = self.weights.addcdiv(mean, spread * (1 - BETAS[0] ** count), value=-lr)
        return Adam(weights, mean, variance, count)


class Optimizer:
    """Adam over named weights, for networks that are trained outside the compiled step."""

    def __init__(self, weights: Weights) -> None:
        self.layout = Layout(weights)
        self.adam = Adam.start(self.layout.flatten(weights))

    @property
    def weights(self) -> Weights:
        return self.layout.unflatten(self.adam.weights)

    def step(self, loss_of: Callable[[Weights], Tensor], lr: float) -> Tensor:
        loss, gradient = self.layout.gradient(loss_of, self.adam.weights)
        self.adam = self.adam.step(gradient, lr)
        return loss
