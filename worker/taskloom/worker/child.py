"""Training processes. Each is forked from one that has imported torch and done nothing else.

So a job starts at once, yet has its own CUDA context, can be killed, and gives its memory back.
"""

import importlib
import multiprocessing.forkserver
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Self

import psutil

TRAINING = "taskloom.worker.training"
# The core imports these lazily, which would cost every job a second.
LIBRARIES = ["sklearn.ensemble", "statsmodels.regression.mixed_linear_model"]
_context = multiprocessing.get_context("forkserver")


def start_importing_torch() -> None:
    """Call it before the first `Child`. It returns at once."""
    _context.set_forkserver_preload([TRAINING, *LIBRARIES])
    multiprocessing.forkserver.ensure_running()


class Child:
    """A function of `training.py`, run in a new process and given a pipe to report through."""

    def __init__(self, function: str, *arguments: object) -> None:
        self._pipe, far_end = _context.Pipe(duplex=False)
        self._process = _context.Process(target=_call, args=(function, far_end, *arguments))
        with far_end:
            try:
                self._process.start()
            except ConnectionError, EOFError:
                # It was killed before it had read its arguments.
                raise ChildProcessError(-signal.SIGKILL) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def receive(self, timeout: float | None = None) -> Any:
        """The next message, or None if none came in time. Raises `ChildProcessError` at exit."""
        try:
            return self._pipe.recv() if self._pipe.poll(timeout) else None
        except EOFError, OSError:
            self._process.join()
            raise ChildProcessError(self._process.exitcode) from None

    def memory(self) -> int:
        """With what its helpers hold besides the libraries that they share with it."""
        total = 0
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(self._process.pid)
            total = process.memory_info().rss
            for helper in process.children():
                used = helper.memory_info()
                total += used.rss - used.shared
        return total

    def pause(self) -> None:
        self._process.terminate()


def _call(function: str, pipe: Connection, *arguments: object) -> None:
    # By name, so that the worker itself never imports torch.
    getattr(importlib.import_module(TRAINING), function)(pipe, *arguments)
