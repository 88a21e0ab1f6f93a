"""A table or photos to predict on, in the form that a trained model takes."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from taskloom.core.data.archive import image_paths
from taskloom.core.data.cells import as_cells, places_of, whole_names
from taskloom.core.data.columns import NO_CATEGORY, ColumnReader, without_missing
from taskloom.core.data.findings import Findings, quoted
from taskloom.core.data.folders import place_images
from taskloom.core.data.guesses import table_marks
from taskloom.core.data.images import Decoder, with_channels
from taskloom.core.data.inputs import parts
from taskloom.core.data.limits import Limits
from taskloom.core.data.names import as_names, folded, one_spelling
from taskloom.core.data.packed import Files, open_files
from taskloom.core.data.strings import Vocabulary, lacks_inputs, without_bad_molecules
from taskloom.core.data.upload import read_table
from taskloom.spec.data import Column, Notation, Roles, Schema
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array


@dataclass(frozen=True)
class Rows:
    x: Array
    """In the form that `encode_inputs` gives."""
    y: Array | None
    """If labelled: each row's target, or its class as text."""
    names: list[str]
    """Each row's number in the table, or each photo's path."""
    warnings: list[str]


def read_rows(path: Path, schema: Schema, *, labelled: bool = False, **stated: object) -> Rows:
    """A table with the model's columns in any order; or a photo, a folder or a zip of photos.

    When `labelled`, the answer is the column `target` (default: as in training), or a photo's class
    folder. `stated` may be `target`, `encoding`, `sheet` and `class_level`, as in `Roles`.
    """
    roles, findings = Roles.parse(stated), Findings()
    with open_files(path, roles.encoding, Limits(), findings) as files:
        return (_photos if schema.is_image else _table)(files, schema, labelled, roles, findings)


def _table(files: Files, schema: Schema, labelled: bool, roles: Roles, findings: Findings) -> Rows:
    target, wholes = roles.target or schema.target or "y", whole_names(schema)
    wanted = [*(column.name for column in schema.columns), *wholes, *[target] * labelled]
    grid = read_table(files, wanted, roles, Limits(), findings)
    spread = (parts(cells) if folded(cells.name) in wholes else [cells] for cells in grid.columns)
    grid = replace(grid, columns=[cells for each in spread for cells in each])
    places = places_of(grid.header, schema.columns, "the table")
    if 0 not in places and grid.columns[0].dtype == pl.String:
        grid = grid.without_totals(grid.columns[0])
    strings = [schema.columns[at] for at in schema.string_places]
    grid, y = grid.without(lacks_inputs(grid, places, strings), "no inputs"), None
    for column in (column for column in strings if column.kind == "molecule"):
        grid = without_bad_molecules(grid, column)
    # This file may come from another country's spreadsheet, unless the upload had both marks.
    uploaded = {c.notation.decimal for c in schema.columns if c.notation and c.kind == "number"}
    decimal = min(marks) if len(marks := table_marks(grid)) == 1 and len(uploaded) < 2 else None
    if labelled:
        cells, column = grid.column(target, "target"), schema.target_column or Column(name=target)
        if schema.problem == "regression":
            y = ColumnReader(grid.rows, findings, "file", decimal).read(cells, column)
            blank = np.isnan(y)
        else:
            missing = (column.notation or Notation()).missing
            has_gaps = column.categories and not any(
                map(re.compile(NO_CATEGORY).match, column.categories)
            )
            cells = without_missing(as_names(cells), missing, NO_CATEGORY if has_gaps else None)
            y, blank = one_spelling(cells, findings).to_numpy(), grid.blank_in([cells])
        grid, y = grid.without(blank, f"blank {cells.name}"), y[~blank]
    reader = ColumnReader(grid.rows, findings, "file", decimal)
    vocabulary = Vocabulary(grid, strings)
    x = np.column_stack(
        [
            vocabulary.indices(column)
            if column in strings
            else reader.read(grid.columns[at], column)
            for at, column in zip(places, schema.columns, strict=True)
        ]
    )
    x = as_cells(x, schema.columns, vocabulary.strings) if strings else x
    return Rows(x, y, grid.rows.astype(str).tolist(), findings.warnings)


def _photos(files: Files, schema: Schema, labelled: bool, roles: Roles, findings: Findings) -> Rows:
    height, width, channels = schema.shape
    paths = image_paths(files, findings)
    placed = place_images(paths, roles, findings) if labelled else {}
    files = {path: files[path] for path in placed or paths}
    found = dict(zip(files, Decoder((height, width), schema.tones).decode_all(files), strict=True))
    findings.drop("corrupt", "file", [name for name, pixels in found.items() if pixels is None])
    if not (photos := {name: pixels for name, pixels in found.items() if pixels is not None}):
        raise InputError(f"there is no readable photo, not even {quoted(paths[0])}", "file")
    x = np.stack([with_channels(pixels, channels) for pixels in photos.values()])
    y = np.array([placed[name].label for name in photos], object) if labelled else None
    return Rows(x, y, list(photos), findings.warnings)
