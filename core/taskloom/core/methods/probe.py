"""How hard tasks are for the current learner: differentiable in the tasks, and in them alone."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from taskloom.core.methods.learners.learner import Learner
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.weights import Weights, safe_norm
from taskloom.spec.methods import Atu


class Probe(ABC):
    @abstractmethod
    def loss(self, batch: TaskBatch) -> Tensor:
        """`[T]`: the query loss after adapting to the support."""

    @abstractmethod
    def loss_and_gradients(self, batch: TaskBatch) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Also the gradients `[T, P]` of the support's and of the query's loss."""


class LearnerProbe(Probe):
    def __init__(self, learner: Learner, weights: Weights) -> None:
        self.learner = learner
        self.weights = {name: weight.detach() for name, weight in weights.items()}

    def loss(self, batch: TaskBatch) -> Tensor:
        return self._loss(self.learner.encode(self.weights, batch))

    def loss_and_gradients(self, batch: TaskBatch) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        encoded = self.learner.encode(self.weights, batch)
        support, query = (
            torch.cat(
                [g.flatten(1) for g in self.learner.initial_gradient(self.weights, side).values()],
                1,
            )
            for side in (encoded.support, encoded.query)
        )
        return self._loss(encoded), (support, query)

    def _loss(self, encoded: TaskBatch) -> Tensor:
        predicted = self.learner.solve(self.weights, encoded)
        return self.learner.problem.loss(predicted.outputs, encoded.query.y)


def hardness(
    spec: Atu, probe: Probe, tasks: TaskBatch, unavoidable: Tensor | None = None
) -> Tensor:
    """The mean adversarial loss (ATU, eq. 4), less the part that no learner could avoid."""
    loss, gradients = (
        probe.loss_and_gradients(tasks) if spec.similarity_weight else (probe.loss(tasks), None)
    )

    def weighted(losses: Tensor) -> Tensor:
        mean = losses.mean()
        return spec.loss_weight * (mean / (mean.detach() + 1e-8) if spec.relative_loss else mean)

    total = weighted(loss) if unavoidable is None else weighted(loss) - weighted(unavoidable)
    if gradients is None:
        return total
    similarity = (gradients[0] * gradients[1]).sum(1)
    if spec.similarity == "cosine":
        for gradient in gradients:
            similarity = similarity / safe_norm(gradient.square().sum(1))
    return total - spec.similarity_weight * similarity.mean()
