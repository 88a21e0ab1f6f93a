"""`taskloom run`, `submit` and `compare`."""

from typing import Annotated

import typer

from taskloom.cli.options import AsJson, OutFolder, SpecFile, Url, Wait, connect, require
lazy from taskloom.cli import folders, in_process, reports
lazy from taskloom.cli.terminal import note
lazy from taskloom.sdk import load_spec
lazy from taskloom.spec.comparisons import ComparisonSpec
lazy from taskloom.spec.experiment import Experiment


def run(spec: SpecFile, as_json: AsJson = False, out: OutFolder = None) -> None:
    """Train and evaluate in this process, with no server."""
    require("core")

    reports.show(in_process.run(Experiment.parse(load_spec(spec)), out), as_json)


def submit(spec: SpecFile, wait: Wait = True, as_json: AsJson = False, url: Url = None) -> None:
    """Upload a spec's data and train on a server."""

    job = connect(url).submit(spec)
    if wait:
        note(f"Submitted {job.id}")
        reports.follow(job)
    reports.show(job, as_json)


def compare(
    spec: SpecFile,
    local: Annotated[
        bool | None,
        typer.Option(
            "--local/--remote",
            help="Where to run. Default: on a server if one is named or running, else here.",
        ),
    ] = None,
    as_json: AsJson = False,
    out: OutFolder = None,
    url: Url = None,
) -> None:
    """Run variants over seeds; report paired differences."""

    given, client = load_spec(spec), connect(url)
    if local is None:
        local = url is None and not client.ready()
    if local or out:
        require("core")
    if out:
        out.mkdir(parents=True, exist_ok=True)
    if local:
        result = in_process.compare(ComparisonSpec.parse(given), out)
    else:
        comparison = client.compare(given)
        note(f"Submitted {comparison.id} to {client.url}")
        reports.follow(comparison)
        assert comparison.result
        result = comparison.result
    reports.show(result, as_json)
    if out:
        folders.write_comparison(out, result)
