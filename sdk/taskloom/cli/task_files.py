"""Tasks in files, with categories and dates by name wherever the format holds text."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from taskloom.cli import spreadsheets
from taskloom.cli.options import require
from taskloom.spec import wire
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Task, Tasks
from taskloom.spec.text import parse_text
lazy from taskloom.core.data import cells


def read(path: Path, schema: Schema) -> Sequence[Task] | None:
    """A file in the form that `/upsample` takes and gives."""
    if path.suffix.lower() == ".safetensors":
        return wire.from_safetensors(path.read_bytes())[0]
    if path.suffix.lower() != ".json":
        raise InputError("must be a .json or .safetensors file of tasks", "--patch")
    try:
        items = parse_text(path.read_bytes(), is_json=True).get("tasks")
    except InputError:
        raise InputError('must be JSON of the form {"tasks": [...]}', "--patch") from None
    read_x = partial(cells.encode_inputs, schema=schema) if _has_names(schema) else None
    return wire.from_json(items, read_x)


def encode(tasks: Tasks, schema: Schema, fields: Mapping[str, object], suffix: str) -> bytes:
    if suffix.lower() == ".safetensors":
        return wire.to_safetensors(tasks, {**fields, "problem": schema.problem})
    named = partial(cells.decode_inputs, schema=schema) if _has_names(schema) else None
    if suffix.lower() == ".json":
        return wire.to_json(tasks, fields, named)
    if suffix.lower() == ".csv" and not schema.is_image:
        return spreadsheets.of_tasks(tasks, schema, named or list)
    raise InputError("must end in .json or .safetensors, or in .csv for a table", "--out")


def _has_names(schema: Schema) -> bool:
    """Of categories or dates, or pixels to rescale. Plain numbers do without the `core` extra."""
    if has_names := not schema.is_plain:
        require("core")
    return has_names
