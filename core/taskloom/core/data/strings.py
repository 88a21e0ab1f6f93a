"""Columns of molecules or of text. `Dataset.x` holds each cell's index among the data's strings."""

import numpy as np
import polars as pl

from taskloom.core.data.columns import NO_CATEGORY, without_missing
from taskloom.core.data.findings import quoted
from taskloom.core.data.grid import Grid
from taskloom.core.data.names import as_names, folded
from taskloom.spec.data import STRING_KINDS, Column, ColumnType, Notation, Roles
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array
lazy from taskloom.core.features.molecules import flaw_in

ATOM = r"(\[[^\[\]]+\]|Br|Cl|[BCNOPSFIbcnops*])"
SMILES = rf"^{ATOM}({ATOM}|[-=#$:/\\.()%\d])*$"
BRANCH_OR_RING = r"[(=]|c\d"
"""Without one, `B12` and `CO` are more likely a well and a state."""
FEW_MOLECULES = 10
"""So few, such as a screen's solvents, are categories."""


def string_kinds(grid: Grid, names: list[str], roles: Roles) -> dict[str, ColumnType]:
    """Which of these inputs are molecules or text. Text is never guessed."""
    kinds = {
        name: roles.types.get(name) or ("molecule" if _are_smiles(grid.column(name)) else "number")
        for name in names
    }
    return {name: kind for name, kind in kinds.items() if kind in STRING_KINDS}


def string_column(name: str, kind: ColumnType, roles: Roles) -> Column:
    notation = Notation(missing=roles.missing, is_stated=name in roles.types)
    return Column.model_validate({"name": name, "kind": kind, "notation": notation})


def as_strings(cells: pl.Series, column: Column) -> pl.Series:
    """Null where missing."""
    missing = column.notation.missing if column.notation else []
    cells = without_missing(as_names(cells), missing, NO_CATEGORY)
    return cells.set((cells == "").fill_null(False), None)


def without_bad_molecules(grid: Grid, column: Column) -> Grid:
    """Public tables always hold a few that do not parse. Where most do not, they are no SMILES."""
    cells = as_strings(grid.column(column.name), column)
    distinct = cells.drop_nulls().unique(maintain_order=True)
    flaws = {smiles: flaw for smiles in distinct if (flaw := flaw_in(smiles))}
    is_bad = cells.is_in(list(flaws)).fill_null(False).to_numpy()
    if 2 * len(flaws) > len(distinct):
        first = cells[row := int(is_bad.argmax())]
        place = f"row {grid.rows[row]}, column {quoted(column.name)}"
        remedy = "most of the column is like it, so ignore it or give it another type"
        raise InputError(f"{place}: {quoted(first)} {flaws[first]}; {remedy}", "types")
    return grid.without(is_bad, f"{column.name} does not parse")


def lacks_inputs(grid: Grid, places: list[int], strings: list[Column]) -> Array:
    """For each row, whether the columns at `places` are all blank, or missing `strings`."""
    read = {grid.places([column.name], "features")[0]: column for column in strings}
    return grid.blank_in(
        [
            as_strings(grid.columns[at], read[at]) if at in read else grid.columns[at]
            for at in places
        ]
    )


class Vocabulary:
    """The distinct strings of some columns."""

    def __init__(self, grid: Grid, columns: list[Column]) -> None:
        self._cells = {c.name: as_strings(grid.column(c.name), c) for c in columns}
        every = pl.concat([pl.Series(dtype=pl.String), *self._cells.values()])
        self.strings: list[str] = every.drop_nulls().unique().sort().to_list()

    def indices(self, column: Column) -> Array:
        """float64, NaN where missing."""
        codes = self._cells[column.name].cast(pl.Enum(self.strings)).to_physical()
        return np.asarray(codes.cast(pl.Float64).to_numpy())


def _are_smiles(cells: pl.Series) -> bool:
    if cells.dtype != pl.String or (matches := cells.str.contains(SMILES)).sum() <= FEW_MOLECULES:
        return False
    if "smiles" not in folded(cells.name):
        matches &= cells.str.contains(BRANCH_OR_RING)
    is_most = matches.sum() > cells.count() / 2
    return bool(is_most and cells.filter(matches).n_unique() > FEW_MOLECULES)
