"""Meta-MaxUp (Ni et al. 2021): train on the hardest of several augmentations of each task."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from taskloom.core.methods.augmenters.augmenter import Augmenter
from taskloom.core.methods.augmenters.boxes import boxes
from taskloom.core.methods.augmenters.meta_aug import shift_targets
from taskloom.core.methods.probe import Probe
from taskloom.core.tensors.batch import VALUES_AT_ONCE, ExampleBatch, TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.spec import methods

Change = Callable[[TaskBatch, Random], TaskBatch]
ExampleChange = Callable[[ExampleBatch, Random], ExampleBatch]


class MetaMaxUp(Augmenter[methods.MetaMaxUp]):
    period = 1

    def __call__(self, batch: TaskBatch, probe: Probe, random: Random) -> TaskBatch:
        shape = self.setting.shape
        pool = (IMAGES if shape.is_image else TABLES) if shape.problem.categorical else REGRESSION
        candidates = []
        for choice in random.numpy.integers(len(pool), size=self.spec.candidates):
            candidate = batch
            for change in pool[choice]:
                candidate = change(candidate, random)
            candidates.append(candidate)
        at_once = max(1, VALUES_AT_ONCE // (batch.support.x[0].numel() + batch.query.x[0].numel()))
        with torch.no_grad():
            losses = [probe.loss(piece) for each in candidates for piece in each.split(at_once)]
        hardest = torch.cat(losses).view(-1, len(batch)).argmax(0)
        tasks = torch.arange(len(batch), device=hardest.device)
        return TaskBatch.join(candidates)[hardest * len(batch) + tasks]


def query(change: ExampleChange) -> Change:
    return lambda batch, random: replace(batch, query=change(batch.query, random))


def support(change: ExampleChange) -> Change:
    return lambda batch, random: replace(batch, support=change(batch.support, random))


def mix(examples: ExampleBatch, random: Random) -> ExampleBatch:
    """CutMix with another example of the task; mixup for a table."""
    x, y = examples.x, examples.y
    partners, weight = random.permutations(x.shape[1]), random.beta(2, 2, len(x), 1)
    mask = weight[..., None] if x.ndim == 3 else boxes(weight, x, random).to(x.dtype)
    share = mask.flatten(2).mean(2, keepdim=True)
    return ExampleBatch(x.lerp(x[:, partners], mask), y.lerp(y[:, partners], share))


def erase(examples: ExampleBatch, random: Random) -> ExampleBatch:
    """Blank a box of each image, or some of each row's cells."""
    return ExampleBatch(examples.x.masked_fill(_part(examples.x, random), 0), examples.y)


def self_mix(examples: ExampleBatch, random: Random) -> ExampleBatch:
    """Cover a box of each image with another part of it."""
    x = examples.x
    moved = x.roll(random.numpy.integers(x.shape[2:4]).tolist(), (2, 3))
    return ExampleBatch(moved.where(_part(x, random), x), examples.y)


def rotate_classes(batch: TaskBatch, random: Random) -> TaskBatch:
    """Turn half of the classes by quarter turns; by a half turn if the images are not square."""
    x = batch.by_class()
    turns = random.tensor(random.numpy.choice([0, 0, 0, 1, 2, 3], (*x.shape[:2], 1, 1, 1, 1)))
    turned = x
    for quarters in (1, 2, 3):
        rotated = x.rot90(quarters if x.shape[3] == x.shape[4] else 2, (3, 4))
        turned = rotated.where(turns == quarters, turned)
    return TaskBatch.of_classes(turned, batch.size.shots)


def _part(x: Tensor, random: Random) -> Tensor:
    area = random.uniform(*x.shape[:2], low=0.02, high=1 / 3)
    return random.uniform(*x.shape) < area[..., None] if x.ndim == 3 else boxes(area, x, random)


Pool = list[tuple[Change, ...]]
TABLES: Pool = [
    (),
    (query(mix),),
    (query(erase),),
    (support(erase),),
    (query(erase), query(mix)),
    (support(erase), query(mix)),
]
IMAGES: Pool = [
    *TABLES[1:],
    (query(self_mix),),
    (support(self_mix),),
    (query(self_mix), query(mix)),
    (support(self_mix), query(mix)),
    (rotate_classes,),
    (rotate_classes, query(mix)),
    (rotate_classes, query(erase)),
    (rotate_classes, query(self_mix)),
]
REGRESSION: Pool = [(), (query(mix),), (shift_targets,), (shift_targets, query(mix))]
