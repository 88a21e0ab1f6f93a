"""A trained learner that predicts in the user's units, with no server."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from taskloom.core.data.cells import encode_inputs, encode_targets
from taskloom.core.features import Featuriser, featuriser_for, stored_featuriser
from taskloom.core.member import Member
from taskloom.core.methods.suggesting import Adviser
from taskloom.core.tensors import files
from taskloom.core.tensors.predictive import Predictive, Questions
from taskloom.core.tensors.threads import FEW_VALUES, one_thread
from taskloom.core.tensors.weights import Weights
from taskloom.spec.arguments import Predictions, Rows, as_rows, as_targets
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError, LimitError, blaming
from taskloom.spec.results import Goal, ModelInfo, Prediction, Suggestion
from taskloom.spec.tasks import Array

MOST_SUGGESTED = 384
"""A plate."""
CANDIDATES_AT_ONCE = 4096


class Model:
    """One learner, or several whose predictions are blended by `shares`, which add up to 1."""

    def __init__(
        self,
        featuriser: Featuriser,
        members: Sequence[Member],
        shares: Sequence[float],
        calibration: Weights,
        name: str | None = None,
    ) -> None:
        self.featuriser, self.calibration = featuriser, calibration
        self.members, self.shares = members, shares
        first = members[0]
        self.problem = first.coding.problem
        self.info = ModelInfo(
            name=name,
            learner=first.network.learner.kind if len(members) == 1 else "auto",
            backbone=members[-1].network.backbone.kind,
            featuriser=featuriser.description,
            example=featuriser.schema,
            shots=first.size.shots,
            ways=self.problem.ways(first.size),
        )

    @classmethod
    def load(cls, source: bytes | Path | str) -> Model:
        with files.unpack("model", source) as (sections, described):
            if described["version"] == 1:  # One member, described at the top level.
                members, shares = [Member.restored(sections, "", described)], [1.0]
            else:
                stored, shares = enumerate(described["members"]), described["shares"]
                members = [Member.restored(sections, f"{at}.", each) for at, each in stored]
            schema = Schema(**described["example"])
            if own := described.get("featuriser"):
                featuriser = stored_featuriser(own, schema)
            else:
                featuriser = featuriser_for(schema, members[-1].network.backbone)
            return cls(featuriser, members, shares, sections["calibration"], described.get("name"))

    def to_bytes(self) -> bytes:
        sections = {"calibration": self.calibration}
        for place, member in enumerate(self.members):
            sections |= member.sections(f"{place}.")
        described = self.info.model_dump(include={"name", "example"})
        described |= {"members": [each.described() for each in self.members], "shares": self.shares}
        described["featuriser"] = self.featuriser.described()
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
        support, y, classes = self._support(support_x, support_y, queries)
        with one_thread(support.numel() + queries.numel() < FEW_VALUES):
            predicted = self.predictive(Questions.of_one_task(support, y, queries))
        if not all(each is None or each.isfinite().all() for each in predicted):
            raise InputError("its values are too far from the training data to adapt to", "support")
        return self.problem.prediction(predicted, self.calibration, len(y), level, classes)

    @torch.no_grad()
    def suggest(
        self,
        support_x: Rows,
        support_y: ArrayLike,
        x: Rows,
        count: int = 1,
        goal: Goal = "maximize",
    ) -> Suggestion:
        """Which `count` rows of `x` to measure next, given the measured ones."""
        if goal not in get_args(Goal):
            raise InputError(f"give one of {', '.join(get_args(Goal))}", "goal")
        if count > MOST_SUGGESTED:
            raise LimitError(f"ask for at most {MOST_SUGGESTED} rows at once", "count")
        with blaming("x"):
            rows = encode_inputs(as_rows(x, "x"), self.info.example)
        if not 1 <= count <= len(rows):
            raise InputError(f"give from 1 to the number of candidates, {len(rows)}", "count")
        labels = as_targets(support_y, "support.y")
        like = self._inputs(rows[:1], "x")
        support, y, _ = self._support(as_rows(support_x, "support.x"), labels, like)
        has_doubt = any(each.network.learner.gives_variance for each in self.members)
        is_blind = goal == "learn" and not (has_doubt or self.problem.categorical)
        adviser = Adviser(self.predictive, self.members[-1].coding, goal, support, y, is_blind)
        return Suggestion(rows=adviser.choose(self._candidates(rows), count))

    @torch.no_grad()
    def predictive(self, questions: Questions) -> Predictive:
        """Calibrated, for featurised rows in the user's units. Serving and scoring both call it."""
        predicted = self.problem.blended(
            [each.predictor(questions) for each in self.members], self.shares
        )
        return self.problem.calibrated(predicted, self.calibration, questions.support.shape[1])

    def _support(self, x: Any, y: Any, like: Tensor) -> tuple[Tensor, Tensor, list[Any]]:
        """Its featurised rows, their targets, and the name of each class."""
        support = self._inputs(x, "support.x") if len(x) else like[:0]
        if len(y) != len(support):
            raise InputError(f"it has {len(y)} values for {len(support)} rows", "support.y")
        with blaming("support.y"):
            y, is_missing = encode_targets(y, self.info.example)
        if is_missing.any():
            support, y = support[~is_missing], y[~is_missing]
        return support, *self.problem.read_targets(y, "support.y")

    def _candidates(self, rows: Array) -> Iterator[Array]:
        with blaming("x"):
            yield from self.featuriser.pieces(rows, CANDIDATES_AT_ONCE)

    def _inputs(self, rows: Any, field: str) -> Tensor:
        with blaming(field):
            x = encode_inputs(rows, self.info.example)
            return torch.tensor(np.ascontiguousarray(self.featuriser(x)))
