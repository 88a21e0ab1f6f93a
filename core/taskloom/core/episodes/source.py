"""What every source of episodes offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from taskloom.core.batch import TaskBatch, labelled
from taskloom.core.episodes.scaling import network_input
from taskloom.core.randomness import Random
from taskloom.core.shapes import Size
from taskloom.spec.tasks import Array

VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Draw:
    """Episodes as rows of `x` and `y`, which are gathered only when they are needed."""

    x: Tensor
    y: Tensor | None
    support: Tensor
    """`[T, ways, shots]`"""
    query: Tensor
    """`[T, ways, queries]`. A unit with too few rows left repeats them."""
    fresh: Tensor
    """Like `query`: false on those repeats."""
    units: Array
    """`[T, ways]`: the task or class of each way, as an index into the source's `clusters`."""

    def __len__(self) -> int:
        return len(self.units)

    def __getitem__(self, tasks: slice) -> Draw:
        rows = self.support[tasks], self.query[tasks], self.fresh[tasks]
        return Draw(self.x, self.y, *rows, self.units[tasks])

    def batch(self) -> TaskBatch:
        support, query = (network_input(_rows(self.x, at)) for at in (self.support, self.query))
        if self.y is None:
            return TaskBatch(labelled(support), labelled(query))
        sides = support, _rows(self.y, self.support), query, _rows(self.y, self.query)
        return TaskBatch.of(*(side.squeeze(1) for side in sides))

    def batches(self, width: int = 0) -> Iterator[TaskBatch]:
        """In pieces that fit memory, if an example takes its own size plus `width` values."""
        examples = self.support[0].numel() + self.query[0].numel()
        tasks = max(1, VALUES_AT_ONCE // (examples * (self.x[0].numel() + width)))
        return (self[start : start + tasks].batch() for start in range(0, len(self), tasks))

    def encoded(self, encode: Callable[[Tensor], Tensor], width: int) -> Draw:
        """The same episodes over `encode(x[N, ...])`, run once on each row that they use."""
        used, rows = torch.cat([self.support, self.query], 2).unique(return_inverse=True)
        pieces = used.split(max(1, VALUES_AT_ONCE // width))
        x = torch.cat([encode(network_input(self.x[piece])) for piece in pieces])
        support, query = rows.split([self.support.shape[2], self.query.shape[2]], 2)
        y = None if self.y is None else self.y[used]
        return replace(self, x=x, y=y, support=support, query=query)


def _rows(values: Tensor, rows: Tensor) -> Tensor:
    return torch.unflatten(values.index_select(0, rows.flatten()), 0, rows.shape)


class Episodes(ABC):
    """One side of the split."""

    clusters: list[str]
    """For each unit, the name under which it counts as independent evidence: its group's."""
    most_ways: int = 1
    most_shots: int
    """Every unit has this many rows, and one more to query."""

    @abstractmethod
    def draw(self, count: int, size: Size, random: Random) -> Draw: ...

    def sample(self, count: int, size: Size, random: Random) -> TaskBatch:
        return self.draw(count, size, random).batch()
