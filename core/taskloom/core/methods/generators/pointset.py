"""The ATU paper's regression network (section 4.1): a task is one point, and a patch a cloud."""

from collections.abc import Iterator

import torch
from torch import Tensor

from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.generators.generator import TaskGenerator
from taskloom.core.tensors.batch import ExampleBatch, TaskBatch
from taskloom.core.tensors.emd import emd
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.core.tensors.weights import Weights, network, new_network

PATCH = 16
COARSE = 2 * PATCH
FINE = 4
NOISE = 8
FEATURE = 128
JUDGED = 32


class PointSet(TaskGenerator):
    description = "The ATU paper's regression network. Tasks have a fixed size."
    fixed_size = True

    @property
    def _length(self) -> int:
        return self.shape.size.examples * (self.shape.inputs[0] + 1)

    def fit(self, train: Episodes, validation: Episodes, random: Random) -> Iterator[int]:
        """With several inputs, examples are sorted along their first principal axis."""
        x = train.sample(256, self.shape.size, random).pooled().x.flatten(0, 1)
        axis = torch.linalg.svd(x - x.mean(0), full_matrices=False).Vh[0]
        self.fitted = {"axis": axis * axis[axis.abs().argmax()].sign()}
        yield 0

    def initial(self, random: Random) -> Weights:
        return (
            new_network("encoder", [self._length, FEATURE, FEATURE], random)
            | new_network("coarse", [FEATURE, 256, COARSE * self._length], random)
            | new_network(
                "decoder", [self._length + NOISE + FEATURE, 128, 128, self._length], random
            )
        )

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
        points = self._points(patch)
        groups = -(-count // (COARSE * FINE))
        members = random.permutations(len(points), groups)[:, :PATCH]
        generated = self._upsample(weights, points[members], stray, random).flatten(0, 1)
        return self._tasks(generated[random.permutations(len(generated))[:count]])

    def propose(
        self, weights: Weights, train: Episodes, random: Random
    ) -> tuple[TaskBatch, Tensor]:
        real = self._points(train.sample(COARSE * FINE, self.shape.size, random))
        generated = self._upsample(weights, real[None, :PATCH], 1.0, random)[0]
        tasks = self._tasks(generated[random.permutations(len(generated))[:JUDGED]])
        mismatch = emd(generated, real)
        if self.spec.consistency_weight:
            mismatch = mismatch + self.spec.consistency_weight * _disagreement(tasks, random)
        return tasks, mismatch

    def _upsample(self, weights: Weights, patches: Tensor, stray: float, random: Random) -> Tensor:
        """`[G, patch, length]` to `[G, COARSE * FINE, length]`."""
        groups = len(patches)
        feature = network(weights, "encoder", patches).amax(1, keepdim=True)
        coarse = network(weights, "coarse", feature).view(groups, COARSE, 1, -1)
        noise = stray * random.uniform(groups, 1, FINE, NOISE, low=-1)
        parts = [part.expand(-1, COARSE, FINE, -1) for part in (coarse, noise, feature[:, None])]
        return (coarse + network(weights, "decoder", torch.cat(parts, -1))).flatten(1, 2)

    def _points(self, batch: TaskBatch) -> Tensor:
        """`[T, length]`: the sorted support, then the sorted query."""
        sides = [
            _pairs(side).take_along_dim((side.x @ self.fitted["axis"]).argsort(1)[..., None], 1)
            for side in (batch.support, batch.query)
        ]
        return torch.cat(sides, 1).flatten(1)

    def _tasks(self, points: Tensor) -> TaskBatch:
        pairs = points.unflatten(1, (self.shape.size.examples, -1))
        return TaskBatch.of_points(pairs[..., :-1], pairs[..., -1:], self.shape.size.shots)


def _pairs(examples: ExampleBatch) -> Tensor:
    return torch.cat([examples.x, examples.y], -1)


def _disagreement(tasks: TaskBatch, random: Random) -> Tensor:
    """The mean EMD of support and query (eq. 6), on a random subset of the larger."""
    sides = _pairs(tasks.support), _pairs(tasks.query)
    size = min(side.shape[1] for side in sides)
    support, query = (side[:, random.permutations(side.shape[1])[:size]] for side in sides)
    return emd(support, query).mean()
