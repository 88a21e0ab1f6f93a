"""Whether a turn or a mirror keeps an image's class in some data, or makes a new one."""

import torch
from torch import Tensor

from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.generators import warps
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size

SYMMETRIC = 0.8


def symmetries(train: Episodes, random: Random) -> Tensor:
    """`[2]`, for turns and for mirrors: 1 if it keeps the class, else 0.

    It does if two disjoint samples of a class look as alike with it as without.
    """
    shots = min(4, (train.most_shots + 1) // 2)
    tasks = train.sample(32, Size(2, shots, 4), random)
    first, second = (_layouts(side.x) for side in (tasks.support, tasks.query))
    changed = torch.stack([second.rot90(1, (2, 3)), second.flip(3)])
    return ((first * changed).flatten(1).sum(1) >= SYMMETRIC * (first * second).sum()).float()


def drawn_symmetry(chances: Tensor | float, random: Random, *shape: int) -> Tensor:
    """`[*shape, 2, 2]`: any quarter turn, and either side up, each with its chance."""
    turns, mirrors = (random.uniform(*shape, 2) < chances).unbind(-1)
    quarters, sides = (random.integers(high, *shape) for high in (4, 2))
    return warps.turn_and_mirror(quarters * turns, sides * mirrors)


def _layouts(x: Tensor) -> Tensor:
    """Where each of the two classes of `x[T, N, H, W, C]` is light and dark, unlike the rest."""
    means = warps.thumbnails(x.unflatten(1, (2, -1)).mean(2).flatten(0, 1), 8)
    means = means - means.mean(0)
    return means - means.mean((2, 3), keepdim=True)
