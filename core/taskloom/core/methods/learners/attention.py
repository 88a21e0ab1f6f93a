"""An attentive neural process (Kim et al. 2019) with a Bayesian linear head (Harrison et al. 2018).

Each row attends to the support, so its features can follow a task that is shifted in time or dose.
The head is solved in closed form on those features. It gives the variance, and it goes on learning
from supports far larger than those seen in training. Regression only.
"""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention, silu, softplus

from taskloom.core.methods.learners.learner import Learner, Parts
from taskloom.core.tensors.batch import ExampleBatch
from taskloom.core.tensors.predictive import Predictive
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights, dense, new_dense

WIDTH = 32
HEADS = 2
RANK = 8
"""Basis functions in the linear head."""
LEAST_NOISE = 1e-4
"""A variance, in scaled target units."""


class Attention(Learner):
    """y = mean(x) + basis(x) z + noise(x) e, where all three also depend on the support."""

    def __init__(self, spec: object, parts: Parts) -> None:
        super().__init__(parts)

    def initial_head(self, backbone: Weights, random: Random) -> Weights:
        features = self.backbone.features
        return (
            new_dense("token", features, WIDTH, random)
            | new_dense("target", 1, WIDTH, random)
            | new_dense("memory", WIDTH, 2 * WIDTH, random)
            | new_dense("question", features, WIDTH, random)
            | new_dense("own", features, WIDTH, random)
            | new_dense("update", WIDTH, features, random)
            | new_dense("family", features, 2 + RANK, random, gain=0.5)
        )

    def adapt(self, weights: Weights, examples: ExampleBatch) -> Weights:
        """What queries attend to, `[T, HEADS, S, 2 * WIDTH / HEADS]`, and the posterior of z."""
        features, y = self.perturbed_features(weights, examples.x), examples.y
        tokens = silu(dense(weights, "token", features) + dense(weights, "target", y))
        memory = _by_head(dense(weights, "memory", tokens))
        mean, basis, noise = _family(weights, memory, features)

        # Past the trained size, n rows count as sqrt(n * shots): their errors are not independent.
        noise = noise * max(1.0, y.shape[1] / self.shape.size.shots) ** 0.5
        basis, residual = basis.double(), (y - mean).double()
        weighted = (basis / noise).mT
        identity = torch.eye(RANK, dtype=basis.dtype, device=basis.device)
        covariance = torch.linalg.inv_ex(weighted @ basis + identity)[0]
        code = covariance @ (weighted @ residual)
        return {"memory.rows": memory, "head.weight": code, "head.covariance": covariance}

    def predict(self, weights: Weights, fitted: Weights, examples: ExampleBatch) -> Predictive:
        """The mean and the variance, each `[T, Q, 1]`."""
        mean, basis, noise = _family(weights, fitted["memory.rows"], examples.x)
        basis = basis.double()
        correction = basis @ fitted["head.weight"]
        doubt = (basis @ fitted["head.covariance"] * basis).sum(-1, keepdim=True)
        return Predictive(mean + correction.to(mean.dtype), noise + doubt.to(mean.dtype))

    def query_loss(self, predicted: Predictive, y: Tensor) -> Tensor:
        """`[T]`: the beta-NLL of Seitzer et al. 2022, with beta = 1/2.

        The plain likelihood neglects the rows that are hard to predict, which make up most of the
        squared error. Here each row is weighted by its standard deviation.
        """
        mean, variance = predicted
        assert variance is not None
        weight = variance.detach().sqrt()
        surprise = (y - mean).square() / variance + (variance / LEAST_NOISE).log()
        return (weight * surprise).mean((1, 2))


def _family(weights: Weights, memory: Tensor, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """At `features[T, N, F]`: the mean `[T, N, 1]`, basis `[T, N, RANK]` and noise variance."""
    questions = _by_head(dense(weights, "question", features))
    keys, values = memory.chunk(2, -1)
    answers = scaled_dot_product_attention(questions, keys, values)
    # Bounded, so that an unfamiliar support cannot move the features far.
    hidden = (dense(weights, "own", features) + answers.transpose(1, 2).flatten(2)).tanh()
    outputs = dense(weights, "family", features + dense(weights, "update", hidden))
    mean, basis, spread = outputs.split([1, RANK, 1], -1)
    return mean, basis, LEAST_NOISE + softplus(spread - 1).square()


def _by_head(x: Tensor) -> Tensor:
    """`[T, N, HEADS * C]` to `[T, HEADS, N, C]`."""
    return torch.unflatten(x, -1, (HEADS, -1)).transpose(1, 2)
