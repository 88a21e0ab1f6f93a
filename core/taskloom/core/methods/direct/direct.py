"""What a learner offers if it takes no training steps."""

from abc import ABC, abstractmethod

from taskloom.core.episodes.known import KnownTasks, TaskShape
from taskloom.core.tensors.predictive import Predictive, Questions
from taskloom.core.tensors.weights import Weights


class DirectLearner[Spec](ABC):
    def __init__(self, spec: Spec, shape: TaskShape) -> None:
        self.spec, self.shape = spec, shape

    @abstractmethod
    def learn(self, known: KnownTasks) -> Weights:
        """All that it keeps of the training tasks."""

    @abstractmethod
    def predict(self, weights: Weights, questions: Questions) -> Predictive:
        """In scaled units."""
