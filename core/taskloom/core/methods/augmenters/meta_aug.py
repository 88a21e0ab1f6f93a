"""MetaAug (Rajendran, Irpan and Jang 2020): labels that only the support can decode."""

from taskloom.core.methods.augmenters.augmenter import Augmenter
from taskloom.core.methods.probe import Probe
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.spec import methods


class MetaAug(Augmenter[methods.MetaAug]):
    def __call__(self, batch: TaskBatch, probe: Probe, random: Random) -> TaskBatch:
        if not self.setting.shape.problem.categorical:
            return shift_targets(batch, random, self.spec.shift)
        support_x, support_y, x, y = batch.tensors
        order = random.permutations(batch.size.ways, len(batch), 1)
        support_y, y = (labels.take_along_dim(order, 2) for labels in (support_y, y))
        return TaskBatch.of(support_x, support_y, x, y)


def shift_targets(batch: TaskBatch, random: Random, most: float = 1.0) -> TaskBatch:
    support_x, support_y, x, y = batch.tensors
    shift = random.uniform(len(batch), 1, 1, low=-most, high=most)
    return TaskBatch.of(support_x, support_y + shift, x, y + shift)
