"""Whether a turn or a mirror keeps an image's class in some data, or makes a new one."""

import torch
from torch import Tensor

from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.generators import warps
from taskloom.core.tensors.batch import network_input
from taskloom.core.tensors.randomness import Random

SYMMETRIC = 0.8
# Photos of a class share so little layout that a smaller sample often gives the wrong answer.
CLASSES, EACH = 32, 128
THUMBNAIL = 8


def symmetries(train: Episodes, random: Random) -> Tensor:
    """`[2]`, for turns and for mirrors: 1 if it keeps the class, else 0.

    It does if a picture is light and dark where the rest of its class is, with it as without.
    """
    seen = train.whole(CLASSES, EACH, random)
    pieces = (network_input(x) for x in seen.x.split(EACH))
    own = torch.cat([warps.thumbnails(x, THUMBNAIL) for x in pieces])
    own = own - own.mean((2, 3), keepdim=True)
    own, unit = own - own.mean(0), random.tensor(seen.unit)
    sums = torch.zeros_like(own).index_add_(0, unit, own)
    rest = (sums[unit] - own) / (unit.bincount()[unit] - 1).view(-1, 1, 1, 1)
    changed = torch.stack([rest.rot90(1, (2, 3)), rest.flip(3)])
    return ((own * changed).flatten(1).sum(1) >= SYMMETRIC * (own * rest).sum()).float()


def drawn_symmetry(chances: Tensor | float, random: Random, *shape: int) -> Tensor:
    """`[*shape, 2, 2]`: any quarter turn, and either side up, each with its chance."""
    turns, mirrors = (random.uniform(*shape, 2) < chances).unbind(-1)
    quarters, sides = (random.integers(high, *shape) for high in (4, 2))
    return warps.turn_and_mirror(quarters * turns, sides * mirrors)
