"""What every source of episodes offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from taskloom.core.episodes.coding import Coding
from taskloom.core.problems import Problem
from taskloom.core.tensors.batch import TaskBatch, gather, network_input
from taskloom.core.tensors.predictive import Answers, Predictive, Predictor, Questions
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.spec.experiment import Evaluate
from taskloom.spec.tasks import Array


@dataclass(frozen=True)
class Draw:
    """Episodes as rows of `x` and `y`, which are gathered only when they are needed."""

    problem: Problem
    x: Tensor
    y: Tensor
    support: Tensor
    """`[T, ways, shots]`"""
    query: Tensor
    """`[T, ways, queries]`. A unit with too few rows left repeats them."""
    mask: Tensor
    """Like `query`: false on those repeats."""
    units: Array
    """`[T, ways]`: the task or class of each way, as an index into the source's `clusters`."""

    def __len__(self) -> int:
        return len(self.units)

    def __getitem__(self, tasks: slice) -> Draw:
        parts = ("support", "query", "mask", "units")
        return replace(self, **{name: getattr(self, name)[tasks] for name in parts})

    @property
    def shots(self) -> int:
        return self.support.shape[2]

    def batch(self) -> TaskBatch:
        sides = (
            (network_input(gather(self.x, rows)).flatten(1, 2), self._targets(rows))
            for rows in (self.support, self.query)
        )
        return TaskBatch.of(*(tensor for side in sides for tensor in side))

    @cached_property
    def questions(self) -> Questions:
        """Over just the rows that these episodes use, and without the queries' targets."""
        support, query = self.support.flatten(1), self.query.flatten(1)
        used, rows = torch.cat([support, query], 1).unique(return_inverse=True)
        support, query = rows.split([support.shape[1], query.shape[1]], 1)
        return Questions(self.x[used], support, self._targets(self.support), query)

    def beside(self, predicted: Predictive) -> Answers:
        return Answers(predicted, self._targets(self.query), self.mask)

    @torch.no_grad()
    def answered_by(self, predictor: Predictor) -> Answers:
        return self.beside(predictor(self.questions))

    def best_of[Setting](self, tried: Mapping[Setting, Predictor]) -> Setting:
        """The one with the least error on these episodes."""
        return min(tried, key=lambda each: self.problem.error(self.answered_by(tried[each])))

    def _targets(self, rows: Tensor) -> Tensor:
        return self.problem.episode_targets(self.y, rows)


@dataclass(frozen=True)
class WholeUnits:
    """Rows for a method that learns from whole tasks or classes, sorted by unit."""

    x: Tensor
    y: Tensor
    unit: Array
    """Of each row, counted from 0."""
    group: Array
    """Of each unit, counted from 0."""


class Episodes(ABC):
    """One side of the split: scaled by `coding` or, with none, in the user's units."""

    clusters: list[str]
    """For each unit, the name under which it counts as evidence: its own, or its group's."""
    clusters_meet = False
    """Whether several clusters share an episode, so that their scores depend on each other."""
    most_ways: int = 1
    most_shots: int
    """Every unit has this many rows, and one more to query."""
    examples: float = math.inf
    """Rows in all, unless they are drawn afresh."""

    def __init__(self, problem: Problem, coding: Coding | None) -> None:
        self.problem, self.coding = problem, coding

    @abstractmethod
    def draw(self, count: int, size: Size, random: Random) -> Draw: ...

    @abstractmethod
    def whole(self, most_units: int, most_rows: int, random: Random) -> WholeUnits:
        """A random choice of units, and of the rows of each, where there are more."""

    def sample(self, count: int, size: Size, random: Random) -> TaskBatch:
        return self.draw(count, size, random).batch()

    def scored_size(self, evaluate: Evaluate) -> Size:
        assert evaluate.shots and evaluate.queries
        return Size(min(evaluate.ways or 1, self.most_ways), evaluate.shots, evaluate.queries)

    def _tensors(self, x: Array, y: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
        if self.coding is None:
            return torch.from_numpy(x), y
        return self.coding.scaling.inputs(x).to(device), self.coding.problem.scaled(y).to(device)
