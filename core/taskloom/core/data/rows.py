"""A table or photos to predict on, in the form that a trained model takes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from taskloom.core.data.archive import SYSTEM_FILE, decode_all, open_images
from taskloom.core.data.cells import encode_column
from taskloom.core.data.columns import ColumnReader, as_names
from taskloom.core.data.findings import Findings, quoted
from taskloom.core.data.grid import TABLE_SUFFIXES, read_grid
from taskloom.core.data.images import decode_image, is_image, with_channels
from taskloom.core.data.limits import Limits
from taskloom.core.data.names import in_natural_order
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array


@dataclass(frozen=True)
class Rows:
    x: Array
    """In the form of `Dataset.x`."""
    y: Array | None
    """If labelled: each row's target, or its class as text."""
    names: list[str]
    """Each row's number in the table, or each photo's path."""
    warnings: list[str]


def read_rows(
    path: Path,
    schema: Schema,
    *,
    labelled: bool = False,
    target: str | None = None,
    encoding: str | None = None,
) -> Rows:
    """A table with the model's columns in any order; or a photo, a folder or a zip of photos.

    When `labelled`, the answer is the column `target` (default: as in training), or the name of
    the folder that a photo is in.
    """
    if not path.exists():
        raise InputError(f"{quoted(str(path))} does not exist", "file")
    if schema.is_image:
        return _photos(path, schema, labelled)
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError("this model takes a table: CSV, TSV, Parquet or xlsx", "file")
    answer = [target or schema.target or "y"] if labelled else []
    return _table(path, schema, answer, encoding)


def _table(path: Path, schema: Schema, answer: list[str], encoding: str | None) -> Rows:
    findings = Findings()
    names = [column.name for column in schema.columns]
    grid = read_grid(path, names + answer, encoding, Limits(), findings)
    inputs = [cells.name for cells in grid.find(names, "file")]
    grid, y = grid.without(grid.blank_in(inputs), "no inputs", findings), None
    if answer:
        [cells] = grid.find(answer, "target")
        if schema.problem == "regression":
            y = ColumnReader(grid.rows, findings, list(grid.columns.values())).numbers(cells)
            blank = np.isnan(y)
        else:
            y, blank = as_names(cells).to_numpy(), cells.is_null().to_numpy()
        grid, y = grid.without(blank, f"blank {cells.name}", findings), y[~blank]
    reader = ColumnReader(grid.rows, findings, grid.find(names + answer, "file"))
    pairs = zip(grid.find(names, "file"), schema.columns, strict=True)
    x = np.column_stack([encode_column(cells, column, reader) for cells, column in pairs])
    return Rows(x, y, grid.rows.astype(str).tolist(), findings.warnings)


def _photos(path: Path, schema: Schema, labelled: bool) -> Rows:
    findings, limits = Findings(), Limits()
    height, width, channels = schema.shape
    if path.suffix.lower() == ".zip" and path.is_file():
        root = Path(path.stem)
        with open_images(path, limits, findings) as (archive, members):
            decoded = decode_all(archive, list(members.items()), (height, width), limits)
            found = dict(zip(members, decoded, strict=True))
    else:
        root = path.absolute() if path.is_dir() else path.absolute().parent
        files = filter(Path.is_file, root.rglob("*")) if path.is_dir() else [path.absolute()]
        names = in_natural_order(file.relative_to(root).as_posix() for file in files)
        names = [name for name in names if not SYSTEM_FILE.search(name)]
        findings.drop("not an image", "file", [name for name in names if not is_image(name)])
        found = {
            name: decode_image((root / name).read_bytes(), name, (height, width), limits)
            for name in filter(is_image, names)
        }
    findings.drop("corrupt", "file", [name for name, pixels in found.items() if pixels is None])
    photos = {name: pixels for name, pixels in found.items() if pixels is not None}
    if not photos:
        raise InputError(f"{quoted(path.name)} holds no readable photo", "file")
    x = np.stack([with_channels(pixels, channels) for pixels in photos.values()])
    y = np.array([(root / name).parent.name for name in photos], object) if labelled else None
    return Rows(x, y, list(photos), findings.warnings)
