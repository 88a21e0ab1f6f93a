"""Between users' tasks and the batches that networks see."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from taskloom.core.data.cells import encode_inputs, encode_targets, without_codes
from taskloom.core.data.findings import quoted
from taskloom.core.episodes.coding import Coding
from taskloom.core.features.scaling import Scaling
from taskloom.core.tensors.batch import TaskBatch, network_input
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.spec.errors import InputError, blaming
from taskloom.spec.tasks import Array, Examples, Task, Tasks
from taskloom.spec.wire import SIDES, is_numeric


class RealRows:
    """The way back from scaled features to the strings behind them, which no scaling can undo."""

    def __init__(self, cells: Array, scaled: Tensor) -> None:
        self._cells = cells
        self._places = {row.tobytes(): place for place, row in enumerate(scaled.numpy())}

    def like(self, x: Tensor) -> Array:
        """Each of `x[T, N, features]` is one of the rows."""
        places = [[self._places[row.tobytes()] for row in task] for task in x.numpy()]
        return self._cells[np.array(places)]


def to_user(batch: TaskBatch, coding: Coding, real: RealRows | None = None) -> Tasks:
    """Generated classes are numbered from 0. The inputs are among `real`, if that is given."""
    arrays = []
    for side in (batch.support, batch.query):
        y = coding.problem.user_targets(side.y).cpu().numpy()
        x = coding.scaling.user_inputs(side.x) if real is None else real.like(side.x)
        arrays += [x, coding.problem.named(y)]
    return Tasks(*map(np.ascontiguousarray, arrays))


def point_patches(patch: Sequence[Task], coding: Coding) -> list[TaskBatch]:
    """Tasks whose rows keep their own targets: one batch for each size of task."""
    if isinstance(patch, Tasks):
        sides = Examples(patch.support_x, patch.support_y), Examples(patch.query_x, patch.query_y)
        return [_points(Task(*sides), coding, "tasks", axes=2)]
    by_size: dict[Size, list[TaskBatch]] = {}
    for index, task in enumerate(patch):
        batch = _points(task, coding, f"tasks.{index}", axes=1)
        by_size.setdefault(coding.problem.size_of(batch), []).append(batch)
    return [TaskBatch.join(batches) for batches in by_size.values()]


def class_patch(
    patch: Sequence[Task], coding: Coding, shots: int | None, queries: int | None, random: Random
) -> TaskBatch:
    """Each class's examples, cut to the asked size: by default, the most that all can fill."""
    tasks = [_classes(task, coding, f"tasks.{index}") for index, task in enumerate(patch)]
    if len({len(classes) for classes, _ in tasks}) > 1:
        raise InputError("every task must have the same number of classes", "tasks")
    fewest = min(len(rows) for classes, _ in tasks for rows in classes)
    shots = shots or min(supported for _, supported in tasks)
    queries = queries or fewest - shots
    if min(shots, queries) < 1 or shots + queries > fewest:
        raise InputError(
            f"the smallest class has {fewest} examples, and each generated example comes from "
            "a real one; send more of each class, in support and query, or ask for fewer",
            "tasks",
        )
    kept = [
        torch.stack([rows[random.permutations(len(rows))[: shots + queries]] for rows in classes])
        for classes, _ in tasks
    ]
    return TaskBatch.of_classes(network_input(torch.stack(kept)), shots)


def _points(task: Task, coding: Coding, field: str, axes: int) -> TaskBatch:
    tensors = []
    for name, side in zip(SIDES, (task.support, task.query), strict=True):
        with blaming(f"{field}.{name}.y"):
            given = encode_targets(side.y, coding.scaling.schema)[0]
        y = coding.problem.read_targets(given, f"{field}.{name}.y", axes)[0]
        x = _inputs(side.x, y.shape[:-1], coding.scaling, f"{field}.{name}")
        tensors += [x, coding.problem.scaled(y)]
    batch = TaskBatch.of(*(tensors if axes == 2 else [tensor[None] for tensor in tensors]))
    if not coding.problem.size_of(batch).examples:
        raise InputError("a task needs at least one example", field)
    return batch


def _classes(task: Task, coding: Coding, field: str) -> tuple[list[Tensor], int]:
    """The rows of each class, and the fewest that a class has in the support."""
    sides = dict(zip(SIDES, (task.support, task.query), strict=True))
    labels = [np.asarray(side.y).ravel().tolist() for side in sides.values()]
    x = torch.cat(
        [
            _inputs(side.x, (len(own),), coding.scaling, f"{field}.{name}")
            for (name, side), own in zip(sides.items(), labels, strict=True)
        ]
    )
    y = coding.problem.read_targets(labels[0] + labels[1], f"{field}.support.y")[0]
    return [x[is_own] for is_own in y.T.bool()], int(y[: len(labels[0])].sum(0).min())


def _inputs(x: Array, rows: tuple[int, ...], scaling: Scaling, field: str) -> Tensor:
    schema = scaling.schema
    expected = (*rows, *schema.shape)
    is_ready = isinstance(x, np.ndarray) and is_numeric(x) and x.shape == expected
    if not is_ready or (schema.is_image and not schema.is_plain):
        if len(rows) > 1 and np.shape(x)[:2] == rows:
            x = np.reshape(x, (math.prod(rows), *np.shape(x)[2:]))
        with blaming(f"{field}.x"):
            x = encode_inputs(x, schema)
        if len(x) != math.prod(rows):
            raise InputError(f"give one row for each of the {math.prod(rows)} y", f"{field}.x")
        x = x.reshape(expected)
    if schema.is_image:
        if x.dtype != np.uint8 and not ((x >= 0) & (x <= 255)).all():
            raise InputError("pixels go from 0 to 255", f"{field}.x")
    elif not np.isfinite(x := without_codes(x, schema.columns)).all():
        if np.isinf(x).any():
            raise InputError("it holds infinity", f"{field}.x")
        for place, column in enumerate(schema.columns):
            if not column.missing and np.isnan(x[..., place]).any():
                raise InputError(
                    f"column {quoted(column.name)} holds null or NaN, which a patch may only where "
                    "the training data had gaps too; fill it in, or leave those rows out",
                    f"{field}.x",
                )
    return scaling.inputs(x)
