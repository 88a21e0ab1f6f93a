"""Bounds on work in progress. Each kind of request has its own, so none can crowd out another."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from anyio import CapacityLimiter, move_on_after, to_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message, Receive

from taskloom.service.bodies import media_type
from taskloom.service.readings import upload_limits
from taskloom.spec.resources import SAFETENSORS
from taskloom.store.settings import MIB, Settings

SPEC_BYTES = MIB // 4
FORM_BYTES = MIB
INFERENCE_PATHS = ("/upsample", "/predict", "/suggest")


class Lane:
    def __init__(self, requests: int, threads: int = 1, memory: float = math.inf) -> None:
        self._free_places = requests
        self._free_bytes = memory
        self._threads = CapacityLimiter(threads)

    async def run[Value](self, work: Callable[..., Value], *arguments: object) -> Value:
        """Do `work` off the event loop, once one of this lane's threads is free."""
        return await to_thread.run_sync(work, *arguments, limiter=self._threads)

    @contextmanager
    def admit(self, request: Request, most_bytes: int, silence: float) -> Iterator[Receive]:
        """Hold a place for the request, and give the means to read its body within the limits."""
        received, has_more = 0, True

        async def receive() -> Message:
            nonlocal received, has_more
            # After the body, this only waits to hear that the client has gone.
            with move_on_after(silence if has_more else None) as waiting:
                message = await request.receive()
            if waiting.cancelled_caught:
                reason = f"no more of the body came for {silence:g} s; send the request again"
                raise HTTPException(408, reason, {"Connection": "close"})
            has_more = message.get("more_body", False)
            received += (size := len(message.get("body", b"")))
            self._free_bytes -= size
            _check_size(received, most_bytes)
            if size and self._free_bytes < 0:
                raise _busy()
            return message

        # Starlette's own limit answers in plain text, where every error here is a problem document.
        _check_size(int(request.headers.get("content-length", 0)), most_bytes)
        if not self._free_places:
            raise _busy()
        self._free_places -= 1
        try:
            yield receive
        finally:
            self._free_places += 1
            self._free_bytes += received


class Lanes:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._upload_bytes = upload_limits(settings).upload_bytes + FORM_BYTES
        memory = 2 * max(settings.max_json_bytes, settings.max_tensor_bytes)
        self.inference = Lane(settings.inference_backlog, settings.inference_threads, memory)
        self.uploads = Lane(requests=16, threads=2)
        self.pictures = Lane(requests=32)
        self.streams = Lane(requests=256)
        self.general = Lane(requests=512, threads=4)

    def choose(self, request: Request) -> tuple[Lane, int]:
        """The request's lane, and the most bytes its body may have."""
        path, settings = request.scope["path"], self._settings
        if path in INFERENCE_PATHS:
            tensors = media_type(request) == SAFETENSORS
            return self.inference, settings.max_tensor_bytes if tensors else settings.max_json_bytes
        if (request.method, path) == ("POST", "/datasets"):
            return self.uploads, self._upload_bytes
        if "/plots/" in path:
            return self.pictures, 0
        return self.streams if path.endswith("/events") else self.general, SPEC_BYTES


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise HTTPException(
            413, f"the body is past this route's limit of {most:,} bytes; send less"
        )


def _busy() -> HTTPException:
    return HTTPException(429, "the server is busy with requests like this one; try again shortly")
