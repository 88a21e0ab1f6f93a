"""MLTI (Yao, Zhang and Finn 2022): train on interpolations of two tasks."""

from dataclasses import replace

import numpy as np
import torch

from taskloom.core.methods.augmenters.augmenter import Augmenter
from taskloom.core.methods.augmenters.boxes import boxes
from taskloom.core.methods.probe import Probe
from taskloom.core.tensors.batch import Blend, ExampleBatch, TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.spec import methods
from taskloom.spec.tasks import Array


class Mlti(Augmenter[methods.Mlti]):
    """Regression mixes the targets too. Each pair of classes becomes one new class."""

    period = 1

    def __call__(self, batch: TaskBatch, probe: Probe, random: Random) -> TaskBatch:
        shape, concentration = self.setting.shape, self.spec.concentration
        own, other = self._pairs(len(batch), shape.problem.size_of(batch), random)
        weight = random.beta(concentration, concentration, len(batch), 1)
        stage = int(random.numpy.integers(self.setting.stages))
        if shape.problem.categorical and not shape.is_image:
            stage = 1  # The authors' code mixes a table after its first layer.
        pastes = shape.is_image and random.numpy.random() < self.spec.cutmix

        def mixed(first: ExampleBatch, second: ExampleBatch) -> ExampleBatch:
            if pastes:
                return ExampleBatch(
                    second.x.where(boxes(weight, first.x, random), first.x), first.y
                )
            y = first.y if shape.problem.new_classes else first.y.lerp(second.y, weight[..., None])
            return ExampleBatch(first.x, y, Blend(second.x, weight.expand(y.shape[:2]), stage))

        return TaskBatch(mixed(own.support, other.support), mixed(own.query, other.query))

    def _pairs(self, count: int, size: Size, random: Random) -> tuple[TaskBatch, TaskBatch]:
        """Drawn afresh, as a batch does not name its classes. Half pair a task with itself."""
        draw = self.setting.train.draw(2 * count, size, random)
        tasks = np.arange(count) + count * random.numpy.integers(2, size=count)
        ways = pair_classes(draw.units[:count], draw.units[tasks], random.numpy)
        at = random.tensor(tasks[:, None]), random.tensor(ways)
        support, query = (
            torch.index_select(rows[at], 2, random.permutations(rows.shape[2]))
            for rows in (draw.support, draw.query)
        )
        return draw[:count].batch(), replace(draw[:count], support=support, query=query).batch()


def pair_classes(own: Array, other: Array, rng: np.random.Generator) -> Array:
    """`[T, ways]`: an order of `other` that never pairs both A with B and B with A.

    With few classes two tasks share some, and those two mixes would be one class with two labels.
    """
    order = np.tile(np.arange(own.shape[1]), (len(own), 1))
    mirrored = np.ones(len(own), bool)
    while mirrored.any():
        order[mirrored] = rng.permuted(order[mirrored], axis=1)
        takes = np.take_along_axis(other, order, 1)[:, :, None] == own[:, None, :]
        mirrored = np.triu(takes & takes.mT, 1).any((1, 2))
    return order
