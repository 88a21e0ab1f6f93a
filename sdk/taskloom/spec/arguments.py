"""What a served handle and its downloaded file both take and give."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from taskloom.spec.errors import InputError
from taskloom.spec.results import Prediction
from taskloom.spec.tasks import Array, Examples, Task, Tasks
from taskloom.spec.wire import SIDES, keyed

Rows = ArrayLike | Sequence[Mapping[str, Any]] | Sequence[Sequence[Any]]
"""An array, a data frame, or a list of rows (by position or column name) or of image arrays."""
TaskLike = Task | Mapping[str, Any]
"""A mapping has the form that a task has in JSON."""
TasksLike = Sequence[TaskLike] | TaskLike


@dataclass(frozen=True)
class Predictions:
    """A `Prediction` as arrays."""

    y: Array
    lower: Array | None = None
    upper: Array | None = None
    level: float | None = None
    classes: Array | None = None
    probabilities: Array | None = None
    std: Array | None = None

    @classmethod
    def of(cls, answer: Prediction) -> Self:
        arrays: dict[str, Any] = {k: np.array(v) if isinstance(v, list) else v for k, v in answer}
        return cls(**arrays)


def as_rows(given: Any, field: str) -> Array | list[Any]:
    if hasattr(given, "columns"):
        # A data frame goes by name: its columns may be in another order than the model's.
        names = [str(name) for name in given.columns]
        columns = (given[name].to_list() for name in given.columns)
        return [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]
    if isinstance(given, list | tuple):
        return list(given)
    if not (array := np.asarray(given)).ndim:
        raise InputError("must be a list of rows or images, even if there is only one", field)
    return array


def as_targets(given: Any, field: str) -> Array:
    try:
        if (array := np.asarray(given)).ndim:
            return array
    except ValueError:
        pass
    raise InputError("must be a list with one number or class for each row", field)


def as_tasks(given: TasksLike, field: str) -> Sequence[Task]:
    """One task or more. Rows that are lists stay so, since they may hold names and dates."""
    items = [given] if isinstance(given, Task | Mapping) else given
    tasks: Sequence[Task] = []
    if isinstance(items, Tasks):
        tasks = items
    elif isinstance(items, Iterable):
        tasks = [_task(item, f"{field}.{index}") for index, item in enumerate(items)]
    if not len(tasks):
        raise InputError("give at least one task", field)
    return tasks


def _task(given: object, field: str) -> Task:
    sides = vars(given) if isinstance(given, Task) else keyed(given, SIDES, field)
    return Task(*(_examples(sides[side], f"{field}.{side}") for side in SIDES))


def _examples(given: object, field: str) -> Examples:
    parts = vars(given) if isinstance(given, Examples) else keyed(given, ("x", "y"), field)
    x: Any = as_rows(parts["x"], f"{field}.x")
    # Arrays of one shape are stacked, so that they travel as a tensor.
    is_arrays = isinstance(x, list) and all(isinstance(row, np.ndarray) for row in x)
    if is_arrays and len({row.shape for row in x}) == 1:
        x = np.stack(x)
    return Examples(x, as_targets(parts["y"], f"{field}.y"))
