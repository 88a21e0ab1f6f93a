"""Classification where each task has classes of its own, named only by its support."""

from typing import Any

import numpy as np
lazy import torch
lazy from sklearn.metrics import average_precision_score, roc_auc_score
lazy from torch import Tensor

from taskloom.core.data.dataset import Dataset
from taskloom.core.problems.labelled import Labelled
from taskloom.core.problems.problem import Ask
from taskloom.spec.errors import InputError, LimitError
from taskloom.spec.tasks import Array
lazy from taskloom.core.tensors.batch import one_hot_by_way
lazy from taskloom.core.tensors.predictive import Answers, Predictive
lazy from taskloom.core.tensors.weights import Weights

MOST_CLASSES = 1000
RANKED_QUERIES = 20_000


class NewClasses(Labelled):
    name = "classification"
    metric = "accuracy"
    units = "classes"
    new_classes = True
    most_queries, test_queries = 5, 15

    def usual_shots(self, rows: int) -> int:
        return min(5, rows // 2)

    def values(self, dataset: Dataset, rows: Array) -> Tensor:
        """Nothing, since a row's label is the place of its class in the episode."""
        return torch.empty(len(rows), 0)

    def episode_targets(self, values: Tensor, rows: Tensor) -> Tensor:
        return one_hot_by_way(rows.shape, values)

    def metrics(self, answers: Answers) -> dict[str, float]:
        """How well the probabilities rank each query's own class above the others."""
        counted = answers.mask.flatten(1)
        stride = 1 + int(counted.sum()) // RANKED_QUERIES
        belief, y = (
            each[counted][::stride].flatten().numpy()
            for each in (answers.predicted.outputs.softmax(-1), answers.y)
        )
        return {
            "auroc": float(roc_auc_score(y, belief)),
            "delta_auprc": float(average_precision_score(y, belief) - y.mean()),
        }

    def calibrate(self, ask: Ask) -> Weights:
        """The divisor of the logits with the lowest cross-entropy."""
        answers, temperatures = ask(None), torch.logspace(-2, 2, 41)
        assert answers
        logits = answers.predicted.outputs
        losses = [self.loss(logits / float(each), answers.y).mean() for each in temperatures]
        return {"temperature": temperatures[int(torch.stack(losses).argmin())]}

    def calibrated(self, predicted: Predictive, calibration: Weights, shots: int) -> Predictive:
        return Predictive(predicted.outputs.double() / calibration["temperature"])

    def read_targets(self, given: Any, field: str, axes: int = 1) -> tuple[Tensor, list[Any]]:
        """The classes come in sorted order."""
        labels = np.asarray(given, dtype=object)
        if labels.ndim != 1 or not all(isinstance(label, str | int | float) for label in labels):
            raise InputError("give one class name or number for each row", field)
        if any(isinstance(label, float) and not label.is_integer() for label in labels):
            raise InputError("a class is a name or a whole number", field)
        as_text = any(isinstance(label, str) for label in labels)
        named = [str(label) if as_text else int(label) for label in labels]
        classes = sorted(set(named))
        if len(classes) < 2:
            raise InputError("give labelled examples of two classes or more", field)
        if len(classes) > MOST_CLASSES:
            raise LimitError(f"it has more than {MOST_CLASSES} classes", field)
        index_of = {label: index for index, label in enumerate(classes)}
        return torch.eye(len(classes))[[index_of[label] for label in named]], classes

    def numbers_an_answer(self, support_y: list[Any]) -> int:
        return len(set(support_y)) or 1
