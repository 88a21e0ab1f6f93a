"""A batch of tasks: tensors with a leading task axis, in scaled units."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from taskloom.core.tensors.counts import expanded
from taskloom.core.tensors.size import Size

type Index = slice | Tensor
VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Blend:
    """Before backbone stage `stage`, mix in `weight[T, N]` of the activations of `partner`."""

    partner: Tensor
    weight: Tensor
    stage: int


@dataclass(frozen=True)
class ExampleBatch:
    """`x[T, N, ...]` and `y[T, N, C]`: one column for regression, one-hot for classes."""

    x: Tensor
    y: Tensor
    blend: Blend | None = None

    def __getitem__(self, tasks: Index) -> ExampleBatch:
        blend = self.blend
        if blend is not None:
            blend = Blend(blend.partner[tasks], blend.weight[tasks], blend.stage)
        return ExampleBatch(self.x[tasks], self.y[tasks], blend)


@dataclass(frozen=True)
class TaskBatch:
    """Examples come class by class, the same number of each."""

    support: ExampleBatch
    query: ExampleBatch

    @classmethod
    def of(cls, support_x: Tensor, support_y: Tensor, x: Tensor, y: Tensor) -> TaskBatch:
        return cls(ExampleBatch(support_x, support_y), ExampleBatch(x, y))

    @classmethod
    def of_points(cls, x: Tensor, y: Tensor, shots: int) -> TaskBatch:
        """Regression tasks whose first `shots` points are the support."""
        return cls.of(x[:, :shots], y[:, :shots], x[:, shots:], y[:, shots:])

    @classmethod
    def of_classes(cls, x: Tensor, shots: int) -> TaskBatch:
        """Classification tasks from `x[T, ways, shots + queries, ...]`."""
        return cls(labelled(x[:, :, :shots]), labelled(x[:, :, shots:]))

    @classmethod
    def join(cls, batches: Sequence[TaskBatch]) -> TaskBatch:
        parts = zip(*(batch.tensors for batch in batches), strict=True)
        return cls.of(*(torch.cat(part) for part in parts))

    @property
    def tensors(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.support.x, self.support.y, self.query.x, self.query.y

    @property
    def size(self) -> Size:
        _, supports, ways = self.support.y.shape
        return Size(ways, supports // ways, self.query.y.shape[1] // ways)

    def pooled(self) -> ExampleBatch:
        """Support and query together."""
        support_x, support_y, x, y = self.tensors
        return ExampleBatch(torch.cat([support_x, x], 1), torch.cat([support_y, y], 1))

    def expanded(self, slots: int) -> TaskBatch:
        """With packed counts as ordinary inputs."""
        support_x, support_y, x, y = self.tensors
        return TaskBatch.of(expanded(support_x, slots), support_y, expanded(x, slots), y)

    def in_order(self, column: int | None) -> TaskBatch:
        """With each task's lowest values of that input as its support."""
        if column is None:
            return self
        points = self.pooled()
        rows = points.x[..., column, None].argsort(dim=1, stable=True)
        x, y = points.x.take_along_dim(rows, 1), points.y.take_along_dim(rows, 1)
        return TaskBatch.of_points(x, y, self.size.shots)

    def by_class(self) -> Tensor:
        """`x[T, ways, shots + queries, ...]`."""
        sides = (self.support.x, self.query.x)
        return torch.cat([x.unflatten(1, (self.size.ways, -1)) for x in sides], 2)

    def split(self, tasks: int) -> list[TaskBatch]:
        if self.support.blend or self.query.blend:
            return [self[start : start + tasks] for start in range(0, len(self), tasks)]
        parts = zip(*(tensor.split(tasks) for tensor in self.tensors), strict=True)
        return [TaskBatch.of(*part) for part in parts]

    def __len__(self) -> int:
        return self.support.x.shape[0]

    def __getitem__(self, tasks: Index) -> TaskBatch:
        return TaskBatch(self.support[tasks], self.query[tasks])


def labelled(x: Tensor) -> ExampleBatch:
    """Number the classes of `x[T, ways, K, ...]` in order."""
    return ExampleBatch(x.flatten(1, 2), one_hot_by_way(x.shape[:3], x))


def one_hot_by_way(shape: Sequence[int], like: Tensor) -> Tensor:
    """`[T, ways * K, ways]`, for a `shape` of `[T, ways, K]`."""
    tasks, ways, each = shape
    y = torch.eye(ways, dtype=like.dtype, device=like.device).repeat_interleave(each, 0)
    return y.expand(tasks, -1, -1)


def gather(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]`, but quicker."""
    return values.index_select(0, rows.flatten()).view(*rows.shape, *values.shape[1:])


def network_input(x: Tensor) -> Tensor:
    """Images from bytes to -1..1. Scaled tables pass through."""
    return x.float().div_(127.5).sub_(1) if x.dtype == torch.uint8 else x
