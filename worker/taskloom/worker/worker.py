"""One worker: one device, one job at a time."""

import os
import signal
import sys
import threading
import warnings
from contextlib import suppress

import structlog
from celery import signals
from celery.exceptions import SecurityWarning

from taskloom.store import leases, workers
from taskloom.store.errors import OUTAGES, SetupError
from taskloom.store.logs import configure_logs
from taskloom.store.queue import QUEUES, WAKE
from taskloom.store.rows import new_id
from taskloom.store.settings import Settings
from taskloom.store.store import Store
from taskloom.worker.attempt import Attempt
from taskloom.worker.child import Child

log = structlog.get_logger()


class Worker:
    def __init__(self, store: Store, device: str) -> None:
        self.id = new_id("worker")
        self.stopping = threading.Event()
        self._store = store
        self._device = device
        # A GPU worker that was not set up as one may be the only worker, so it takes CPU jobs too.
        fallback = ["cpu"] if store.settings.device == "auto" else []
        self.queues = sorted({"auto", device, *fallback})

    def drain(self) -> None:
        """Run jobs until none is waiting."""
        while not self.stopping.is_set():
            lease = leases.claim(self._store, self.id, self.open_queues())
            if lease is None:
                return
            device = "cpu" if lease.queue == "cpu" else self._device
            with structlog.contextvars.bound_contextvars(job_id=lease.job):
                Attempt(lease, device, self.stopping).run()

    def open_queues(self) -> list[str]:
        """A job that may run anywhere is left for a GPU worker while one is idle."""
        gives_way = self._device == "cpu" and workers.has_idle(self._store, "cuda")
        return [queue for queue in self.queues if not (gives_way and queue == "auto")]

    def beat(self) -> None:
        while not self.stopping.is_set():
            try:
                workers.heartbeat(self._store, self.id, self._device, self.queues)
            except OUTAGES as error:
                log.warning("could not send a heartbeat", error=repr(error))
            self.stopping.wait(self._store.settings.lease_seconds / 4)
        with suppress(*OUTAGES):
            workers.leave(self._store, self.id)


def run_worker(settings: Settings, *, supervised: bool) -> None:
    configure_logs(settings.log_level)
    if supervised:
        threading.Thread(target=_stop_when_stdin_closes, daemon=True).start()
    store = Store.open(settings)
    device = _find_device(settings.device)
    worker = Worker(store, device)
    structlog.contextvars.bind_contextvars(worker_id=worker.id)

    app = store.broker.app

    def wake() -> None:
        worker.drain()

    app.task(name=WAKE)(wake)
    # Any receiver of this signal keeps Celery from setting up its own logs.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_shutting_down.connect(lambda **_: worker.stopping.set(), weak=False)
    # Its warning to root is about pickled messages, and names an option that we do not have.
    warnings.simplefilter("ignore", SecurityWarning)
    heart = threading.Thread(target=worker.beat)
    heart.start()
    log.info("worker started", pid=os.getpid(), device=device, queues=worker.queues)
    try:
        app.Worker(
            hostname=worker.id,
            pool="solo",
            concurrency=1,
            queues=[QUEUES[queue].name for queue in worker.queues],
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
            redirect_stdouts=False,
            quiet=True,
        ).start()
    finally:
        worker.stopping.set()
        heart.join()


def _find_device(wanted: str) -> str:
    with Child("report_cuda") as child:
        has_cuda = child.receive()
    if wanted == "cuda" and not has_cuda:
        raise SetupError("torch finds no CUDA device on this machine", "TASKLOOM_DEVICE")
    return "cuda" if has_cuda and wanted != "cpu" else "cpu"


def _stop_when_stdin_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
