"""One fit for a `Crew`, and the program that runs such fits on a spare core.

It reads pickles from the process that started it, and from nowhere else.
"""

import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.member import Member
from taskloom.core.tensors import files
from taskloom.core.training.fit import Fit
from taskloom.core.training.machine import tuned_for
from taskloom.spec.errors import TaskloomError

type Report = Member | bytes | Exception | None
"""The end of a fit, a checkpoint of it, its failure, or a sign of life."""
CHECKPOINT_SECONDS = 5.0


def fitting(known: KnownTasks, cache: Path, saved: bytes | None) -> Iterator[Report]:
    fit, due = Fit(known, cache), time.monotonic() + CHECKPOINT_SECONDS
    if saved:
        with files.unpack("checkpoint", saved, known.device) as state:
            fit.restore(*state)
    for _ in fit.steps():
        if is_due := time.monotonic() >= due:
            due = time.monotonic() + CHECKPOINT_SECONDS
        yield files.pack("checkpoint", *fit.save()) if is_due else None
    yield fit.member


def serve(reports: BinaryIO) -> None:
    """Until its pipes close, which they do however the other process ends."""

    def send(report: Report) -> None:
        pickle.dump(report, reports)
        reports.flush()

    send(None)
    while True:
        known, cache, saved = pickle.load(sys.stdin.buffer)
        with tuned_for(known.spec):
            try:
                for report in fitting(known, cache, saved):
                    send(report)
            except TaskloomError as error:
                send(error)


if __name__ == "__main__":
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # Whatever a library prints stays out of the reports.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        serve(pipe)
    os._exit(0)  # Closing a broken pipe would print an error.
