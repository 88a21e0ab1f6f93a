"""Tasks as numpy arrays, in the user's own units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Examples:
    """`x[N, inputs]` or `x[N, height, width, channels]`, and a value or class `y[N]` for each."""

    x: Array
    y: Array


@dataclass(frozen=True)
class Task:
    support: Examples
    query: Examples


@dataclass(frozen=True)
class Tasks(Sequence[Task]):
    """Tasks of one size, stacked: each array has a leading task axis."""

    support_x: Array
    support_y: Array
    query_x: Array
    query_y: Array

    @classmethod
    def stack(cls, tasks: Sequence[Task]) -> Self:
        rows = ((t.support.x, t.support.y, t.query.x, t.query.y) for t in tasks)
        return cls(*(np.stack(arrays) for arrays in zip(*rows, strict=True)))

    def __len__(self) -> int:
        return len(self.support_x)

    def __iter__(self) -> Iterator[Task]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Task: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Task | Self:
        support = self.support_x[index], self.support_y[index]
        query = self.query_x[index], self.query_y[index]
        if isinstance(index, slice):
            return type(self)(*support, *query)
        return Task(Examples(*support), Examples(*query))
