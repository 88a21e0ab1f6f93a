"""Examples as users give them, to and from the form of `Dataset.x`.

In an array, a category is its code, a date is days since 1970 and a missing value is NaN.
Examples with molecules or text are arrays of objects instead: each cell is as users write it.
"""

import re
from collections.abc import Mapping, Sequence, Set
from datetime import date, time, timedelta
from typing import Any

import numpy as np
import polars as pl
from PIL import Image

from taskloom.core.data.columns import LARGEST, ColumnReader
from taskloom.core.data.dates import MICROSECONDS_A_DAY
from taskloom.core.data.findings import Findings, listed, quoted
from taskloom.core.data.images import Decoder, with_channels
from taskloom.core.data.names import Lookup, folded
from taskloom.core.data.outliers import CODES, is_code, is_far
from taskloom.core.data.strings import as_strings
from taskloom.spec.data import STRING_KINDS, Column, Schema
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

NUMERIC = "fiub"
FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # The years 1 and 9999.
PART = re.compile(r"(.+)\[(\d+)\]")


def encode_inputs(rows: Any, schema: Schema) -> Array:
    """float64 or objects `[rows, inputs]`, or uint8 `[rows, H, W, C]`. Errors count rows from 1."""
    if not isinstance(rows, np.ndarray | list | tuple) or getattr(rows, "ndim", 1) == 0:
        raise InputError("must be a list of rows")
    if schema.string_places:
        return _encode_strings(rows, schema)
    if not len(rows):
        return np.empty((0, *schema.shape), np.uint8 if schema.is_image else np.float64)
    if schema.is_image:
        return _encode_images(rows, schema)
    columns = schema.columns or [Column(name=f"x{at + 1}") for at in range(schema.shape[0])]
    return encode_numbers(rows, columns, whole_names(schema))


def encode_numbers(rows: Any, columns: list[Column], wholes: Set[str] = frozenset()) -> Array:
    """For columns of numbers, categories and dates. `wholes` are from `whole_names`."""
    if not (len(rows) and columns):
        return np.empty((len(rows), len(columns)))
    if (x := _as_numbers(rows, columns)) is None:
        cells = zip(*_by_position(rows, columns, wholes), strict=True)
        x = np.column_stack(list(map(_encode_cells, cells, columns, strict=True)))
    if (huge := np.abs(x) > LARGEST).any():
        row, place = np.argwhere(huge)[0].tolist()
        name = quoted(columns[place].name)
        raise InputError(f"row {row + 1}, column {name}: {x[row, place]} is infinite or too large")
    for column, values in ((c, x[:, at]) for at, c in enumerate(columns) if c.categories):
        if len(wrong := np.setdiff1d(values[~np.isnan(values)], column.codes)):
            cell = f"row {(values == wrong[0]).argmax() + 1}, column {quoted(column.name)}"
            raise InputError(f"{cell}: {wrong[0]:g} is not a category of the upload")
    return without_codes(x, columns)


def without_codes(x: Array, columns: list[Column]) -> Array:
    """`[..., inputs]`, with NaN where a number stands for a missing value."""
    coded, has_nines = np.zeros(x.shape, bool), np.isin(x, CODES).any(tuple(range(x.ndim - 1)))
    for at, column in enumerate(columns):
        if column.kind == "number" and (own := column.notation) and (has_nines[at] or own.missing):
            coded[..., at] = is_code(x[..., at], own)
    return np.where(coded, np.nan, x) if coded.any() else x


def encode_targets(given: Any, schema: Schema) -> tuple[Any, Array]:
    """As the upload read its own, and where each says that it is missing. Null stays an error."""
    column, cells = schema.target_column, np.asarray(given, object)
    if column is None or column.kind != "number" or not cells.size:
        return given, np.zeros(len(cells), bool)
    alone = Schema(problem=schema.problem, shape=[1], columns=[column])
    y = encode_inputs(cells.reshape(-1, 1).tolist(), alone).reshape(cells.shape)
    notation = column.notation
    if cells.ndim == 1 and notation and notation.codes_beyond:
        far = is_far(y) & (np.abs(y) > np.abs(notation.codes_beyond).max())
        for row in np.flatnonzero(far):
            problem = "is so far from the other targets as to spoil the answer; leave it out"
            raise InputError(f"row {row + 1}: {y[row]:g} {problem}")
    is_given = (cells == cells) & np.not_equal(cells, np.array(None))
    return y, np.asarray((np.isnan(y) & is_given).reshape(len(y), -1).any(1))


def decode_inputs(x: Array, schema: Schema) -> list[Any]:
    """Rows `[rows, ...]` as lists, with category names, ISO dates and None for missing values."""
    if schema.string_places:
        return list(x.tolist())
    if schema.tones and (scale := schema.tones.scale):
        return list((scale[0] + x * ((scale[1] - scale[0]) / 255)).tolist())
    if schema.is_plain and not np.isnan(x).any():
        return list(x.tolist())
    return list(as_cells(x, schema.columns).tolist())


def as_cells(x: Array, columns: list[Column], strings: Sequence[str] = ()) -> Array:
    """Objects, from `[..., inputs]` in the form of `Dataset.x`."""
    cells = x.astype(object)
    for place, column in enumerate(columns):
        values = np.nan_to_num(x[..., place].astype(np.float64))
        if column.kind == "category":
            index = np.abs(values[..., None] - column.codes).argmin(-1)
            cells[..., place] = np.array(column.categories, object)[index]
        elif column.kind == "date":
            seconds = np.rint(values.clip(FIRST_DAY, LAST_DAY) * (MICROSECONDS_A_DAY / 1e6))
            cells[..., place] = np.datetime_as_string(seconds.astype("datetime64[s]"), "auto")
        elif column.kind in STRING_KINDS and strings:
            cells[..., place] = np.frompyfunc(strings.__getitem__, 1, 1)(values.astype(int))
    cells[np.isnan(x)] = None
    return cells


def whole_names(schema: Schema) -> set[str]:
    """Folded, of the columns of lists whose parts are inputs."""
    return {folded(part[1]) for column in schema.columns if (part := PART.fullmatch(column.name))}


def places_of(header: Sequence[str], columns: list[Column], holder: str) -> list[int]:
    """Other names are passed over, so that whole rows of the user's table can be sent."""
    lookup = Lookup(header)
    places = {column.name: lookup.find(column.name) for column in columns}
    if absent := [name for name, found in places.items() if not found]:
        raise InputError(f"{holder} lacks column {listed(absent)}; give null if it is unknown")
    after = (f"{part[1]}[{int(part[2]) + 1}]" for name in places if (part := PART.fullmatch(name)))
    extra = [name for name in after if name not in places and lookup.find(name)]
    if extra := extra + [name for name, found in places.items() if len(found) > 1]:
        raise InputError(f"{holder} has a column {listed(extra)} too many; leave it out")
    return [found[0] for found in places.values()]


def _as_numbers(rows: Any, columns: list[Column]) -> Array | None:
    """The quick way, for rows that hold nothing but numbers."""
    if not isinstance(rows, np.ndarray) and any(column.categories for column in columns):
        return None
    try:
        rows, width = np.asarray(rows), len(columns)
    except ValueError:
        return None
    if rows.dtype.kind not in NUMERIC:
        return None
    if rows.shape[1:] != (width,) and not (rows.ndim == 1 and width == 1):
        names = listed([column.name for column in columns])
        raise InputError(f"has shape {list(rows.shape)}; give [rows, {width}], with {names}")
    return np.ascontiguousarray(rows.reshape(-1, width), np.float64)


def _by_position(rows: Any, columns: list[Column], wholes: Set[str]) -> list[Sequence[Any]]:
    places: dict[tuple[str, ...], list[int]] = {}
    table = []
    for number, row in enumerate(rows, 1):
        if isinstance(row, Mapping):
            row = {str(key): cell for key, cell in row.items()}
            for key in [key for key in row if wholes and folded(key) in wholes]:
                if isinstance(row[key], str | list | np.ndarray):
                    row |= {f"{key}[{at}]": cell for at, cell in enumerate(row[key])}
            if (keys := tuple(row)) not in places:
                places[keys] = places_of(keys, columns, f"row {number}")
            row = [row[keys[place]] for place in places[keys]]
        elif not isinstance(row, list | tuple) and not np.ndim(row):
            row = [row]
        if len(row) != len(columns):
            names = listed([column.name for column in columns])
            raise InputError(
                f"row {number} has {len(row)} values; give {len(columns)}, for {names}"
            )
        table.append(row)
    return table


def _encode_strings(rows: Any, schema: Schema) -> Array:
    """Whether a SMILES parses is for the featuriser to say."""
    columns, x = schema.columns, np.empty((len(rows), len(schema.columns)), object)
    table = _by_position(rows, columns, whole_names(schema))
    others = [at for at in range(len(columns)) if at not in schema.string_places]
    if own := [columns[at] for at in others]:
        x[:, others] = as_cells(encode_numbers([[r[at] for at in others] for r in table], own), own)
    for at in schema.string_places:
        x[:, at] = _string_cells([row[at] for row in table], columns[at])
    return x


def _string_cells(cells: Sequence[Any], column: Column) -> list[str | None]:
    def refuse(row: int, problem: str) -> InputError:
        return InputError(f"row {row + 1}, column {quoted(column.name)}: {problem}")

    text: list[str | None] = [None] * len(cells)
    for row, cell in enumerate(cells):
        if isinstance(cell, str):
            text[row] = cell.strip().encode(errors="backslashreplace").decode()
        elif cell is not None and not (isinstance(cell, float) and np.isnan(cell)):
            raise refuse(row, f"give the {column.kind} as one string, not {type(cell).__name__}")
    strings = as_strings(pl.Series(column.name, text, pl.String), column)
    if strings.has_nulls() and not column.missing:
        raise refuse(strings.is_null().arg_true()[0], "it is blank, as no training row was")
    return strings.to_list()


def _encode_cells(cells: Sequence[Any], column: Column) -> Array:
    values = np.full(len(cells), np.nan)
    text: list[str | None] = [None] * len(cells)
    names = {*column.categories, *(column.notation.missing if column.notation else ())}
    for row, cell in enumerate(cells):
        if isinstance(cell, timedelta):
            text[row] = f"{cell / timedelta(hours=1)} h"
        elif isinstance(cell, str | date | time | np.datetime64):
            text[row] = str(cell).strip() or None
        elif isinstance(cell, int | float | np.integer | np.floating | np.bool_):
            if column.categories and str(cell).lower().removesuffix(".0") in names:
                text[row] = str(cell).lower().removesuffix(".0")
            else:
                values[row] = np.inf if isinstance(cell, int) and abs(cell) > LARGEST else cell
        elif cell is not None:
            place = f"row {row + 1}, column {quoted(column.name)}"
            raise InputError(f"{place}: give one value, not {type(cell).__name__}")
    if not any(text):
        return values
    printable = [cell and cell.encode(errors="backslashreplace").decode() for cell in text]
    reader = ColumnReader(np.arange(1, len(cells) + 1), Findings(), field=None)
    return np.where(
        np.isnan(values), reader.read(pl.Series(column.name, printable), column), values
    )


def _encode_images(images: Any, schema: Schema) -> Array:
    """Where the upload's images had more than 8 bits, all but uint8 arrays are on their scale."""
    height, width, channels = shape = schema.shape
    is_array = isinstance(images, np.ndarray)
    if (
        is_array
        and list(images.shape[1:]) == shape
        and (schema.is_plain or images.dtype == np.uint8)
    ):
        return as_pixels(images)
    if is_array and images.ndim == 3 and images.shape[-1] <= 4:
        raise InputError("is one image; give a list of images")
    x, decoder = np.empty((len(images), *shape), np.uint8), Decoder((height, width), schema.tones)
    for index, image in enumerate(images):
        try:
            pixels = np.atleast_3d(as_pixels(image, is_deep=not schema.is_plain))
        except InputError as error:
            raise InputError(f"image {index + 1} {error.message}") from None
        if np.ndim(image) not in (2, 3) or pixels.shape[-1] > 4:
            raise InputError(
                f"image {index + 1} has shape {list(np.shape(image))}; give a list of images, "
                "each height x width x channels"
            )
        pixels = pixels[..., 0] if pixels.shape[-1] == 1 else pixels
        picture = Image.fromarray(pixels) if pixels.dtype == np.uint8 else decoder.eight_bit(pixels)
        x[index] = with_channels(decoder.resized(picture), channels)
    return x


def as_pixels(values: Any, is_deep: bool = False) -> Array:
    """Numbers from 0 to 255 as uint8, unless the image `is_deep` and may hold any."""
    try:
        pixels = np.asarray(values)
    except ValueError:
        raise InputError("must have rows of one length") from None
    if pixels.dtype.kind not in NUMERIC or not pixels.size:
        raise InputError("must hold pixel values, as height x width x channels")
    if pixels.dtype == np.uint8 or is_deep:
        return pixels
    if pixels.dtype == bool:
        return np.where(pixels, np.uint8(255), np.uint8(0))
    low, high = pixels.min(), pixels.max()
    if not (low >= 0 and high <= 255):
        raise InputError(f"has values from {low:g} to {high:g}; give pixels from 0 to 255")
    if pixels.dtype.kind == "f" and 0 < high <= 1:
        raise InputError("has values from 0 to 1; multiply them by 255")
    return np.asarray(pixels.round(), np.uint8)
