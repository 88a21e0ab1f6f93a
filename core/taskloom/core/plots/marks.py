"""How examples are drawn: on the axis of one input, or as a mosaic of images."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from taskloom.core.plots.style import label
from taskloom.core.problems import problem_of
from taskloom.spec.data import Schema
from taskloom.spec.tasks import Array

SECONDS_A_DAY = 86_400


def is_curve(schema: Schema) -> bool:
    one_axis = schema.shape == [1] and all(c.kind in ("number", "date") for c in schema.columns)
    return not problem_of(schema).categorical and one_axis


def on_axis(x: Array, schema: Schema) -> Array:
    """`[N, 1]` as positions: numbers, or dates."""
    if schema.columns and schema.columns[0].kind == "date":
        return (x[:, 0] * SECONDS_A_DAY).round().astype("datetime64[s]")
    return x[:, 0]


def input_name(schema: Schema) -> str:
    return label(schema.columns[0].name if schema.columns else "x")


def target_name(schema: Schema) -> str:
    return label(schema.target or "y")


def mosaic(axes: Axes, rows: Sequence[Array]) -> None:
    """Each of `rows` is images `[N, H, W, C]`. Image j of row i is centred on (j, i)."""
    height, width = rows[0].shape[1:3]
    gap = max(1, height // 24)
    shape = len(rows), max(map(len, rows))
    tiles = np.full((*shape, height + 2 * gap, width + 2 * gap, 3), 240, np.uint8)
    for tile_row, images in zip(tiles, rows, strict=True):
        tile_row[: len(images), gap:-gap, gap:-gap] = images
    sheet = tiles.swapaxes(1, 2).reshape(shape[0] * tiles.shape[2], -1, 3)
    extent = (-0.5, shape[1] - 0.5, shape[0] - 0.5, -0.5)
    axes.imshow(sheet, extent=extent, aspect=height / width, interpolation="hanning")
    bare(axes)
    axes.spines[:].set_visible(False)


def bare(axes: Axes) -> None:
    """For axes whose units mean nothing."""
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(True)
