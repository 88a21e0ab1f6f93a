"""Between the user's units and a learner's, for inputs and targets together."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from taskloom.core.features.scaling import Scaling
from taskloom.core.problems import Problem, problem_of
from taskloom.core.tensors.predictive import Predictive, Predictor, Questions
from taskloom.core.tensors.weights import Weights
from taskloom.spec.data import Schema
from taskloom.spec.experiment import Experiment
from taskloom.spec.tasks import Array


@dataclass(frozen=True)
class Coding:
    """Fitted on training rows alone."""

    scaling: Scaling
    problem: Problem
    order: int | None = None
    """The scaled input that puts the support before the query, for forecasts."""

    @classmethod
    def fit(cls, schema: Schema, x: Array, y: Tensor, spec: Experiment) -> Coding:
        data, order = spec.data, spec.episode.order
        scaling = Scaling.fit(schema, x, scale=data.scale)
        problem = problem_of(schema).fitted(y, data.target_scale, scale=data.scale)
        return cls(scaling, problem, None if order is None else scaling.place_of(order))

    @classmethod
    def restored(cls, schema: Schema, state: Weights) -> Coding:
        order = int(state["order"]) if "order" in state else None
        return cls(Scaling.restored(schema, state), problem_of(schema).restored(state), order)

    def state(self) -> Weights:
        order = {} if self.order is None else {"order": torch.tensor(self.order)}
        return self.scaling.state() | self.problem.state() | order

    def around(self, predictor: Predictor, device: torch.device) -> Predictor:
        """A predictor that works in scaled units, made to take and give the user's."""

        def predict(questions: Questions) -> Predictive:
            x, y = self.scaling.inputs(questions.x.numpy()), self.problem.scaled(questions.y)
            predicted = predictor(replace(questions, x=x, y=y).to(device)).cpu()
            return self.problem.unscaled(self.problem.restrained(predicted, y))

        return predict
