"""Task-agnostic meta-learning (Jamal and Qi 2019): the unadapted model should favour no task."""

from torch import Tensor

from taskloom.core.methods.learners.learner import Learner
from taskloom.core.methods.regularizers.regularizer import Regularizer
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.weights import Weights
from taskloom.spec import methods


class Taml(Regularizer[methods.Taml]):
    def penalty(
        self, learner: Learner, weights: Weights, encoded: TaskBatch, fitted: Weights
    ) -> Tensor:
        """Classes: the entropy after adapting less that before. Regression: unequal losses."""
        support = encoded.support
        before = learner.predict(weights, {}, support).outputs
        if not learner.problem.categorical:
            return self.spec.weight * theil(learner.problem.loss(before, support.y))
        after = learner.predict(weights, fitted, support).outputs
        return self.spec.weight * (entropy(after) - entropy(before))


def entropy(logits: Tensor) -> Tensor:
    return -(logits.log_softmax(-1) * logits.softmax(-1)).sum(-1).mean()


def theil(losses: Tensor) -> Tensor:
    """0 for equal losses, and the log of their number if one task has it all."""
    losses = losses + 1e-12
    shares = losses / losses.mean()
    return (shares * shares.log()).mean()
