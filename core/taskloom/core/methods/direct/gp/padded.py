"""Tasks of unequal size in one tensor."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from taskloom.core.episodes.source import WholeUnits
from taskloom.core.tensors.randomness import Random

type Places = tuple[Tensor, Tensor]
"""Some tasks `[N, 1]`, and rows `[N, R]` of each."""


@dataclass(frozen=True)
class Padded:
    """`x[T, R, D]`, `y[T, R, 1]` and `used[T, R]`, with each task's real rows first."""

    x: Tensor
    y: Tensor
    used: Tensor

    @classmethod
    def of(cls, seen: WholeUnits, x: Tensor) -> Padded:
        sizes = np.bincount(seen.unit)[:, None]
        places = np.arange(sizes.max())
        rows = torch.from_numpy(sizes.cumsum()[:, None] - sizes + places % sizes)
        return cls(x[rows], seen.y[rows].double(), torch.from_numpy(places < sizes).to(x.device))

    def __len__(self) -> int:
        return len(self.x)

    def at(self, places: Places) -> Padded:
        return Padded(self.x[places], self.y[places], self.used[places])

    def subsets(self, count: int, most_rows: int, random: Random) -> Places:
        """Random rows from each task in turn."""
        tasks = random.tensor(np.resize(random.numpy.permutation(len(self)), count))
        real_first = random.uniform(count, self.used.shape[1]) - self.used[tasks].float()
        return tasks[:, None], real_first.argsort(1)[:, :most_rows]


def ignoring_padding(covariance: Tensor, used: Tensor) -> Tensor:
    identity = torch.eye(covariance.shape[-1]).to(covariance)
    return torch.where(used[:, None] & used[..., None], covariance, identity)
