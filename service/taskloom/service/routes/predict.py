"""`/predict`"""

from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response

from taskloom.service import bodies, task_bodies
from taskloom.service.gateway import Gateway, gateway_of
from taskloom.spec import wire
from taskloom.spec.errors import InputError, LimitError
from taskloom.spec.resources import JSON, SAFETENSORS, PredictRequest
from taskloom.spec.results import Prediction
from taskloom.spec.tasks import Array

router = APIRouter(tags=["inference"])


@router.post("/predict", response_model=Prediction)
async def predict(request: Request) -> Response:
    """Adapt a model to a few labelled examples, and predict others in the user's units."""
    gateway = gateway_of(request)
    body = await bodies.receive(request, JSON, SAFETENSORS)
    return await gateway.lanes.inference.run(_predict, gateway, *body)


def _predict(gateway: Gateway, body: bytes, media_type: str) -> Response:
    if media_type == SAFETENSORS:
        asked, support_x, x = _from_safetensors(body)
    else:
        asked = PredictRequest.parse(bodies.parse_object(body, JSON))
        support_x, x = asked.support.x, asked.x
    model, settings = gateway.loaded.model(asked.model), gateway.settings
    schema, support_y = model.info.example, asked.support.y
    if len(support_y) > settings.max_count:
        raise LimitError(f"send at most {settings.max_count:,} labelled examples", "support")
    reader = task_bodies.InputReader(schema, settings)
    support_x, x = reader.rows(support_x, "support.x"), reader.rows(x, "x")
    outputs = model.problem.numbers_an_answer(support_y)
    most = settings.max_response_bytes // (outputs * task_bodies.NUMBER_BYTES[JSON])
    if len(x) > most:
        raise LimitError(f"send at most {most:,} examples in one request", "x")
    prediction = model.answer(support_x, support_y, x, asked.level)
    return Response(prediction.model_dump_json(), media_type=JSON)


def _from_safetensors(body: bytes) -> tuple[PredictRequest, Any, Any]:
    """The request with stand-ins for its inputs, and those inputs as arrays."""
    tensors = wire.read_tensors(body, "body")
    fields = wire.read_metadata(body)
    support_y = bodies.parse_json(fields.pop("support_y", "null"), "support_y")
    asked = PredictRequest.parse({**fields, "support": {"x": [0], "y": support_y}, "x": [0]})
    support_x, x = _take(tensors, "support_x", may_be_empty=not support_y), _take(tensors, "x")
    for unknown in tensors:
        raise InputError("is not a tensor that /predict takes", unknown)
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
