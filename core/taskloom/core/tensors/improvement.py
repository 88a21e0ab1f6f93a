"""Expected improvement (Jones et al. 1998), on a log scale as in Ament et al. 2023.

Far below the best value it rounds to zero, where its logarithm still puts candidates in order.
"""

import math

import torch
from torch import Tensor

FARTHEST = 1e4
"""Standard deviations. Beyond, the difference of two nearly equal terms is rounding alone."""


def log_expected_improvement(lead: Tensor, std: Tensor) -> Tensor:
    """log E max(0, lead + std * e), for a standard normal e."""
    std = std.double().clamp_min(1e-150)
    z = lead.double() / std
    ahead, behind = z.clamp_min(0), (-z).clamp(0, FARTHEST)
    density = -z.square() / 2 - math.log(2 * math.pi) / 2
    above = (density.exp() + ahead * torch.special.ndtr(ahead)).log()
    mills = math.sqrt(math.pi / 2) * torch.special.erfcx(behind / math.sqrt(2))
    return std.log() + torch.where(z > 0, above, density + torch.log1p(-behind * mills))
