"""Between the user's units and a learner's, for inputs and targets together."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from taskloom.core.features.scaling import Scaling
from taskloom.core.problems import Problem, problem_of
from taskloom.core.tensors.predictive import Predictive, Predictor, Questions
from taskloom.core.tensors.weights import Weights
from taskloom.spec.data import Schema
from taskloom.spec.tasks import Array


@dataclass(frozen=True)
class Coding:
    """Fitted on training rows alone."""

    scaling: Scaling
    problem: Problem

    @classmethod
    def fit(cls, schema: Schema, problem: Problem, x: Array, y: Tensor, *, scale: bool) -> Coding:
        return cls(Scaling.fit(schema, x, scale=scale), problem.fitted(y, scale=scale))

    @classmethod
    def restored(cls, schema: Schema, state: Weights) -> Coding:
        return cls(Scaling.restored(schema, state), problem_of(schema).restored(state))

    def state(self) -> Weights:
        return self.scaling.state() | self.problem.state()

    def around(self, predictor: Predictor, device: torch.device) -> Predictor:
        """A predictor that works in scaled units, made to take and give the user's."""

        def predict(questions: Questions) -> Predictive:
            x, y = self.scaling.inputs(questions.x.numpy()), self.problem.scaled(questions.y)
            return self.problem.unscaled(predictor(replace(questions, x=x, y=y).to(device)).cpu())

        return predict
