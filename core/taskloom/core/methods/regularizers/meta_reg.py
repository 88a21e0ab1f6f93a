"""Meta-Reg on the weights (Yin et al. 2020): a Gaussian encoder that no task adapts."""

import torch
from torch import Tensor

from taskloom.core.methods.learners.learner import Learner
from taskloom.core.methods.regularizers.regularizer import Regularizer
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights, layer_of
from taskloom.spec import methods

ENCODER = "stage0"
INITIAL_SPREAD = 0.1
"""As a share of the initial weights' own."""


class MetaReg(Regularizer[methods.MetaReg]):
    def freezes(self, name: str) -> bool:
        return layer_of(name) == ENCODER

    def initial(self, weights: Weights, random: Random) -> Weights:
        log_spread = (INITIAL_SPREAD * weights[f"{ENCODER}.weight"].square().mean().sqrt()).log()
        # A skip connection would carry the inputs around the noise, so it gets noisy gains too.
        gains = self.backbone.skip_gains(ENCODER, random)
        return gains | {
            f"log_spread_{name}": torch.zeros_like(weight) + log_spread
            for name, weight in (weights | gains).items()
            if self.freezes(name)
        }

    def weights(self, weights: Weights) -> Weights:
        """One sample of the encoder, with its mean kept for the penalty."""
        drawn: Weights = {}
        for name in filter(self.freezes, weights):
            mean = drawn[f"mean_{name}"] = weights[name]
            if self.noise is not None:
                spread = weights[f"log_spread_{name}"].exp()
                drawn[name] = mean + spread * self.noise.normal(*mean.shape)
        return weights | drawn

    def penalty(
        self, learner: Learner, weights: Weights, encoded: TaskBatch, fitted: Weights
    ) -> Tensor:
        """The encoder's KL divergence from a standard normal."""
        divergences = []
        for name in filter(self.freezes, weights):
            mean, log_spread = weights[f"mean_{name}"], weights[f"log_spread_{name}"]
            divergences.append(((mean**2 + (2 * log_spread).exp() - 1) / 2 - log_spread).sum())
        return self.spec.weight * torch.stack(divergences).sum()
