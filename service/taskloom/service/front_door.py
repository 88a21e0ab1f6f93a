"""What happens around every request: its id, access, limits, errors, log line and metrics."""

import re
import secrets
import time

import structlog
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from taskloom.service import error_responses
from taskloom.service.access import authorize
from taskloom.service.gateway import gateway_of

log = structlog.get_logger()
REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
PROBES = ("/healthz", "/readyz", "/metrics")
SAFETY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]


class FrontDoor:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, started, status = Request(scope, receive), time.perf_counter(), 0
        gateway = gateway_of(request)
        if not REQUEST_ID.fullmatch(id := request.headers.get("x-request-id", "")):
            id = secrets.token_hex(8)
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(request_id=id)

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = [(b"x-request-id", id.encode()), *SAFETY_HEADERS]
                message["headers"] = [*message.get("headers", ()), *marks]
            await send(message)

        try:
            request.state.role = authorize(request, gateway.settings)
            lane, most_bytes = gateway.lanes.choose(request)
            with lane.admit(
                request, most_bytes, gateway.settings.silence_seconds
            ) as receive_limited:
                await self._app(scope, receive_limited, send_marked)
        except Exception as error:
            if status:
                raise
            response = await error_responses.respond(request, error)
            await response(scope, receive, send_marked)
        finally:
            seconds = time.perf_counter() - started
            # The route's pattern and never the raw URL, where a careless caller may put a key.
            route = getattr(scope.get("route"), "path", "unmatched")
            gateway.metrics.observe(request.method, route, status, seconds)
            write = log.debug if route in PROBES else log.info
            subject = request.path_params if status < 400 else {}
            facts = {"method": request.method, "route": route, "status": status}
            write("request", **facts, **subject, ms=round(seconds * 1000, 1))
