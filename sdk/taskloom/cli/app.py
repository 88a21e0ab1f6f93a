"""The list of commands, and how a failure ends one."""

import sys
from typing import Annotated
lazy from importlib import metadata

import typer

from taskloom.cli import demo, experiments, inference, resources, serving
lazy from taskloom.cli.terminal import printable
lazy from taskloom.spec.errors import TaskloomError

app = typer.Typer(
    help="Meta-learning from few tasks. Start with `taskloom demo`.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    demo.demo,
    experiments.run,
    experiments.submit,
    experiments.compare,
    inference.upsample,
    inference.predict,
    inference.suggest,
    serving.serve,
    serving.worker,
):
    app.command()(command)
for group in resources.GROUPS:
    app.add_typer(group)


def _print_version(wanted: bool) -> None:
    if wanted:
        print("taskloom", metadata.version("taskloom"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="taskloom")
    except Exception as error:
        if not isinstance(error, TaskloomError | OSError):
            raise
        sys.exit(f"error: {printable(error)}")
