"""Meta-SGD (Li et al. 2017): MAML that also learns a step size for each weight."""

import torch
from torch import Tensor

from taskloom.core.methods.learners.maml import Maml, for_ways
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights


class MetaSgd(Maml):
    def initial_head(self, backbone: Weights, random: Random) -> Weights:
        head = super().initial_head(backbone, random)
        return head | {
            f"rate_{name}": torch.full_like(weight, self.spec.inner_lr)
            for name, weight in (backbone | head).items()
            if self.adapts(name)
        }

    def descend(self, weights: Weights, name: str, value: Tensor, gradient: Tensor) -> Tensor:
        rate = for_ways(name, weights[f"rate_{name}"], value.shape[-1])
        return torch.addcmul(value, rate, gradient, value=-1)
