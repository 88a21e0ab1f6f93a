"""Arguments that several commands share, and the check that an extra is installed."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

lazy from taskloom.sdk import Client
lazy from taskloom.spec.errors import TaskloomError

SpecFile = Annotated[Path, typer.Argument(help="A YAML or JSON file.")]
Url = Annotated[
    str | None,
    typer.Option(envvar="TASKLOOM_URL", help="The server. Its key goes in TASKLOOM_API_KEY."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
Wait = Annotated[bool, typer.Option(help="Show progress until it ends, then the result.")]
OutFolder = Annotated[
    Path | None, typer.Option(file_okay=False, help="A folder for the result, files and plots.")
]
Encoding = Annotated[
    str | None, typer.Option(help="Of a CSV file or a zip's names, such as windows-1252.")
]
Sheet = Annotated[str | None, typer.Option(help="Of a workbook.")]
ClassLevel = Annotated[int | None, typer.Option(help="The folder level of the classes, from 1.")]
EXTRAS = {"core": ("polars", "torch"), "server": ("celery", "fastapi", "torch")}


def connect(url: str | None) -> Client:

    return Client(url)


def require(extra: str) -> None:

    if not all(map(find_spec, EXTRAS[extra])):
        raise TaskloomError(
            f"this needs the `{extra}` extra: run `pip install '.[{extra}]'` in a Taskloom clone"
        )
