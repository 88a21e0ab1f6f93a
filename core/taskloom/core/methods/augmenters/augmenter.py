from collections.abc import Iterator
from dataclasses import dataclass

from taskloom.core.episodes.known import TaskShape
from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.probe import Probe
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.files import Sections
from taskloom.core.tensors.randomness import Random


@dataclass(frozen=True)
class Setting:
    shape: TaskShape
    train: Episodes
    stages: int
    """Of the backbone: a blend may enter before any of them, or after the last."""


class Augmenter[Spec]:
    """Leaves tasks as they are. Subclasses override what they need."""

    period = 100
    """Steps between calls of `learn`. It is given the tasks of at most this many steps at once."""
    warmup = 0
    """Most steps that `prepare` takes."""

    def __init__(self, spec: Spec, setting: Setting) -> None:
        self.spec, self.setting = spec, setting

    def prepare(self, validation: Episodes, random: Random) -> Iterator[int]:
        """Fit whatever must be ready before the learner starts, yielding the steps done."""
        return iter(())

    def learn(self, probe: Probe, random: Random) -> None:
        """Catch up with the current learner."""

    def __call__(self, batch: TaskBatch, probe: Probe, random: Random) -> TaskBatch:
        """As many tasks as `batch`."""
        return batch

    def steps(
        self, tasks: TaskBatch, each: int, done: int, probe: Probe, random: Random
    ) -> list[TaskBatch]:
        """A batch for every `each` real tasks. The learner has taken `done` steps."""
        return self(tasks, probe, random).split(each)

    def state(self) -> Sections:
        return {}

    def restore(self, state: Sections) -> None:
        """Take the place of `prepare`, and of all training up to `state`."""
