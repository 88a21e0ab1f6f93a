"""What a trained conv4 gives for new classes: more than its last block, and whitened.

The last block fits the few training classes, while earlier ones stay general. So training sees the
last block alone, and afterwards each later block's channels, averaged over the picture, join it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from taskloom.core.methods.whitening import Spread
from taskloom.core.tensors.weights import Weights

PREFIX = "readout."
MIRRORED = "mirrored"
"""Among the weights only if a picture and its mirror image are read as one."""
FOCUS = 0.6
"""The average favours the middle: this is its Gaussian's width, where a picture spans -1 to 1."""
LAYOUT = 0.3
"""The weight of the last block's places, all together, beside that of its average."""
AXES, SHRINKAGE = 64, 0.01


def pooled(blocks: Sequence[Tensor]) -> Tensor:
    """`[T, N, F]` from each block's `[T, N, H, W, C]`. Roots keep a few channels from ruling."""
    last = blocks[-1].flatten(2) * (LAYOUT / blocks[-1].shape[2:4].numel())
    return torch.cat([last, *map(_averaged, blocks[1:])], -1).sqrt()


def measure(features: Tensor, y: Tensor) -> Weights:
    """The whitening of pooled features, from tasks of training classes with one-hot `y`."""
    within = features - y @ (y.mT @ features / y.sum(1)[..., None])
    spread = Spread.in_one_unit(features.mean((0, 1)), within.flatten(0, 1), AXES)
    return {PREFIX + name: value for name, value in spread.whitening(SHRINKAGE).items()}


def whitening_in(weights: Weights) -> Weights:
    """Empty while the network trains."""
    own = (name for name in weights if name.startswith(PREFIX))
    return {name.removeprefix(PREFIX): weights[name] for name in own}


def _averaged(block: Tensor) -> Tensor:
    rows, columns = (
        (((2 * torch.arange(side).to(block) + 1) / side - 1) ** 2 / (-2 * FOCUS**2)).softmax(0)
        for side in block.shape[2:4]
    )
    return rows.outer(columns).flatten() @ block.flatten(2, 3)
