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
        shape, concentration = self.setting.shape, self.spec.concentration
        # For classes, as in the authors' code: one weight a task, and an MLP's output mixes too.
        draws = 1 if shape.problem.categorical else queries
        places = self.setting.stages + (shape.problem.categorical and not shape.is_image)
        weight = random.beta(concentration, concentration, len(batch), draws).expand(-1, queries)
        stage = int(random.numpy.integers(places))
        y = query.y.lerp(support.y[:, partners], weight[..., None])
        blend = Blend(support.x[:, partners], weight, stage)
        return TaskBatch(support, ExampleBatch(query.x, y, blend))
