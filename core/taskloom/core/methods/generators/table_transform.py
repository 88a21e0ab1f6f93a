"""New classes for a table: a moved class mean, with real variation around it."""

from collections.abc import Iterator

import torch

from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.generators.steered import Steer, Steered, parents, strayed
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size

FACTORS = 32
OWN_SHARE = 0.5


class TableTransform(Steered):
    description = (
        "Moves each class of the patch to a new mean, drawn like those of the training classes. "
        "It holds the spread of class means, and no real example."
    )
    proposals = 8

    @property
    def steering_widths(self) -> tuple[int, int]:
        return self.shape.inputs[0], self.shape.inputs[0]

    def fit(self, train: Episodes, validation: Episodes, random: Random) -> Iterator[int]:
        size = Size(self.shape.size.ways, 1, 15)
        means = train.sample(64, size, random).by_class().mean(2).flatten(0, 1)
        centre = means.mean(0)
        deviations = (means - centre) / len(means) ** 0.5
        _, strengths, axes = torch.linalg.svd(deviations, full_matrices=False)
        self.fitted = {
            "centre": centre,
            "factors": (1 - OWN_SHARE) ** 0.5 * (strengths[:, None] * axes)[:FACTORS],
            "own": (OWN_SHARE * deviations.square().sum(0)).sqrt(),
        }
        yield 0

    def decode(
        self,
        steer: Steer,
        patch: TaskBatch | None,
        count: int,
        size: Size,
        stray: float,
        random: Random,
    ) -> TaskBatch:
        assert patch is not None
        centre, factors, own = (self.fitted[name] for name in ("centre", "factors", "own"))
        x = patch.by_class()[parents(patch, count, random)]
        mean = x.mean(2)
        code = steer(random.normal(*mean.shape), mean)
        fresh = own * code + random.normal(count, size.ways, len(factors)) @ factors
        moved = centre + strayed(mean - centre, fresh, stray)
        return TaskBatch.of_classes(x + (moved - mean).unsqueeze(2), size.shots)
