"""Meta-Dropout (Lee et al. 2020): learned, input-dependent noise on the support's activations."""

import math

from torch import Tensor
from torch.nn.functional import softplus

from taskloom.core.methods.regularizers.regularizer import Regularizer
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights, network, new_network
from taskloom.spec import methods

WIDEST = 64
# For standard normal e, the mean of softplus(m + e) is softplus(m, beta=SHARPNESS), within 0.02.
SHARPNESS = (1 + math.pi / 8) ** -0.5
UNIT_MEAN = math.log(math.expm1(SHARPNESS)) / SHARPNESS


class MetaDropout(Regularizer[methods.MetaDropout]):
    def initial(self, weights: Weights, random: Random) -> Weights:
        own: Weights = {}
        for stage, channels in enumerate(self.backbone.channels):
            widths = [channels, min(channels, WIDEST), channels]
            own |= new_network(f"dropout{stage}_", widths, random, gain=0.0)
        return own

    def activation(self, weights: Weights, stage: int, hidden: Tensor) -> Tensor:
        """Times a softplus of Gaussian noise; outside meta-training, times the mean of that."""
        centre = UNIT_MEAN + network(weights, f"dropout{stage}_", hidden)
        if self.noise is None:
            return hidden * softplus(centre, beta=SHARPNESS)
        return hidden * softplus(centre + self.noise.normal(*hidden.shape))
