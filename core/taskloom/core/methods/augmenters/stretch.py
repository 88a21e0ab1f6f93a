"""Real tasks, each moved and stretched a little along every axis."""

import torch

from taskloom.core.methods.augmenters.augmenter import Augmenter
from taskloom.core.methods.probe import Probe
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.spec import methods

INPUT_SHIFT, INPUT_STRETCH = 0.2, 0.15
TARGET_SHIFT, TARGET_STRETCH = 0.3, 0.2
"""Standard deviations: of a shift in scaled units, and of a stretch's logarithm."""


class Stretch(Augmenter[methods.Stretch]):
    def __call__(self, batch: TaskBatch, probe: Probe, random: Random) -> TaskBatch:
        points = batch.pooled()
        strength = self.spec.strength * (random.uniform(len(batch), 1, 1) < self.spec.fraction)

        def moved(values: torch.Tensor, shift: float, stretch: float) -> torch.Tensor:
            low, high = values.flatten(0, 1).aminmax(dim=0)
            # Flags and categories have no values in between, and stay as they are.
            is_graded = ((low < values) & (values < high)).any(1).any(0)
            first, second = random.normal(2, len(batch), 1, len(low)) * strength * is_graded
            return torch.addcmul(shift * second, values, (stretch * first).exp())

        x = moved(points.x, INPUT_SHIFT, INPUT_STRETCH)
        y = moved(points.y, TARGET_SHIFT, TARGET_STRETCH)
        return TaskBatch.of_points(x, y, batch.size.shots)
