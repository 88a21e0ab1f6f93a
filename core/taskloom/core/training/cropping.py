"""`train.crop`: the learner trains on a random view of each picture, whatever the augmenter."""

from dataclasses import replace

from torch import Tensor

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.methods.generators import views, warps
from taskloom.core.methods.generators.symmetries import drawn_symmetry, symmetries
from taskloom.core.tensors.batch import ExampleBatch, TaskBatch
from taskloom.core.tensors.randomness import Random

SHRINKING = 1.75
"""A view has at most about this many of the picture's pixels across each of its own."""
LEAST_SIDE, MOST_SIDE = 0.75, 1.1
RELIGHTING = 0.1
LEAST_PIXELS = 16


class Cropping:
    """Small views make steps cheap, and a network without a trained head still reads any size."""

    def __init__(self, known: KnownTasks, pixels: int) -> None:
        sides = known.shape.inputs[:2]
        share = min(1.0, pixels / max(sides))
        self.size = tuple(max(LEAST_PIXELS, round(share * side)) for side in sides)
        self.side = min(1.0, SHRINKING * share)
        self.symmetries = symmetries(known.train, known.random("symmetries"))
        self.mirrors = bool(self.symmetries[1])

    def __call__(self, batch: TaskBatch, random: Random) -> TaskBatch:
        return TaskBatch(self._side(batch.support, random), self._side(batch.query, random))

    def _side(self, examples: ExampleBatch, random: Random) -> ExampleBatch:
        blend = examples.blend
        blend = blend and replace(blend, partner=self._viewed(blend.partner, random))
        return ExampleBatch(self._viewed(examples.x, random), examples.y, blend)

    def _viewed(self, x: Tensor, random: Random) -> Tensor:
        count = x.shape[:2].numel()
        knots = views.crop_knots(count, LEAST_SIDE * self.side, MOST_SIDE * self.side, random)
        knots = knots @ drawn_symmetry(self.symmetries, random, count)
        seen = views.relit(warps.warped(x.flatten(0, 1), knots, self.size), RELIGHTING, random)
        return seen.contiguous().view(*x.shape[:2], *seen.shape[1:])
