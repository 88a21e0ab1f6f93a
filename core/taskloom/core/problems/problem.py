"""What differs between kinds of problem, from the form of an episode to the final answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

lazy import torch
lazy from torch import Tensor

from taskloom.core.data.dataset import Dataset
from taskloom.core.problems.target import Target
from taskloom.core.tensors.size import Size
from taskloom.spec.data import ProblemName, Schema, TargetScale
from taskloom.spec.errors import InputError
from taskloom.spec.results import Goal, Metric, Prediction
from taskloom.spec.tasks import Array
lazy from taskloom.core.tensors.batch import TaskBatch
lazy from taskloom.core.tensors.predictive import Answers, Predictive
lazy from taskloom.core.tensors.weights import Weights

SIGNS: dict[Goal, int] = {"maximize": 1, "minimize": -1}
type Ask = Callable[[int | None], Answers | None]
"""Unscaled answers on held-out episodes of so many shots, or as usual. None if rows run out."""


class Problem(ABC):
    """Targets are `[..., C]` tensors: in the user's units, or `scaled` for a learner."""

    name: ClassVar[ProblemName]
    units: ClassVar[str]
    """What a split divides, in words."""
    categorical: ClassVar[bool]
    """Whether targets are one-hot, and a learner's outputs are logits."""
    new_classes: ClassVar[bool]
    """Whether an episode is made of several units, each a class that it labels afresh."""
    most_queries: ClassVar[int]
    """By default, in a training episode."""
    test_queries: ClassVar[int]

    @property
    @abstractmethod
    def metric(self) -> Metric: ...

    def of(self, schema: Schema) -> Self:
        """For data of this form."""
        return self

    # The form of an episode

    @abstractmethod
    def usual_shots(self, rows: int) -> int:
        """For units of about this many rows."""

    @abstractmethod
    def values(self, dataset: Dataset, rows: Array) -> Tensor:
        """`[rows, ...]`: what `episode_targets` needs to know of each row."""

    @abstractmethod
    def episode_targets(self, values: Tensor, rows: Tensor) -> Tensor:
        """`[T, ways * K, C]`, for `rows[T, ways, K]`."""

    def ways(self, size: Size) -> int | None:
        """As users see it."""
        return size.ways if self.new_classes else None

    def outputs(self, size: Size) -> int:
        """`C`"""
        return size.ways

    def size_of(self, batch: TaskBatch) -> Size:
        """The batch alone cannot tell shared labels from ways."""
        if self.new_classes:
            return batch.size
        return Size(1, batch.support.y.shape[1], batch.query.y.shape[1])

    # The target's scaling

    def target_scale(self, dataset: Dataset, asked: TargetScale) -> TargetScale:
        """`auto` only where a log scale is worth a try. Raises if `asked` cannot be used."""
        if asked == "log":
            raise InputError("it is for regression alone; leave it out", "data.target_scale")
        return "linear"

    def fitted(self, values: Tensor, target_scale: TargetScale, *, scale: bool) -> Self:
        """With the scaling that suits these training rows."""
        return self

    def state(self) -> Weights:
        return {}

    def restored(self, state: Weights) -> Self:
        return self

    def scaled(self, y: Tensor) -> Tensor:
        return y.float()

    def restrained(self, predicted: Predictive, support_y: Tensor) -> Predictive:
        """A learner's prediction, less any guess that `unscaled` would blow up."""
        return predicted

    def unscaled(self, predicted: Predictive) -> Predictive:
        """A learner's prediction, in the user's units."""
        return predicted

    def unscaled_answers(self, answers: Answers) -> Answers:
        return answers

    @abstractmethod
    def user_targets(self, y: Tensor) -> Tensor:
        """Scaled `[..., C]` as the values or class numbers `[...]` that users get."""

    def target_coding(self) -> Target:
        """How a numeric target is scaled and bounded. Labels are left as they are."""
        return Target()

    def named(self, y: Array) -> Array:
        """`user_targets` by their names, if they have any."""
        return y

    def bounded(self, y: Array, patch_y: Tensor | None) -> Array:
        """Generated `user_targets`, within what the training data or the patch show possible."""
        return y

    # The loss and the metrics

    @abstractmethod
    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        """`[T]`, for a learner that has no loss of its own."""

    @abstractmethod
    def slope_at_zero(self, y: Tensor) -> Tensor:
        """The gradient of each example's loss, where all its outputs are zero."""

    @abstractmethod
    def scores(self, answers: Answers) -> Tensor:
        """`[T, ways]`, in `metric`."""

    def scorable(self, answers: Answers) -> Tensor:
        """`[T]`: the episodes whose `scores` mean anything."""
        return torch.ones(len(answers.y), dtype=torch.bool)

    @abstractmethod
    def error(self, answers: Answers) -> float:
        """What tuning and early stopping make small."""

    @abstractmethod
    def in_metric(self, error: float) -> float:
        """An `error` on scaled targets as the user's score."""

    @abstractmethod
    def metrics(self, answers: Answers) -> dict[str, float]:
        """Further figures, from calibrated answers."""

    # Calibration, and the answer that users get

    def blended(self, members: Sequence[Predictive], shares: Sequence[float]) -> Predictive:
        """Several unscaled predictions as one. `shares` add up to 1."""
        outputs = [share * each.outputs for each, share in zip(members, shares, strict=True)]
        return Predictive(sum(outputs[1:], outputs[0]))

    @abstractmethod
    def calibrate(self, ask: Ask) -> Weights:
        """What makes a predictor's confidence match its errors on held-out tasks."""

    @abstractmethod
    def calibrated(self, predicted: Predictive, calibration: Weights, shots: int) -> Predictive: ...

    def coverage(self, answers: Answers, calibration: Weights, shots: int) -> float | None:
        """The share of targets inside 90% intervals, if there are such."""
        return None

    @abstractmethod
    def read_targets(self, given: Any, field: str, axes: int = 1) -> tuple[Tensor, list[Any]]:
        """A user's targets as `[N, C]`, and the name of each class."""

    @abstractmethod
    def numbers_an_answer(self, support_y: list[Any]) -> int:
        """How many numbers `prediction` gives for each row."""

    @abstractmethod
    def prediction(
        self,
        predicted: Predictive,
        calibration: Weights,
        shots: int,
        level: float,
        classes: list[Any],
    ) -> Prediction:
        """One task's calibrated prediction, as `/predict` gives it."""

    # What to measure next

    @abstractmethod
    def promise(self, predicted: Predictive, support_y: Tensor, goal: Goal) -> Tensor:
        """`[T, N]`: the log of what measuring each row is worth, after `support_y[S, C]`."""
