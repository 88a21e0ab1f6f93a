"""Tasks in requests and responses, as JSON or safetensors, and the limits on their size."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from starlette.requests import Request
from starlette.responses import Response

from taskloom.core.data.cells import decode_inputs, encode_inputs
from taskloom.spec import wire
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError, LimitError, blaming
from taskloom.spec.resources import JSON, SAFETENSORS
from taskloom.spec.tasks import Array, Examples, Task, Tasks
from taskloom.store.settings import Settings

# Bytes that one value takes, at most: a pixel is worked on as float32, and is as long in JSON.
PIXEL_BYTES = 4
NUMBER_BYTES = {SAFETENSORS: 8, JSON: 20}
STRING_BYTES = 1200
"""About what the features of one molecule or text take."""
AS_TENSORS: dict[int | str, dict[str, Any]] = {200: {"content": {SAFETENSORS: {}}}}


def accepted_type(request: Request) -> str:
    return SAFETENSORS if SAFETENSORS in request.headers.get("accept", "") else JSON


def example_bytes(schema: Schema, media_type: str) -> int:
    value = PIXEL_BYTES if schema.is_image else NUMBER_BYTES[media_type]
    return (math.prod(schema.shape) + 1) * value + STRING_BYTES * len(schema.string_places)


def check_count(count: int, task_bytes: int, settings: Settings) -> None:
    most = min(settings.max_count, settings.max_response_bytes // task_bytes)
    if count > most:
        raise InputError(f"ask for at most {most:,} tasks of this size in one request", "count")


def respond(
    tasks: Tasks, fields: Mapping[str, object], schema: Schema, media_type: str
) -> Response:
    if media_type == SAFETENSORS:
        return Response(wire.to_safetensors(tasks, fields), media_type=SAFETENSORS)
    write_x = None if schema.is_plain else partial(decode_inputs, schema=schema)
    return Response(wire.to_json(tasks, fields, write_x), media_type=JSON)


class InputReader:
    """Encodes the inputs of one request. It counts them first, since a tiny image is enlarged."""

    def __init__(self, schema: Schema, settings: Settings) -> None:
        self._schema = schema
        self._most = self._left = settings.max_tensor_bytes // example_bytes(schema, SAFETENSORS)

    def rows(self, rows: Any, field: str | None = None) -> Array:
        self._left -= len(rows) if isinstance(rows, list) or np.ndim(rows) else 0
        if self._left < 0:
            raise LimitError(f"send at most {self._most:,} examples in one request", field)
        with blaming(field):
            return encode_inputs(rows, self._schema)

    def tasks(self, tasks: Sequence[Task]) -> Sequence[Task]:
        if isinstance(tasks, Tasks):
            support_x = self._stacked(tasks.support_x, "support_x")
            query_x = self._stacked(tasks.query_x, "query_x")
            return Tasks(support_x, tasks.support_y, query_x, tasks.query_y)
        return [
            Task(
                Examples(self.rows(task.support.x, "support_x"), task.support.y),
                Examples(self.rows(task.query.x, "query_x"), task.query.y),
            )
            for task in tasks
        ]

    def _stacked(self, x: Array, field: str) -> Array:
        rows = self.rows(x.reshape(-1, *x.shape[2:]), field)
        return rows.reshape(*x.shape[:2], *rows.shape[1:])
