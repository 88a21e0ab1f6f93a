"""What the two problems share whose targets are one-hot, and whose outputs are logits."""

from typing import Any

lazy from torch import Tensor

from taskloom.core.problems.problem import SIGNS, Problem
from taskloom.spec.errors import InputError
from taskloom.spec.results import Goal, Prediction
lazy from taskloom.core.tensors.predictive import Answers, Predictive
lazy from taskloom.core.tensors.weights import Weights


class Labelled(Problem):
    categorical = True

    def user_targets(self, y: Tensor) -> Tensor:
        return y.argmax(-1)

    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        return -(outputs.log_softmax(-1) * y).sum(-1).mean(1)

    def slope_at_zero(self, y: Tensor) -> Tensor:
        return 1 / y.shape[-1] - y

    def scores(self, answers: Answers) -> Tensor:
        return answers.mean_by_way(answers.predicted.outputs.argmax(-1) == answers.y.argmax(-1))

    def error(self, answers: Answers) -> float:
        return 1 - float(self.scores(answers).mean())

    def in_metric(self, error: float) -> float:
        return 1 - error

    def prediction(
        self,
        predicted: Predictive,
        calibration: Weights,
        shots: int,
        level: float,
        classes: list[Any],
    ) -> Prediction:
        logits = predicted.outputs[0]
        return Prediction(
            y=[classes[index] for index in logits.argmax(-1).tolist()],
            classes=classes,
            probabilities=logits.softmax(-1).tolist(),
        )

    def promise(self, predicted: Predictive, support_y: Tensor, goal: Goal) -> Tensor:
        """From the entropy of the label, or the odds of the one that is sought."""
        logits = predicted.outputs
        if goal == "learn":
            return (-logits.softmax(-1) * logits.log_softmax(-1)).sum(-1).log()
        if self.metric != "auroc":
            raise InputError(f"{goal} needs a number or two shared labels; use learn", "goal")
        return SIGNS[goal] * logits.diff().squeeze(-1)
