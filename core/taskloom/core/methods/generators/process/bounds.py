"""Keeps generated values where the data shows that they can be."""

import torch
from torch import Tensor

from taskloom.core.problems.target import Target
from taskloom.core.tensors.weights import Weights

LEVELS = (0, 0.05, 0.5, 0.95, 1)
"""The quantiles of the targets that set their bounds."""
REACH = 3.0
"""Generated targets lie at most so many times as far from the median as real ones."""


def bounded_targets(y: Tensor, parent: Tensor, target: Target, fitted: Weights) -> Tensor:
    """In the user's units: within the target's bounds, and within `REACH`.

    Values bend away from a bound, and so pile up only where real ones do. The bend starts at an
    outer quantile, or further out where `parent` is, which thus never changes.
    """
    least, low, median, high, most = fitted["quantiles"].unbind()
    lowest = median.lerp(least.minimum(parent.min()), REACH).clamp_min(target.lowest)
    highest = median.lerp(most.maximum(parent.max()), REACH).clamp_max(target.highest)
    low = ((least + lowest) / 2).lerp(low, fitted["looseness"].double())
    high = ((most + highest) / 2).lerp(high, fitted["looseness"].double())
    y = -_bent_up(-_bent_up(y, parent.minimum(low), lowest), -parent.maximum(high), -highest)
    return y + (y.round() - y).detach() if target.whole else y


def bent_inputs(x: Tensor, bend: Tensor, fitted: Weights) -> Tensor:
    """Moves the middle of each input's range by a quarter of `bend`, from -1 to 1, of that range.

    The ends stay, and so do flags, categories and values outside the range.
    """
    quantiles = fitted["inputs.quantiles"][:, fitted["inputs.column"]]
    low, high = quantiles[0], quantiles[-1]
    room = ((x - low) * (high - x)).clamp_min(0) / (high - low).clamp_min(1e-9)
    is_graded = ((low < quantiles) & (quantiles < high)).any(0) & (fitted["inputs.code"] == 0)
    return torch.addcmul(x, room, bend * is_graded * fitted["looseness"])


def _bent_up(y: Tensor, edge: Tensor, bound: Tensor) -> Tensor:
    room, past = (edge - bound).clamp_min(0), (edge - y).clamp_min(0)
    return torch.where(y < edge, edge - room * past / (room + past).clamp_min(1e-300), y)
