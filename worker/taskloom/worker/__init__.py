"""The Celery worker: it claims jobs and trains each in a child process."""

from pathlib import Path

from taskloom.worker.child import start_importing_torch
lazy from taskloom.store.settings import Settings
lazy from taskloom.worker.worker import run_worker


def work(home: Path | None = None, *, supervised: bool = False) -> None:
    """Run jobs until SIGTERM or, if `supervised`, until standard input closes."""
    start_importing_torch()

    run_worker(Settings.load(home), supervised=supervised)
