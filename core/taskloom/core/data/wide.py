"""A table with a column for each task, as one with a row for each reading."""

import re

import numpy as np
import polars as pl

from taskloom.core.data.findings import listed
from taskloom.core.data.grid import NAMELESS, Grid
from taskloom.core.data.limits import Limits
from taskloom.spec.data import Roles
from taskloom.spec.errors import InputError

WELL = r"^[A-P]\d\d?$"
TASK = "wide task"


def lengthened(grid: Grid, roles: Roles, limits: Limits) -> Grid:
    """With the `features`, a column `TASK` and one for the cells. Repeated names are replicates."""
    features = roles.features or []
    if roles.task or not features:
        raise InputError("takes features, which are the inputs, and no task", "wide")
    first, *others = (cells.cast(pl.String, strict=False) for cells in grid.columns)
    if grid.places(features, "features") == [0] and 2 * first.str.contains(WELL).sum() > len(first):
        # Some plate readers write a row for each well, under a row of times.
        rows = pl.DataFrame([cells.alias(str(at)) for at, cells in enumerate(others)]).transpose()
        times = pl.Series(first.name, grid.header[1:])
        columns = [
            times,
            *(cells.alias(n or NAMELESS) for n, cells in zip(first, rows, strict=True)),
        ]
        grid = Grid(columns, np.arange(len(times)) + 2, grid.separator)
    inputs = [grid.column(name, "features") for name in features]
    used, tasks, name = (
        {*grid.places(features, "features"), *grid.places(roles.ignore, "ignore")},
        [],
        None,
    )
    for place, cells in enumerate(grid.columns):
        # A heading over merged cells names only the first of them.
        name = None if place in used else name if cells.name.startswith(NAMELESS) else cells.name
        tasks += [cells.cast(pl.String, strict=False).alias(name)] if name else []
    names = [cells.name for cells in tasks]
    odd = [name for name in names if not re.match(WELL, name) and name not in roles.types]
    if not names or 0 < len(odd) < len(names) / 2:
        remedy = "list it in ignore or features, or in types if it is a task too"
        raise InputError(
            f"{listed(odd)} is no well; {remedy}" if odd else "no column is left for a task", "wide"
        )
    limits.check_table(len(tasks) * len(grid.rows), len(inputs) + 2)
    task = pl.Series(TASK, names).gather(np.arange(len(names)).repeat(len(grid.rows)))
    values = pl.concat(tasks).alias(roles.target or roles.label or "")
    columns = [task, values, *(pl.concat([cells] * len(tasks)) for cells in inputs)]
    places = pl.Series(np.tile(grid.rows, len(tasks))).cast(pl.String) + " under " + task
    return Grid(columns, places.to_numpy(), grid.separator)
