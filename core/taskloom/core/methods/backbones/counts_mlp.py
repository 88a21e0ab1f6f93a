"""An MLP whose first layer also reads packed counts, at a cost that follows how many there are."""

from torch import Tensor
from torch.nn.functional import embedding_bag

from taskloom.core.methods.backbones.mlp import Mlp
from taskloom.core.tensors.counts import PLACES, apart, places_and_roots
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights, dense
from taskloom.spec import methods

START = 0.05


class CountsMlp(Mlp):
    """The counts' weights are shared by all tasks: no learner adapts them."""

    def __init__(self, spec: methods.Mlp, inputs: int, slots: int) -> None:
        super().__init__(spec, inputs - slots)
        self.slots, self.widest = slots, max(self.widest, PLACES)

    def initial(self, random: Random) -> Weights:
        table = random.uniform(1, PLACES, self.channels[0], low=-START, high=START)
        return super().initial(random) | {"counts.weight": table}

    def stage(self, index: int, weights: Weights, hidden: Tensor) -> Tensor:
        if index:
            return super().stage(index, weights, hidden)
        plain, slots = apart(hidden, self.slots)
        slots = slots.detach().flatten(0, -2)
        sizes, table = (filled := slots > 0).sum(1), weights["counts.weight"][0]
        places, roots = places_and_roots(slots[filled])
        starts = sizes.cumsum(0) - sizes
        read = embedding_bag(places, table, starts, mode="sum", per_sample_weights=roots)
        own = dense(weights, "stage0", plain)
        return self.activation(own + read.view_as(own))
