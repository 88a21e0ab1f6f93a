"""A table and its roles as a data set."""

import numpy as np
import polars as pl

from taskloom.core.data.columns import without_missing
from taskloom.core.data.dataset import Dataset
from taskloom.core.data.findings import Findings, listed, named, quoted
from taskloom.core.data.grid import Grid
from taskloom.core.data.guesses import Guesser
from taskloom.core.data.inputs import read_inputs
from taskloom.core.data.limits import Limits
from taskloom.core.data.names import as_names, folded, index_names, one_spelling
from taskloom.core.data.numbers import measure_of
from taskloom.core.data.outliers import is_far
from taskloom.core.data.wide import TASK, lengthened
from taskloom.spec.data import Column, Notation, Roles, Schema
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

TOTAL = r"(?i)^((grand |sub)?totals?|sum|summe|gesamt|mean|average|median|std|sd|count):?$"


def named_columns(roles: Roles) -> list[tuple[str, str]]:
    """Each role that names a column, and that name."""
    tasks = roles.task if isinstance(roles.task, list) else [roles.task]
    others = [(role, getattr(roles, role)) for role in ("target", "label", "group", "domain")]
    return [(role, name) for role, name in (*(("task", t) for t in tasks), *others) if name]


def to_dataset(grid: Grid, roles: Roles, limits: Limits, findings: Findings) -> Dataset:
    if roles.wide:
        grid = lengthened(_without_totals(grid, grid.columns[0], findings), roles, limits)
        types = {name: kind for name, kind in roles.types.items() if grid.lookup.find(name)}
        roles = roles.model_copy(update={"task": TASK, "ignore": [], "types": types})
    _check_roles(roles)
    types = {grid.column(name, "types").name: kind for name, kind in roles.types.items()}
    roles = roles.model_copy(update={"types": types})
    pairs = [(role, grid.column(name, role).name) for role, name in named_columns(roles)]
    names, inputs = dict(pairs), _input_names(grid, roles, pairs)
    keys = [name for role, name in pairs if role in ("task", "label")]
    grid = _usable_rows(
        _without_totals(grid, grid.column(keys[0]), findings), pairs, roles, findings
    )
    # Such as a note under the table, which would otherwise become a class.
    bare = grid.blank_in([grid.columns[place] for place in grid.places(inputs, "features")])
    grid = grid if bare.all() else grid.without(bare, "no inputs", findings)
    y, answer = (
        None,
        Column(name=keys[0], kind="category", notation=Notation(missing=roles.missing)),
    )
    if roles.target:
        answer, y = _targets(grid, names["target"], roles, findings)
        grid, y = grid.without(np.isnan(y), "blank target", findings), y[~np.isnan(y)]
        _check_units(grid, [*(name for _, name in pairs), *roles.ignore, *(roles.features or ())])

    def spelled(name: str) -> pl.Series:
        cells = as_names(grid.column(name))
        return cells if name in types else one_spelling(cells, findings)

    # With a slash in one of its parts, two tasks could otherwise get one name.
    key_parts = [spelled(key).str.replace_all("/", "/" * min(2, len(keys))) for key in keys]
    unit_names, unit = index_names(pl.select(pl.concat_str(key_parts, separator=" / ")).to_series())
    columns, x = read_inputs(grid, inputs, unit, y, roles, findings)
    domain_names, domain = index_names(spelled(names["domain"])) if roles.domain else ([], None)
    schema = Schema(
        problem="classification" if roles.label else "regression",
        shape=[len(columns)],
        columns=columns,
        target=answer.name,
        target_column=answer,
    )
    groups = _groups(grid, spelled(names["group"]), unit, unit_names) if roles.group else None
    return Dataset(schema, x, y, unit, unit_names, groups, domain, domain_names)


def _check_roles(roles: Roles) -> None:
    choice = "give task and target for regression, or label for classification"
    if roles.label and (roles.task or roles.target):
        raise InputError(f"{choice}, not both", "label")
    if not roles.label and not (roles.task and roles.target):
        raise InputError(f"is missing: {choice}", "target" if roles.task else "task")
    if roles.domain and not roles.label:
        raise InputError("is for classification; to keep tasks together, give group", "domain")


def _input_names(grid: Grid, roles: Roles, pairs: list[tuple[str, str]]) -> list[str]:
    ignored = {grid.header[place] for place in grid.places(roles.ignore, "ignore")}
    answers = {name: role for role, name in pairs if role in ("task", "target", "label")}
    if roles.target and "task" not in answers.values():
        raise InputError("must be another column than task", "target")
    if roles.features is None:
        ignored |= {name for _, name in pairs}
        return [name for name in dict.fromkeys(grid.header) if name not in ignored]
    chosen = dict.fromkeys(grid.column(name, "features").name for name in roles.features)
    for name in answers.keys() & chosen:
        raise InputError(f"{quoted(name)} is the {answers[name]}, so it is no input", "features")
    return [name for name in chosen if name not in ignored]


def _without_totals(grid: Grid, key: pl.Series, findings: Findings) -> Grid:
    """Last rows with `Total` or the like where a task's name belongs."""
    named = (as_names(key).str.contains(TOTAL) & key.is_unique()).fill_null(False).to_numpy()
    return grid.without(
        np.logical_and.accumulate(named[::-1])[::-1], "totals under the table", findings
    )


def _usable_rows(
    grid: Grid, pairs: list[tuple[str, str]], roles: Roles, findings: Findings
) -> Grid:
    for role, name in (pair for pair in pairs if pair[0] in ("task", "label", "domain")):
        words = roles.missing if role == "label" else []
        blank = grid.blank_in([without_missing(as_names(grid.column(name)), words, "^$")])
        # Merged cells look like this, and dropping their rows would leave one row for each task.
        if blank.all() or (role == "task" and blank.mean() >= 0.5):
            raise InputError(
                f"column {quoted(name)} is blank in rows {listed(grid.rows[blank])}; "
                f"write the {role} in every row, with no merged cells",
                role,
            )
        grid = grid.without(blank, f"blank {role}", findings)
    return grid


def _targets(grid: Grid, name: str, roles: Roles, findings: Findings) -> tuple[Column, Array]:
    if (stated := roles.types.get(name)) in ("category", "date"):
        raise InputError("a target is a number; to predict classes, give it as label", "types")
    column, y = Guesser(grid, roles, findings).read(grid.column(name), stated, is_target=True)
    if np.isnan(y).all():
        raise InputError(f"column {quoted(name)} has no values", "target")
    if not stated and (far := is_far(y)).any():
        raise InputError(
            f"column {quoted(name)} has {listed([f'{v:.15g}' for v in np.unique(y[far])])} in "
            f"{named('row', grid.rows[far])}, far from its other values, which would spoil the fit. "
            "List them here to leave them out, or give the column as number or log in types",
            "missing",
        )
    if np.nanmin(y) == np.nanmax(y):
        findings.warn(f"The target is {np.nanmin(y):g} in every row, so there is nothing to learn.")
    return column, y


def _check_units(grid: Grid, settled: list[str]) -> None:
    """Beside a column of units, 500 and 0.5 may be the same amount."""
    places = set(grid.places(settled, "ignore"))
    for cells in (
        c for at, c in enumerate(grid.columns) if at not in places and c.dtype == pl.String
    ):
        is_named = {"unit", "units", "uom"} & set(folded(cells.name).split())
        if is_named or cells.head(1).str.contains(r"^[^\d+-]").any():
            units = sorted(
                without_missing(cells, []).str.replace_all("[µμ]", "u").drop_nulls().unique()
            )
            measures = [measure_of(unit) for unit in units]
            are_units = all(size for _, size in measures) and len(
                {kind for kind, _ in measures}
            ) < len(units)
            if len(units) > 1 and (are_units or (is_named and any(size for _, size in measures))):
                raise InputError(
                    f"column {quoted(cells.name)} mixes the units {listed(units)}; convert the values "
                    "to one, or add this column to task. If it bears on no number, list it in ignore",
                    "task",
                )


def _groups(grid: Grid, cells: pl.Series, unit: Array, unit_names: list[str]) -> list[str]:
    """Each unit's group. A unit that has none is a group of its own."""
    group_names, group = index_names(cells)
    of_unit = np.full(len(unit_names), -1)
    np.maximum.at(of_unit, unit, group)
    if (strays := np.flatnonzero((group >= 0) & (group != of_unit[unit]))).size:
        row = strays[0]
        other = np.argmax((unit == unit[row]) & (group == of_unit[unit[row]]))
        places = (f"{quoted(group_names[group[at]])} in row {grid.rows[at]}" for at in (row, other))
        raise InputError(
            f"column {quoted(cells.name)} varies within {quoted(unit_names[unit[row]])}: it is "
            f"{' but '.join(places)}; a task or class must lie in one group",
            "group",
        )
    return [
        group_names[index] if index >= 0 else f"{name} (no group)"
        for name, index in zip(unit_names, of_unit, strict=True)
    ]
