"""The step against `torch.optim`, whole and in chunks."""

import pytest
import torch

from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.optimizer import Layout
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import dense, new_dense
from taskloom.core.training.step import State, stepper
from taskloom.spec.experiment import Train


class Line:
    """Stands in for a learner, on a device with room for `room` tasks."""

    def __init__(self, room):
        self.room, self.refusals = room, 0

    def loss(self, weights, batch):
        if len(batch) > self.room:
            self.refusals += 1
            raise torch.OutOfMemoryError
        return (dense(weights, "line", batch.query.x) - batch.query.y).square().mean()


def train(learner, chunk):
    random = Random(0)
    weights = new_dense("line", 3, 1, random)
    batch = TaskBatch.of_points(random.normal(7, 4, 3), random.normal(7, 4, 1), 2)
    layout = Layout(weights)
    step = stepper(learner, layout, Train(batch=7, chunk=chunk, lr=0.1, clip=0.5))
    state = State.start(layout.flatten(weights))
    reference = torch.optim.Adam([each.requires_grad_() for each in weights.values()], lr=0.1)
    for _ in range(10):
        state = step(state, batch)
        reference.zero_grad()
        Line(7).loss(weights, batch).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 0.5)
        reference.step()
    return layout.unflatten(state.weights), weights


@pytest.mark.parametrize("chunk", [7, 3, 1])
def test_any_chunk_matches_torch_adam(chunk):
    torch.testing.assert_close(*train(Line(7), chunk))


def test_a_batch_too_large_for_the_device_is_split_from_then_on():
    learner = Line(2)
    torch.testing.assert_close(*train(learner, 7))
    assert learner.refusals == 2


def test_a_task_too_large_for_the_device_is_an_error():
    with pytest.raises(torch.OutOfMemoryError):
        train(Line(0), 7)
