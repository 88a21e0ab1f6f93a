"""What is asked of a predictor, what it gives, and that beside the truth."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from taskloom.core.tensors.batch import VALUES_AT_ONCE, ExampleBatch, gather, network_input


class Predictive(NamedTuple):
    """A distribution over each query's target."""

    outputs: Tensor
    """`[T, N, C]`: the mean of a value, or the logits of the classes."""
    variance: Tensor | None = None
    """Of a value. None from a learner that is as sure of one input as of any other."""

    @classmethod
    def join(cls, parts: Sequence[Predictive], axis: int = 0) -> Predictive:
        variances = [part.variance for part in parts if part.variance is not None]
        outputs = torch.cat([part.outputs for part in parts], axis)
        return cls(outputs, torch.cat(variances, axis) if variances else None)

    def cpu(self) -> Predictive:
        variance = None if self.variance is None else self.variance.cpu()
        return Predictive(self.outputs.cpu(), variance)


@dataclass(frozen=True)
class Questions:
    """Tasks as rows of `x`, so that a row which many tasks use is worked on once."""

    x: Tensor
    """`[rows, ...]`"""
    support: Tensor
    """`[T, S]`"""
    y: Tensor
    """`[T, S, C]`: the support's targets."""
    query: Tensor
    """`[T, Q]`"""

    @classmethod
    def of_one_task(cls, support_x: Tensor, y: Tensor, x: Tensor) -> Questions:
        rows = torch.arange(len(support_x) + len(x))[None]
        return cls(torch.cat([support_x, x]), rows[:, : len(y)], y[None], rows[:, len(y) :])

    @property
    def row_size(self) -> int:
        return self.x.shape[1:].numel()

    def to(self, device: torch.device) -> Questions:
        return Questions(*(tensor.to(device) for tensor in vars(self).values()))

    def encoded(self, encode: Callable[[Tensor], Tensor], width: int) -> Questions:
        """The same tasks over `encode(x[N, ...])`, where a row takes up to `width` values."""
        pieces = self.x.split(max(1, VALUES_AT_ONCE // width))
        return replace(self, x=torch.cat([encode(network_input(piece)) for piece in pieces]))

    def pieces(self, width: int = 0) -> Iterator[Questions]:
        """As many tasks at a time as fit memory, if a row takes its size plus `width` values."""
        rows = self.support.shape[1] + self.query.shape[1]
        tasks = max(1, VALUES_AT_ONCE // max(1, rows * (self.row_size + width)))
        parts = (tensor.split(tasks) for tensor in (self.support, self.y, self.query))
        return (Questions(self.x, *part) for part in zip(*parts, strict=True))

    def less(self, mean: Tensor) -> Questions:
        """With targets that count from each row's `mean[rows, C]`."""
        return replace(self, y=self.y - gather(mean, self.support))

    def supports(self) -> ExampleBatch:
        return ExampleBatch(network_input(gather(self.x, self.support)), self.y)

    def queries(self, rows: slice = slice(None)) -> ExampleBatch:
        """With zeros for targets."""
        x = network_input(gather(self.x, self.query[:, rows]))
        return ExampleBatch(x, self.y.new_zeros(*x.shape[:2], self.y.shape[2]))


type Predictor = Callable[[Questions], Predictive]
"""A trained learner, an ensemble or a baseline."""


@dataclass(frozen=True)
class Answers:
    """Predictions for the queries of some episodes, beside the truth `y[T, N, C]`."""

    predicted: Predictive
    y: Tensor
    mask: Tensor
    """`[T, ways, queries]`: which queries count."""

    @classmethod
    def join(cls, parts: Sequence[Answers]) -> Answers:
        y, mask = torch.cat([part.y for part in parts]), torch.cat([part.mask for part in parts])
        return cls(Predictive.join([part.predicted for part in parts]), y, mask)

    def mean_by_way(self, each: Tensor) -> Tensor:
        """`[T, ways]`, from a value for each query."""
        return (each.view_as(self.mask) * self.mask).sum(-1) / self.mask.sum(-1)
