"""A progress bar with the time left, on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import rich.progress

from taskloom.cli.terminal import console, printable
from taskloom.sdk import Comparison, Job
from taskloom.spec.results import Progress

PHASES = {
    "preparing": "Preparing",
    "upsampler": "Fitting the up-sampler",
    "training": "Training",
    "folds": "Cross-validating",
    "evaluating": "Evaluating",
}


class Bar:
    def __init__(self, display: rich.progress.Progress) -> None:
        self._display = display
        self._task = display.add_task("Starting", total=None, detail="")
        self._validation: float | None = None

    def run(self, progress: Progress, prefix: str = "") -> None:
        if progress.validation is not None or progress.phase != "training":
            self._validation = progress.validation
        details = [f"{progress.step}/{progress.steps}"] if progress.steps else []
        if progress.seconds_left is not None:
            details.append(f"{timedelta(seconds=round(progress.seconds_left))} left")
        if self._validation is not None:
            details.append(f"validation {self._validation:.4g}")
        self._show(prefix + PHASES[progress.phase], progress.step, progress.steps, *details)

    def job(self, job: Job) -> None:
        if job.state == "queued":
            self._show("Queued", 0, 0, job.waiting or "")
        elif job.progress:
            self.run(job.progress)

    def comparison(self, comparison: Comparison) -> None:
        done, total = comparison.counts.get("succeeded", 0), sum(comparison.counts.values())
        details = [f"{done}/{total} jobs", f"{comparison.counts.get('running', 0)} running"]
        self._show("Comparing", done, total, *details)

    def _show(self, title: str, step: int, steps: int, *details: str) -> None:
        self._display.update(
            self._task,
            description=printable(title),
            completed=step,
            total=steps or 1,
            detail=printable("  ".join(details)),
        )


@contextmanager
def progress_bar() -> Iterator[Bar]:
    stderr = console(stderr=True)
    with rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(bar_width=24),
        rich.progress.TextColumn("{task.fields[detail]}", markup=False),
        console=stderr,
        transient=True,
        disable=not stderr.is_terminal,
        refresh_per_second=4,
    ) as display:
        yield Bar(display)
