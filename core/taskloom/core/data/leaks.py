"""Inputs that would flatter a score, since they give the answer away or mark replicates."""

from dataclasses import replace

import numpy as np
import polars as pl

from taskloom.core.data.dataset import Dataset
from taskloom.core.data.findings import Findings, named, quoted
from taskloom.spec.data import STRING_KINDS
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

SAME_ORDER = 0.999
"""Spearman's correlation. Rounding keeps a converted copy just under 1."""
LEAST_ROWS, MOST_ROWS = 12, 5000
PARTED_SHARE = 0.9


def without_leaks(dataset: Dataset, findings: Findings) -> Dataset:
    """Refuses an input that gives the answer away, and groups tasks that may be replicates."""
    unit, y, units, fixed = dataset.unit, dataset.y, len(dataset.unit_names), []
    some = slice(None, None, len(unit) // MOST_ROWS + 1)
    is_labelled = bool(dataset.schema.target_column and dataset.schema.target_column.categories)
    for column, values in zip(dataset.schema.columns, dataset.x.T, strict=True):
        if column.kind in STRING_KINDS:
            continue
        name = f"column {quoted(column.name)}"
        if y is None:
            gives_away = _sorts_classes(values, unit, is_date=column.kind == "date")
        else:
            gives_away = column.kind != "category" and _follows(values[some], y[some])
        if is_labelled and column.kind == "number" and _parts_labels(values, dataset):
            findings.warn(
                f"Kept, but {name} parts the labels perfectly within the tasks. If the label was "
                "made from it, the score will flatter: leave it out with ignore."
            )
        if gives_away:
            remedy = "leave it out with ignore, or list it in features if new rows will have it"
            raise InputError(f"{name} gives the answer away; {remedy}", "features")
        if dataset.unit_groups or len(unit) == units or not is_fixed_within(unit, values):
            continue
        # Many small sets of tasks may be replicates. A few large ones are treatments.
        levels = len(np.unique(values))
        if y is not None and max(2, units**0.5) < levels <= units / 2:
            # If they are none, keeping them together does the score no harm.
            groups = [f"{column.name} {value:.12g}" for value in _by_unit(unit, values)]
            dataset = replace(dataset, unit_groups=groups)
            findings.warn(
                f"The {name} has one value for every few tasks, so those count as replicates "
                "and stay on one side of a split. If they are not, give group or features."
            )
            continue
        fixed += [column.name] * (levels > 1)
    if fixed:
        advice = "If one marks related ones, give it as group"
        findings.warn(
            f"Kept, but fixed within a task or class: {named('column', fixed)}. {advice}."
        )
    return dataset


def is_fixed_within(unit: Array, values: Array) -> bool:
    return np.array_equal(_by_unit(unit, values)[unit], values, equal_nan=True)


def _by_unit(unit: Array, values: Array) -> Array:
    of_unit = np.empty(unit.max() + 1)
    of_unit[unit] = values
    return of_unit


def _follows(values: Array, y: Array) -> bool:
    """Whether it is the target in other units, or on another scale."""
    ranks = [pl.Series(each[~np.isnan(values)]).rank().to_numpy() for each in (values, y)]
    can_tell = len(ranks[0]) >= LEAST_ROWS and all(map(np.ptp, ranks))
    return bool(can_tell and abs(np.corrcoef(ranks)[0, 1]) >= SAME_ORDER)


def _parts_labels(values: Array, dataset: Dataset) -> bool:
    """Whether each task has a threshold on it that gives the last label, as a potency would."""
    assert dataset.y is not None
    rows = pl.DataFrame({"unit": dataset.unit, "x": values, "last": dataset.y == dataset.y.max()})
    last, rest = pl.col("x").filter("last"), pl.col("x").filter(~pl.col("last"))
    is_parted = (last.min() >= rest.max()) | (last.max() <= rest.min())
    tasks = (
        rows.drop_nans().group_by("unit").agg(is_parted & (last.mean() != rest.mean()), pl.len())
    )
    told = tasks.filter(pl.col("len") >= LEAST_ROWS)["x"].drop_nulls()
    return bool(told.sum() > PARTED_SHARE * len(told))


def _sorts_classes(values: Array, unit: Array, is_date: bool) -> bool:
    """Whether it is a code for each class, or a sample number or date that runs class by class."""
    values, unit = values[~np.isnan(values)], unit[~np.isnan(values)]
    classes, levels = len(np.unique(unit)), len(np.unique(values))
    if len(unit) < max(LEAST_ROWS, 2 * classes) or classes < 2:
        return False
    if is_fixed_within(unit, values):
        return levels == classes
    if levels < 0.9 * len(unit) or not (is_date or (values % 1 == 0).all()):
        return False
    changes = np.count_nonzero(np.diff(unit[values.argsort()]))
    by_chance = len(unit) - np.square(np.bincount(unit)).sum() / len(unit)
    return bool(changes < max(classes, by_chance / 4))
