"""Consistent MetaReg (Tian et al. 2020, eq. 8 and 9)."""

import torch
from torch import Tensor

from taskloom.core.methods.learners.learner import Learner
from taskloom.core.methods.regularizers.regularizer import Regularizer
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.weights import Weights, layer_of, safe_norm
from taskloom.spec import methods


class ConsistentMetaReg(Regularizer[methods.Cm]):
    def penalty(
        self, learner: Learner, weights: Weights, encoded: TaskBatch, fitted: Weights
    ) -> Tensor:
        """The Frobenius distance between the fits to support and query, summed over layers."""
        squares: dict[str, Tensor] = {}
        for name, to_query in learner.adapt(weights, encoded.query).items():
            gap = (fitted[name] - to_query).square().flatten(1).sum(1)
            layer = layer_of(name)
            squares[layer] = squares[layer] + gap if layer in squares else gap
        return self.spec.weight * safe_norm(torch.stack(list(squares.values()))).sum(0).mean()
