"""`taskloom serve` and `worker`."""

from pathlib import Path
from typing import Annotated

import typer

from taskloom.cli.options import require
lazy from taskloom import service
lazy from taskloom.worker import work

Home = Annotated[
    Path | None,
    typer.Option(file_okay=False, help="Where state is kept. Default: TASKLOOM_HOME or .taskloom."),
]


def serve(
    host: Annotated[
        str, typer.Option(envvar="TASKLOOM_HOST", help="Any but loopback needs TASKLOOM_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="TASKLOOM_PORT", min=0, max=65535)] = 8000,
    home: Home = None,
    worker: Annotated[bool, typer.Option(help="Start a worker beside the gateway.")] = True,
) -> None:
    """Start the gateway, with its dashboard, and a worker."""
    require("server")

    service.serve(host, port, home, with_worker=worker)


def worker(home: Home = None) -> None:
    """Start a worker, on the best device present."""
    require("server")

    work(home)
