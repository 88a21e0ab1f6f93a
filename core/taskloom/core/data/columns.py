"""The cells of a known column as numbers. Uploads, predictions and patches all come through here."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from taskloom.core.data.dates import as_days, read_dates
from taskloom.core.data.findings import Findings, listed, named, quoted
from taskloom.core.data.names import as_names, spelling
from taskloom.core.data.numbers import BOUND, Quantity, quantity
from taskloom.core.data.outliers import is_code
from taskloom.spec.data import Column, DecimalMark, Notation
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

MISSING = r"(?i)^(n\.?/?a\.?|[+-]?nan|nat|null|<na>|\\n|-+|[\x{2013}\x{2014}?.]|#[a-z/0_]+[!?]?)$"
NO_DOSE = re.compile(r"(?i)none|control|ctrl|vehicle|untreated")
UNRECORDED = Notation(missing=["none", "missing"])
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
        notation = column.notation or UNRECORDED
        if column.kind == "category":
            return self._categories(as_names(cells), column)
        cells = without_missing(cells, notation.missing)
        if column.kind == "date":
            return self._dates(cells, notation.day_first)
        values = cells.cast(pl.Float64, strict=False)
        if cells.dtype != pl.String and not cells.dtype.is_numeric():
            self.refuse(cells, cells.is_not_null(), "is not a number")
        is_plain = cells.dtype != pl.String or (self.decimal or notation.decimal) == "."
        if values.null_count() > cells.null_count() or not is_plain:
            values = self._written(cells, notation)
        if (huge := np.abs(x := values.to_numpy()) > LARGEST).any():
            self.refuse(cells, pl.Series(huge), "is infinite or too large; list it in missing")
        if (coded := is_code(x, notation)).any():
            self._remark(cells, pl.Series(coded), "is read as a code for a missing value")
        return np.where(coded, np.nan, x)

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
        problem = f"is not a number; if {listed(words)} means no value, list it in missing"
        if any(map(NO_DOSE.fullmatch, words)):
            problem += ", or if it means 0, give the column as number or log in types"
        elif not notation.is_stated:
            problem += ". For names, give an input as category in types, or the target as label"
        self.refuse(cells, cells.is_in(words), problem)
        odd = cells.is_in(list(min(unread, key=len)))
        raise self._error(cells, odd, "has another decimal mark than its column; correct it")

    def refuse(self, cells: pl.Series, faulty: pl.Series, problem: str) -> None:
        """Raise for the first faulty cell, if there is one."""
        if faulty.any():
            raise self._error(cells, faulty, problem)

    def _error(self, cells: pl.Series, faulty: pl.Series, problem: str) -> InputError:
        first, *others = faulty.arg_true()
        place = f"row {self.rows[first]}, column {quoted(cells.name)}"
        also = f" (also {named('row', self.rows[others])})" if others else ""
        return InputError(f"{place}: {quoted(cells[first])} {problem}{also}", self.field)

    def _remark(self, cells: pl.Series, which: pl.Series, remark: str) -> None:
        if len(at := which.arg_true()):
            place = f"Column {quoted(cells.name)}, {named('row', self.rows[at.to_numpy()])}"
            self.findings.warn(f"{place}: {quoted(cells[at[0]])} {remark}.")

    def _written(self, cells: pl.Series, notation: Notation) -> pl.Series:
        found = self.quantities(cells, notation)
        known = {text: each.converted(notation.unit) for text, each in found.items()}
        values = cells.replace_strict(known, default=None, return_dtype=pl.Float64)
        wanted = f"in {notation.unit}" if notation.unit else "with no unit"
        problem = f"is in another unit than its column; write it as a number {wanted}"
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
            problem = (
                "may have its day or its month first; write 2024-12-31, or upload with day_first"
            )
            self.refuse(cells, readings[0] != readings[1], problem)
        return best.to_numpy()

    def _categories(self, names: pl.Series, column: Column) -> Array:
        codes = dict(zip(column.categories, column.codes, strict=True))
        notation = column.notation or Notation()
        # Where two categories share a spelling, only their exact names count.
        keys = [spelling(name) for name in codes]
        spelled = (
            dict(zip(keys, codes.values(), strict=True)) if len(set(keys)) == len(keys) else {}
        )
        known = {n: codes.get(n, spelled.get(spelling(n))) for n in names.drop_nulls().unique()}
        values = names.replace_strict(known, default=None, return_dtype=pl.Float64)
        problem = (
            f"is none of {listed(column.categories)}; give one of them, or leave it blank (null)"
        )
        is_filled = without_missing(names, notation.missing).is_not_null()
        self.refuse(names, values.is_null() & is_filled, problem)
        return values.to_numpy()


def without_missing(cells: pl.Series, stated: list[str], usual: str = MISSING) -> pl.Series:
    """Text with the `stated` words, and those that match `usual`, made null."""
    if cells.dtype != pl.String:
        return cells
    blank = cells.str.contains(usual)
    if stated:
        blank |= cells.str.to_lowercase().is_in([word.strip().lower() for word in stated])
    return cells.set(blank.fill_null(False), None) if blank.any() else cells
