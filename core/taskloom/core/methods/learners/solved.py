"""The base of every learner whose head is solved for, on shared features."""

from abc import abstractmethod

import torch
from torch import Tensor

from taskloom.core.methods.learners.learner import Learner, Parts
from taskloom.core.tensors.batch import ExampleBatch
from taskloom.core.tensors.predictive import Predictive
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights
from taskloom.spec.methods import SolvedLearner

# Adam moves a weight by about the learning rate a step; a few scalars must travel much further.
SCALAR_SPEED = 10.0


class SolvedHead(Learner):
    def __init__(self, spec: SolvedLearner, parts: Parts) -> None:
        super().__init__(parts)
        self.calibrate = spec.calibrate

    @abstractmethod
    def fit(self, weights: Weights, features: Tensor, y: Tensor) -> Tensor:
        """The head `[T, F, C]` for `features[T, N, F]` and `y[T, N, C]`."""

    def scores(self, weights: Weights, head: Tensor, features: Tensor) -> Tensor:
        return features @ head

    def initial_head(self, backbone: Weights, random: Random) -> Weights:
        scaled = self.calibrate and self.problem.categorical
        return {"head.log_scale": torch.zeros(1, device=random.device)} if scaled else {}

    def adapt(self, weights: Weights, examples: ExampleBatch) -> Weights:
        features = self.perturbed_features(weights, examples.x)
        return {"head.weight": self.fit(weights, features, examples.y)}

    def predict(self, weights: Weights, fitted: Weights, examples: ExampleBatch) -> Predictive:
        scores = self.scores(weights, fitted["head.weight"], examples.x)
        return Predictive(scores * learned_factor(weights, "head.log_scale"))


def learned_factor(weights: Weights, name: str) -> Tensor | float:
    """A positive multiplier that starts at 1, and stays there if it is not learned."""
    return (SCALAR_SPEED * weights[name]).clamp(-9, 9).exp() if name in weights else 1.0
