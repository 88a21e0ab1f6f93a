"""Independent fits, shared between this process and a helper process for each spare core.

Small networks spend their time in Python, so threads would only take turns. Helpers are started
afresh: forking is unsafe beside threads, and `multiprocessing` would run a user's script again.
"""

import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Self

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.member import Member
from taskloom.core.training.helper import Report, fitting
from taskloom.core.training.pace import REPORT_SECONDS

type Order = Callable[[], KnownTasks]
"""Called when its turn comes, so that few scaled copies of the data exist at once."""
MOST_HELPERS = 3
"""Each holds a copy of torch."""
HELPER = ("-P", "-m", "taskloom.core.training.helper")


class Crew:
    """A fit gives the same weights wherever it runs. `members` and `saved` are its whole state."""

    def __init__(self, cores: int, cache: Path) -> None:
        self.members: dict[str, Member] = {}
        self.saved: dict[str, bytes] = {}
        """The last checkpoint of each fit that is under way."""
        self._cores, self._cache = cores, cache
        self._orders: dict[str, Order] = {}
        self._waiting: deque[str] = deque()
        self._reports: SimpleQueue[tuple[str, Report]] = SimpleQueue()
        self._helpers: list[tuple[subprocess.Popen[bytes], threading.Thread]] = []
        self._is_closed = False

    def __enter__(self) -> Self:
        for _ in range(min(MOST_HELPERS, self._cores - 1)):
            command, pipe = [sys.executable, *HELPER], subprocess.PIPE
            # In its own process group, Ctrl-C reaches only this one, which then ends it.
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, process_group=0)
            thread = threading.Thread(target=self._supply, args=[process], daemon=True)
            self._helpers.append((process, thread))
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        for process, thread in self._helpers:
            with suppress(OSError), process:
                process.kill()
                thread.join()

    def order(self, orders: Mapping[str, Order]) -> None:
        """Helpers start on them at once."""
        fresh = {name: order for name, order in orders.items() if name not in self._orders}
        self._orders |= fresh
        self._waiting.extend(name for name in fresh if name not in self.members)

    @property
    def counts(self) -> tuple[int, int]:
        """The fits that are done, and those that were ordered."""
        return len(self._orders.keys() & self.members.keys()), len(self._orders)

    def finish(self) -> Iterator[None]:
        """Join in until all that was ordered is done. Yields often."""
        while self._orders.keys() - self.members.keys():
            if name := self._next():
                for report in fitting(self._orders[name](), self._cache, self.saved.get(name)):
                    self._reports.put((name, report))
                    self.collect()
                    yield
            else:
                self.collect(REPORT_SECONDS)
                yield

    def collect(self, patience: float = 0.0) -> None:
        """Take in what has been reported. Raises a helper's error."""
        with suppress(Empty):
            while True:
                name, report = self._reports.get(timeout=patience)
                patience = 0
                if isinstance(report, Exception):
                    raise report
                if isinstance(report, Member):
                    self.members[name] = report
                    self.saved.pop(name, None)
                elif report:
                    self.saved[name] = report

    def _next(self) -> str | None:
        with suppress(IndexError):
            return self._waiting.popleft()
        return None

    def _supply(self, helper: subprocess.Popen[bytes]) -> None:
        """Keep one helper busy. If it dies, its fit goes back to the others."""
        assert helper.stdin and helper.stdout
        name = None
        try:
            pickle.load(helper.stdout)  # It is ready.
            while not self._is_closed:
                if (name := self._next()) is None:
                    time.sleep(REPORT_SECONDS / 10)
                    continue
                pickle.dump((self._orders[name](), self._cache, self.saved.get(name)), helper.stdin)
                helper.stdin.flush()
                report: Report = None
                while not isinstance(report, Member | Exception):
                    report = pickle.load(helper.stdout)
                    self._reports.put((name, report))
        except Exception:
            if name:
                self._waiting.append(name)
