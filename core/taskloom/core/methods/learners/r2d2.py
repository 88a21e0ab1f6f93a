"""R2-D2 (Bertinetto et al. 2019): a ridge regression head, in closed form."""

import torch
from torch import Tensor

from taskloom.core.methods.learners.learner import Parts
from taskloom.core.methods.learners.solved import SolvedHead, learned_factor
from taskloom.core.tensors.linear_algebra import ridge
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights, dense, new_dense
from taskloom.spec import methods


class R2d2(SolvedHead):
    """With no new classes, a calibrated head fits what a meta-learned prior mean leaves over."""

    def __init__(self, spec: methods.R2d2, parts: Parts) -> None:
        super().__init__(spec, parts)
        self.ridge = spec.ridge
        self.has_prior = spec.calibrate and not self.problem.new_classes

    def initial_head(self, backbone: Weights, random: Random) -> Weights:
        weights = super().initial_head(backbone, random)
        if self.calibrate:
            weights["head.log_ridge"] = torch.zeros(1, device=random.device)
        if self.has_prior:
            outputs = self.problem.outputs(self.shape.size)
            weights |= new_dense("prior", self.backbone.features, outputs, random, gain=0.0)
        return weights

    def fit(self, weights: Weights, features: Tensor, y: Tensor) -> Tensor:
        if self.has_prior:
            y = y - dense(weights, "prior", features)
        return ridge(features, y, self.ridge * learned_factor(weights, "head.log_ridge"))

    def scores(self, weights: Weights, head: Tensor, features: Tensor) -> Tensor:
        scores = features @ head
        return scores + dense(weights, "prior", features) if self.has_prior else scores
