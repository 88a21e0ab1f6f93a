"""The ATU paper's classification network (section 4.1): examples move towards a memory bank."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.generators.generator import TaskGenerator
from taskloom.core.methods.generators.residual_network import Attention, new_attention
from taskloom.core.methods.generators.steered import parents
from taskloom.core.tensors.batch import VALUES_AT_ONCE, TaskBatch, network_input
from taskloom.core.tensors.emd import emd
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.core.tensors.weights import Weights

MEMORIES = 3
RATIO = 2
BANK_CLASSES = 64
BANK_EXAMPLES = 32
BANK_VALUES = 2**24


class Residual(TaskGenerator):
    description = (
        "The ATU paper's classification network: it moves each class of the patch towards examples "
        "of other classes. It holds real training examples, and they show in what it generates."
    )
    holds_examples = True

    @property
    def _beta(self) -> tuple[int, int]:
        """Of the memory example's share in the EMD's target."""
        return (3, 5) if self.shape.is_image else (2, 2)

    def fit(self, train: Episodes, validation: Episodes, random: Random) -> Iterator[int]:
        draw = train.draw(8 * BANK_CLASSES, self.shape.size, random)
        rows = torch.cat([draw.support, draw.query], 2).cpu().numpy()
        units = random.numpy.permutation(np.unique(draw.units))[:BANK_CLASSES]
        room = BANK_VALUES // (len(units) * math.prod(self.shape.inputs))
        each = min(max(room, MEMORIES), BANK_EXAMPLES)
        bank, means = [], []
        for unit in units:
            own = random.numpy.permutation(np.unique(rows[draw.units == unit]))
            bank.append(draw.x[random.tensor(np.resize(own, each))])
            means.append(network_input(draw.x[random.tensor(own[: 4 * each])]).mean(0))
        self.fitted = {"bank": torch.stack(bank), "means": torch.stack(means).flatten(1)}
        yield 0

    def initial(self, random: Random) -> Weights:
        """It starts at the target's mean share. A table's columns have no neighbours."""
        colours, side = (self.shape.inputs[2], 3) if self.shape.is_image else (1, 1)
        memory, kept = self._beta
        return new_attention(colours, side, math.log(memory / kept / MEMORIES), random)

    def generate(
        self,
        weights: Weights,
        patch: TaskBatch | None,
        count: int,
        size: Size,
        stray: float,
        random: Random,
    ) -> TaskBatch:
        assert patch is not None
        attention, real = Attention(weights), patch.by_class()
        generated = []
        chosen = parents(patch, -(-count // RATIO), random)
        for tasks in chosen.split(max(1, VALUES_AT_ONCE // real[0].numel())):
            x = real[tasks]
            noise = random.uniform(len(x), RATIO, low=-1)
            generated.append(self.moved(attention, x, self.recall(x, random), noise, stray))
        return TaskBatch.of_classes(torch.cat(generated)[:count], size.shots)

    def propose(
        self, weights: Weights, train: Episodes, random: Random
    ) -> tuple[TaskBatch, Tensor]:
        x = train.sample(1, self.shape.size, random).by_class()
        memory, noise = self.recall(x, random), random.uniform(1, RATIO, low=-1)
        generated = self.moved(Attention(weights), x, memory, noise)
        target = mixed_target(x[0], memory[0], random.beta(*self._beta, RATIO))
        return TaskBatch.of_classes(generated, self.shape.size.shots), mismatch(generated, target)

    def recall(self, x: Tensor, random: Random) -> Tensor:
        """`[T, ways, K, ...]` from classes outside each task, or else outside each way.

        A patch does not name its classes, so each counts as the bank's with the nearest mean.
        """
        bank, means = self.fitted["bank"], self.fitted["means"]
        nearest = torch.cdist(x.mean(2).flatten(2), means).argmin(-1, keepdim=True)
        is_own = (nearest == torch.arange(len(means), device=x.device)).float()
        penalty = is_own + is_own.amax(1, keepdim=True)
        lots = random.uniform(*x.shape[:2], MEMORIES, len(means))
        classes = (penalty[:, :, None] + lots).argmin(-1)
        return network_input(bank[classes, random.integers(bank.shape[1], *classes.shape)])

    def moved(
        self, attention: Attention, x: Tensor, memory: Tensor, noise: Tensor, stray: float = 1.0
    ) -> Tensor:
        """`x[T, ways, N, ...]` and `noise[T, R]` to `[T * R, ways, N, ...]`."""
        tasks, ways = x.shape[:2]
        pixels = self.shape.inputs if self.shape.is_image else (1, *self.shape.inputs, 1)
        classes, memory = (each.reshape(tasks * ways, -1, *pixels) for each in (x, memory))
        residuals = attention(classes, memory, noise.repeat_interleave(ways, 0))
        residuals = residuals.reshape(tasks, ways, -1, *x.shape[2:]).transpose(1, 2)
        return x[:, None].add(residuals, alpha=stray).flatten(0, 1)


def mixed_target(x: Tensor, memory: Tensor, shares: Tensor) -> Tensor:
    """`[R, ways, N, ...]`: each class mixed with the memory example that is nearest its mean."""
    nearest = (memory - x.mean(1, keepdim=True)).flatten(2).norm(dim=2).argmin(1)
    partner = memory[torch.arange(len(x), device=x.device), nearest, None]
    return x.lerp(partner, shares.view(-1, *[1] * x.ndim))


def mismatch(generated: Tensor, target: Tensor) -> Tensor:
    """The EMD of eq. 5, in which a point is one example of each class."""
    return emd(*(tasks.transpose(1, 2).flatten(0, 1).flatten(1) for tasks in (generated, target)))
