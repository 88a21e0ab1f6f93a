"""A table with a column for each task, as one with a row for each reading."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from taskloom.core.data.findings import listed
from taskloom.core.data.grid import NAMELESS, REPEAT, Grid
from taskloom.core.data.layout import NUMBER
from taskloom.core.data.limits import Limits
from taskloom.core.data.names import as_names
from taskloom.spec.data import Roles
from taskloom.spec.errors import InputError

WELL = r"^[A-P]\d\d?$"
TASK = "wide task"


def lengthened(grid: Grid, roles: Roles, limits: Limits) -> tuple[Grid, Roles]:
    """With a column `TASK`, one for the cells, and the `features`; and the roles to read it by."""
    if roles.task or roles.group or not roles.features:
        raise InputError("takes features, which are the inputs, and no task or group", "wide")
    first, answer = as_names(grid.columns[0]), roles.target or roles.label or ""
    has_wells = 2 * first.str.contains(WELL).sum() > len(first)
    if has_wells and grid.columns[1:] and grid.places(roles.features, "features") == [0]:
        grid = _transposed(grid)
    elif first.head(1).str.contains(NUMBER).any():
        grid = grid.without_totals(first)
    tasks, inputs = _tasks(grid, roles), [grid.column(name) for name in roles.features]
    limits.check_table(len(tasks) * len(grid.rows), len(inputs) + 2)
    task = pl.concat([pl.repeat(cells.name, len(cells), eager=True) for cells in tasks]).alias(TASK)
    columns = [task, pl.concat(tasks).alias(answer), *(pl.concat([c] * len(tasks)) for c in inputs)]
    places = pl.Series(np.tile(grid.rows, len(tasks))).cast(pl.String) + " under " + task
    names = {cells.name for cells in tasks} - {answer}
    types = {name: kind for name, kind in roles.types.items() if name not in names}
    roles = roles.model_copy(
        update={"task": TASK, "ignore": [], "types": types | {TASK: "category"}}
    )
    return replace(grid, columns=columns, rows=places.to_numpy()), roles


def _transposed(grid: Grid) -> Grid:
    """Some plate readers write a row for each well, under a row of times."""
    names, *others = (as_names(cells).alias(str(at)) for at, cells in enumerate(grid.columns))
    wells = map(
        pl.Series.alias, pl.DataFrame(others).transpose(), names.fill_null(NAMELESS), strict=True
    )
    times = pl.Series(grid.header[0], grid.header[1:])
    return replace(grid, columns=[times, *wells], rows=np.arange(len(times)) + 2)


def _tasks(grid: Grid, roles: Roles) -> list[pl.Series]:
    """Columns of one name are replicates. A heading over merged cells names only the first."""
    others = {*grid.places(roles.features or [], "features"), *grid.places(roles.ignore, "ignore")}
    tasks, name = [], None
    for place, cells in enumerate(grid.columns):
        name = None if place in others else name if cells.name.startswith(NAMELESS) else cells.name
        tasks += [as_names(cells).alias(name)] if name else []
    if not tasks:
        raise InputError("no column is left for a task", "wide")
    if REPEAT in grid.findings.dropped or (tasks[-1] == tasks[-1].name).any():
        raise InputError("the file holds a second table under the first; keep one of them", "file")
    # Such as the plate's temperature.
    odd = [c.name for c in tasks if not re.match(WELL, c.name) and c.name not in roles.types]
    if 0 < len(odd) < len(tasks) / 2:
        remedy = "list it in ignore or features, or in types as a number if it is a task too"
        raise InputError(f"column {listed(odd)} is no well; {remedy}", "ignore")
    return tasks
