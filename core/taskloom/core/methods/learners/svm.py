"""MetaOptNet-SVM (Lee et al. 2019): a multi-class SVM head."""

from torch import Tensor

from taskloom.core.methods.learners.crammer_singer import dual_variables
from taskloom.core.methods.learners.learner import Parts
from taskloom.core.methods.learners.solved import SolvedHead
from taskloom.core.tensors.weights import Weights
from taskloom.spec import methods


class Svm(SolvedHead):
    def __init__(self, spec: methods.Svm, parts: Parts) -> None:
        super().__init__(spec, parts)
        self.cost = spec.cost

    def fit(self, weights: Weights, features: Tensor, y: Tensor) -> Tensor:
        return features.mT @ dual_variables(features, y, self.cost)
