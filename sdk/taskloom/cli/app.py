"""The list of commands, and how a failure ends one."""

import sys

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
    serving.serve,
    serving.worker,
):
    app.command()(command)
for group in resources.GROUPS:
    app.add_typer(group)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="taskloom")
    except Exception as error:
        if not isinstance(error, TaskloomError | OSError):
            raise
        sys.exit(f"error: {printable(error)}")
