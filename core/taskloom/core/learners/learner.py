"""What every learner offers, and the hooks through which regularizers reach it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from taskloom.core.backbones import Backbone
from taskloom.core.batch import Blend, ExampleBatch, TaskBatch, task_loss
from taskloom.core.randomness import Random
from taskloom.core.shapes import TaskShape
from taskloom.core.weights import Weights


class Hooks:
    """A regularizer overrides the hooks that it needs."""

    def initial(self, weights: Weights, random: Random) -> Weights:
        """Weights of its own, given the learner's."""
        return {}

    def freezes(self, name: str) -> bool:
        """Whether adaptation must leave this weight alone."""
        return False

    def weights(self, weights: Weights) -> Weights:
        """The weights to use for one training step."""
        return weights

    def activation(self, weights: Weights, stage: int, hidden: Tensor) -> Tensor:
        """A stage's output while adapting. A learner that adapts a head passes the last only."""
        return hidden

    def inner_gradient(self, gradient: Tensor) -> Tensor:
        return gradient

    def penalty(
        self, learner: Learner, weights: Weights, encoded: TaskBatch, fitted: Weights
    ) -> Tensor | None:
        """A scalar to add to the outer loss."""
        return None


@dataclass(frozen=True)
class Parts:
    shape: TaskShape
    backbone: Backbone
    hooks: Sequence[Hooks] = ()


class Learner(ABC):
    """Holds no weights and no task: `adapt` returns each task's fit, `predict` takes it."""

    adapts_backbone = False
    """If not, examples are encoded once, and `adapt` and `predict` see their features."""

    def __init__(self, parts: Parts) -> None:
        self.shape, self.backbone, self.hooks = parts.shape, parts.backbone, parts.hooks

    @abstractmethod
    def initial_head(self, backbone: Weights, random: Random) -> Weights:
        """Whatever it meta-learns besides the backbone."""

    @abstractmethod
    def adapt(self, weights: Weights, examples: ExampleBatch) -> Weights:
        """A fit to each task's encoded examples, with a leading task axis."""

    @abstractmethod
    def predict(self, weights: Weights, fitted: Weights, examples: ExampleBatch) -> Tensor:
        """Values or logits `[T, N, C]` for encoded examples."""

    @abstractmethod
    def initial_gradient(self, weights: Weights, examples: ExampleBatch) -> Weights:
        """Each task's loss gradient before adapting (ATU, eq. 4)."""

    def initial(self, random: Random) -> Weights:
        weights = self.backbone.initial(random)
        weights |= self.initial_head(weights, random)
        for hook in self.hooks:
            weights |= hook.initial(weights, random)
        return weights

    def encode(self, weights: Weights, batch: TaskBatch) -> TaskBatch:
        """Apply the part of the network that no task adapts."""
        if self.adapts_backbone:
            return batch
        support, query = batch.support, batch.query
        # In one pass, so that batch normalisation treats support and query alike.
        together = self.backbone(weights, replace(batch.pooled(), blend=_pooled_blend(batch)))
        features = together.split([support.y.shape[1], query.y.shape[1]], 1)
        return TaskBatch.of(features[0], support.y, features[1], query.y)

    def solve(self, weights: Weights, encoded: TaskBatch) -> Tensor:
        """Adapt to each support and predict its query."""
        return self.predict(weights, self.adapt(weights, encoded.support), encoded.query)

    def loss(self, weights: Weights, batch: TaskBatch) -> Tensor:
        """The outer loss (ATU, eq. 3) with every regularizer's penalty."""
        for hook in self.hooks:
            weights = hook.weights(weights)
        encoded = self.encode(weights, batch)
        fitted = self.adapt(weights, encoded.support)
        loss = task_loss(self.predict(weights, fitted, encoded.query), encoded.query.y).mean()
        for hook in self.hooks:
            if (penalty := hook.penalty(self, weights, encoded, fitted)) is not None:
                loss = loss + penalty
        return loss

    def perturbed(self, weights: Weights, stage: int, hidden: Tensor) -> Tensor:
        for hook in self.hooks:
            hidden = hook.activation(weights, stage, hidden)
        return hidden

    def perturbed_features(self, weights: Weights, features: Tensor) -> Tensor:
        channels = self.backbone.channels
        hidden = features.unflatten(-1, (-1, channels[-1]))
        return self.perturbed(weights, len(channels) - 1, hidden).flatten(-2)


def _pooled_blend(batch: TaskBatch) -> Blend | None:
    support, query = batch.support.blend, batch.query.blend
    if query is None:
        return None
    if support is None:
        support = Blend(batch.support.x, torch.zeros_like(batch.support.y[..., 0]), query.stage)
    partner = torch.cat([support.partner, query.partner], 1)
    return Blend(partner, torch.cat([support.weight, query.weight], 1), query.stage)


def cosine(first: Tensor, second: Tensor) -> Tensor:
    """`[T, N, F]` and `[T, M, F]` to `[T, N, M]`."""
    first, second = (torch.nn.functional.normalize(x, dim=-1, eps=1e-6) for x in (first, second))
    return first @ second.mT
