"""Inputs that would flatter a score, since they give the answer away or mark replicates."""

import numpy as np
import polars as pl

from taskloom.core.data.findings import Findings, named, quoted
from taskloom.spec.data import Column, Roles
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

SAME_ORDER = 0.999
"""Spearman's correlation. Rounding keeps a converted copy just under 1."""
LEAST_ROWS, MOST_ROWS = 12, 5000


def check_leaks(
    columns: list[Column],
    x: list[Array],
    unit: Array,
    y: Array | None,
    roles: Roles,
    findings: Findings,
) -> None:
    fixed, some = [], slice(None, None, len(unit) // MOST_ROWS + 1)
    for column, values in zip(columns, x, strict=True):
        name, units = quoted(column.name), unit.max() + 1
        if y is None:
            gives_away = _sorts_classes(column, values, unit)
        else:
            gives_away = column.kind != "category" and _follows(values[some], y[some])
        if gives_away:
            remedy = "leave it out with ignore, or list it in features if new rows will have it"
            raise InputError(f"column {name} gives the answer away; {remedy}", "features")
        if (
            len(unit) > units
            and is_fixed_within(unit, values)
            and (levels := len(np.unique(values))) > 1
        ):
            fixed.append(column.name)
            # Many small sets of tasks are replicates. A few large ones are treatments.
            are_replicates = y is not None and max(2, units**0.5) < levels <= units / 2
            if are_replicates and not roles.group and column.name not in roles.types:
                remedy = "give it as group if they are replicates, or else list it in features"
                raise InputError(
                    f"column {name} has one value for every few tasks; {remedy}", "group"
                )
    if fixed and not roles.group:
        findings.warn(
            f"Kept, but never varying within a task or class: {named('column', fixed)}. If one marks related ones, give it as group."
        )


def is_fixed_within(unit: Array, values: Array) -> bool:
    of_unit = np.empty(unit.max() + 1)
    of_unit[unit] = values
    return np.array_equal(of_unit[unit], values, equal_nan=True)


def _follows(values: Array, y: Array) -> bool:
    """Whether it is the target in other units, or on another scale."""
    ranks = [pl.Series(each[~np.isnan(values)]).rank().to_numpy() for each in (values, y)]
    return (
        len(ranks[0]) >= LEAST_ROWS
        and all(map(np.ptp, ranks))
        and abs(np.corrcoef(ranks)[0, 1]) >= SAME_ORDER
    )


def _sorts_classes(column: Column, values: Array, unit: Array) -> bool:
    """Whether it is a code for each class, or a sample number or date that runs class by class."""
    classes = unit.max() + 1
    if len(unit) < max(LEAST_ROWS, 2 * classes) or classes < 2:
        return False
    values, unit = values[~np.isnan(values)], unit[~np.isnan(values)]
    if is_fixed_within(unit, values):
        return bool(len(np.unique(values)) == classes)
    is_serial = column.kind == "date" or (
        (values % 1 == 0).all() and len(np.unique(values)) > 0.9 * len(values) > LEAST_ROWS / 2
    )
    changes = np.count_nonzero(np.diff(unit[np.lexsort((unit, values))])) if is_serial else np.inf
    by_chance = len(unit) - np.square(np.bincount(unit)).sum() / len(unit)
    return bool(changes < classes or (changes < by_chance / 4 and column.kind != "date"))
