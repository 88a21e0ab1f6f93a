"""Examples as users give them, to and from the form of `Dataset.x`.

In an array, a category is its index, a date is days since 1970 and a missing value is NaN.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from PIL import Image

from taskloom.core.data.columns import LARGEST, ColumnReader, as_names, without_missing
from taskloom.core.data.dates import MICROSECONDS_A_DAY
from taskloom.core.data.findings import Findings, listed, quoted
from taskloom.core.data.images import resized, with_channels
from taskloom.core.data.names import Lookup
from taskloom.spec.data import Column, Schema
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

NUMERIC = "fiub"
FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # The years 1 and 9999.


def encode_inputs(rows: Any, schema: Schema) -> Array:
    """float64 `[rows, inputs]` or uint8 `[rows, H, W, C]`. Errors count rows from 1."""
    if not isinstance(rows, np.ndarray | list | tuple) or getattr(rows, "ndim", 1) == 0:
        raise InputError("must be a list of rows")
    if not len(rows):
        return np.empty((0, *schema.shape), np.uint8 if schema.is_image else np.float64)
    if schema.is_image:
        return _encode_images(rows, schema.shape)
    if (x := _as_numbers(rows, schema)) is None:
        reader = ColumnReader(np.arange(1, len(rows) + 1), Findings(), field=None)
        columns = _columns(schema)
        by_column = zip(columns, zip(*_by_position(rows, columns), strict=True), strict=True)
        x = np.column_stack([_encode_cells(cells, column, reader) for column, cells in by_column])
    if (huge := np.abs(x) > LARGEST).any():
        row, place = np.argwhere(huge)[0].tolist()
        name = quoted(_columns(schema)[place].name)
        raise InputError(f"row {row + 1}, column {name}: {x[row, place]} is infinite or too large")
    for place, column in enumerate(schema.columns):
        if column.kind == "category":
            _check_indices(x[:, place], column)
    return x


def decode_inputs(x: Array, schema: Schema) -> list[Any]:
    """Rows `[rows, ...]` as lists, with category names, ISO dates and None for missing values."""
    plain = all(column.kind == "number" for column in schema.columns)
    if schema.is_image or (plain and not np.isnan(x).any()):
        return list(x.tolist())
    cells = x.astype(object)
    for place, column in enumerate(schema.columns):
        values = np.nan_to_num(x[..., place].astype(np.float64))
        if column.kind == "category":
            index = np.rint(values).clip(0, len(column.categories) - 1).astype(int)
            cells[..., place] = np.array(column.categories, object)[index]
        elif column.kind == "date":
            seconds = np.rint(values.clip(FIRST_DAY, LAST_DAY) * (MICROSECONDS_A_DAY / 1e6))
            cells[..., place] = np.datetime_as_string(seconds.astype("datetime64[s]"), "auto")
    cells[np.isnan(x)] = None
    return list(cells.tolist())


def encode_column(cells: pl.Series, column: Column, reader: ColumnReader) -> Array:
    """The cells of a file, or the text of a request, as values of a known column."""
    if column.kind != "category":
        return reader.dates(cells) if column.kind == "date" else reader.numbers(cells)
    names = without_missing(as_names(cells))
    lookup = Lookup(column.categories)
    known = {name: lookup.find(name) for name in names.drop_nulls().unique()}
    index = names.replace_strict(known, default=None, return_dtype=pl.Float64)
    problem = f"is none of {listed(column.categories)}; give one of them, or leave it blank (null)"
    reader.refuse(names, index.is_null() & names.is_not_null(), problem)
    return index.to_numpy()


def _columns(schema: Schema) -> list[Column]:
    return schema.columns or [Column(name=f"x{place + 1}") for place in range(schema.shape[0])]


def _as_numbers(rows: Any, schema: Schema) -> Array | None:
    """The quick way, for rows that hold nothing but numbers."""
    if not isinstance(rows, np.ndarray):
        if any(column.kind == "category" for column in schema.columns):
            return None
        try:
            rows = np.array(rows)
        except ValueError:
            return None
    if rows.dtype.kind not in NUMERIC:
        return None
    [width] = schema.shape
    if rows.shape[1:] != (width,) and not (rows.ndim == 1 and width == 1):
        names = listed([column.name for column in _columns(schema)])
        raise InputError(f"has shape {list(rows.shape)}; give [rows, {width}], with {names}")
    return np.ascontiguousarray(rows.reshape(-1, width), np.float64)


def _by_position(rows: Any, columns: list[Column]) -> list[Sequence[Any]]:
    names = [column.name for column in columns]
    keys_for: dict[tuple[Any, ...], list[Any]] = {}
    table = []
    for number, row in enumerate(rows, 1):
        if isinstance(row, Mapping):
            if (keys := tuple(row)) not in keys_for:
                keys_for[keys] = _matching_keys(keys, names, number)
            row = [row[key] for key in keys_for[keys]]
        elif not isinstance(row, list | tuple) and not np.ndim(row):
            row = [row]
        if len(row) != len(names):
            raise InputError(
                f"row {number} has {len(row)} values; give {len(names)}, for {listed(names)}"
            )
        table.append(row)
    return table


def _matching_keys(keys: tuple[Any, ...], names: list[str], number: int) -> list[Any]:
    """Other keys are passed over, so that whole rows of the user's table can be sent."""
    lookup = Lookup([str(key) for key in keys])
    places = {name: lookup.find(name) for name in names}
    if absent := [name for name, place in places.items() if place is None]:
        raise InputError(f"row {number} lacks column {listed(absent)}; give null if it is unknown")
    return [keys[place] for place in places.values() if place is not None]


def _encode_cells(cells: Sequence[Any], column: Column, reader: ColumnReader) -> Array:
    values = np.full(len(cells), np.nan)
    text: list[str | None] = [None] * len(cells)
    for row, cell in enumerate(cells):
        if isinstance(cell, str | date | np.datetime64):
            text[row] = str(cell).strip() or None
        elif isinstance(cell, int | float | np.integer | np.floating | np.bool_):
            if column.categories and str(cell).removesuffix(".0") in column.categories:
                text[row] = str(cell).removesuffix(".0")
            else:
                values[row] = np.inf if isinstance(cell, int) and abs(cell) > LARGEST else cell
        elif cell is not None:
            place = f"row {row + 1}, column {quoted(column.name)}"
            raise InputError(f"{place}: give one value, not {type(cell).__name__}")
    if not any(text):
        return values
    printable = [cell and cell.encode(errors="backslashreplace").decode() for cell in text]
    read = encode_column(pl.Series(column.name, printable), column, reader)
    return np.where(np.isnan(values), read, values)


def _check_indices(values: Array, column: Column) -> None:
    wrong = (values < 0) | (values >= len(column.categories)) | (values % 1 > 0)
    if wrong.any():
        row = wrong.argmax()
        raise InputError(
            f"row {row + 1}, column {quoted(column.name)}: {values[row]:g} is not a category; give "
            f"one of {listed(column.categories)}, or its index from 0"
        )


def _encode_images(images: Any, shape: list[int]) -> Array:
    if isinstance(images, np.ndarray) and list(images.shape[1:]) == shape:
        return as_pixels(images)
    if isinstance(images, np.ndarray) and images.ndim == 3 and images.shape[-1] <= 4:
        raise InputError("is one image; give a list of images")
    height, width, channels = shape
    x = np.empty((len(images), *shape), np.uint8)
    for index, image in enumerate(images):
        try:
            pixels = np.atleast_3d(as_pixels(image))
        except InputError as error:
            raise InputError(f"image {index + 1} {error.message}") from None
        if np.ndim(image) not in (2, 3) or pixels.shape[-1] > 4:
            raise InputError(
                f"image {index + 1} has shape {list(np.shape(image))}; give a list of images, "
                "each height x width x channels"
            )
        picture = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
        x[index] = with_channels(resized(picture, (height, width)), channels)
    return x


def as_pixels(values: Any) -> Array:
    """Numbers from 0 to 255 as uint8."""
    try:
        pixels = np.asarray(values)
    except ValueError:
        raise InputError("must have rows of one length") from None
    if pixels.dtype.kind not in NUMERIC or not pixels.size:
        raise InputError("must hold pixel values, as height x width x channels")
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype == bool:
        return np.where(pixels, np.uint8(255), np.uint8(0))
    low, high = pixels.min(), pixels.max()
    if not (low >= 0 and high <= 255):
        raise InputError(f"has values from {low:g} to {high:g}; give pixels from 0 to 255")
    if pixels.dtype.kind == "f" and 0 < high <= 1:
        raise InputError("has values from 0 to 1; multiply them by 255")
    return np.asarray(pixels.round(), np.uint8)
