"""Deep kernel transfer (Patacchiola et al. 2020), beside a fixed kernel and with a learned mean.

The backbone gives each row a prior mean and an embedding. A Gaussian process then fits what the
mean misses on the support. Training maximises the likelihood of the query.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from taskloom.core.methods import kernel_head
from taskloom.core.methods.kernel_head import Inputs, matern, squared_gaps
from taskloom.core.methods.learners.learner import Learner, Parts
from taskloom.core.methods.learners.solved import SCALAR_SPEED
from taskloom.core.tensors.batch import ExampleBatch
from taskloom.core.tensors.predictive import Predictive
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights, dense, new_dense
from taskloom.spec import methods

EMBEDDING = 64
LEVELS = (*kernel_head.USUAL_LEVELS, 0.1, 0.1, kernel_head.USUAL_NOISE, 1.0, 0.02, 0.5)
"""At the start: of each kernel, then the noise, the logits' gain, and the two parts of `reach`."""


class Points(NamedTuple):
    plain: Tensor
    counts: Tensor
    embedding: Tensor
    mean: Tensor
    trend: Tensor
    """`[T, N, 1]`: a way in which tasks vary, each by its own amount."""


class DeepKernel(Learner):
    adapts_backbone = True  # So that it sees the inputs too, and not just their features.

    def __init__(self, spec: methods.DeepKernel, parts: Parts) -> None:
        super().__init__(parts)
        self.dropout, self.noise = spec.dropout, parts.noise

    def initial_head(self, backbone: Weights, random: Random) -> Weights:
        features, plain = self.backbone.features, self.shape.inputs[0] - self.shape.slots
        weights = new_dense("embedding", features, EMBEDDING, random)
        weights |= new_dense("trend", features, 1, random)
        if not self.problem.new_classes:
            outputs = self.problem.outputs(self.shape.size)
            weights |= new_dense("prior", features, outputs, random, gain=0.0)
        for name, count in (("head.levels", len(LEVELS)), ("head.scales", plain)):
            weights[name] = torch.zeros(1, count, device=random.device)
        return weights

    def adapt(self, weights: Weights, examples: ExampleBatch) -> Weights:
        x, y = kernel_head.thinned(examples.x), kernel_head.thinned(examples.y)
        support = self._points(weights, ExampleBatch(x, y))
        gram, noise = _kernel(weights, support, support), _levels(weights)[6]
        fitted = kernel_head.conditioned(self.problem, gram, noise, support.mean, y)
        return fitted | support._asdict()

    def predict(self, weights: Weights, fitted: Weights, examples: ExampleBatch) -> Predictive:
        support, levels = Points(*(fitted[name] for name in Points._fields)), _levels(weights)
        query = self._points(weights, examples)
        cross = _kernel(weights, support, query) * (levels[7] if self.problem.categorical else 1)
        variance = levels[:5].sum() + levels[5] * query.trend.square() + levels[6]
        return kernel_head.posterior(self.problem, fitted, cross, query.mean, variance)

    def query_loss(self, predicted: Predictive, y: Tensor) -> Tensor:
        mean, variance = predicted
        if variance is None:
            return super().query_loss(predicted, y)
        return ((y - mean).square() / variance + (variance / kernel_head.JITTER).log()).mean((1, 2))

    def initial_gradient(self, weights: Weights, examples: ExampleBatch) -> Weights:
        features = self.backbone(weights, examples)
        return super().initial_gradient(weights, ExampleBatch(features, examples.y))

    def _points(self, weights: Weights, examples: ExampleBatch) -> Points:
        features = self.backbone(weights, examples)
        if self.noise and self.dropout:
            kept = self.noise.uniform(*features.shape) >= self.dropout
            features = features * (kept / (1 - self.dropout))
        has_prior = "prior.weight" in weights
        mean = dense(weights, "prior", features) if has_prior else torch.zeros_like(examples.y)
        plain, counts = Inputs.of(examples.x, self.shape.slots)
        embedding, trend = (dense(weights, name, features) for name in ("embedding", "trend"))
        return Points(plain * _positive(weights["head.scales"]), counts, embedding, mean, trend)


def _kernel(weights: Weights, support: Points, other: Points) -> Tensor:
    """`[T, S, N]`"""
    levels, rows = _levels(weights), max(1, support.embedding.shape[1])
    centred = support.embedding - support.embedding.sum(1, keepdim=True) / rows
    # One series of close analogues needs a finer scale than a diverse library does.
    reach = levels[8] + levels[9] * centred.square().mean(2, True).sum(1, True) / rows
    learned = matern(squared_gaps(support.embedding, other.embedding) / (4 * reach))
    fixed = kernel_head.input_kernels(Inputs(*support[:2]), Inputs(*other[:2])) @ levels[:4]
    return fixed + levels[4] * learned + levels[5] * support.trend @ other.trend.mT


def _levels(weights: Weights) -> Tensor:
    return _positive(weights["head.levels"][0]) * weights["head.levels"].new_tensor(LEVELS)


def _positive(weight: Tensor) -> Tensor:
    return (SCALAR_SPEED * weight).clamp(-6, 6).exp()
