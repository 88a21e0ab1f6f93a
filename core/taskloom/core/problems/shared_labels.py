"""Classification where every task has the same labels, as assays have active and inactive.

An episode is rows of one task, drawn whatever their labels. So a support shows how rare the
positives are, and may hold none.
"""

import math
import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
lazy import torch
lazy from scipy.optimize import minimize
lazy from torch import Tensor

from taskloom.core.data.dataset import Dataset
from taskloom.core.data.findings import listed, quoted
from taskloom.core.data.names import folded, spelling
from taskloom.core.problems.labelled import Labelled
from taskloom.core.problems.problem import Ask
from taskloom.core.problems.ranking import auroc, delta_auprc
from taskloom.core.tensors.size import Size
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError
from taskloom.spec.results import Metric
from taskloom.spec.tasks import Array
lazy from taskloom.core.tensors.batch import gather
lazy from taskloom.core.tensors.predictive import Answers, Predictive
lazy from taskloom.core.tensors.weights import Weights

CALIBRATED_SHOTS = (1, 4, 16, 64)
KNOTS = (-math.inf, -6.0, -4.5, -3.5, -2.5, -1.5, -0.7, 0.0)
"""Log probabilities. Rare positives need more than the one slope of Platt's scaling."""
CALIBRATION_PULL = 3e-4
"""Towards no change, for held-out tasks that are never wrong."""
WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")


@dataclass(frozen=True)
class SharedLabels(Labelled):
    name = "shared_labels"
    units = "tasks"
    new_classes = False
    most_queries, test_queries = 32, 100

    labels: tuple[str, ...] = ()
    """Of two, the positive one is last."""

    def of(self, schema: Schema) -> Self:
        assert schema.target_column
        return type(self)(tuple(schema.target_column.categories))

    @property
    def metric(self) -> Metric:
        return "auroc" if len(self.labels) == 2 else "accuracy"

    @property
    def classes(self) -> list[Any]:
        """As users get them: numbers if all are."""
        are_numbers = all(map(WHOLE.fullmatch, self.labels))
        return [int(label) if are_numbers else label for label in self.labels]

    def usual_shots(self, rows: int) -> int:
        return min(16, rows // 2)

    def outputs(self, size: Size) -> int:
        return len(self.labels)

    def values(self, dataset: Dataset, rows: Array) -> Tensor:
        assert dataset.y is not None
        return torch.eye(len(self.labels))[torch.from_numpy(dataset.y[rows]).long()]

    def episode_targets(self, values: Tensor, rows: Tensor) -> Tensor:
        return gather(values, rows).squeeze(1)

    def named(self, y: Array) -> Array:
        are_names = isinstance(self.classes[0], str)
        return np.asarray(np.array(self.classes, object if are_names else np.int64)[y])

    def scorable(self, answers: Answers) -> Tensor:
        """A ranking needs a positive and a negative among the queries."""
        if self.metric == "accuracy":
            return super().scorable(answers)
        _, positive, negative = self._rankings(answers)
        return (positive.any(2) & negative.any(2)).squeeze(1)

    def scores(self, answers: Answers) -> Tensor:
        return (
            auroc(*self._rankings(answers)) if self.metric == "auroc" else super().scores(answers)
        )

    def error(self, answers: Answers) -> float:
        scores = self.scores(answers)[self.scorable(answers)]
        return 1 - float(scores.mean()) if len(scores) else 0.5

    def metrics(self, answers: Answers) -> dict[str, float]:
        """Within episodes, so that telling one task's hit rate from another's earns no credit."""
        rankings = _, positive, negative = self._rankings(answers)
        if not (has_both := positive.any(2) & negative.any(2)).any():
            return {}
        return {of.__name__: float(of(*rankings)[has_both].mean()) for of in (auroc, delta_auprc)}

    def calibrate(self, ask: Ask) -> Weights:
        """A rising map of the probabilities, for each of several numbers of labelled rows."""
        fits = {
            shots: self._fitted_scales(own) for shots in CALIBRATED_SHOTS if (own := ask(shots))
        }
        return {"shots": torch.tensor(list(fits)), "fits": torch.stack(list(fits.values()))}

    def calibrated(self, predicted: Predictive, calibration: Weights, shots: int) -> Predictive:
        counts, fits = np.log1p(calibration["shots"].numpy()), calibration["fits"].numpy()
        fit = torch.tensor([np.interp(np.log1p(shots), counts, each) for each in fits.T])
        return Predictive(_rescaled(_stretches(predicted.outputs), fit))

    def read_targets(self, given: Any, field: str, axes: int = 1) -> tuple[Tensor, list[Any]]:
        cells = np.asarray(given, object)
        if cells.ndim != axes:
            raise InputError("give one label for each row", field)
        places = [self._place(cell) for cell in cells.ravel().tolist()]
        if None in places:
            row = places.index(None)
            problem = f"is none of the labels {listed(self.classes)}; leave out rows that have none"
            raise InputError(f"row {row + 1}: {quoted(cells.flat[row])} {problem}", field)
        place = torch.tensor(places, dtype=torch.long).view(cells.shape)
        return torch.eye(len(self.labels))[place], self.classes

    def numbers_an_answer(self, support_y: list[Any]) -> int:
        return len(self.labels)

    def _place(self, cell: Any) -> int | None:
        """Two labels that are words may also be given as 0 and 1, or as booleans."""
        text = re.sub(r"^(-?\d+)[.,]0+$", r"\1", str(cell).strip())
        for key in (str, spelling, folded):
            if (keys := [key(label) for label in self.labels]).count(key(text)) == 1:
                return keys.index(key(text))
        are_words = isinstance(self.classes[0], str)
        if self.metric == "auroc" and (are_words or isinstance(cell, bool)):
            return {"0": 0, "1": 1, "False": 0, "True": 1}.get(text)
        return None

    def _rankings(self, answers: Answers) -> tuple[Tensor, Tensor, Tensor]:
        """`[T, rankings, N]`: of the positive label or, among more, of each against the rest."""
        outputs, y = answers.predicted.outputs.mT, answers.y.mT > 0.5
        if self.metric == "auroc":
            scores, y = outputs[:, 1:] - outputs[:, :1], y[:, 1:]
        else:
            scores = outputs.log_softmax(1)
        return scores, y & answers.mask, ~y & answers.mask

    def _fitted_scales(self, answers: Answers) -> Tensor:
        """The log of the slope between each two `KNOTS`, and then each label's shift."""
        stretches, y = _stretches(answers.predicted.outputs.cpu()), answers.y.cpu()

        def loss_and_slope(values: Array) -> tuple[float, Array]:
            fit = torch.tensor(values, requires_grad=True)
            loss = self.loss(_rescaled(stretches, fit), y).mean() + CALIBRATION_PULL * fit @ fit
            return loss.item(), torch.autograd.grad(loss, fit)[0].numpy()

        start = np.zeros(len(KNOTS) - 1 + len(self.labels))
        return torch.tensor(
            minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", tol=1e-6).x
        )


def _rescaled(stretches: Tensor, fit: Tensor) -> Tensor:
    return stretches @ fit[: len(KNOTS) - 1].exp() + fit[len(KNOTS) - 1 :]


def _stretches(logits: Tensor) -> Tensor:
    """`[..., C, stretches]`: each log probability, held between each two neighbouring knots."""
    knots = torch.tensor(KNOTS, dtype=torch.double)
    return logits.double().log_softmax(-1)[..., None].clamp(knots[:-1], knots[1:]) - knots[1:]
