"""`/upsample`, `/predict` and `/suggest`: numbers travel as safetensors, and the rest as JSON."""

from collections.abc import Mapping
from typing import Any, cast

import httpx2
import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike

from taskloom.sdk.connection import Connection
from taskloom.spec import wire
from taskloom.spec.arguments import Predictions, Rows, TasksLike, as_rows, as_targets, as_tasks
from taskloom.spec.resources import JSON, SAFETENSORS
from taskloom.spec.results import Goal, Prediction, Suggestion
from taskloom.spec.tasks import Array, Tasks


def upsample(
    connection: Connection, id: str, patch: TasksLike | None, options: Mapping[str, object]
) -> Tasks:
    tasks = None if patch is None else as_tasks(patch, "tasks")
    fields = {"upsampler": id, **options}
    inputs = (side.x for task in tasks or () for side in (task.support, task.query))
    if all(isinstance(x, np.ndarray) and wire.is_numeric(x) for x in inputs):
        body, media_type = wire.to_safetensors(tasks, fields), SAFETENSORS
    else:
        body, media_type = wire.to_json(tasks, fields), JSON
    headers = {"Content-Type": media_type, "Accept": SAFETENSORS}
    return received_tasks(
        connection.send("POST", "/upsample", content=body, headers=headers, repeatable=True)
    )


def received_tasks(response: httpx2.Response) -> Tasks:
    # The server stacks what it sends.
    return cast(Tasks, wire.from_safetensors(response.content)[0])


def predict(
    connection: Connection, id: str, support_x: Rows, support_y: ArrayLike, x: Rows, level: float
) -> Predictions:
    request = _question(support_x, support_y, x, {"model": id, "level": level})
    return Predictions.of(connection.read(Prediction, "POST", "/predict", **request))


def suggest(
    connection: Connection,
    id: str,
    support_x: Rows,
    support_y: ArrayLike,
    x: Rows,
    count: int,
    goal: Goal,
) -> Suggestion:
    request = _question(support_x, support_y, x, {"model": id, "count": count, "goal": goal})
    return connection.read(Suggestion, "POST", "/suggest", **request)


def _question(
    support_x: Rows, support_y: ArrayLike, x: Rows, fields: Mapping[str, object]
) -> dict[str, Any]:
    labels = as_targets(support_y, "support.y").tolist()
    support, rows = as_rows(support_x, "support.x"), as_rows(x, "x")
    tensors = _tensors("support_x", support), _tensors("x", rows)
    if all(tensors):
        metadata = {key: str(value) for key, value in fields.items()}
        metadata["support_y"] = wire.dumps(labels).decode()
        body, media_type = safetensors.numpy.save(tensors[0] | tensors[1], metadata), SAFETENSORS
    else:
        request = {**fields, "support": {"x": support, "y": labels}, "x": rows}
        body, media_type = wire.dumps(request), JSON
    return {"content": body, "headers": {"Content-Type": media_type}, "repeatable": True}


def _tensors(name: str, rows: Array | list[Any]) -> dict[str, Array]:
    """Empty unless `rows` is an array of numbers or a list of images."""
    if isinstance(rows, np.ndarray):
        return {name: np.ascontiguousarray(rows)} if wire.is_numeric(rows) else {}
    if all(isinstance(row, np.ndarray) and row.ndim > 1 and wire.is_numeric(row) for row in rows):
        return {f"{name}.{index}": np.ascontiguousarray(row) for index, row in enumerate(rows)}
    return {}
