"""The labels that every task shares, such as active and inactive."""

import re

import numpy as np
import polars as pl

from taskloom.core.data.findings import Findings, listed, quoted
from taskloom.core.data.names import as_names, folded, in_natural_order, one_spelling
from taskloom.spec.data import Column, Notation, Roles
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

MOST_LABELS = 100
POSITIVE = re.compile(r"1|\+|true|t|yes|y|active|pos|positive|hit")
NEGATIVE = re.compile(r"0|-1?|false|f|no|n|inactive|neg|negative|(non|not)\b.*")


def as_labels(cells: pl.Series) -> pl.Series:
    """pandas writes `1.0` for `1` in a column that has blanks."""
    return as_names(cells).str.replace(r"^(-?\d+)[.,]0+$", "$1")


def read_labels(cells: pl.Series, roles: Roles, findings: Findings) -> tuple[Column, Array]:
    """Each row's label as its place among the categories. Of two, the positive one is last."""
    names = as_labels(cells)
    names = names if cells.name in roles.types else one_spelling(names, findings)
    labels = in_natural_order(names.unique())
    if not 2 <= len(labels) <= MOST_LABELS:
        raise InputError(
            f"beside task, give from 2 to {MOST_LABELS} labels, but column {quoted(cells.name)} "
            f"has {listed(labels)}; to predict a number, give it as target",
            "label",
        )
    if len(labels) == 2:
        positive = _positive(names, labels, roles.positive, findings)
        labels.sort(key=lambda label: label == positive)
    elif roles.positive is not None:
        raise InputError(f"is for two labels, but there are {listed(labels)}", "positive")
    notation = Notation(missing=roles.missing)
    column = Column(name=cells.name, kind="category", categories=labels, notation=notation)
    return column, names.cast(pl.Enum(labels)).to_physical().to_numpy().astype(np.float64)


def _positive(names: pl.Series, labels: list[str], stated: str | None, findings: Findings) -> str:
    if stated is not None:
        for label in (label for label in labels if folded(label) == folded(stated)):
            return label
        raise InputError(f"{quoted(stated)} is neither of {listed(labels)}", "positive")
    signs = {
        label: bool(POSITIVE.fullmatch(folded(label))) - bool(NEGATIVE.fullmatch(folded(label)))
        for label in labels
    }
    if len(set(signs.values())) == 2:
        return max(labels, key=signs.__getitem__)
    rarer = min(labels, key=lambda label: (names == label).sum())
    findings.warn(f"The rarer label, {quoted(rarer)}, counts as positive; positive would say else.")
    return rarer
