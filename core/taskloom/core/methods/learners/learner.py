"""What every learner offers, and the hooks through which regularizers reach it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from taskloom.core.episodes.known import TaskShape
from taskloom.core.methods.backbones import Backbone
from taskloom.core.tensors.batch import Blend, ExampleBatch, TaskBatch
from taskloom.core.tensors.predictive import Predictive
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights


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
    noise: Random | None = None
    """Given in meta-training alone."""


class Learner(ABC):
    """Holds no weights and no task: `adapt` returns each task's fit, `predict` takes it."""

    adapts_backbone = False
    """If not, examples are encoded once, and `adapt` and `predict` see their features."""

    def __init__(self, parts: Parts) -> None:
        self.shape, self.backbone, self.hooks = parts.shape, parts.backbone, parts.hooks
        self.problem = parts.shape.problem

    @abstractmethod
    def initial_head(self, backbone: Weights, random: Random) -> Weights:
        """Whatever it meta-learns besides the backbone."""

    @abstractmethod
    def adapt(self, weights: Weights, examples: ExampleBatch) -> Weights:
        """A fit to each task's encoded examples, with a leading task axis."""

    @abstractmethod
    def predict(self, weights: Weights, fitted: Weights, examples: ExampleBatch) -> Predictive:
        """A distribution over the target of each encoded example."""

    def initial_gradient(self, weights: Weights, examples: ExampleBatch) -> Weights:
        """Each task's loss gradient before adapting (ATU, eq. 4).

        The paper defines none for a solved head: this is that of a linear head at zero.
        """
        error = self.problem.slope_at_zero(examples.y)
        return {"head.weight": examples.x.mT @ error / examples.y.shape[1]}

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

    def solve(self, weights: Weights, encoded: TaskBatch) -> Predictive:
        """Adapt to each support and predict its query."""
        return self.predict(weights, self.adapt(weights, encoded.support), encoded.query)

    def query_loss(self, predicted: Predictive, y: Tensor) -> Tensor:
        """`[T]`. A learner that gives a variance needs a loss of its own."""
        return self.problem.loss(predicted.outputs, y)

    def task_loss(self, weights: Weights, encoded: TaskBatch, fitted: Weights) -> Tensor:
        """`[T]`: what meta-training lowers."""
        return self.query_loss(self.predict(weights, fitted, encoded.query), encoded.query.y)

    def loss(self, weights: Weights, batch: TaskBatch) -> Tensor:
        """The outer loss (ATU, eq. 3) with every regularizer's penalty."""
        for hook in self.hooks:
            weights = hook.weights(weights)
        encoded = self.encode(weights, batch)
        fitted = self.adapt(weights, encoded.support)
        loss = self.task_loss(weights, encoded, fitted).mean()
        for hook in self.hooks:
            if (penalty := hook.penalty(self, weights, encoded, fitted)) is not None:
                loss = loss + penalty
        return loss

    def perturbed(self, weights: Weights, stage: int, hidden: Tensor) -> Tensor:
        for hook in self.hooks:
            hidden = hook.activation(weights, stage, hidden)
        return hidden

    def perturbed_features(self, weights: Weights, features: Tensor) -> Tensor:
        if features.shape[-1] != self.backbone.features:
            return features  # A pooled readout is no stage's output.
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
