"""A table and its roles as a data set."""

import numpy as np
import polars as pl

from taskloom.core.data.columns import NO_CATEGORY, plain_numbers, without_missing
from taskloom.core.data.dataset import Dataset
from taskloom.core.data.findings import listed, named, quoted
from taskloom.core.data.grid import Grid
from taskloom.core.data.guesses import Guesser
from taskloom.core.data.inputs import read_inputs
from taskloom.core.data.labels import read_labels
from taskloom.core.data.leaks import without_leaks
from taskloom.core.data.names import as_names, folded, index_names, one_spelling
from taskloom.core.data.numbers import measure_of
from taskloom.core.data.outliers import is_far
from taskloom.core.data.strings import (
    Vocabulary,
    lacks_inputs,
    string_column,
    string_kinds,
    without_bad_molecules,
)
from taskloom.spec.data import Column, Notation, ProblemName, Roles, Schema
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

MOST_UNITS = 50


def named_columns(roles: Roles) -> list[tuple[str, str]]:
    """Each role that names a column, and that name."""
    tasks = roles.task if isinstance(roles.task, list) else [roles.task]
    others = [(role, getattr(roles, role)) for role in ("target", "label", "group", "domain")]
    return [(role, name) for role, name in (*(("task", t) for t in tasks), *others) if name]


def to_dataset(grid: Grid, roles: Roles) -> Dataset:
    _check_roles(roles)
    pairs = [(role, grid.column(name, role).name) for role, name in named_columns(roles)]
    types = {grid.column(name, "types").name: kind for name, kind in roles.types.items()}
    roles = roles.model_copy(update=dict(pairs) | {"types": types})
    keys = [name for role, name in pairs if role == ("task" if roles.task else "label")]
    inputs = _input_names(grid, roles, pairs)
    grid = _usable_rows(grid.without_totals(grid.column(keys[0])), pairs, roles)
    strings = [string_column(*each, roles) for each in string_kinds(grid, inputs, roles).items()]
    for column in (column for column in strings if column.kind == "molecule"):
        grid = without_bad_molecules(grid, column)
    # Such as a note under the table, which would otherwise become a class.
    bare = lacks_inputs(grid, grid.places(inputs, "features"), strings)
    grid, y = grid if bare.all() else grid.without(bare, "no inputs"), None
    answer = Column(name=keys[0], kind="category", notation=Notation(missing=roles.missing))
    if roles.target:
        answer, y = _targets(grid, roles.target, roles)
        grid, y = grid.without(np.isnan(y), "blank target"), y[~np.isnan(y)]
        _check_units(grid, [*(name for _, name in pairs), *roles.ignore, *(roles.features or ())])
    elif roles.task and roles.label:
        answer, y = read_labels(grid.column(roles.label), roles, grid.findings)

    def spelled(name: str) -> pl.Series:
        cells = as_names(grid.column(name))
        return cells if name in types else one_spelling(cells, grid.findings)

    # With a slash in one of its parts, two tasks could otherwise get one name.
    key_parts = [spelled(key).str.replace_all("/", "/" * min(2, len(keys))) for key in keys]
    unit_names, unit = index_names(pl.select(pl.concat_str(key_parts, separator=" / ")).to_series())
    vocabulary = Vocabulary(grid, strings)
    indexed = {column.name: (column, vocabulary.indices(column)) for column in strings}
    columns, x = zip(*read_inputs(grid, inputs, unit, roles, indexed), strict=True)
    domain_names, domain = index_names(spelled(roles.domain)) if roles.domain else ([], None)
    schema = Schema(
        problem=_problem(roles),
        shape=[len(columns)],
        columns=list(columns),
        target=answer.name,
        target_column=answer,
    )
    groups = _groups(grid, spelled(roles.group), unit, unit_names) if roles.group else None
    parts = np.column_stack(x), y, unit, unit_names, groups, domain, domain_names
    dataset = Dataset(schema, *parts, strings=vocabulary.strings)
    if roles.features is None and len(inputs) > 1:
        return without_leaks(dataset, grid.findings)
    return dataset


def _problem(roles: Roles) -> ProblemName:
    return "regression" if roles.target else "shared_labels" if roles.task else "classification"


def _check_roles(roles: Roles) -> None:
    choice = "give task and target for regression, label for classes, or task and label"
    if roles.label and roles.target:
        raise InputError("give target for a number or label for a class, not both", "label")
    if roles.positive is not None and not (roles.task and roles.label):
        raise InputError("is for a label beside task; leave it out", "positive")
    if not roles.label and not (roles.task and roles.target):
        raise InputError(f"is missing: {choice}", "target" if roles.task else "task")
    if roles.domain and roles.task:
        raise InputError("is for classification; to keep tasks together, give group", "domain")


def _input_names(grid: Grid, roles: Roles, pairs: list[tuple[str, str]]) -> list[str]:
    ignored = {grid.header[place] for place in grid.places(roles.ignore, "ignore")}
    answers = {name: role for role, name in pairs if role in ("task", "target", "label")}
    if roles.task and "task" not in answers.values():
        raise InputError("must be another column than task", "target" if roles.target else "label")
    if roles.features is None:
        ignored |= {name for _, name in pairs}
        return [name for name in dict.fromkeys(grid.header) if name not in ignored]
    chosen = dict.fromkeys(grid.column(name, "features").name for name in roles.features)
    for name in answers.keys() & chosen:
        raise InputError(f"{quoted(name)} is the {answers[name]}, so it is no input", "features")
    return [name for name in chosen if name not in ignored]


def _usable_rows(grid: Grid, pairs: list[tuple[str, str]], roles: Roles) -> Grid:
    for role, name in (pair for pair in pairs if pair[0] in ("task", "label", "domain")):
        words = roles.missing if role == "label" else []
        # A class may be called `NA`, but among shared labels it means not measured.
        usual = NO_CATEGORY if role == "label" and roles.task and name not in roles.types else None
        blank = grid.blank_in([without_missing(as_names(grid.column(name)), words, usual)])
        # Merged cells look like this, and dropping their rows would leave one row for each task.
        if blank.all() or (role == "task" and blank.mean() >= 0.5):
            raise InputError(
                f"column {quoted(name)} is blank in rows {listed(grid.rows[blank])}; "
                f"write the {role} in every row, with no merged cells",
                role,
            )
        grid = grid.without(blank, f"blank {role}")
    return grid


def _targets(grid: Grid, name: str, roles: Roles) -> tuple[Column, Array]:
    if (stated := roles.types.get(name)) not in (None, "number", "log", "duration"):
        raise InputError("a target is a number; to predict classes, give it as label", "types")
    column, y = Guesser(grid, roles, grid.findings).read(grid.column(name), stated)
    column.scale = "log" if stated == "log" else "auto"
    if np.isnan(y).all():
        raise InputError(f"column {quoted(name)} has no values", "target")
    if stated not in ("number", "log") and (far := is_far(y)).any():
        raise InputError(
            f"column {quoted(name)} has {listed(np.unique(y[far]).tolist())} in "
            f"{named('row', grid.rows[far])}, so far from the rest as to spoil the fit; list "
            "mistakes in missing, or keep them by giving the column as number or log in types",
            "missing",
        )
    if np.nanmin(y) == np.nanmax(y):
        grid.findings.warn(f"The target is always {np.nanmin(y):g}, so there is nothing to learn.")
    return column, y


def _check_units(grid: Grid, settled: list[str]) -> None:
    """Beside a column of units, 500 and 0.5 may be the same amount."""
    places = set(grid.places(settled, "ignore"))
    for place, cells in enumerate(grid.columns):
        if place in places or cells.dtype != pl.String or plain_numbers(cells, ".") is not None:
            continue
        units = without_missing(cells, []).str.replace_all("[µμ]", "u").drop_nulls().unique().sort()
        known = [kind for kind, size in map(measure_of, units.head(MOST_UNITS)) if size]
        is_named = {"unit", "units", "uom"} & set(folded(cells.name).split())
        if len(units) > 1 and (known if is_named else len(set(known)) < len(known) == len(units)):
            problem = f"column {quoted(cells.name)} mixes the units {listed(units.to_list())}"
            remedy = "convert to one, add the column to task, or ignore it if no number is in them"
            raise InputError(f"{problem}; {remedy}", "task")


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
