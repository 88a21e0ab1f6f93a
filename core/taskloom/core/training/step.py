"""One meta-training step, as a pure function of tensors."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from taskloom.core.methods.learners.learner import Learner
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.optimizer import Adam, Layout
from taskloom.spec.experiment import Train


class State(NamedTuple):
    weights: Tensor
    mean: Tensor
    variance: Tensor
    count: Tensor  # type: ignore[assignment]  # It hides `tuple.count`.
    average: Tensor
    """The moving average of `weights`, which is what is validated and kept."""
    loss: Tensor
    """Summed over steps, so that no step waits for the device."""

    @classmethod
    def start(cls, flat: Tensor) -> State:
        return cls(*Adam.start(flat), flat.clone(), flat.new_zeros(()))


Step = Callable[[State, TaskBatch], State]


def step(learner: Learner, layout: Layout, spec: Train, state: State, batch: TaskBatch) -> State:
    def share(tasks: TaskBatch) -> tuple[Tensor, Tensor]:
        return layout.gradient(partial(learner.loss, batch=tasks), state.weights)

    if len(batch) <= spec.chunk:
        loss, gradient = share(batch)
    else:
        loss, gradient = torch.zeros_like(state.loss), torch.zeros_like(state.weights)
        for chunk in batch.split(spec.chunk):
            own_loss, own_gradient = share(chunk)
            loss = loss.add(own_loss, alpha=len(chunk) / len(batch))
            gradient = gradient.add(own_gradient, alpha=len(chunk) / len(batch))
    if spec.clip:
        gradient = gradient * (spec.clip / gradient.norm().clamp_min(spec.clip))
    adam = Adam(*state[:4]).step(gradient, spec.lr)
    average = state.average.lerp(adam.weights, 1 - spec.average) if spec.average else adam.weights
    return State(*adam, average, state.loss + loss)


def stepper(learner: Learner, layout: Layout, spec: Train) -> Step:
    """`step`, with half as many tasks at once from each time that the device runs out of memory."""

    def run(state: State, batch: TaskBatch) -> State:
        nonlocal spec
        while True:
            try:
                return step(learner, layout, spec, state, batch)
            except torch.OutOfMemoryError:
                if spec.chunk == 1:
                    raise
                spec = spec.model_copy(update={"chunk": spec.chunk // 2})

    return run
