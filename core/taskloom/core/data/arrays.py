"""Ready-made tasks as a data set."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from taskloom.core.data.cells import as_pixels, encode_inputs
from taskloom.core.data.dataset import Dataset
from taskloom.core.data.findings import Findings
from taskloom.core.data.limits import Limits
from taskloom.core.data.names import as_names, index_names
from taskloom.core.data.outliers import scale_for
from taskloom.spec import wire
from taskloom.spec.data import Column, ProblemName, Schema
from taskloom.spec.errors import InputError, blaming
from taskloom.spec.tasks import Array, Task

IMAGE_SIDES = range(16, 225)


def read_tasks(path: Path, limits: Limits, findings: Findings) -> Dataset:
    """A safetensors file of tasks. Its metadata may state the `problem`."""
    tasks, fields = wire.from_safetensors(path.read_bytes())
    if not tasks:
        raise InputError("the file holds no tasks", "file")
    rows, shape = sum(len(t.support.x) + len(t.query.x) for t in tasks), tasks[0].support.x.shape
    limits.check_table(rows, shape[1] if len(shape) == 2 else 0)
    problem = fields.get("problem")
    if problem is None:
        problem = "classification" if all(map(_has_classes, tasks)) else "regression"
        findings.warn(f"Judging by y, these are {problem} tasks; give problem to say otherwise.")
    if problem not in ("regression", "classification"):
        raise InputError("must be regression or classification", "problem")
    return from_tasks(tasks, "regression" if problem == "regression" else "classification")


def from_tasks(tasks: Sequence[Task], problem: ProblemName) -> Dataset:
    """Support and query are pooled, so that episodes of any size can be drawn again."""
    if not len(tasks):
        raise InputError("give at least one task", "tasks")
    parts = [part for task in tasks for part in (task.support, task.query)]
    for index, part in enumerate(parts):
        field = f"tasks.{index // 2}.{wire.SIDES[index % 2]}"
        if np.ndim(part.x) < 2 or np.shape(part.x)[1:] != np.shape(parts[0].x)[1:]:
            problem_text = "give rows of one shape in every task, such as [examples, inputs]"
            raise InputError(f"has shape {list(np.shape(part.x))}; {problem_text}", f"{field}.x")
        if np.shape(part.y) not in ((len(part.x),), (len(part.x), 1)):
            raise InputError(f"must have one value for each of {len(part.x)} rows", f"{field}.y")
    owner = np.repeat(np.arange(len(parts)) // 2, [len(part.x) for part in parts])
    y = np.concatenate([np.ravel(part.y) for part in parts])
    schema, x = _inputs(np.concatenate([part.x for part in parts]), problem)
    if problem == "classification":
        return _classes(schema, x, y, owner)
    if not wire.is_numeric(y):
        raise InputError("must be numbers for regression", "y")
    if not (finite := np.isfinite(y)).all():
        raise InputError("holds NaN or infinity", f"tasks.{owner[finite.argmin()]}.y")
    return Dataset(schema, x, y.astype(np.float64), owner, [str(n) for n in range(len(tasks))])


def _has_classes(task: Task) -> bool:
    support, query = task.support.y, task.query.y
    return support.dtype.kind != "f" and set(query.tolist()) <= set(support.tolist())


def _inputs(x: Array, problem: ProblemName) -> tuple[Schema, Array]:
    with blaming("x"):
        if x.ndim == 2 and x.shape[1]:
            x = encode_inputs(x, Schema(problem=problem, shape=[x.shape[1]]))
            columns = [
                Column(name=f"x{n}", missing=int(np.isnan(values).sum()), scale=scale_for(values))
                for n, values in enumerate(x.T, 1)
            ]
            return Schema(problem=problem, shape=[x.shape[1]], columns=columns), x
        x = x[..., None] if x.ndim == 3 else x
        sides_fit = all(side in IMAGE_SIDES for side in x.shape[1:3])
        if x.ndim != 4 or x.shape[3] not in (1, 3) or not sides_fit:
            raise InputError(
                f"has examples of shape {list(x.shape[1:])}; give [inputs], or images as [height, "
                "width, 1 or 3 channels] with 16 to 224 pixels a side"
            )
        if problem == "regression":
            raise InputError("images need class labels; for regression give [inputs]")
        return Schema(problem=problem, shape=list(x.shape[1:])), as_pixels(x)


def _classes(schema: Schema, x: Array, y: Array, owner: Array) -> Dataset:
    if wire.is_numeric(y) and (~np.isfinite(y) | (y != np.trunc(y))).any():
        raise InputError("must be class names or whole numbers", "y")
    names, label = index_names(as_names(pl.Series(y if wire.is_numeric(y) else y.astype(str))))
    pairs, unit = np.unique(owner * len(names) + label, return_inverse=True)
    if not wire.is_numeric(y) or not _numbered_in_each_task(pairs, len(names)):
        return Dataset(schema, x, None, label, names)
    tasks = (pairs // len(names)).astype(str).tolist()
    unit_names = [f"{task}/{names[i]}" for task, i in zip(tasks, pairs % len(names), strict=True)]
    return Dataset(schema, x, None, unit, unit_names, unit_groups=tasks, groups_are_tasks=True)


def _numbered_in_each_task(pairs: Array, labels: int) -> bool:
    """Whether every task counts its classes from the start, so that a label names no one class."""
    return bool(((pairs % labels == 0) | (np.diff(pairs, prepend=-1) == 1)).all()) and bool(
        len(np.unique(pairs // labels)) == (pairs % labels == 0).sum()
    )
