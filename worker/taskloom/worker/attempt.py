"""One attempt at a claimed job: fetch its files, watch its process, and record how it ended."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import psutil
import structlog

from taskloom.spec.errors import NotFoundError
from taskloom.spec.resources import JobError
from taskloom.spec.results import Progress
from taskloom.store.artifacts import NewArtifact, initial_file
from taskloom.store.errors import OUTAGES, LastingStorageError, MissingFileError
from taskloom.store.leases import Lease
from taskloom.worker import failures
from taskloom.worker.child import Child
from taskloom.worker.keeper import Keeper
from taskloom.worker.messages import Checkpoint, Finished, Order, Paused

log = structlog.get_logger()
POLL_SECONDS = 0.1
PAUSE_SECONDS = 8
OUTAGE_SECONDS = 60
MEMORY_SHARE = 0.8


@dataclass(frozen=True)
class Crashed:
    cause: str


Ending = Finished | Paused | Crashed | JobError


class Attempt:
    def __init__(self, lease: Lease, device: str, stopping: threading.Event) -> None:
        self._lease = lease
        self._device = device
        self._stopping = stopping
        self._settings = lease.store.settings
        self._files = lease.store.files
        self._keeper = Keeper(lease)

    def run(self) -> None:
        log.info("job started", attempt=self._lease.attempt, resumed=bool(self._lease.checkpoint))
        with self._keeper:
            try:
                self._end(self._train())
            except LastingStorageError as error:
                self._end(JobError(kind="disk", message=error.message))
            except NotFoundError as error:  # The model to start from has been deleted.
                self._end(JobError(kind="input", message=error.message, field=error.field))
            except Exception as error:
                log.exception("attempt failed")
                passing = _may_pass(error)
                self._end(Crashed(repr(error)) if passing else failures.describe(error))

    def _train(self) -> Ending:
        lease, settings = self._lease, self._settings
        with ExitStack() as stack:
            data, test_data = (
                stack.enter_context(self._files.local(key)) if key else None
                for key in (lease.data_file, lease.test_file)
            )
            order = Order(
                spec=lease.spec,
                data=data,
                test_data=test_data,
                checkpoint=self._last_checkpoint(),
                init=self._initial_model(),
                device=self._device,
                cache=settings.folder("cache"),
                nice=settings.nice,
                checkpoint_seconds=settings.checkpoint_seconds,
            )
            try:
                return self._watch(stack.enter_context(Child("train", order)))
            except ChildProcessError as exit:
                stopping = self._stopping.is_set()
                return Paused() if stopping else Crashed(failures.exit_cause(exit.args[0]))

    def _initial_model(self) -> bytes | None:
        train = self._lease.spec.get("train")
        id = train.get("init") if isinstance(train, dict) else None
        return initial_file(self._lease.store, id) if id else None

    def _last_checkpoint(self) -> bytes | None:
        try:
            return self._files.read(self._lease.checkpoint) if self._lease.checkpoint else None
        except MissingFileError:
            # A backup may lack one that was replaced while it was being taken.
            log.warning("the checkpoint is missing, so the job starts over")
            return None

    def _watch(self, child: Child) -> Ending:
        limit = self._settings.job_memory_bytes or int(psutil.virtual_memory().total * MEMORY_SHARE)
        pause_by = None
        while not self._keeper.lost:
            match child.receive(POLL_SECONDS):
                case Progress() as progress:
                    self._keeper.report(progress)
                case Checkpoint(content):
                    self._save_checkpoint(content)
                case Finished() | Paused() | JobError() as ending:
                    return ending
            if child.memory() > limit:
                return failures.over_memory_limit(limit)
            if self._stopping.is_set() and pause_by is None:
                pause_by = time.monotonic() + PAUSE_SECONDS
                child.pause()
            if pause_by and time.monotonic() > pause_by:
                break
        return Paused()

    def _save_checkpoint(self, content: bytes) -> None:
        try:
            file = self._files.put("checkpoint.safetensors", content)
            try:
                self._lease.save_checkpoint(file)
            finally:
                self._files.abandon([file])
            self._files.collect()
        except OUTAGES as error:
            if not _may_pass(error):
                raise
            log.warning("could not save a checkpoint", error=repr(error))

    def _end(self, ending: Ending) -> None:
        lease = self._lease
        self._retry(self._keeper.renew)
        match ending:
            case Finished():
                self._finish(ending)
            case Paused():
                _log("job handed over", self._retry(lease.hand_over))
            case Crashed(cause):
                _log("job crashed", self._retry(lambda: lease.crash(cause)), cause=cause)
            case JobError() as error:
                _log("job failed", self._retry(lambda: lease.fail(error)), cause=error.message)

    def _finish(self, finished: Finished) -> None:
        largest = max((len(content) for _, content in finished.artifacts), default=0)
        if largest > (limit := self._settings.max_model_bytes):
            self._end(failures.over_model_limit(largest, limit))
            return
        made = []
        try:
            for info, content in finished.artifacts:
                file = self._retry(self._files.put, "artifact.safetensors", content)
                made.append(NewArtifact(info, len(content), file))
            _log("job succeeded", self._retry(self._lease.succeed, finished.result, made))
        finally:
            self._files.abandon(artifact.file for artifact in made)
            self._files.collect()

    def _retry[Value](self, write: Callable[..., Value], *arguments: object) -> Value:
        """Wait out a short outage, rather than throw finished work away."""
        deadline = time.monotonic() + OUTAGE_SECONDS
        while True:
            try:
                return write(*arguments)
            except OUTAGES as error:
                if not _may_pass(error) or time.monotonic() > deadline or self._stopping.wait(0.5):
                    raise


def _may_pass(error: Exception) -> bool:
    return isinstance(error, OUTAGES) and failures.describe(error).kind == "internal"


def _log(event: str, counted: bool, **details: str) -> None:
    log.info(event if counted else "job was cancelled or taken over", **details)
