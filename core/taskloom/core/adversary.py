"""ATU against a learner of your own, in your own training loop."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from taskloom.core.data import from_tasks
from taskloom.core.data.dataset import Dataset
from taskloom.core.episodes.coding import Coding
from taskloom.core.episodes.splits import Splits
from taskloom.core.methods.augmenters.augmenter import Setting
from taskloom.core.methods.augmenters.upsampling import Upsampling
from taskloom.core.methods.probe import Probe
from taskloom.core.planning import resolve
from taskloom.core.tensors.batch import ExampleBatch, TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.spec import methods
from taskloom.spec.data import ProblemName
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment
from taskloom.spec.tasks import Task


class TorchTasks(NamedTuple):
    """In your units: float32 `x[T, N, ...]`, and `y[T, N]` of values or of int64 classes."""

    support_x: Tensor
    support_y: Tensor
    query_x: Tensor
    query_y: Tensor


QueryLoss = Callable[[TorchTasks], Tensor]


class Adversary:
    """Fits an up-sampler to `tasks`, then draws batches that are hard for your learner.

    `episode` and `augment` take the keys of those sections of a spec. A fifth of the tasks is
    held back to choose the up-sampler's capacity, and is never drawn.
    """

    def __init__(
        self,
        tasks: Sequence[Task] | Dataset,
        problem: ProblemName = "regression",
        *,
        episode: dict[str, Any] | None = None,
        augment: dict[str, Any] | None = None,
        seed: int = 0,
    ) -> None:
        dataset = tasks if isinstance(tasks, Dataset) else from_tasks(tasks, problem)
        augment = {"kind": "atu"} | (augment or {})
        if augment["kind"] == "atu":
            # That term takes second derivatives of your loss, which not every learner has.
            augment = {"similarity_weight": 0.0} | augment
        given = {
            "data": {"path": "tasks", "split": {"test": []}},
            "episode": episode or {},
            "learner": {"kind": "r2d2"},
            "augment": augment,
            "seed": seed,
        }
        spec = resolve(Experiment.parse(given), dataset)
        if not isinstance(spec.augment, methods.Upsampling):
            raise InputError("use atu or tu", "augment.kind")
        self._known, self._random = Splits(spec, dataset).known, Random(seed, "adversary")
        self._augmenter = Upsampling(spec.augment, Setting(self._known.shape, self._known.train, 0))
        self._drawn = 0
        for _ in self._augmenter.prepare(self._known.validation, self._random):
            pass

    def sample(self, count: int, loss: QueryLoss) -> TorchTasks:
        """`count` tasks, real and generated. Now and then the up-sampler learns from `loss`.

        `loss(tasks)` is your query loss after adapting, differentiable in the tasks. No gradient
        reaches your parameters.
        """
        known, probe = self._known, _OwnLearner(loss, self._known.coding)
        if self._drawn % self._augmenter.period == 0:
            self._augmenter.learn(probe, self._random)
        self._drawn += 1
        real = known.train.sample(count, known.shape.size, self._random)
        return _in_user_units(self._augmenter(real, probe, self._random), known.coding)


class _OwnLearner(Probe):
    def __init__(self, loss: QueryLoss, coding: Coding) -> None:
        self._loss, self._coding = loss, coding

    def loss(self, batch: TaskBatch) -> Tensor:
        loss = self._loss(_in_user_units(batch, self._coding))
        if not loss.requires_grad:
            raise InputError("it must be differentiable in the tasks; do not detach it", "loss")
        return loss

    def loss_and_gradients(self, batch: TaskBatch) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Only the loss after adapting is known, so each side takes the other as its support."""
        constant = TaskBatch.of(*(tensor.detach() for tensor in batch.tensors))
        parameters = _leaves(self._loss(_in_user_units(constant, self._coding)))
        if not parameters:
            raise InputError(
                "your loss has no parameters, and so no gradients to compare; leave it out",
                "augment.similarity_weight",
            )

        def gradient(task: TaskBatch) -> Tensor:
            parts = torch.autograd.grad(
                self.loss(task).sum(), parameters, create_graph=True, materialize_grads=True
            )
            return torch.cat([part.flatten() for part in parts])

        support, query = (
            torch.stack([gradient(task) for task in tasks.split(1)])
            for tasks in (TaskBatch(batch.query, batch.support), batch)
        )
        return self.loss(batch), (support, query)


def _leaves(loss: Tensor) -> list[Tensor]:
    """The tensors that `loss.backward()` would give a gradient."""
    nodes = [loss.grad_fn] if loss.grad_fn else []
    seen = set(nodes)
    for node in nodes:
        earlier = dict.fromkeys(
            each for each, _ in node.next_functions if each and each not in seen
        )
        seen.update(earlier)
        nodes.extend(earlier)
    return [node.variable for node in nodes if hasattr(node, "variable")]


def _in_user_units(batch: TaskBatch, coding: Coding) -> TorchTasks:
    def side(examples: ExampleBatch) -> tuple[Tensor, Tensor]:
        values = coding.scaling.user_inputs(examples.x.detach())
        x, y = torch.from_numpy(values).float(), coding.problem.user_targets(examples.y)
        if examples.x.requires_grad:
            x = x + coding.scaling.user_change(values, examples.x - examples.x.detach())
        return x, y.float() if y.is_floating_point() else y

    return TorchTasks(*side(batch.support), *side(batch.query))
