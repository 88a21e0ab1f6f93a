"""All that fitting may see."""

from dataclasses import dataclass
from functools import cached_property

import torch

from taskloom.core.episodes.coding import Coding
from taskloom.core.episodes.source import Draw, Episodes
from taskloom.core.features import Featuriser
from taskloom.core.features.scaling import Scaling
from taskloom.core.problems import Problem
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.core.tensors.weights import Weights
from taskloom.spec.experiment import Experiment

VALIDATION_EPISODES = 300


@dataclass(frozen=True)
class TaskShape:
    """A task as the networks see it."""

    problem: Problem
    inputs: tuple[int, ...]
    """`(features,)` or `(height, width, channels)`, after scaling."""
    size: Size
    order: int | None = None
    """As in `Coding`."""
    slots: int = 0
    """How many of the last inputs are packed counts."""

    @classmethod
    def of(cls, coding: Coding, size: Size) -> TaskShape:
        scaling = coding.scaling
        return cls(coding.problem, scaling.shape, size, coding.order, scaling.schema.slots)

    @property
    def is_image(self) -> bool:
        return len(self.inputs) == 3


@dataclass(frozen=True)
class Start:
    """A stored network, with the scaling of the inputs that it is used to."""

    learner: str
    scaling: Scaling
    weights: Weights


@dataclass(frozen=True)
class KnownTasks:
    """Scaled copies of the training and validation rows. No test row can be reached from here."""

    spec: Experiment
    featuriser: Featuriser
    coding: Coding
    train: Episodes
    validation: Episodes
    device: torch.device
    start: Start | None = None

    @property
    def problem(self) -> Problem:
        return self.coding.problem

    @cached_property
    def shape(self) -> TaskShape:
        return TaskShape.of(self.coding, Size.of(self.spec.episode))

    @cached_property
    def validation_draw(self) -> Draw:
        """The episodes on which a learner's step and a baseline's settings are chosen."""
        count = min(VALIDATION_EPISODES, self.spec.evaluate.episodes)
        size = self.validation.scored_size(self.spec.evaluate)
        return self.validation.draw(count, size, self.random("validation episodes"))

    def random(self, name: str) -> Random:
        return Random(self.spec.seed, name, self.device)
