"""`/upsample`"""

import secrets
from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Request, Response

from taskloom.service import bodies, task_bodies
from taskloom.service.access import Role
from taskloom.service.error_responses import ForbiddenError
from taskloom.service.gateway import Gateway, gateway_of
from taskloom.spec import wire
from taskloom.spec.errors import LimitError
from taskloom.spec.resources import JSON, SAFETENSORS, UpsampleRequest, UpsampleResponse
from taskloom.spec.tasks import Task

router = APIRouter(tags=["inference"])


@router.post("/upsample", response_model=UpsampleResponse, responses=task_bodies.AS_TENSORS)
async def upsample(request: Request) -> Response:
    """Exactly `count` new tasks like the patch, in the user's units."""
    gateway, wanted = gateway_of(request), task_bodies.accepted_type(request)
    body = await bodies.receive(request, JSON, SAFETENSORS)
    return await gateway.lanes.inference.run(_generate, gateway, request.state.role, wanted, *body)


def _generate(gateway: Gateway, role: Role, wanted: str, body: bytes, media_type: str) -> Response:
    fields: dict[str, Any]
    if media_type == SAFETENSORS:
        given, fields = wire.from_safetensors(body)
        fields.pop("problem", None)  # A tasks file has it so that it can be uploaded too.
    else:
        fields = bodies.parse_object(body, JSON)
        given = fields.pop("tasks", None)
    asked = UpsampleRequest.parse(fields)
    upsampler = gateway.loaded.upsampler(asked.upsampler)
    info, settings = upsampler.info, gateway.settings
    if info.holds_examples and role != "full":
        message = "builds its tasks from stored examples, which this key may not see"
        raise ForbiddenError(message, "upsampler")

    size = (info.ways or 1) * ((asked.shots or info.shots) + (asked.queries or info.queries))
    task_bytes = size * task_bodies.example_bytes(info.example, wanted)
    task_bodies.check_count(asked.count, task_bytes, settings)
    if isinstance(given, Sequence) and len(given) > settings.max_count:
        raise LimitError(f"a patch may have at most {settings.max_count:,} tasks", "tasks")
    patch = _patch(given, media_type, task_bodies.InputReader(info.patch_example, settings))

    # A seed that a JavaScript caller can send back unchanged.
    seed = secrets.randbits(53) if asked.seed is None else asked.seed
    tasks = upsampler.upsample(
        patch, asked.count, seed, shots=asked.shots, queries=asked.queries, stray=asked.stray
    )
    return task_bodies.respond(
        tasks, {"upsampler": asked.upsampler, "seed": seed}, info.example, wanted
    )


def _patch(given: Any, media_type: str, reader: task_bodies.InputReader) -> Sequence[Task] | None:
    if given is None:
        return None
    return reader.tasks(given) if media_type == SAFETENSORS else wire.from_json(given, reader.rows)
