"""`taskloom demo`: the main job from end to end, on a server of its own."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
lazy import psutil

from taskloom.cli.options import connect, require
lazy from taskloom.cli import reports
lazy from taskloom.cli.terminal import say
lazy from taskloom.core.plots import tasks_picture
lazy from taskloom.sdk import Client
lazy from taskloom.spec.errors import TaskloomError

SPEC = {
    "data": {"builtin": "sine", "split": {"train": 9, "validation": 3}},
    "episode": {"shots": 10, "queries": 30},
    "learner": {"kind": "r2d2"},  # The default would cross-validate several, which takes longer.
    "regularizers": [{"kind": "cm", "weight": 0.01}],
}
OUT = Path("out")
START_SECONDS, STOP_SECONDS = 120, 30


def demo(
    out: Annotated[Path, typer.Option(file_okay=False, help="Where the picture goes.")] = OUT,
    steps: Annotated[int, typer.Option(min=1, help="Most training steps.")] = 1500,
) -> None:
    """Start a server, train on 12 sine waves, and generate more."""
    require("server")

    out.mkdir(parents=True, exist_ok=True)
    say("1. Starting a gateway and a worker")
    with _own_server() as client:
        say("2. Training with ATU and CM on 12 sine waves")
        job = client.submit(SPEC | {"train": {"steps": steps}})
        reports.follow(job)
        say("3. Asking /upsample for new tasks like them")
        upsampler = client.upsamplers.get(job.upsampler)
        real = job.tasks(count=48)
        generated = upsampler.upsample(real, count=48, seed=0)

    picture = out / "demo.png"
    picture.write_bytes(tasks_picture(real, generated, upsampler.info.example))
    say("")
    reports.show(job.result)
    say("")
    say(f"Real and generated tasks: {picture}")
    say("Next: `taskloom serve`, and upload your own data at http://127.0.0.1:8000")


@contextmanager
def _own_server() -> Iterator[Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # The user's settings may name a real database, which the demo must leave alone.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TASKLOOM_")}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with TemporaryDirectory(prefix="taskloom-demo-") as home, Path(home, "log").open("w+") as log:
        command = ["-m", "taskloom.cli", "serve", "--port", str(port), "--home", home]
        server = subprocess.Popen(
            [sys.executable, *command], env=environment, stdout=log, stderr=log
        )
        try:
            client = connect(f"http://127.0.0.1:{port}")
            deadline = time.monotonic() + START_SECONDS
            while not client.ready():
                if server.poll() is not None or time.monotonic() > deadline:
                    output = Path(log.name).read_text(errors="replace")[-500:]
                    raise TaskloomError(f"the server did not start: {output}")
                time.sleep(0.1)
            with client:
                yield client
        finally:
            _stop(server)


def _stop(server: subprocess.Popen[bytes]) -> None:
    if server.poll() is not None:
        return
    family = psutil.Process(server.pid).children(recursive=True)
    server.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.wait(STOP_SECONDS)
    server.kill()
    # A training process would notice by itself that it is orphaned, but only a moment later.
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    server.wait()
