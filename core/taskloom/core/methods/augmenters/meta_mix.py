"""MetaMix (Yao et al. 2021): adapt to the support, then score a mixup of support and query."""

from taskloom.core.methods.augmenters.augmenter import Augmenter
from taskloom.core.methods.probe import Probe
from taskloom.core.tensors.batch import Blend, ExampleBatch, TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.spec import methods


class MetaMix(Augmenter[methods.MetaMix]):
    period = 1

    def __call__(self, batch: TaskBatch, probe: Probe, random: Random) -> TaskBatch:
        support, query = batch.support, batch.query
        supports, queries = support.y.shape[1], query.y.shape[1]
        partners = random.permutations(max(supports, queries))[:queries] % supports
        weight = random.beta(self.spec.concentration, self.spec.concentration, len(batch), queries)
        stage = int(random.numpy.integers(self.setting.stages))
        y = query.y.lerp(support.y[:, partners], weight[..., None])
        blend = Blend(support.x[:, partners], weight, stage)
        return TaskBatch(support, ExampleBatch(query.x, y, blend))
