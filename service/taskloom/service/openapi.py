"""The parts of the OpenAPI document that FastAPI cannot work out from the routes."""

from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from taskloom.service.access import OPEN_PATHS
from taskloom.spec.comparisons import ComparisonSpec
from taskloom.spec.experiment import Experiment
from taskloom.spec.resources import (
    JSON,
    PROBLEM,
    SAFETENSORS,
    YAML,
    JobEvent,
    PredictRequest,
    ProblemDocument,
    SuggestRequest,
    UpsampleRequest,
)

SCHEMAS = "#/components/schemas/"
MEANINGS = {
    400: "The request is not well-formed HTTP.",
    401: "The key is missing or wrong.",
    403: "This key, host or origin may not do that.",
    404: "Nothing has that id.",
    408: "The body stopped coming.",
    409: "The resource is in use, or in another state.",
    413: "The input is past a stated limit.",
    415: "The body has another media type.",
    422: "`field` cannot be used as it is; `detail` says what would work.",
    429: "The server or the queue is full.",
    503: "The database, the broker or the storage is down.",
}
ANY_ROUTE = (400, 401, 403, 408, 413, 429, 503)
BY_ID = (404, 409, 422)


@dataclass(frozen=True)
class Body:
    model: type[BaseModel]
    other_type: str
    example: dict[str, Any]
    answer: dict[str, Any] | None = None


_SPEC = {
    "data": {"builtin": "sine", "split": {"train": 9, "validation": 3}},
    "augment": {"kind": "atu"},
    "regularizers": [{"kind": "cm"}],
    "train": {"steps": 500},
}
_SUPPORT = {"x": [[-2.0], [0.5], [3.0]], "y": [-1.8, 1.0, 0.3]}
_TASK = {"support": _SUPPORT, "query": {"x": [[1.5]], "y": [2.0]}}
_UPSAMPLER, _MODEL = "upsampler_6621f3a9c04d27be1a905", "model_6621f3a9c04b19f3c2e71"
BODIES = {
    "/jobs": Body(Experiment, YAML, _SPEC),
    "/comparisons": Body(
        ComparisonSpec,
        YAML,
        {"base": _SPEC, "variants": {"plain": {"augment": {"kind": "none"}}, "atu": {}}},
    ),
    "/upsample": Body(
        UpsampleRequest,
        SAFETENSORS,
        {"upsampler": _UPSAMPLER, "tasks": [_TASK], "count": 1, "seed": 0},
        {"upsampler": _UPSAMPLER, "tasks": [_TASK], "seed": 0},
    ),
    "/predict": Body(
        PredictRequest,
        SAFETENSORS,
        {"model": _MODEL, "support": _SUPPORT, "x": [[1.5]]},
        {"y": [2.0], "lower": [1.6], "upper": [2.4], "level": 0.9},
    ),
    "/suggest": Body(
        SuggestRequest,
        SAFETENSORS,
        {"model": _MODEL, "support": _SUPPORT, "x": [[-4.0], [1.5], [4.5]], "count": 2},
        {"rows": [1, 0]},
    ),
}


def complete_openapi(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        if app.openapi_schema is None:
            _complete(generate())
        return generate()

    app.openapi = openapi  # type: ignore[method-assign]


def _complete(document: dict[str, Any]) -> None:
    models: list[type[BaseModel]] = [
        ProblemDocument,
        JobEvent,
        *(body.model for body in BODIES.values()),
    ]
    _, extra = models_json_schema(
        [(model, "validation") for model in models], ref_template=SCHEMAS + "{model}"
    )
    schemas = extra["$defs"] | document["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    document["components"] = {
        "schemas": dict(sorted(schemas.items())),
        "responses": {str(status): _problem(status) for status in MEANINGS},
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
    }
    for path, body in BODIES.items():
        _describe_body(document["paths"][path]["post"], body)
    for path, operations in document["paths"].items():
        for operation in operations.values():
            takes_input = "requestBody" in operation or "parameters" in operation
            statuses = [*ANY_ROUTE, *(BY_ID if takes_input else ())]
            for status in sorted([*statuses, 415] if path in BODIES else statuses):
                operation["responses"][str(status)] = {"$ref": f"#/components/responses/{status}"}
            if path not in OPEN_PATHS:
                operation["security"] = [{"key": []}]


def _describe_body(operation: dict[str, Any], body: Body) -> None:
    schema = {"$ref": SCHEMAS + body.model.__name__}
    other = schema if body.other_type == YAML else {"type": "string", "format": "binary"}
    content = {
        JSON: {"schema": schema, "example": body.example},
        body.other_type: {"schema": other},
    }
    operation["requestBody"] = {"required": True, "content": content}
    if body.answer:
        operation["responses"]["200"]["content"][JSON]["example"] = body.answer


def _problem(status: int) -> dict[str, Any]:
    response: dict[str, Any] = {
        "description": MEANINGS[status],
        "content": {PROBLEM: {"schema": {"$ref": SCHEMAS + "ProblemDocument"}}},
    }
    if status in (429, 503):
        response["headers"] = {"Retry-After": {"required": True, "schema": {"type": "integer"}}}
    return response
