"""The ATU paper's sine family (section 6.1): y = amplitude * sin(frequency * x + phase)."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from taskloom.core.episodes.coding import Coding
from taskloom.core.episodes.source import Draw, Episodes, WholeUnits
from taskloom.core.planning.folds import curve_name
from taskloom.core.problems import Problem
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.spec.data import Source
from taskloom.spec.tasks import Array

REACH = 5.0
BLOCKS = 100
POINTS_A_CURVE = 100
EVEN_FROM = 50
"""A coarser grid would put too much weight on its two ends."""


class Sines:
    """Endless curves, or a fixed pool of `pool` of them."""

    def __init__(self, ranges: Source, pool: int | None, random: Random) -> None:
        self.low, self.high = np.transpose([ranges.amplitude, ranges.frequency, ranges.phase])
        self.pool = None if pool is None else random.numpy.uniform(self.low, self.high, (pool, 3))
        self.names = [curve_name(index) for index in range(pool or BLOCKS)]

    def among(self, others: Sines, names: Sequence[str]) -> Sines:
        """The named curves, where those of `others` are numbered after its own."""
        pool = np.concatenate([each.pool for each in (self, others) if each.pool is not None])
        place_of = {curve_name(index): index for index in range(len(pool))}
        chosen = copy.copy(self)
        chosen.pool, chosen.names = pool[[place_of[name] for name in names]], list(names)
        return chosen

    def curves(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """The unit and the parameters `[count, 3]` of each curve."""
        if self.pool is None:
            return np.arange(count) % BLOCKS, rng.uniform(self.low, self.high, (count, 3))
        units = rng.integers(len(self.pool), size=count)
        return units, self.pool[units]

    def points(self, count: int, each: int, rng: np.random.Generator) -> tuple[Array, Tensor]:
        """`x[count * each, 1]` and its `y`."""
        x = rng.uniform(-REACH, REACH, (count, each))
        return x.reshape(-1, 1), _heights(self.curves(count, rng)[1], x)


def _heights(curves: Array, x: Array) -> Tensor:
    """`[x.size, 1]`"""
    amplitude, frequency, phase = curves.T[..., None]
    # numpy vectorises the sine in single precision only.
    return torch.from_numpy(amplitude * np.sin(frequency * x + phase, dtype=np.float32)).view(-1, 1)


class SineEpisodes(Episodes):
    """With `even_queries`, many queries lie evenly across the range, as in the paper's test."""

    most_shots = 10**6

    def __init__(
        self, sines: Sines, problem: Problem, coding: Coding | None, *, even_queries: bool
    ) -> None:
        super().__init__(problem, coding)
        self.sines, self.even_queries = sines, even_queries
        self.clusters = sines.names

    def draw(self, count: int, size: Size, random: Random) -> Draw:
        units, curves = self.sines.curves(count, random.numpy)
        x = random.numpy.uniform(-REACH, REACH, (count, size.examples))
        if self.even_queries and size.queries >= EVEN_FROM:
            x[:, size.shots :] = np.linspace(-REACH, REACH, size.queries)
        inputs, targets = self._tensors(x.reshape(-1, 1), _heights(curves, x), random.device)
        rows = torch.arange(x.size, device=inputs.device).view(count, 1, -1)
        support, query = rows.split([size.shots, size.queries], 2)
        mask = torch.ones_like(query, dtype=torch.bool)
        return Draw(self.problem, inputs, targets, support, query, mask, units[:, None])

    def whole(self, most_units: int, most_rows: int, random: Random) -> WholeUnits:
        pool, rng = self.sines.pool, random.numpy
        curves = self.sines.curves(most_units, rng)[1] if pool is None else pool[:most_units]
        x = rng.uniform(-REACH, REACH, (len(curves), min(most_rows, POINTS_A_CURVE)))
        inputs, targets = self._tensors(x.reshape(-1, 1), _heights(curves, x), random.device)
        units = np.arange(len(curves))
        return WholeUnits(inputs, targets, units.repeat(x.shape[1]), units)
