"""Repairs whatever a crash leaves: expired leases, lost messages and stray files."""

import threading
from collections.abc import Callable

import structlog

from taskloom.store import jobs, leases, tables
from taskloom.store.store import Store

log = structlog.get_logger()
SWEEP_SECONDS = 1.0


class Sweeper:
    """Runs in every gateway. It alone publishes, so no request ever waits for the broker."""

    def __init__(self, store: Store, *chores: Callable[[], None]) -> None:
        self._store = store
        tidying = store.files.collect, store.files.clear_scratch
        self._chores = (self._reclaim, self._wake_workers, *tidying, *chores)
        self._due = threading.Event()
        self._stopping = False

    def start(self) -> None:
        threading.Thread(target=self._run, name="sweeper", daemon=True).start()

    def stop(self) -> None:
        self._stopping = True
        self.nudge()

    def nudge(self) -> None:
        """Sweep now. Call it after committing a queued job."""
        self._due.set()

    def _run(self) -> None:
        while not self._stopping:
            self._due.clear()
            for chore in self._chores:
                try:
                    chore()
                except Exception as error:
                    log.warning("sweep failed", error=repr(error))
            self._due.wait(SWEEP_SECONDS)

    def _reclaim(self) -> None:
        for job in leases.reclaim_expired(self._store):
            log.warning("lease expired", job_id=job)

    def _wake_workers(self) -> None:
        columns = tables.jobs.c
        if waiting := jobs.count_by(self._store, columns.queue, columns.state == "queued"):
            self._store.broker.top_up(waiting)
