"""Batches of real and generated tasks for a training loop of your own."""

import math
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from taskloom.sdk.episodes import RealTasks, numbered
from taskloom.spec.arguments import TasksLike
from taskloom.spec.errors import InputError
from taskloom.spec.results import UpsamplerInfo
from taskloom.spec.tasks import Array, Task, Tasks

LARGEST_PATCH = 16
CHECKED_ROWS, KEPT_APART = 1000, 0.9


class TaskSource(Protocol):
    """A served up-sampler, from `client.upsamplers.get`, or a downloaded one."""

    @property
    def info(self) -> UpsamplerInfo: ...

    def upsample(
        self,
        patch: Sequence[Task] | None,
        count: int,
        seed: int,
        *,
        shots: int | None = ...,
        queries: int | None = ...,
        stray: float = ...,
    ) -> Tasks: ...


class Batch(NamedTuple):
    """Each array has a leading task axis. A `DataLoader` turns them into tensors."""

    support_x: Array
    support_y: Array
    query_x: Array
    query_y: Array
    generated: Array
    """Whether each task is generated or real."""


class TaskStream:
    """`steps` batches of `batch` tasks, of which the share `fraction` is generated.

    `stream[step]` depends on `seed` and `step` alone. So `DataLoader(stream, batch_size=None,
    num_workers=n)` gives each worker different batches, and the loop the same ones for any `n`.
    Iterating the stream itself keeps `prefetch` batches ready.

    `real` tasks are mixed in, and serve as patches. `shots` and `queries` default to what every
    real task has, or else to the up-sampler's. Classes count from 0, and numbers are `dtype`:
    by default float32, or float64 if that alone keeps inputs such as Unix times apart.
    """

    def __init__(
        self,
        upsampler: TaskSource,
        real: TasksLike | None = None,
        *,
        steps: int,
        batch: int = 16,
        fraction: float | None = None,
        seed: int = 0,
        shots: int | None = None,
        queries: int | None = None,
        stray: float = 1.0,
        prefetch: int = 4,
        dtype: DTypeLike | None = None,
    ) -> None:
        if not hasattr(upsampler, "upsample"):
            remedy = "give `client.upsamplers.get(id)` or a downloaded `Upsampler`"
            raise InputError(f"is {upsampler!r}; {remedy}", "upsampler")
        for name, value in {"steps": steps, "batch": batch, "prefetch": prefetch}.items():
            if value < 1:
                raise InputError("must be at least 1", name)
        if seed < 0:
            raise InputError("must not be negative", "seed")
        if fraction is None:
            fraction = 1.0 if real is None or upsampler.info.photos else 0.8
        if not 0 <= fraction <= 1:
            raise InputError("is the share of generated tasks, from 0 to 1", "fraction")
        if real is None and (fraction < 1 or upsampler.info.needs_patch):
            purpose = "to mix in" if fraction < 1 else "as patches for this up-sampler"
            raise InputError(f"give some real tasks {purpose}", "real")
        if upsampler.info.photos and fraction < 1:
            raise InputError("this up-sampler gives features, and no photos; use 1", "fraction")
        self.upsampler = upsampler
        self.real = None if real is None else RealTasks(real, upsampler.info, shots, queries)
        self.shots = self.real.shots if self.real else shots
        self.queries = self.real.queries if self.real else queries
        self.steps, self.batch, self.fraction, self.seed = steps, batch, fraction, seed
        self.stray, self.prefetch = stray, prefetch
        self.dtype = self._fitting_dtype() if dtype is None else np.dtype(dtype)

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, step: int) -> Batch:
        step = range(self.steps)[step]
        random = np.random.default_rng([self.seed, step])
        # Rounding the running total keeps the share exact even where it does not divide a batch.
        before, after = (math.floor(n * self.batch * self.fraction + 0.5) for n in (step, step + 1))
        generated = after - before
        parts = [self._generate(generated, random)] if generated else []
        if self.real and generated < self.batch:
            parts.append(self.real.draw(self.batch - generated, random))
        order = random.permutation(self.batch)
        example = self.upsampler.info.example
        x_type = np.dtype(np.uint8) if example.is_image else self.dtype
        y_type = self.dtype if example.problem == "regression" else np.dtype(np.int64)
        if labels := example.target_column and example.target_column.categories:
            parts = [numbered(part, labels) for part in parts]

        def joined(name: str, dtype: np.dtype[np.generic]) -> Array:
            return np.concatenate([getattr(part, name) for part in parts])[order].astype(dtype)

        return Batch(
            joined("support_x", x_type),
            joined("support_y", y_type),
            joined("query_x", x_type),
            joined("query_y", y_type),
            generated=order < generated,
        )

    def __iter__(self) -> Iterator[Batch]:
        pending: deque[Future[Batch]] = deque()
        pool = ThreadPoolExecutor(min(self.prefetch, 2), "taskloom-stream")
        try:
            for step in self._own_steps():
                pending.append(pool.submit(self.__getitem__, step))
                if len(pending) > self.prefetch:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _generate(self, count: int, random: np.random.Generator) -> Tasks:
        patch = self.real.draw(min(count, LARGEST_PATCH), random) if self.real else None
        seed = int(random.integers(2**63))
        return self.upsampler.upsample(
            patch, count, seed, shots=self.shots, queries=self.queries, stray=self.stray
        )

    def _fitting_dtype(self) -> np.dtype[np.generic]:
        if self.upsampler.info.example.is_image or self.upsampler.info.photos:
            return np.dtype(np.float32)
        tasks = self.real.tasks if self.real else self._generate(1, np.random.default_rng(0))
        for task in list(tasks)[:LARGEST_PATCH]:
            x = np.sort(np.concatenate([task.support.x, task.query.x])[:CHECKED_ROWS], 0)
            apart, still = ((np.diff(each, axis=0) > 0).sum(0) for each in (x, x.astype("f4")))
            if (still < KEPT_APART * apart).any():
                return np.dtype(np.float64)
        return np.dtype(np.float32)

    def _own_steps(self) -> range:
        """Wrapped in an `IterableDataset`, the stream is iterated by each worker: take turns."""
        loading = sys.modules.get("torch.utils.data")
        worker = loading.get_worker_info() if loading else None
        return range(worker.id, self.steps, worker.num_workers) if worker else range(self.steps)
