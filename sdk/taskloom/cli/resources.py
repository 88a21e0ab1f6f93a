"""`taskloom datasets`, `jobs`, `comparisons`, `models`, `upsamplers` and `workers`."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from taskloom.cli.options import AsJson, ClassLevel, Encoding, Sheet, Url, connect
lazy from taskloom.cli import reports
lazy from taskloom.cli.reports import overview
lazy from taskloom.cli.terminal import note, table
lazy from taskloom.spec.errors import InputError
lazy from taskloom.spec.wire import dumps

Id = Annotated[str, typer.Argument(help="Its id, as `list` shows it.")]
Column = Annotated[str | None, typer.Option(metavar="COLUMN")]
Columns = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Repeat for each.")]


def _collection(context: typer.Context, url: str | None) -> Any:
    """The part of the client that has the name of the command's group."""
    return getattr(connect(url), str(context.parent and context.parent.info_name))


def list_all(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 50,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the newest."""

    found = iter(_collection(context, url))
    items = list(islice(found, limit))
    if as_json:
        print(dumps([item.model_dump(mode="json") for item in items]).decode())
    elif lines := [overview(item) for item in items]:
        table(list(lines[0]), (list(line.values()) for line in lines))
    else:
        note("There are none yet.")
    if next(found, None):
        note(f"These are the newest {limit}; raise --limit for more.")


def show(context: typer.Context, id: Id, as_json: AsJson = False, url: Url = None) -> None:
    """Show one."""

    reports.show(_collection(context, url).get(id), as_json)


def delete(context: typer.Context, ids: list[str], url: Url = None) -> None:
    """Delete some, and free their storage."""
    collection = _collection(context, url)
    for id in ids:
        collection.delete(id)
        print(f"Deleted {id}")


def wait(
    context: typer.Context,
    id: Id,
    timeout: Annotated[float | None, typer.Option(help="Give up after these seconds.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show progress until it ends, then the result."""

    work = _collection(context, url).get(id)
    reports.follow(work, timeout)
    reports.show(work, as_json)


def cancel(context: typer.Context, id: Id, url: Url = None) -> None:
    """Stop it. It can be resumed."""
    print(id, _collection(context, url).get(id).cancel().state)


def resume(context: typer.Context, id: Id, url: Url = None) -> None:
    """Carry on from the last checkpoint."""
    print(id, _collection(context, url).get(id).resume().state)


def events(id: Id, url: Url = None) -> None:
    """Print each event as a line of JSON, until the job ends."""
    for event in connect(url).jobs.get(id).events():
        print(event.model_dump_json(), flush=True)


def tasks(
    id: Id,
    out: Annotated[Path, typer.Option(dir_okay=False, help="A .json or .safetensors file.")],
    side: Annotated[
        Literal["train", "validation", "test"], typer.Option(help="Of the job's split.")
    ] = "train",
    count: Annotated[int, typer.Option(min=1, help="How many tasks.")] = 16,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same tasks.")] = 0,
    url: Url = None,
) -> None:
    """Save real tasks, as a patch for `taskloom upsample`."""

    if (suffix := out.suffix.lower()) not in (".json", ".safetensors"):
        raise InputError("must end in .json or .safetensors", "--out")
    job = connect(url).jobs.get(id)
    content = (job.tasks_json if suffix == ".json" else job.tasks_file)(side, count, seed)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(content)
    print(out)


def download(
    context: typer.Context,
    id: Id,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Default: ID.safetensors.")
    ] = None,
    url: Url = None,
) -> None:
    """Save its file, which works with no server."""
    print(_collection(context, url).get(id).download(out or f"{id}.safetensors"))


def upload(
    file: Path,
    task: Columns = None,
    target: Column = None,
    label: Column = None,
    group: Column = None,
    domain: Column = None,
    features: Columns = None,
    ignore: Columns = None,
    wide: Annotated[bool, typer.Option(help="Each column but the features is a task.")] = False,
    types: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=TYPE", help="number, log, category, date or duration."),
    ] = None,
    missing: Annotated[list[str] | None, typer.Option(help="A cell that has no value.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark.")] = None,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first")] = None,
    sheet: Sheet = None,
    class_level: ClassLevel = None,
    image_size: Annotated[int | None, typer.Option(help="Pixels a side.")] = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Upload a table, a zip of class folders or a tasks file.

    Regression needs --task and --target; a classification table needs --label.
    """

    columns = {"task": task, "target": target, "label": label, "group": group, "domain": domain}
    inputs = {"features": features or None, "ignore": ignore or [], "image_size": image_size}
    if not all("=" in each for each in types or ()):
        raise InputError("give each as COLUMN=TYPE, such as dose=log", "--types")
    stated = dict(each.rsplit("=", 1) for each in types or ())
    cells = {"types": stated, "missing": missing or [], "decimal": decimal, "day_first": day_first}
    layout = {"wide": wide, "sheet": sheet, "class_level": class_level, "encoding": encoding}
    reports.show(connect(url).upload(file, **columns, **inputs, **cells, **layout), as_json)


def _group(name: str, summary: str, *commands: Any) -> typer.Typer:
    group = typer.Typer(name=name, help=summary, no_args_is_help=True)
    group.command("list")(list_all)
    for command in (show, *commands, delete):
        group.command()(command)
    return group


GROUPS = (
    _group("datasets", "Upload, list and delete data sets.", upload),
    _group("jobs", "Follow, cancel and resume jobs.", wait, events, tasks, cancel, resume),
    _group("comparisons", "Follow, cancel and resume comparisons.", wait, cancel, resume),
    _group("models", "List and download trained models.", download),
    _group("upsamplers", "List and download up-samplers.", download),
    _group("workers", "List workers, with their devices."),
)
