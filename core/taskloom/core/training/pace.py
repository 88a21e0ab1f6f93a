"""Progress reports: when one is due, and how long is left at the speed so far."""

import time
from collections.abc import Generator

from taskloom.spec.results import Phase, Progress

REPORT_SECONDS = 0.2


class Pace:
    def __init__(self, first: int, steps: int) -> None:
        self.first, self.steps = first, steps
        self.started = self.reported = time.monotonic()

    def is_due(self) -> bool:
        return time.monotonic() - self.reported >= REPORT_SECONDS

    def progress(
        self, phase: Phase, step: int, loss: float | None = None, validation: float | None = None
    ) -> Progress:
        self.reported = time.monotonic()
        done = step - self.first
        left = (self.reported - self.started) * (self.steps - step) / done if done else None
        return Progress(
            phase=phase,
            step=step,
            steps=self.steps,
            loss=loss,
            validation=validation,
            seconds_left=left,
        )


def reported[Value](
    work: Generator[int, None, Value], phase: Phase, steps: int
) -> Generator[Progress, None, Value]:
    """`work`, which yields how many of its `steps` are done, with reports in their place."""
    pace = Pace(0, steps)
    while True:
        try:
            done = next(work)
        except StopIteration as finished:
            value: Value = finished.value
            return value
        if pace.is_due():
            yield pace.progress(phase, done)
