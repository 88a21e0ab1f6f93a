"""Which columns of a table are inputs."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from taskloom.core.data.findings import Findings, listed, named, quoted
from taskloom.core.data.grid import NAMELESS, Grid
from taskloom.core.data.guesses import Guesser
from taskloom.core.data.leaks import is_fixed_within
from taskloom.core.data.names import folded
from taskloom.core.data.outliers import is_far
from taskloom.core.data.strings import FEW_MOLECULES
from taskloom.spec.data import Column, Roles
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

MOST_CATEGORIES = 100
MOST_STATED_CATEGORIES = 1000
ID_NAME = re.compile(r"(?i:(^|[\W_])id)$|[a-z]I[dD]$")
COUNT_NAME = re.compile(r"(^|\W)(idx|index|row|no|nr|number|#|sample|obs|record|serial)\.?$")
LEAST_BITS = 8
MOST_REMARKS = 10
ONE_FOR_EACH = 0.9


def read_inputs(
    grid: Grid,
    names: list[str],
    unit: Array,
    roles: Roles,
    strings: Mapping[str, tuple[Column, Array]],
) -> list[tuple[Column, Array]]:
    """The columns that are inputs, with their values. None that the roles name is left out.

    `strings` are the columns of molecules and text, already read.
    """
    guesser, warn = Guesser(grid, roles, remarks := Findings()), grid.findings.warn
    inputs, has_texts = [], False
    molecules = [values for column, values in strings.values() if column.kind == "molecule"]
    for name in names:
        stated, whole = roles.types.get(name), grid.column(name, "features")
        is_chosen = bool(stated) or roles.features is not None or len(names) == 1
        is_chosen |= name in strings
        if not is_chosen and _names_the_rows(whole):
            warn(f"Left out column {quoted(name)}, which names the rows; features would keep it.")
            continue
        for cells in [whole] if stated and whole.dtype == pl.String else parts(whole):
            column, values = strings.get(name) or guesser.read(cells, stated)
            column.missing = int(np.isnan(values).sum())
            is_name = not is_chosen and any(_is_name_of(m, column, values) for m in molecules)
            if flaw := "names the molecules" if is_name else _flaw(column, values, unit, is_chosen):
                if is_chosen:
                    raise InputError(f"column {quoted(name)} {flaw}", "features")
                warn(f"Left out column {quoted(name)}, which {flaw}.")
                has_texts |= len(column.categories) > unit.max() + 1
                continue
            inputs.append((column, values))
            if column.missing:
                rows = named("row", grid.rows[np.isnan(values)])
                remarks.warn(f"Column {quoted(name)} has no value in {rows}, kept as missing.")
            if column.scale == "robust":
                rows = named("row", grid.rows[is_far(values)])
                remarks.warn(f"Column {quoted(name)} has far values, which are drawn in: {rows}.")
    # Beside text that was left out, long whole numbers are no more than its catalogue numbers.
    if all(has_texts and _is_catalogue_number(values) for _, values in inputs):
        ids = f" but {listed([c.name for c, _ in inputs])}, like an id" * bool(inputs)
        reasons = " ".join(grid.findings.warnings)
        raise InputError(f"no input column is left{ids}. {reasons}", "features")
    grid.findings.warnings += remarks.warnings[:MOST_REMARKS]
    if more := remarks.warnings[MOST_REMARKS:]:
        warn(f"There are {len(more):,} more remarks like these on other columns.")
    if flat := [column.name for column, values in inputs if np.nanmin(values) == np.nanmax(values)]:
        warn(f"Kept, but with one value throughout: {named('column', flat)}.")
    return inputs


def parts(cells: pl.Series) -> list[pl.Series]:
    """A column of lists, or of bits such as `01101001`, as `name[0]`, `name[1]` and so on."""
    is_text = cells.dtype == pl.String and cells.count()
    if is_text and len(cells.drop_nulls()[0]) >= LEAST_BITS and cells.str.contains("^[01]+$").all():
        lists = cells.str.split("")
    elif cells.dtype in (pl.List, pl.Array):
        lists = cells.arr.to_list() if cells.dtype == pl.Array else cells
    else:
        return [cells]
    if len(lengths := lists.list.len().drop_nulls().unique()) != 1:
        problem = "holds lists or bits of unequal length; ignore it, or give number in types"
        raise InputError(f"column {quoted(cells.name)} {problem}", "file")
    return [lists.list.get(at).alias(f"{cells.name}[{at}]") for at in range(lengths[0])]


def _names_the_rows(cells: pl.Series) -> bool:
    """A name alone is no evidence: `NO` and `retention index` are measurements."""
    is_index, is_id = cells.name.startswith((NAMELESS, "__index_")), ID_NAME.search(cells.name)
    if cells.dtype.is_nested() or not (is_index or is_id or COUNT_NAME.search(folded(cells.name))):
        return False
    numbers = cells.cast(pl.Float64, strict=False)
    is_count = not numbers.has_nulls() and (is_index or (numbers.sort().diff() == 1).all())
    is_key = is_id and cells.drop_nulls().is_unique().all()
    return bool((is_count or is_key) and (numbers % 1 == 0).all())


def _is_catalogue_number(values: Array) -> bool:
    return bool((values % 1 == 0).all() and values.min() > 9999)


def _is_name_of(molecules: Array, column: Column, values: Array) -> bool:
    """Whether it holds a text or a long whole number for each molecule."""
    is_like_a_name = column.categories or (column.kind == "number" and _is_catalogue_number(values))
    is_as_varied = len(np.unique(values)) >= ONE_FOR_EACH * len(np.unique(molecules))
    return bool(is_like_a_name and is_as_varied and len(np.unique(values)) > FEW_MOLECULES)


def _flaw(column: Column, values: Array, unit: Array, is_chosen: bool) -> str | None:
    """Why a column says nothing about a new row."""
    filled, count = len(values) - column.missing, len(column.categories)
    if not filled:
        return "has no values"
    is_stated = column.notation and column.notation.is_stated
    if count > (MOST_STATED_CATEGORIES if is_stated else min(MOST_CATEGORIES, max(filled / 2, 10))):
        return (
            f"has {count:,} different texts ({listed(column.categories, 3)}). In types, give "
            "text for notes, molecule for SMILES, or category for up to 1,000 names"
        )
    if count == 1 and not column.missing and not is_chosen:
        return f"is {quoted(column.categories[0])} in every row"
    is_alias = count > 2 and count == unit.max() + 1 and is_fixed_within(unit, values)
    return "is another name for each task or class" if is_alias and not is_chosen else None
