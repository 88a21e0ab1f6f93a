"""Inside the training process: run one order and report through a pipe. It touches no database."""

import os
import signal
import threading
import time
import traceback
from collections.abc import Iterator
from multiprocessing import parent_process
from multiprocessing.connection import Connection

import torch

from taskloom.core.data import load_dataset
from taskloom.core.run import Run
from taskloom.spec.errors import DivergedError, TaskloomError
from taskloom.spec.experiment import Experiment
from taskloom.spec.resources import JobError
from taskloom.spec.results import Report
from taskloom.worker.failures import describe
from taskloom.worker.messages import Checkpoint, Finished, Message, Order, Paused

REPORT_SECONDS = 0.5
CHECKPOINT_SHARE = 0.05


def report_cuda(pipe: Connection) -> None:
    pipe.send(torch.cuda.is_available())


def train(pipe: Connection, order: Order) -> None:
    os.nice(order.nice)
    threading.Thread(target=_exit_with_worker, daemon=True).start()
    pause = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: pause.set())
    try:
        for message in _messages(order, pause):
            pipe.send(message)
    except TaskloomError as error:
        kind = "diverged" if isinstance(error, DivergedError) else "input"
        pipe.send(JobError(kind=kind, message=error.message, field=error.field))
    except Exception as error:
        traceback.print_exc()
        pipe.send(describe(error))


def _messages(order: Order, pause: threading.Event) -> Iterator[Message]:
    data, test_data = (load_dataset(p) if p else None for p in (order.data, order.test_data))
    spec = Experiment.parse(order.spec)
    run = Run(spec, data, test_data, device=order.device, cache=order.cache, init=order.init)
    if order.checkpoint:
        run.restore(order.checkpoint)

    phase, report_due, checkpoint_due = None, 0.0, time.monotonic() + order.checkpoint_seconds
    for progress in run.train():
        now, pausing = time.monotonic(), pause.is_set()
        if now >= report_due or progress.phase != phase or progress.validation is not None:
            phase, report_due = progress.phase, now + REPORT_SECONDS
            yield progress
        if now >= checkpoint_due or pausing:
            yield Checkpoint(run.checkpoint())
            cost = time.monotonic() - now
            checkpoint_due = now + max(order.checkpoint_seconds, cost / CHECKPOINT_SHARE)
        if pausing:
            yield Paused()
            return

    outcome = run.outcome()
    made = [artifact for artifact in (outcome.model, outcome.upsampler) if artifact]
    yield Finished(_storable(outcome.result), [(_storable(a.info), a.to_bytes()) for a in made])


def _storable[AnyReport: Report](report: AnyReport) -> AnyReport:
    """JSON has no NaN. A report that holds one fails this job, not every later listing."""
    return report.model_validate_json(report.model_dump_json())


def _exit_with_worker() -> None:
    if worker := parent_process():
        worker.join()
        os._exit(1)
