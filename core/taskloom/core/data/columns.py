"""The cells of a known column as numbers: one reader for uploads, predictions and patches."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from taskloom.core.data.dates import as_days, read_dates
from taskloom.core.data.findings import Findings, listed, named, quoted
from taskloom.core.data.names import as_names, folded, spelling
from taskloom.core.data.numbers import BOUND, Quantity, quantity
from taskloom.core.data.outliers import is_code
from taskloom.spec.data import Column, DecimalMark, Notation
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

MISSING = r"(?i)^(n\.?/?a\.?|[+-]?nan|nat|null|<na>|\\n|-+|[\x{2013}\x{2014}?.]|#[a-z/0_]+[!?]?)$"
# Here case counts, since `Na` is sodium, and `-` is kept, since it may stand beside `+`.
NO_CATEGORY = r"^(NA|[Nn]/[Aa]|n\.a\.|NaN|nan|null|NULL|<NA>|\\N|#[A-Z/0_]+[!?]?)$"
NO_DOSE = re.compile(r"(?i)none|control|ctrl|vehicle|untreated")
UNRECORDED = Notation(missing=["none", "missing"])
"""How arrays, and columns stored by version 0.1.0, are read."""
LARGEST = 1e30


@dataclass(frozen=True)
class ColumnReader:
    rows: Array
    """How messages name each row."""
    findings: Findings
    field: str | None = "file"
    decimal: DecimalMark | None = None
    """The mark that this file is known to have, which may not be the upload's."""

    def read(self, cells: pl.Series, column: Column) -> Array:
        """float64, NaN where missing."""
        if column.kind == "category":
            return self._categories(as_names(cells), column)
        notation = column.notation or UNRECORDED
        if column.kind == "date":
            return self._dates(without_missing(cells, notation.missing), notation.day_first)
        if cells.dtype != pl.String and not cells.dtype.is_numeric():
            raise InputError(
                f"column {quoted(cells.name)} holds {cells.dtype}, not numbers", "file"
            )
        cells = without_missing(cells, notation.missing, None)
        if (values := plain_numbers(cells, self.decimal or notation.decimal)) is None:
            values = self._written(without_missing(cells, []), notation)
        if (coded := is_code(x := values.to_numpy(), notation)).any():
            self._remark(cells, pl.Series(coded), "is read as a code for a missing value")
        if (huge := np.abs(x := np.where(coded, np.nan, x)) > LARGEST).any():
            self.refuse(cells, pl.Series(huge), "is infinite or too large; list it in missing")
        return x

    def quantities(self, cells: pl.Series, notation: Notation) -> dict[str, Quantity]:
        """Each different cell, with the one decimal mark that fits them all."""
        texts = cells.drop_nulls().unique().to_list()
        zeros = {t: Quantity(0, "") for t in texts if notation.is_stated and NO_DOSE.fullmatch(t)}
        first = self.decimal or notation.decimal
        marks: list[DecimalMark] = [first, "," if first == "." else "."]
        unread = []
        for mark in marks:
            found = {t: each for t in texts if (each := quantity(t, mark, notation.colon))} | zeros
            if len(found) == len(texts):
                return found
            unread.append(set(texts).difference(found))
        words = sorted(unread[0] & unread[1])
        problem = f"is not a number; if {listed(words)} means no value, list it in missing. "
        if any(map(NO_DOSE.fullmatch, words)):
            problem += "If it means 0, give the column as number or log in types"
        else:
            problem += "For names, give the column as category in types, as label, or in ignore"
        self.refuse(cells, cells.is_in(words), problem)
        odd = unread[len(unread[1]) < len(unread[0])]
        self.refuse(cells, cells.is_in(list(odd)), "has another decimal mark than its column")
        return {}

    def refuse(self, cells: pl.Series, faulty: pl.Series, problem: str) -> None:
        """Raise for the first faulty cell, if there is one."""
        if faulty.any():
            first, *others = faulty.arg_true()
            place = f"row {self.rows[first]}, column {quoted(cells.name)}"
            also = f" (also {named('row', self.rows[others])})" if others else ""
            raise InputError(f"{place}: {quoted(cells[first])} {problem}{also}", self.field)

    def _remark(self, cells: pl.Series, which: pl.Series, remark: str) -> None:
        if len(at := which.arg_true()):
            place = f"Column {quoted(cells.name)}, {named('row', self.rows[at.to_numpy()])}"
            self.findings.warn(f"{place}: {quoted(cells[at[0]])} {remark}.")

    def _written(self, cells: pl.Series, notation: Notation) -> pl.Series:
        if (values := plain_numbers(cells, self.decimal or notation.decimal)) is not None:
            return values
        found = self.quantities(cells, notation)
        known = {text: each.converted(notation.unit) for text, each in found.items()}
        values = cells.replace_strict(known, default=None, return_dtype=pl.Float64)
        problem = f"is in another unit than its column, which has {notation.unit or 'none'}; "
        problem += "write it in that, or upload the column as category in types"
        self.refuse(cells, values.is_null() & cells.is_not_null(), problem)
        self._remark(cells, cells.str.contains(BOUND), "and its like are read as the bound itself")
        self._remark(cells, cells.str.starts_with("("), "and its like are read as negative")
        return values

    def _dates(self, cells: pl.Series, day_first: bool | None) -> Array:
        if cells.dtype in (pl.Date, pl.Datetime):
            return as_days(cells).to_numpy()
        readings = read_dates(cells.cast(pl.String))[:: -1 if day_first is False else 1]
        best = min(readings, key=pl.Series.null_count)
        problem = "is not a date; write it as 2024-12-31, or list it in missing"
        self.refuse(cells, best.is_null() & cells.is_not_null(), problem)
        if day_first is None and readings[0].null_count() == readings[1].null_count():
            problem = "may have its day or its month first; write 2024-12-31, or give day_first"
            self.refuse(cells, readings[0] != readings[1], problem)
        return best.to_numpy()

    def _categories(self, names: pl.Series, column: Column) -> Array:
        codes = dict(zip(column.categories, column.codes, strict=True))
        key, usual = (spelling, NO_CATEGORY) if column.notation else (folded, MISSING)
        spelled: dict[str, float | None] = {}
        for name, code in codes.items():
            spelled[key(name)] = None if key(name) in spelled else code
        known = {n: codes.get(n, spelled.get(key(n))) for n in names.drop_nulls().unique()}
        values = names.replace_strict(known, default=None, return_dtype=pl.Float64)
        filled = without_missing(names, (column.notation or Notation()).missing, usual)
        problem = f"is none of {listed(column.categories)}; give one of them, or a blank (null)"
        self.refuse(names, values.is_null() & filled.is_not_null(), problem)
        return values.to_numpy()


def plain_numbers(cells: pl.Series, decimal: DecimalMark) -> pl.Series | None:
    """The quick way. None unless each cell is bare digits with this decimal mark."""
    if cells.dtype == pl.String and decimal == ",":
        cells = cells.str.replace_many([".", ","], ["?", "."])
    values = cells.cast(pl.Float64, strict=False)
    return values if values.null_count() == cells.null_count() else None


def without_missing(cells: pl.Series, stated: list[str], usual: str | None = MISSING) -> pl.Series:
    """Text with the `stated` words, in any case, and those that match `usual` made null."""
    words = [f"(?i:^{pl.escape_regex(word.strip())}$)" for word in stated]
    if cells.dtype != pl.String or not (pattern := "|".join(filter(None, [*words, usual]))):
        return cells
    blank = cells.str.contains(pattern)
    return cells.set(blank.fill_null(False), None) if blank.any() else cells
