"""The user's own tasks, cut to one size so that they stack with generated ones."""

import numpy as np

from taskloom.spec import wire
from taskloom.spec.arguments import TasksLike, as_tasks
from taskloom.spec.errors import InputError
from taskloom.spec.results import UpsamplerInfo
from taskloom.spec.tasks import Array, Examples, Task, Tasks

Pool = tuple[Array, Array]
"""The support rows and the query rows of one class, or of a whole regression task."""


class RealTasks:
    """Draws episodes. Support examples stay in the support, and queries in the query."""

    def __init__(
        self, tasks: TasksLike, info: UpsamplerInfo, shots: int | None, queries: int | None
    ) -> None:
        self.ways = info.ways if info.example.problem == "classification" else None
        self.tasks = [
            Task(*(_arrays(getattr(t, s), info, f"real.{i}.{s}") for s in wire.SIDES))
            for i, t in enumerate(as_tasks(tasks, "real"))
        ]
        self.pools = [self._pools(task, f"real.{i}") for i, task in enumerate(self.tasks)]
        if info.fixed_size:
            shots, queries = shots or info.shots, queries or info.queries
        self.shots = self._size(shots, 0, "shots")
        self.queries = self._size(queries, 1, "queries")

    def draw(self, count: int, random: np.random.Generator) -> Tasks:
        chosen = random.choice(len(self.tasks), count, replace=count > len(self.tasks))
        return Tasks.stack([self._episode(index, random) for index in chosen.tolist()])

    def _episode(self, index: int, random: np.random.Generator) -> Task:
        task, pools = self.tasks[index], self.pools[index]
        pools = [pools[n] for n in random.permutation(len(pools))[: self.ways]]

        def cut(examples: Examples, side: int, size: int) -> Examples:
            rows = np.concatenate([random.choice(p[side], size, replace=False) for p in pools])
            y = np.arange(self.ways).repeat(size) if self.ways else examples.y[rows]
            return Examples(examples.x[rows], y)

        return Task(cut(task.support, 0, self.shots), cut(task.query, 1, self.queries))

    def _pools(self, task: Task, field: str) -> list[Pool]:
        support, query = task.support.y, task.query.y
        if not self.ways:
            return [(np.arange(len(support)), np.arange(len(query)))]
        if len(classes := np.intersect1d(support, query)) < self.ways:
            found = f"has {len(classes)} classes in both support and query"
            raise InputError(f"{found}, but generated tasks have {self.ways}", field)
        return [(np.flatnonzero(support == c), np.flatnonzero(query == c)) for c in classes]

    def _size(self, wanted: int | None, side: int, field: str) -> int:
        fewest = min(len(pool[side]) for pools in self.pools for pool in pools)
        if wanted is not None and not 1 <= wanted <= fewest:
            raise InputError(f"is {wanted}, but the real tasks allow 1 to {fewest}", field)
        return wanted or fewest


def numbered(tasks: Tasks, labels: list[str]) -> Tasks:
    """Each shared label as its place among `labels`."""

    def place(label: object) -> int:
        if (name := str(label).removesuffix(".0")) not in labels:
            raise InputError(f"{name!r} is none of the labels {labels}", "real")
        return labels.index(name)

    places = np.vectorize(place)
    return Tasks(tasks.support_x, places(tasks.support_y), tasks.query_x, places(tasks.query_y))


def _arrays(examples: Examples, info: UpsamplerInfo, field: str) -> Examples:
    if info.example.string_places:
        raise InputError("a stream gives numbers alone, and no molecules or text", field)
    wire.check_paired(examples, field)
    x, y = np.asarray(examples.x), np.asarray(examples.y)
    if not wire.is_numeric(x) or list(x.shape[1:]) != info.patch_example.shape:
        wanted = ", ".join(map(str, info.patch_example.shape))
        raise InputError(f"must be numbers of shape [examples, {wanted}]", f"{field}.x")
    return Examples(x, y)
