"""Episodes from the rows of a data set, drawn many at a time."""

import numpy as np
import torch

from taskloom.core.data.dataset import Dataset
from taskloom.core.episodes.coding import Coding
from taskloom.core.episodes.source import Draw, Episodes, WholeUnits
from taskloom.core.problems import Problem
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.spec.experiment import Episode
from taskloom.spec.tasks import Array


def hold_out(dataset: Dataset, rows: Array, least: int, random: Random) -> tuple[Array, Array]:
    """Divide sorted `rows` into a rest and a quarter of each unit, of at least `least` rows."""
    _, starts, sizes = np.unique(dataset.unit[rows], return_index=True, return_counts=True)
    held = np.zeros(len(rows), bool)
    for start, size in zip(starts.tolist(), sizes.tolist(), strict=True):
        held[start + random.numpy.choice(size, max(least, size // 4), replace=False)] = True
    return rows[~held], rows[held]


class RowEpisodes(Episodes):
    """`rows` are sorted as `Dataset.rows_of` sorts them."""

    def __init__(
        self,
        dataset: Dataset,
        rows: Array,
        problem: Problem,
        coding: Coding | None,
        device: torch.device,
        episode: Episode,
    ) -> None:
        super().__init__(problem, coding)
        self.cuts = None
        if episode.order is not None:
            rows, self.cuts = _in_order(
                rows, dataset.unit[rows], dataset.column(episode.order)[rows]
            )
        self.x, self.y = self._tensors(dataset.x[rows], problem.values(dataset, rows), device)
        units, unit = np.unique(dataset.unit[rows], return_inverse=True)
        # Classes are scored one by one, unless they are parts of a task.
        self.clusters_meet = problem.new_classes and not dataset.groups_are_tasks
        names = dataset.unit_names if self.clusters_meet else dataset.groups
        self.clusters = [names[index] for index in units]
        # The units that may share an episode lie together: all of them, or those of one task.
        tasks = dataset.unit_groups if dataset.groups_are_tasks else None
        pools = [tasks[index] if tasks else "" for index in units]
        _, self.pool_starts, self.pool_sizes = np.unique(
            pools, return_index=True, return_counts=True
        )
        self.most_ways = int(self.pool_sizes.max())
        self.sizes = np.bincount(unit)
        self.starts = self.sizes.cumsum() - self.sizes
        self.most_shots = int(self.sizes.min()) - 1
        self.examples = len(rows)
        self.cells = None
        if episode.domain_shift and dataset.domain is not None:
            self.cells = np.zeros((len(units), len(dataset.domain_names)), np.int64)
            np.add.at(self.cells, (unit, dataset.domain[rows]), 1)

    def draw(self, count: int, size: Size, random: Random) -> Draw:
        draw = self._within_units if self.cells is None else self._across_domains
        draw = draw if self.cuts is None else self._forecasts
        units, support, query, mask = draw(count, size, random.numpy)
        starts = self.starts[units][..., None]
        rows = (starts + support, starts + query, mask)
        support_rows, query_rows, counted = (
            torch.from_numpy(each).to(self.x.device, non_blocking=True) for each in rows
        )
        return Draw(self.problem, self.x, self.y, support_rows, query_rows, counted, units)

    def whole(self, most_units: int, most_rows: int, random: Random) -> WholeUnits:
        rng = random.numpy
        units = np.sort(rng.permutation(len(self.sizes))[:most_units])
        own = [np.sort(rng.permutation(int(size))[:most_rows]) for size in self.sizes[units]]
        unit = np.arange(len(units)).repeat([len(each) for each in own])
        rows = random.tensor(self.starts[units][unit] + np.concatenate(own))
        group = np.unique(np.array(self.clusters)[units], return_inverse=True)[1]
        return WholeUnits(self.x[rows], self.y[rows], unit, group)

    def _within_units(self, count: int, size: Size, rng: np.random.Generator) -> tuple[Array, ...]:
        pool = rng.choice(np.flatnonzero(self.pool_sizes >= size.ways), count)
        units = self.pool_starts[pool, None] + distinct(self.pool_sizes[pool], size.ways, rng)
        sizes = self.sizes[units]
        rows = distinct(sizes, size.shots + size.queries, rng)
        return units, rows[..., : size.shots], *cycled(rows[..., size.shots :], sizes - size.shots)

    def _forecasts(self, count: int, size: Size, rng: np.random.Generator) -> tuple[Array, ...]:
        """Cut a task somewhere in its first half: the support is before, and the query after."""
        assert self.cuts is not None
        units = rng.integers(len(self.sizes), size=(count, 1))
        sizes, starts = self.sizes[units], self.starts[units]
        cut = rng.integers(size.shots, np.maximum(size.shots, sizes // 2), endpoint=True)
        cut = self.cuts[starts + cut] - starts
        query, mask = cycled(distinct(sizes - cut, size.queries, rng), sizes - cut)
        return units, distinct(cut, size.shots, rng), cut[..., None] + query, mask

    def _across_domains(
        self, count: int, size: Size, rng: np.random.Generator
    ) -> tuple[Array, ...]:
        assert self.cells is not None
        usable = (self.cells > 0) & (self.sizes[:, None] - self.cells >= size.shots)
        domain = rng.choice(np.flatnonzero(usable.sum(0) >= size.ways), (count, 1))
        usable_first = np.argsort(~usable, axis=0, kind="stable")
        units = usable_first[distinct(usable.sum(0)[domain[:, 0]], size.ways, rng), domain]
        inside = self.cells[units, domain]
        start = (self.cells.cumsum(1)[units, domain] - inside)[..., None]
        support = distinct(self.sizes[units] - inside, size.shots, rng)
        query, mask = cycled(distinct(inside, size.queries, rng), inside)
        return units, support + (support >= start) * inside[..., None], start + query, mask


def _in_order(rows: Array, unit: Array, when: Array) -> tuple[Array, Array]:
    """`rows` by unit and time, and for each the next place to cut that parts no equal times."""
    order = np.lexsort((when, unit))
    unit, when, places = unit[order], when[order], np.arange(len(rows))
    is_new = np.append(True, (unit[1:] != unit[:-1]) | (when[1:] != when[:-1]))
    following = np.append(places[is_new], len(rows))[np.searchsorted(places[is_new], places)]
    return rows[order], np.where(np.append(unit, -1)[following] == unit, following, places)


def distinct(sizes: Array, count: int, rng: np.random.Generator) -> Array:
    """`[*sizes.shape, count]`: different numbers below each size, in random order.

    Where a size is below `count`, its numbers come first and the rest are to be ignored.
    Floyd's algorithm: the cost does not grow with the sizes.
    """
    room = np.maximum(sizes, count).ravel()
    tops = room - count + np.arange(count)[:, None]
    picks = (rng.random(tops.shape) * (tops + 1)).astype(np.int64)
    if room.max() == count:
        picks = tops  # Every number is taken, which is what the loop would find.
    else:
        for index in range(1, count):
            np.copyto(picks[index], tops[index], where=(picks[:index] == picks[index]).any(0))
    picks = rng.permuted(picks.T, axis=1).reshape(*sizes.shape, count)
    if sizes.min() < count:
        order = np.argsort(picks >= sizes[..., None], axis=-1, kind="stable")
        picks = np.take_along_axis(picks, order, -1)
    return np.asarray(picks)


def cycled(rows: Array, available: Array) -> tuple[Array, Array]:
    """Repeat the first `available` of each set of rows to fill it, and mark first uses."""
    positions, available = np.arange(rows.shape[-1]), available[..., None]
    return np.take_along_axis(rows, positions % available, -1), positions < available
