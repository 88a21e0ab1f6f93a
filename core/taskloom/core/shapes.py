"""The sizes of a task, as the networks see it."""

from dataclasses import dataclass

from taskloom.spec.data import Problem
from taskloom.spec.experiment import Episode


@dataclass(frozen=True)
class Size:
    """A regression task has one way."""

    ways: int
    shots: int
    queries: int

    @classmethod
    def of(cls, episode: Episode) -> Size:
        return cls(episode.ways or 1, episode.shots, episode.queries)

    @property
    def examples(self) -> int:
        return self.ways * (self.shots + self.queries)


@dataclass(frozen=True)
class TaskShape:
    problem: Problem
    inputs: tuple[int, ...]
    """`(features,)` or `(height, width, channels)`, after scaling."""
    size: Size

    @property
    def is_image(self) -> bool:
        return len(self.inputs) == 3

    @property
    def is_regression(self) -> bool:
        return self.problem == "regression"
