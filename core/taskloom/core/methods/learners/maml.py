"""MAML (Finn et al. 2017), and the base of every learner that adapts by gradient steps."""

from functools import partial

import torch
from torch import Tensor

from taskloom.core.methods.learners.learner import Learner, Parts
from taskloom.core.tensors.batch import ExampleBatch
from taskloom.core.tensors.predictive import Predictive
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights, dense, new_dense
from taskloom.spec.methods import GradientLearner


class Maml(Learner):
    adapts_backbone = True

    def __init__(self, spec: GradientLearner, parts: Parts) -> None:
        super().__init__(parts)
        self.spec = spec

    def initial_head(self, backbone: Weights, random: Random) -> Weights:
        outputs = self.problem.outputs(self.shape.size)
        return new_dense("head", self.backbone.features, outputs, random)

    def adapts(self, name: str) -> bool:
        layers = ("head", "stage") if self.adapts_backbone else "head"
        return name.startswith(layers) and not any(hook.freezes(name) for hook in self.hooks)

    def descend(self, weights: Weights, name: str, value: Tensor, gradient: Tensor) -> Tensor:
        return torch.add(value, gradient, alpha=-self.spec.inner_lr)

    def adapt(self, weights: Weights, examples: ExampleBatch) -> Weights:
        """ATU, eq. 1."""
        fitted = self.unadapted(weights, examples)
        for _ in range(self.spec.inner_steps):
            gradients = self._gradients(weights, fitted, examples, not self.spec.first_order)
            for name, gradient in gradients.items():
                for hook in self.hooks:
                    gradient = hook.inner_gradient(gradient)
                fitted[name] = self.descend(weights, name, fitted[name], gradient)
        return fitted

    def predict(self, weights: Weights, fitted: Weights, examples: ExampleBatch) -> Predictive:
        return Predictive(self._forward(weights | fitted, examples, adapting=False))

    def initial_gradient(self, weights: Weights, examples: ExampleBatch) -> Weights:
        return self._gradients(weights, self.unadapted(weights, examples), examples, True)

    def unadapted(self, weights: Weights, examples: ExampleBatch) -> Weights:
        """Each task's own view of the weights that it adapts."""
        tasks, _, ways = examples.y.shape
        return {
            name: for_ways(name, weight, ways).expand(tasks, *[-1] * (weight.ndim - 1))
            for name, weight in weights.items()
            if self.adapts(name)
        }

    def _gradients(
        self, weights: Weights, fitted: Weights, examples: ExampleBatch, differentiable: bool
    ) -> Weights:
        training = torch.is_grad_enabled()
        with torch.enable_grad():
            fitted = {
                name: value if training and value.requires_grad else value.detach().requires_grad_()
                for name, value in fitted.items()
            }
            # Tasks share no adapted weight, so the gradient of the sum is each task's own.
            predicted = self._forward(weights | fitted, examples, adapting=True)
            loss = self.problem.loss(predicted, examples.y).sum()
        gradients = torch.autograd.grad(
            loss, list(fitted.values()), create_graph=training and differentiable
        )
        return dict(zip(fitted, gradients, strict=True))

    def _forward(self, weights: Weights, examples: ExampleBatch, *, adapting: bool) -> Tensor:
        if self.adapts_backbone:
            perturb = partial(self.perturbed, weights) if adapting else None
            features = self.backbone(weights, examples, perturb)
        else:
            features = self.perturbed_features(weights, examples.x) if adapting else examples.x
        return dense(weights, "head", features)


def for_ways(name: str, weight: Tensor, ways: int) -> Tensor:
    """Fit a head to another number of classes: each starts from the mean of the trained ones."""
    if not name.startswith("head") or weight.shape[-1] == ways:
        return weight
    return weight.mean(-1, keepdim=True).expand(-1, -1, ways)
