"""The body that `/predict` and `/suggest` share: a model, a support and more examples."""

from typing import Any

import numpy as np

from taskloom.service import bodies, task_bodies
from taskloom.service.gateway import Gateway
from taskloom.spec import wire
from taskloom.spec.errors import InputError, LimitError
from taskloom.spec.resources import JSON, SAFETENSORS, Question
from taskloom.spec.tasks import Array
lazy from taskloom.core.model import Model


def read_question[Asked: Question](
    kind: type[Asked], gateway: Gateway, body: bytes, media_type: str
) -> tuple[Asked, Model, Array, Array]:
    """The request, its model, and the encoded inputs of its support and of its `x`."""
    if media_type == SAFETENSORS:
        asked, support_x, x = _from_safetensors(kind, body)
    else:
        asked = kind.parse(bodies.parse_object(body, JSON))
        support_x, x = asked.support.x, asked.x
    model, settings = gateway.loaded.model(asked.model), gateway.settings
    if len(asked.support.y) > settings.max_count:
        raise LimitError(f"send at most {settings.max_count:,} labelled examples", "support")
    reader = task_bodies.InputReader(model.info.example, settings)
    return asked, model, reader.rows(support_x, "support.x"), reader.rows(x, "x")


def _from_safetensors[Asked: Question](kind: type[Asked], body: bytes) -> tuple[Asked, Any, Any]:
    """The request with stand-ins for its inputs, and those inputs as arrays."""
    tensors = wire.read_tensors(body, "body")
    fields = wire.read_metadata(body)
    support_y = bodies.parse_json(fields.pop("support_y", "null"), "support_y")
    asked = kind.parse({**fields, "support": {"x": [0], "y": support_y}, "x": [0]})
    support_x, x = _take(tensors, "support_x", may_be_empty=not support_y), _take(tensors, "x")
    for unknown in tensors:
        raise InputError("is not a tensor that this route takes", unknown)
    return asked, support_x, x


def _take(tensors: dict[str, Array], name: str, may_be_empty: bool = False) -> Array | list[Array]:
    """One tensor of all the examples, or a numbered tensor for each."""
    numbered: list[Array] = []
    while (key := f"{name}.{len(numbered)}") in tensors:
        numbered.append(tensors.pop(key))
    examples = numbered or tensors.pop(name, np.empty(0))
    if not isinstance(examples, list) and not (examples.ndim and (examples.size or may_be_empty)):
        raise InputError("must be a tensor of one or more examples", name)
    return examples
