"""Which columns of a table are inputs."""

import re

import numpy as np
import polars as pl

from taskloom.core.data.findings import Findings, counted, listed, named, quoted
from taskloom.core.data.grid import NAMELESS, Grid
from taskloom.core.data.guesses import Guesser
from taskloom.core.data.leaks import check_leaks, is_fixed_within
from taskloom.core.data.names import folded
from taskloom.core.data.outliers import is_far
from taskloom.spec.data import Column, Roles
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

MOST_CATEGORIES = 100
MOST_STATED_CATEGORIES = 1000
ID_NAME = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[dD]$")
COUNT_NAME = re.compile(r"(^|\W)(idx|index|row|no|nr|number|#)\.?$")
MOST_REMARKS = 10


def read_inputs(
    grid: Grid, names: list[str], unit: Array, y: Array | None, roles: Roles, findings: Findings
) -> tuple[list[Column], Array]:
    """The columns that are inputs and their values. None that the roles name is left out."""
    guesser, columns, x = Guesser(grid, roles, remarks := Findings()), [], []
    is_chosen, has_texts = roles.features is not None or len(names) == 1, False
    for name in names:
        stated, whole = roles.types.get(name), grid.column(name, "features")
        if not (is_chosen or stated) and _names_the_rows(whole):
            findings.warn(
                f"Left out column {quoted(name)}, which names or numbers the rows; list it in features to keep it."
            )
            continue
        for cells in parts(whole) if not stated or whole.dtype.is_nested() else [whole]:
            column, values = guesser.read(cells, stated)
            if flaw := _flaw(column, values, unit, is_chosen or bool(stated), bool(stated)):
                if is_chosen or stated:
                    raise InputError(f"column {quoted(name)} {flaw}", "features")
                findings.warn(f"Left out column {quoted(name)}, which {flaw}.")
                has_texts |= len(column.categories) > unit.max() + 1
                continue
            if column.missing:
                rows = named("row", grid.rows[np.isnan(values)])
                remarks.warn(
                    f"Column {quoted(name)} has {counted(column.missing, 'missing cell')}, kept as missing: {rows}."
                )
            if column.scale == "robust":
                rows = named("row", grid.rows[is_far(values)])
                remarks.warn(f"Column {quoted(name)} has far values, which are drawn in: {rows}.")
            columns.append(column)
            x.append(values)
    # Beside text that was left out, a column of codes is no more than its catalogue number.
    if not columns or (has_texts and all((v % 1 == 0).all() and v.min() > 9999 for v in x)):
        kept = (
            f"only {listed([c.name for c in columns])}, like an id,"
            if columns
            else "no input column"
        )
        raise InputError(" ".join([f"{kept} is left.", *findings.warnings]), "features")
    if not is_chosen:
        check_leaks(columns, x, unit, y, roles, findings)
    findings.warnings += remarks.warnings[:MOST_REMARKS]
    if more := remarks.warnings[MOST_REMARKS:]:
        findings.warn(f"There are {len(more):,} more remarks like these on other columns.")
    if flat := [c.name for c, v in zip(columns, x, strict=True) if np.nanmin(v) == np.nanmax(v)]:
        findings.warn(f"Kept, but with one value throughout: {named('column', flat)}.")
    return columns, np.ascontiguousarray(np.array(x).T)


def parts(cells: pl.Series) -> list[pl.Series]:
    """A column of lists, or of bits such as `01101001`, as `name[0]`, `name[1]` and so on."""
    is_text = cells.dtype == pl.String and cells.count()
    if (
        is_text
        and cells.head(20).str.contains("^[01]{8,}$").all()
        and cells.str.len_bytes().drop_nulls().n_unique() == 1
    ):
        cells = cells.str.split("")
    elif cells.dtype not in (pl.List, pl.Array):
        return [cells]
    lists = cells.arr.to_list() if cells.dtype == pl.Array else cells
    if len(lengths := lists.list.len().drop_nulls().unique()) != 1:
        raise InputError(
            f"column {quoted(cells.name)} holds lists of unequal length; leave it out", "ignore"
        )
    return [lists.list.get(at).alias(f"{cells.name}[{at}]") for at in range(lengths[0])]


def _names_the_rows(cells: pl.Series) -> bool:
    """A name alone is no evidence: `NO` and `retention index` are measurements."""
    is_index = cells.name.startswith((NAMELESS, "__index_level"))
    is_id = ID_NAME.search(cells.name)
    if cells.dtype.is_nested() or not (is_index or is_id or COUNT_NAME.search(folded(cells.name))):
        return False
    numbers = cells.cast(pl.Float64, strict=False)
    if not (numbers % 1 == 0).all():
        return False
    is_count = not numbers.has_nulls() and (numbers.sort().diff() == 1).all()
    return bool(
        is_count
        or (is_index and not numbers.has_nulls())
        or (is_id and cells.drop_nulls().is_unique().all())
    )


def _flaw(
    column: Column, values: Array, unit: Array, is_chosen: bool, is_stated: bool
) -> str | None:
    """Why a column says nothing about a new row."""
    filled, count = len(values) - column.missing, len(column.categories)
    if not filled:
        return "has no values"
    if count > (MOST_STATED_CATEGORIES if is_stated else min(MOST_CATEGORIES, max(filled / 2, 10))):
        return (
            f"has {count:,} different texts ({listed(column.categories, 3)}). Notes and SMILES "
            "must be turned into numbers first; for up to 1,000 categories, give category in types"
        )
    if count == 1 and not column.missing and not is_chosen:
        return f"is {quoted(column.categories[0])} in every row"
    is_alias = count > 2 and count == unit.max() + 1 and is_fixed_within(unit, values)
    return "is another name for each task or class" if is_alias and not is_chosen else None
