from abc import ABC, abstractmethod
from collections.abc import Iterator

from torch import Tensor

from taskloom.core.episodes.known import TaskShape
from taskloom.core.episodes.source import Episodes
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.core.tensors.weights import Weights
from taskloom.spec.methods import Upsampling


class TaskGenerator(ABC):
    """`fitted` is settled before the learner starts; `weights` are what the ATU loss trains."""

    description: str
    fixed_size = False
    needs_patch = True
    holds_examples = False
    keeps_inputs = False
    """Whether each generated row has the very inputs of a row of its patch."""
    learns_from_emd = True
    """Whether the EMD term alone has anything to teach `weights`."""
    lr = 1e-3
    most_parents: int | None = None
    """In training, the real tasks that one call starts from."""

    def __init__(self, spec: Upsampling, shape: TaskShape) -> None:
        self.spec, self.shape = spec, shape
        self.fitted: Weights = {}

    def fit(self, train: Episodes, validation: Episodes, random: Random) -> Iterator[int]:
        """Fill `fitted`, yielding the steps done."""
        return iter(())

    def unavoidable_loss(self, tasks: TaskBatch) -> Tensor | None:
        """`[T]`: the query loss of a learner that knew this generator, if that can be told."""
        return None

    @abstractmethod
    def initial(self, random: Random) -> Weights: ...

    @abstractmethod
    def generate(
        self,
        weights: Weights,
        patch: TaskBatch | None,
        count: int,
        size: Size,
        stray: float,
        random: Random,
    ) -> TaskBatch:
        """`count` tasks. A classification patch already has `size`."""

    @abstractmethod
    def propose(
        self, weights: Weights, train: Episodes, random: Random
    ) -> tuple[TaskBatch, Tensor]:
        """A few tasks for the learner to judge, and the EMD terms of the loss (eq. 5 and 6)."""
