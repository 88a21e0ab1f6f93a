"""A whole default job on a long table and on a wide one."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

SHAPES = ((1000, 1000, 5), (24, 50, 2000))
"""Tasks, rows of each, and inputs."""


def scale(bench):
    for tasks, rows, inputs in [(8, 20, 3)] if bench.quick else SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            _table(tasks, rows, inputs).write_csv(Path(folder, "rows.csv"))
            spec = {"data": {"path": "rows.csv", "task": "task", "target": "y"}}
            Path(folder, "spec.json").write_text(json.dumps(spec))
            seconds, peak = _measured(folder)
            result = json.loads(Path(folder, "out/result.json").read_text())
        yield {
            "Table": f"{tasks:,} tasks of {rows:,} rows, {inputs:,} inputs",
            "CPU minutes": f"{seconds / 60:.1f}",
            "Peak MB": f"{peak >> 20:,}",
            "MSE": f"{result['mean']:.3g}",
            "Best baseline": f"{min(each['mean'] for each in result['baselines'].values()):.3g}",
        }


def _table(tasks, rows, inputs):
    """Two inputs matter, and the noise has a variance of 0.01."""
    random, task = np.random.default_rng(0), np.arange(tasks).repeat(rows)
    x, (level, slope) = random.normal(size=(len(task), inputs)), random.normal(size=(2, tasks))
    y = level[task] + slope[task] * x[:, 0] + np.sin(2 * x[:, 1]) + random.normal(0, 0.1, len(task))
    return pl.DataFrame(x.round(4)).with_columns(task=task, y=y)


def _measured(folder):
    """The CPU seconds and the peak bytes of the job and its helpers."""
    command = [sys.executable, "-m", "taskloom.cli", "run", "spec.json", "--out", "out"]
    before, peak = sum(os.times()[2:4]), 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as job:
        while job.poll() is None:
            with suppress(psutil.Error):
                family = [job, *job.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            time.sleep(0.5)
    return sum(os.times()[2:4]) - before, peak
