"""A table and its roles as a data set."""

from collections import defaultdict

import numpy as np
import polars as pl

from taskloom.core.data.columns import ColumnReader, as_names
from taskloom.core.data.dataset import Dataset
from taskloom.core.data.findings import Findings, listed, quoted
from taskloom.core.data.grid import Grid
from taskloom.core.data.inputs import read_inputs
from taskloom.core.data.names import folded, index_names
from taskloom.core.data.outliers import report_far, without_codes
from taskloom.spec.data import Roles, Schema
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

COLUMN_ROLES = ("task", "target", "label", "group", "domain")


def named_columns(roles: Roles) -> dict[str, str]:
    return {role: name for role in COLUMN_ROLES if (name := getattr(roles, role))}


def to_dataset(grid: Grid, roles: Roles, findings: Findings) -> Dataset:
    _check_roles(roles)
    names = {role: grid.find([name], role)[0].name for role, name in named_columns(roles).items()}
    inputs = _input_names(grid, roles, names)
    unit_role = "label" if roles.label else "task"
    grid = _usable_rows(grid, names, unit_role, findings)
    # Such as a note under the table, which would otherwise become a class.
    if inputs and not (bare := grid.blank_in(inputs)).all():
        grid = grid.without(bare, "no inputs", findings)

    numeric = [*inputs, *([names["target"]] if roles.target else [])]
    reader = ColumnReader(grid.rows, findings, [grid.columns[name] for name in numeric])
    y = None
    if roles.target:
        y = _targets(grid.columns[names["target"]], reader, grid.rows, findings)
        grid, y = grid.without(np.isnan(y), "blank target", findings), y[~np.isnan(y)]
        report_far(y, names["target"], grid.rows, findings)
        if y.min() == y.max():
            findings.warn(f"The target is {y[0]:g} in every row, so there is nothing to learn.")

    unit_names, unit = _index(grid.columns[names[unit_role]], findings)
    columns, x = read_inputs(grid, inputs, unit, roles, findings)
    domain_names, domain = (
        _index(grid.columns[names["domain"]], findings) if roles.domain else ([], None)
    )
    schema = Schema(
        problem="classification" if roles.label else "regression",
        shape=[len(columns)],
        columns=columns,
        target=names.get("target") or names["label"],
    )
    groups = _groups(grid, names["group"], unit, unit_names) if roles.group else None
    return Dataset(schema, x, y, unit, unit_names, groups, domain, domain_names)


def _check_roles(roles: Roles) -> None:
    choice = "give task and target for regression, or label for classification"
    if roles.label and (roles.task or roles.target):
        raise InputError(f"{choice}, not both", "label")
    if not roles.label and not (roles.task and roles.target):
        raise InputError(f"is missing: {choice}", "target" if roles.task else "task")
    if roles.domain and not roles.label:
        raise InputError("is for classification; to keep tasks together, give group", "domain")


def _input_names(grid: Grid, roles: Roles, names: dict[str, str]) -> list[str]:
    ignored = {cells.name for cells in grid.find(roles.ignore, "ignore")}
    answers = {names[role]: role for role in ("task", "target", "label") if role in names}
    if roles.target and len(answers) < 2:
        raise InputError("must be another column than task", "target")
    if roles.features is None:
        chosen = [name for name in grid.columns if name not in names.values()]
    else:
        chosen = list(dict.fromkeys(cells.name for cells in grid.find(roles.features, "features")))
    for name in answers.keys() & chosen:
        raise InputError(f"{quoted(name)} is the {answers[name]}, so it is no input", "features")
    return [name for name in chosen if name not in ignored]


def _usable_rows(grid: Grid, names: dict[str, str], unit_role: str, findings: Findings) -> Grid:
    for role in (unit_role, *({"domain"} & names.keys())):
        blank = grid.blank_in([names[role]])
        # Merged cells look like this, and dropping their rows would leave one row for each task.
        if blank.all() or (role == "task" and blank.mean() >= 0.5):
            raise InputError(
                f"column {quoted(names[role])} is blank in rows {listed(grid.rows[blank])}; "
                f"write the {role} in every row, with no merged cells",
                role,
            )
        grid = grid.without(blank, f"blank {role}", findings)
    return grid


def _targets(cells: pl.Series, reader: ColumnReader, rows: Array, findings: Findings) -> Array:
    if reader.kind(cells) == "category":
        problem = "is not a number; to predict classes, give this column as label"
        reader.refuse(
            cells, cells.cast(float, strict=False).is_null() & cells.is_not_null(), problem
        )
    y = without_codes(reader.numbers(cells), cells.name, rows, findings)
    if np.isnan(y).all():
        raise InputError(f"column {quoted(cells.name)} has no values", "target")
    return y


def _index(cells: pl.Series, findings: Findings) -> tuple[list[str], Array]:
    names, index = index_names(as_names(cells))
    spellings = defaultdict(list)
    for name in names:
        spellings[folded(name).lstrip("0").removesuffix(".0")].append(name)
    if alike := [name for group in spellings.values() if len(group) > 1 for name in group]:
        findings.warn(
            f"Column {quoted(cells.name)} has names that look alike and are kept apart: "
            f"{listed(alike)}."
        )
    return names, index


def _groups(grid: Grid, column: str, unit: Array, unit_names: list[str]) -> list[str]:
    """Each unit's group. A unit that has none is a group of its own."""
    group_names, group = index_names(as_names(grid.columns[column]))
    of_unit = np.full(len(unit_names), -1)
    np.maximum.at(of_unit, unit, group)
    if (strays := np.flatnonzero((group >= 0) & (group != of_unit[unit]))).size:
        row = strays[0]
        other = np.argmax((unit == unit[row]) & (group == of_unit[unit[row]]))
        places = (f"{quoted(group_names[group[at]])} in row {grid.rows[at]}" for at in (row, other))
        raise InputError(
            f"column {quoted(column)} varies within {quoted(unit_names[unit[row]])}: it is "
            f"{' but '.join(places)}; a task or class must lie in one group",
            "group",
        )
    return [
        group_names[index] if index >= 0 else f"{name} (no group)"
        for name, index in zip(unit_names, of_unit, strict=True)
    ]
