"""ProtoNet (Snell et al. 2017): a class is the mean of its examples' features."""

from torch import Tensor

from taskloom.core.methods.learners.learner import Parts
from taskloom.core.methods.learners.solved import SolvedHead
from taskloom.core.tensors.linear_algebra import cosine
from taskloom.core.tensors.weights import Weights
from taskloom.spec import methods

COSINE_SCALE = 10.0


class ProtoNet(SolvedHead):
    def __init__(self, spec: methods.ProtoNet, parts: Parts) -> None:
        super().__init__(spec, parts)
        self.metric = spec.metric

    def fit(self, weights: Weights, features: Tensor, y: Tensor) -> Tensor:
        return class_means(features, y).mT

    def scores(self, weights: Weights, head: Tensor, features: Tensor) -> Tensor:
        scores = closeness(features, head.mT, self.metric)
        tempered = self.calibrate and self.metric == "euclidean"
        return scores * features.shape[-1] ** -0.5 if tempered else scores


def class_means(features: Tensor, y: Tensor) -> Tensor:
    """`[T, C, F]`"""
    return (y / y.sum(1, keepdim=True).clamp_min(1e-6)).mT @ features


def closeness(features: Tensor, means: Tensor, metric: str) -> Tensor:
    """`[T, N, C]`. The Euclidean form drops the term that is the same for every class."""
    if metric == "cosine":
        return COSINE_SCALE * cosine(features, means)
    return 2 * features @ means.mT - means.square().sum(-1).unsqueeze(1)
