"""A trained learner that predicts in the user's units, with no server."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from taskloom.core.data.cells import encode_inputs
from taskloom.core.episodes.coding import Coding
from taskloom.core.episodes.known import TaskShape
from taskloom.core.features import Featuriser, featuriser_for
from taskloom.core.methods.assembly import build_learner
from taskloom.core.methods.trained import Trained
from taskloom.core.tensors import files
from taskloom.core.tensors.predictive import Predictive, Predictor, Questions
from taskloom.core.tensors.size import Size
from taskloom.core.tensors.weights import Weights
from taskloom.spec.arguments import Predictions, Rows, as_rows, as_targets
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError, blaming
from taskloom.spec.methods import Network
from taskloom.spec.results import ModelInfo, Prediction


@dataclass(frozen=True)
class Member:
    """One learner's weights, with the scaling under which they were learned."""

    network: Network
    coding: Coding
    size: Size
    weights: Weights

    @cached_property
    def predictor(self) -> Predictor:
        # Copies are laid out alike in memory, so a loaded model rounds as the trained one does.
        weights = {name: value.clone() for name, value in self.weights.items()}
        learner = build_learner(self.network, TaskShape.of(self.coding, self.size))
        return self.coding.around(Trained(learner, weights), next(iter(weights.values())).device)


class Model:
    def __init__(
        self, featuriser: Featuriser, member: Member, calibration: Weights, name: str | None = None
    ) -> None:
        self.featuriser, self.member, self.calibration = featuriser, member, calibration
        self.problem = member.coding.problem
        self.info = ModelInfo(
            name=name,
            learner=member.network.learner.kind,
            backbone=member.network.backbone.kind,
            example=featuriser.schema,
            shots=member.size.shots,
            ways=self.problem.ways(member.size),
        )

    @classmethod
    def load(cls, source: bytes | Path | str) -> Model:
        with files.unpack("model", source) as (sections, described):
            network = Network.parse(described["network"])
            coding = Coding.restored(Schema(**described["features"]), sections["scaling"])
            return cls(
                featuriser_for(Schema(**described["example"]), network.backbone),
                Member(network, coding, Size(**described["size"]), sections["weights"]),
                sections["calibration"],
                described.get("name"),
            )

    def to_bytes(self) -> bytes:
        member = self.member
        sections = {
            "weights": member.weights,
            "calibration": self.calibration,
            "scaling": member.coding.state(),
        }
        described = self.info.model_dump(include={"name", "example"}) | {
            "network": member.network.model_dump(mode="json"),
            "features": member.coding.scaling.schema.model_dump(),
            "size": asdict(member.size),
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

    def answer(self, support_x: Any, support_y: Any, x: Any, level: float = 0.9) -> Prediction:
        """`predict` in the form that `/predict` gives, from arrays or lists of rows."""
        if not 0.01 <= level <= 0.99:
            raise InputError("give a level from 0.01 to 0.99", "level")
        queries = self._inputs(x, "x")
        support = self._inputs(support_x, "support.x") if len(support_x) else queries[:0]
        if len(support_y) != len(support):
            raise InputError(f"it has {len(support_y)} values for {len(support)} rows", "support.y")
        y, classes = self.problem.read_targets(support_y, "support.y")
        predicted = self.predictive(Questions.of_one_task(support, y, queries))
        if not predicted.outputs.isfinite().all():
            raise InputError("its values are too far from the training data to adapt to", "support")
        return self.problem.prediction(predicted, self.calibration, len(y), level, classes)

    @torch.no_grad()
    def predictive(self, questions: Questions) -> Predictive:
        """Calibrated, for featurised rows in the user's units. Serving and scoring both call it."""
        predicted = self.member.predictor(questions)
        return self.problem.calibrated(predicted, self.calibration, questions.support.shape[1])

    def _inputs(self, rows: Any, field: str) -> Tensor:
        with blaming(field):
            x = encode_inputs(rows, self.info.example)
        return torch.tensor(self.featuriser(x))
