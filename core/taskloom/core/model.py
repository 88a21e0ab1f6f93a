"""A trained learner that predicts in the user's units, with no server."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from taskloom.core import files
from taskloom.core.assembly import build_learner
from taskloom.core.batch import ExampleBatch, TaskBatch
from taskloom.core.data.cells import encode_inputs
from taskloom.core.episodes.scaling import Scaling, network_input
from taskloom.core.episodes.source import VALUES_AT_ONCE
from taskloom.core.pretrained import embed
from taskloom.core.scoring.calibration import interval_width
from taskloom.core.shapes import Size, TaskShape
from taskloom.core.targets import class_indices, numbers
from taskloom.core.weights import Weights
from taskloom.spec.arguments import Predictions, Rows, as_rows, as_targets
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError, LimitError, blaming
from taskloom.spec.methods import Network, Pretrained
from taskloom.spec.results import ModelInfo, Prediction

MOST_CLASSES = 1000


class Model:
    def __init__(
        self,
        network: Network,
        example: Schema,
        scaling: Scaling,
        size: Size,
        weights: Weights,
        calibration: Weights,
    ) -> None:
        self._network, self._scaling, self._size = network, scaling, size
        # Copies are laid out alike in memory, so a loaded model rounds as the trained one does.
        self._weights = {name: value.to("cpu", copy=True) for name, value in weights.items()}
        self._calibration = calibration
        self._learner = build_learner(network, TaskShape(example.problem, scaling.shape, size))
        self.info = ModelInfo(
            learner=network.learner.kind,
            backbone=network.backbone.kind,
            example=example,
            shots=size.shots,
            ways=None if example.problem == "regression" else size.ways,
        )

    @classmethod
    def load(cls, source: bytes | Path | str) -> Model:
        with files.unpack("model", source) as (sections, described):
            return cls(
                Network.parse(described["network"]),
                Schema(**described["example"]),
                Scaling.from_tensors(Schema(**described["features"]), sections["scaling"]),
                Size(**described["size"]),
                sections["weights"],
                sections["calibration"],
            )

    def to_bytes(self) -> bytes:
        sections = {
            "weights": self._weights,
            "calibration": self._calibration,
            "scaling": self._scaling.to_tensors(),
        }
        described = {
            "network": self._network.model_dump(mode="json"),
            "example": self.info.example.model_dump(),
            "features": self._scaling.example.model_dump(),
            "size": asdict(self._size),
        }
        return files.pack("model", sections, described)

    def predict(
        self, support_x: Rows, support_y: ArrayLike, x: Rows, level: float = 0.9
    ) -> Predictions:
        """Adapt to the labelled rows and predict `x`.

        With no labelled row, a regression model gives what it expects of any task, and no interval.
        """
        support, rows = as_rows(support_x, "support.x"), as_rows(x, "x")
        labels = as_targets(support_y, "support.y")
        return Predictions.of(self.answer(support, labels, rows, level))

    @torch.no_grad()
    def answer(self, support_x: Any, support_y: Any, x: Any, level: float = 0.9) -> Prediction:
        """`predict` in the form that `/predict` gives, from arrays or lists of rows."""
        if not 0.01 <= level <= 0.99:
            raise InputError("give a level from 0.01 to 0.99", "level")
        queries = self._inputs(x, "x")
        support = self._inputs(support_x, "support.x") if len(support_x) else queries[:0]
        if len(support_y) != len(support):
            raise InputError(f"it has {len(support_y)} values for {len(support)} rows", "support.y")
        if self.info.example.problem == "regression":
            return self._values(support, support_y, queries, level)
        return self._classes(support, support_y, queries)

    def _values(self, support: Tensor, labels: Any, x: Tensor, level: float) -> Prediction:
        targets = self._scaling.targets(numbers(labels, "support.y"))
        y = self._scaling.user_targets(self._solve(support, targets, x))
        if not len(support):
            return Prediction(y=y.tolist())
        width = interval_width(self._calibration, len(support), level) * self._scaling.target[1]
        lower, upper = (y - width).tolist(), (y + width).tolist()
        return Prediction(y=y.tolist(), lower=lower, upper=upper, level=level)

    def _classes(self, support: Tensor, labels: Any, x: Tensor) -> Prediction:
        classes, indices = class_indices(labels, "support.y")
        if len(classes) > MOST_CLASSES:
            raise LimitError(f"it has more than {MOST_CLASSES} classes", "support.y")
        targets = torch.eye(len(classes))[indices]
        logits = self._solve(support, targets, x).double() / self._calibration["temperature"]
        return Prediction(
            y=[classes[index] for index in logits.argmax(-1).tolist()],
            classes=classes,
            probabilities=logits.softmax(-1).tolist(),
        )

    def _inputs(self, rows: Any, field: str) -> Tensor:
        with blaming(field):
            x = encode_inputs(rows, self.info.example)
        if isinstance(self._network.backbone, Pretrained):
            x = embed(np.asarray(x), self._network.backbone)
        return self._scaling.inputs(x)

    def _solve(self, support_x: Tensor, support_y: Tensor, x: Tensor) -> Tensor:
        learner, weights = self._learner, self._weights
        support = ExampleBatch(network_input(support_x)[None], support_y[None])
        if learner.backbone.transductive:
            predicted = learner.solve(
                weights, learner.encode(weights, TaskBatch(support, self._unlabelled(x, support)))
            )
        else:
            fitted = learner.adapt(weights, self._encoded(support))
            pieces = x.split(max(1, VALUES_AT_ONCE // learner.backbone.widest))
            queries = (self._encoded(self._unlabelled(piece, support)) for piece in pieces)
            predicted = torch.cat([learner.predict(weights, fitted, each) for each in queries], 1)
        if not predicted.isfinite().all():
            raise InputError("its values are too far from the training data to adapt to", "support")
        return predicted[0]

    def _encoded(self, examples: ExampleBatch) -> ExampleBatch:
        if self._learner.adapts_backbone:
            return examples
        return ExampleBatch(self._learner.backbone(self._weights, examples), examples.y)

    @staticmethod
    def _unlabelled(x: Tensor, support: ExampleBatch) -> ExampleBatch:
        return ExampleBatch(network_input(x)[None], torch.zeros(1, len(x), support.y.shape[-1]))
