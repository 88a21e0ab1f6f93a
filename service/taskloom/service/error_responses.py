"""Every failure as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus

import structlog
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from taskloom.spec.errors import (
    BusyError,
    ConflictError,
    InputError,
    LimitError,
    NotFoundError,
    TaskloomError,
)
from taskloom.spec.mistakes import explain
from taskloom.spec.resources import PROBLEM, ProblemDocument
from taskloom.store.errors import OUTAGES, LastingStorageError

log = structlog.get_logger()


class ForbiddenError(TaskloomError):
    """The caller's key does not allow this."""


STATUSES: dict[type[TaskloomError], int] = {
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    LimitError: 413,
    InputError: 422,
    BusyError: 429,
}


async def respond(request: Request, error: Exception) -> Response:
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return _problem(status, error.message, error.field)
    if isinstance(error, HTTPException):
        detail = error.detail
        if error.status_code == 405:
            allowed = _allowed(request) or (error.headers or {}).get("Allow", "")
            return _problem(405, f"this route takes only {allowed}", headers={"Allow": allowed})
        if error.status_code == 404:
            detail = "there is no such route; GET /openapi.json lists them"
        return _problem(error.status_code, detail, headers=error.headers)
    if isinstance(error, RequestValidationError):
        # Each path starts with the part of the request, such as `query`.
        findings = [each | {"loc": each["loc"][1:]} for each in error.errors()]
        return _problem(422, *explain(findings))
    if isinstance(error, LastingStorageError):
        log.error("request failed", cause=error.message)
        return _problem(500, error.message)
    if isinstance(error, ClientDisconnect):
        return _problem(400, "the connection closed before the body was complete")
    if isinstance(error, (*OUTAGES, OSError, MemoryError)):
        log.warning("request met an outage", error=repr(error))
        return _problem(503, "the database, the storage or this machine is down or full; try again")
    log.error("request failed", exc_info=error)
    return _problem(500, "this is a bug; the server's log has it under this X-Request-ID")


def _allowed(request: Request) -> str:
    """Each method of a path is a route of its own, and Starlette names only the first."""
    path = getattr(request.scope.get("route"), "path", None)
    return ", ".join(request.app.openapi()["paths"].get(path, ())).upper()


def _problem(
    status: int, detail: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    problem = ProblemDocument(
        title=HTTPStatus(status).phrase, status=status, detail=detail, field=field
    )
    retry = {"Retry-After": "1"} if status in (429, 503) else {}
    return Response(problem.model_dump_json(), status, {**retry, **(headers or {})}, PROBLEM)
