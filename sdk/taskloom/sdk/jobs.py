"""Handles on work in progress: jobs, and comparisons of jobs."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Self

import httpx2

from taskloom.sdk.collection import Collection, Handle
from taskloom.sdk.errors import JobCancelledError, JobFailedError, WaitTimeoutError
from taskloom.sdk.inference import received_tasks
from taskloom.spec import wire
from taskloom.spec.resources import (
    ACTIVE,
    JSON,
    SAFETENSORS,
    ComparisonResource,
    JobError,
    JobEvent,
    JobResource,
    Side,
    State,
)
from taskloom.spec.tasks import Tasks

POLL_SECONDS = 0.3


class Work(Handle):
    state: State
    error: JobError | None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} {self.state}>"

    @property
    def done(self) -> bool:
        return self.state not in ACTIVE

    def wait(
        self, timeout: float | None = None, on_update: Callable[[Self], object] | None = None
    ) -> Self:
        """Block until it has succeeded, calling `on_update` after each look.

        Raises `JobFailedError`, `JobCancelledError`, or after `timeout` seconds `WaitTimeoutError`.
        """
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            self._update("GET", deadline=deadline)
            if on_update:
                on_update(self)
            if self.done:
                break
            if (left := deadline - time.monotonic()) <= 0:
                raise WaitTimeoutError(f"{self.id} is still {self.state} after {timeout} s")
            time.sleep(min(POLL_SECONDS, left))
        if self.state == "cancelled":
            raise JobCancelledError(f"{self.id} was cancelled; it can be resumed")
        if self.state == "failed":
            cause = self.error or JobError(kind="internal", message=f"{self.id} failed")
            raise JobFailedError(cause.message, cause.field)
        return self

    def cancel(self) -> Self:
        return self._update("POST", "/cancel")

    def resume(self) -> Self:
        """Carry on from the last checkpoint."""
        return self._update("POST", "/resume")


class Job(Work, JobResource):
    route = "/jobs"

    def events(self, after: int | None = None) -> Iterator[JobEvent]:
        """Each event once, from the first or the one after the id `after`, until the job ends.

        A dropped connection is picked up where it stopped.
        """
        drops = 0
        while True:
            # Looked up first, so that the last pass starts after the last event was written.
            last_pass = self.refresh().done
            try:
                for event in self._listen(after):
                    after, drops = event.id, 0
                    yield event
            except httpx2.ReadTimeout:
                continue  # A queued job can be silent for long.
            except httpx2.RequestError as error:
                if drops >= self._connection.retries:
                    raise self._connection.unreachable(error) from None
                time.sleep(self._connection.backoff(drops))
                drops += 1
                continue
            if last_pass:
                return
            time.sleep(POLL_SECONDS)

    def tasks(self, side: Side = "train", count: int = 16, seed: int = 0) -> Tasks:
        """Real tasks from one side of this job's split."""
        return received_tasks(self._tasks(SAFETENSORS, side=side, count=count, seed=seed))

    def tasks_json(self, side: Side = "train", count: int = 16, seed: int = 0) -> bytes:
        """The same as a JSON document, with categories and dates by name."""
        return self._tasks(JSON, side=side, count=count, seed=seed).content

    def tasks_file(self, side: Side = "train", count: int = 16, seed: int = 0) -> bytes:
        """The same as a safetensors file, which can be uploaded, or posted to `/upsample`."""
        response = self._tasks(SAFETENSORS, side=side, count=count, seed=seed)
        tasks, fields = wire.from_safetensors(response.content)
        return wire.to_safetensors(tasks, {**fields, "upsampler": self.upsampler})

    def _tasks(self, media_type: str, **params: object) -> httpx2.Response:
        path, headers = f"{self._path}/tasks", {"Accept": media_type}
        return self._connection.send("GET", path, params=params, headers=headers)

    def _listen(self, after: int | None) -> Iterator[JobEvent]:
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        response = self._connection.send(
            "GET", f"{self._path}/events", headers=headers, stream=True
        )
        with closing(response):
            for message in httpx2.EventSource(response):
                if message.data:
                    yield JobEvent.model_validate_json(message.data)


class Jobs(Collection[Job]):
    def where(self, *, state: State) -> Iterator[Job]:
        """Those in one state, newest first."""
        return self._matching(state=state)


class Comparison(Work, ComparisonResource):
    route = "/comparisons"
