"""`taskloom upsample`, `predict` and `suggest`, with a served id or a downloaded file."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer

from taskloom.cli.options import AsJson, ClassLevel, Encoding, Sheet, Url, connect, require
lazy from taskloom import sdk
lazy from taskloom.cli import spreadsheets, task_files
lazy from taskloom.cli.terminal import note
lazy from taskloom.core.data import Rows, read_rows
lazy from taskloom.core.data.cells import decode_inputs
lazy from taskloom.core.model import Model
lazy from taskloom.core.upsampler import Upsampler
lazy from taskloom.sdk.stream import TaskSource
lazy from taskloom.spec.results import Prediction
lazy from taskloom.spec.wire import dumps

Stored = Annotated[str, typer.Argument(help="An id on the server, or a downloaded file.")]
Support = Annotated[
    Path, typer.Argument(help="Labelled examples: a table, or a folder or zip of class folders.")
]
Target = Annotated[
    str | None, typer.Option(help="The support's answer column. Default: as in training.")
]
Out = Annotated[Path | None, typer.Option(help="A file to write in place of stdout.")]


def upsample(
    upsampler: Stored,
    patch: Annotated[
        Path | None, typer.Option(help="Real tasks to resemble, as .json or .safetensors.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="How many tasks.")] = 16,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same tasks.")] = 0,
    shots: Annotated[int | None, typer.Option(min=1, help="Default: as in training.")] = None,
    queries: Annotated[int | None, typer.Option(min=1, help="Default: as in training.")] = None,
    stray: Annotated[float, typer.Option(min=0, max=2, help="0 stays near the patch.")] = 1.0,
    out: Annotated[
        Path | None, typer.Option(help="A .json, .csv or .safetensors file. Default: print JSON.")
    ] = None,
    url: Url = None,
) -> None:
    """Generate tasks."""

    source: TaskSource
    if _is_file(upsampler):
        require("core")

        source = Upsampler.load(Path(upsampler))
    else:
        source = connect(url).upsamplers.get(upsampler)
    schema = source.info.example
    real = task_files.read(patch, source.info.patch_example) if patch else None
    tasks = source.upsample(real, count, seed, shots=shots, queries=queries, stray=stray)
    fields = {"upsampler": upsampler, "seed": seed}
    _write(task_files.encode(tasks, schema, fields, out.suffix if out else ".json"), out)


def predict(
    model: Stored,
    support: Support,
    examples: Annotated[
        Path,
        typer.Argument(help="What to predict: a table, a photo, or a folder or zip of photos."),
    ],
    target: Target = None,
    level: Annotated[float, typer.Option(help="Share of true values an interval holds.")] = 0.9,
    encoding: Encoding = None,
    sheet: Sheet = None,
    class_level: ClassLevel = None,
    as_json: AsJson = False,
    out: Out = None,
    url: Url = None,
) -> None:
    """Predict new examples from a few labelled ones, as CSV."""
    stated = {"target": target, "encoding": encoding, "sheet": sheet, "class_level": class_level}
    predictor, known, wanted = _opened(model, support, examples, url, stated)
    assert known.y is not None
    answer = dumps(vars(predictor.predict(known.x, known.y, wanted.x, level)))
    if not _wants_json(as_json, out):
        prediction = Prediction.model_validate_json(answer)
        answer = spreadsheets.of_predictions(wanted.names, prediction, predictor.info.example)
    _write(answer, out)


def suggest(
    model: Stored,
    support: Support,
    candidates: Annotated[Path, typer.Argument(help="What could be measured next: a table.")],
    count: Annotated[int, typer.Option(min=1, help="How many to measure at once.")] = 1,
    goal: Annotated[
        Literal["maximize", "minimize", "learn"],
        typer.Option(help="With two labels, maximize finds positives."),
    ] = "maximize",
    target: Target = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    as_json: AsJson = False,
    out: Out = None,
    url: Url = None,
) -> None:
    """Choose which candidates to measure next, as CSV, the best first."""
    stated = {"target": target, "encoding": encoding, "sheet": sheet}
    adviser, known, wanted = _opened(model, support, candidates, url, stated)
    assert known.y is not None
    rows = adviser.suggest(known.x, known.y, wanted.x, count, goal).rows
    names, schema = [wanted.names[row] for row in rows], adviser.info.example
    if _wants_json(as_json, out):
        _write(dumps({"rows": rows, "names": names}), out)
    else:
        inputs = [[] for _ in rows] if schema.is_image else decode_inputs(wanted.x[rows], schema)
        _write(spreadsheets.of_suggestions(names, inputs, schema), out)


def _opened(
    model: str, support: Path, examples: Path, url: str | None, stated: Mapping[str, object]
) -> tuple[Model | sdk.Model, Rows, Rows]:
    require("core")
    opened = Model.load(Path(model)) if _is_file(model) else connect(url).models.get(model)
    known = read_rows(support, opened.info.example, labelled=True, **stated)
    wanted = read_rows(examples, opened.info.example, labelled=False, **stated)
    for file, rows in ((support, known), (examples, wanted)):
        for warning in rows.warnings:
            note(f"warning: {file.name}: {warning}")
    return opened, known, wanted


def _wants_json(as_json: bool, out: Path | None) -> bool:
    return as_json or bool(out and out.suffix.lower() == ".json")


def _is_file(name: str) -> bool:
    """An id has neither a dot nor a slash, so a name with one is a file even if it is missing."""
    return "." in name or Path(name).name != name or Path(name).is_file()


def _write(content: bytes, out: Path | None) -> None:
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(content)
    else:
        sys.stdout.buffer.write(content.removesuffix(b"\n") + b"\n")
