"""HTTP to one server: the key, retries where they are safe, and problem documents as errors."""

import math
import os
import random
import time
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import httpx2
from pydantic import BaseModel, ValidationError

from taskloom.sdk import errors
from taskloom.spec.errors import (
    BusyError,
    ConflictError,
    InputError,
    LimitError,
    NotFoundError,
    TaskloomError,
)
from taskloom.spec.resources import ProblemDocument

LOOPBACK = ("127.0.0.1", "localhost", "::1")
CONNECT_SECONDS = 10.0
LONGEST_PAUSE = 30.0
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
TURNED_AWAY = 429
PASSING_FAULTS = (502, 503, 504)
ERRORS: dict[int, type[TaskloomError]] = {
    401: errors.AuthError,
    403: errors.AuthError,
    404: NotFoundError,
    409: ConflictError,
    413: LimitError,
    429: BusyError,
    503: BusyError,
}


@dataclass
class Connection:
    """Safe to share between threads, and to fork or pickle: each process opens its own sockets."""

    url: str
    api_key: str | None = field(repr=False)
    timeout: float
    retries: int
    _answered: bool = field(default=False, repr=False)
    _pools: dict[int, httpx2.Client] = field(default_factory=dict, repr=False, compare=False)

    def __post_init__(self) -> None:
        try:
            address = httpx2.URL(self.url)
        except httpx2.InvalidURL:
            address = httpx2.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError(f"{self.url!r} is not an address like http://127.0.0.1:8000", "url")
        if self.api_key and not (self.api_key.isascii() and self.api_key.isprintable()):
            raise InputError("may hold printable ASCII characters only", "api_key")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pools": {}}

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()

    def read[Document: BaseModel](
        self, model: type[Document], method: str, path: str, **options: Any
    ) -> Document:
        """`send`, and parse the answer."""
        response = self.send(method, path, **options)
        try:
            return model.model_validate_json(response.content)
        except ValidationError as error:
            cause = InputError.from_validation(error)
            message = f"{self.url} did not answer as this version of Taskloom does ({cause})"
            raise errors.ServerError(message) from None

    def send(
        self,
        method: str,
        path: str,
        *,
        repeatable: bool = False,
        stream: bool = False,
        patient: bool = False,
        deadline: float = math.inf,
        **content: Any,
    ) -> httpx2.Response:
        """A successful response, or a typed error.

        A request that may have arrived is sent again only if it is a GET or `repeatable`.
        A `patient` one waits as long as the server works on it. No retry starts after `deadline`,
        a `time.monotonic` value.
        """
        repeatable = repeatable or method == "GET"
        failure: TaskloomError
        for attempt in count():
            pause = self.backoff(attempt)
            seconds = min(self.timeout, max(deadline - time.monotonic(), 1.0))
            timeout = httpx2.Timeout(None if patient else seconds, connect=CONNECT_SECONDS)
            request = self._pool.build_request(method, path, timeout=timeout, **content)
            try:
                response = self._pool.send(request, stream=stream)
                self._answered = True
                if response.is_success:
                    return response
                response.read()
            except httpx2.RequestError as error:
                failure = self.unreachable(error)
                # A server that has never answered is more likely absent than restarting.
                again = self._answered if isinstance(error, NEVER_SENT) else repeatable
            else:
                failure, status = _refusal(response), response.status_code
                again = status == TURNED_AWAY or (repeatable and status in PASSING_FAULTS)
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = max(pause, float(asked))
            too_late = pause > LONGEST_PAUSE or time.monotonic() + pause > deadline
            if not again or attempt >= self.retries or too_late:
                break
            time.sleep(pause)
        raise failure

    def backoff(self, attempt: int) -> float:
        """Seconds to pause after this many failures in a row, spread so that clients scatter."""
        return min(0.25 * 2.0**attempt, 8.0) * random.SystemRandom().uniform(0.75, 1.25)

    def unreachable(self, error: Exception) -> errors.UnreachableError:
        return errors.UnreachableError(
            f"no answer from {self.url} ({str(error) or type(error).__name__}). "
            "Start a server with `taskloom serve`, or set TASKLOOM_URL"
        )

    @property
    def _pool(self) -> httpx2.Client:
        if (process := os.getpid()) not in self._pools:
            self._pools[process] = httpx2.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else {},
                # A proxy named by the environment cannot reach this machine's loopback.
                trust_env=httpx2.URL(self.url).host not in LOOPBACK,
            )
        return self._pools[process]


def _refusal(response: httpx2.Response) -> TaskloomError:
    status = response.status_code
    try:
        problem = ProblemDocument.model_validate_json(response.content)
    except ValidationError:
        message = f"{response.url} answered {status} {response.reason_phrase}"
        return ERRORS.get(status, errors.ServerError)(message)
    kind = ERRORS.get(status, InputError if status < 500 else errors.ServerError)
    return kind(problem.detail, problem.field)
