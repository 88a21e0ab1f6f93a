"""A learner with its weights: the one way from a support to predictions, in scaled units."""

from dataclasses import dataclass

from torch import Tensor

from taskloom.core.methods.learners.learner import Learner
from taskloom.core.tensors.batch import VALUES_AT_ONCE, ExampleBatch, TaskBatch
from taskloom.core.tensors.predictive import Predictive, Questions
from taskloom.core.tensors.weights import Weights


@dataclass(frozen=True)
class Trained:
    learner: Learner
    weights: Weights

    def __call__(self, questions: Questions) -> Predictive:
        backbone = self.learner.backbone
        if backbone.transductive:
            return Predictive.join(
                [self._together(each) for each in questions.pieces(backbone.widest)]
            )
        width = backbone.widest
        if not self.learner.adapts_backbone:
            questions, width = questions.encoded(self._features, width), 0
        return Predictive.join([self._apart(each, width) for each in questions.pieces(width)])

    def _features(self, x: Tensor) -> Tensor:
        return self.learner.backbone(self.weights, ExampleBatch(x[None], x.new_empty(0)))[0]

    def _together(self, tasks: Questions) -> Predictive:
        batch = TaskBatch(tasks.supports(), tasks.queries())
        return self.learner.solve(self.weights, self.learner.encode(self.weights, batch))

    def _apart(self, tasks: Questions, width: int) -> Predictive:
        """Adapt once, then take as many queries at a time as fit memory."""
        fitted = self.learner.adapt(self.weights, tasks.supports())
        step = max(1, VALUES_AT_ONCE // (tasks.row_size + width + tasks.support.shape[1]))
        queries = (
            tasks.queries(slice(at, at + step)) for at in range(0, tasks.query.shape[1] or 1, step)
        )
        return Predictive.join([self.learner.predict(self.weights, fitted, q) for q in queries], 1)
