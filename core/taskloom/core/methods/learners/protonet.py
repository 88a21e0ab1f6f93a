"""ProtoNet (Snell et al. 2017): a class is the mean of its examples' features."""

from dataclasses import replace

import torch
from torch import Tensor

from taskloom.core.methods.learners.learner import Parts
from taskloom.core.methods.learners.solved import SolvedHead
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.linear_algebra import cosine
from taskloom.core.tensors.weights import Weights
from taskloom.spec import methods

COSINE_SCALE = 10.0


class ProtoNet(SolvedHead):
    def __init__(self, spec: methods.ProtoNet, parts: Parts) -> None:
        super().__init__(spec, parts)
        self.metric, self.pairs = spec.metric, spec.pairs

    def fit(self, weights: Weights, features: Tensor, y: Tensor) -> Tensor:
        return class_means(features, y).mT

    def scores(self, weights: Weights, head: Tensor, features: Tensor) -> Tensor:
        scores = closeness(features, head.mT, self.metric)
        tempered = self.calibrate and self.metric == "euclidean"
        return scores * features.shape[-1] ** -0.5 if tempered else scores

    def task_loss(self, weights: Weights, encoded: TaskBatch, fitted: Weights) -> Tensor:
        """With `pairs`, each example should pick those of its class from all the task's others."""
        if not self.pairs:
            return super().task_loss(weights, encoded, fitted)
        examples = encoded.pooled()
        # After a ReLU all features point the same way, which leaves a cosine little room.
        examples = replace(examples, x=examples.x - examples.x.mean((0, 1)))
        logits = self.predict(weights, {"head.weight": examples.x.mT}, examples).outputs
        itself = torch.eye(logits.shape[1], dtype=torch.bool, device=logits.device)
        alike = (examples.y @ examples.y.mT).masked_fill(itself, 0)
        shares = alike / alike.sum(-1, keepdim=True).clamp_min(1e-6)
        return self.problem.loss(logits.masked_fill(itself, -1e9), shares)


def class_means(features: Tensor, y: Tensor) -> Tensor:
    """`[T, C, F]`"""
    return (y / y.sum(1, keepdim=True).clamp_min(1e-6)).mT @ features


def closeness(features: Tensor, means: Tensor, metric: str) -> Tensor:
    """`[T, N, C]`. The Euclidean form drops the term that is the same for every class."""
    if metric == "cosine":
        return COSINE_SCALE * cosine(features, means)
    return 2 * features @ means.mT - means.square().sum(-1).unsqueeze(1)
