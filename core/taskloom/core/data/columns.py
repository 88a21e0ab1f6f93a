"""One column of cells as numbers, with every cell that needs a remark named by its row."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NoReturn

import numpy as np
import polars as pl

from taskloom.core.data.dates import LOOKS_LIKE_DATE, MICROSECONDS_A_DAY, as_days, read_dates
from taskloom.core.data.findings import Findings, named, quoted
from taskloom.core.data.numbers import MISSING, Decimal, Written
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

Kind = Literal["number", "category", "date"]
# Such as `5 mg`: meant as a number, though it cannot be read as one.
WITH_UNIT = r"^[+-]?\d[\d.,]* [\p{L}°/%]{1,6}\d?$"
INVISIBLE = r"[\x00\x{ad}\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}]"
FEW_CODES = 5
SAMPLE = 2000
TABLE_SAMPLE = 200_000
LARGEST = 1e30


class ColumnReader:
    """Reads columns of one table, whose `neighbours` tell its decimal mark (else, a point)."""

    def __init__(
        self,
        rows: Array,
        findings: Findings,
        neighbours: Sequence[pl.Series] = (),
        field: str | None = "file",
    ) -> None:
        self._rows, self._findings = rows, findings
        self._neighbours, self._field = neighbours, field

    def kind(self, cells: pl.Series) -> Kind:
        """What most of the cells are."""
        if cells.dtype in (pl.Date, pl.Datetime):
            return "date"
        if cells.dtype != pl.String:
            return "number"
        filled = cells.drop_nulls()
        sample = filled.gather_every(len(filled) // SAMPLE + 1)
        if not sample.cast(pl.Float64, strict=False).has_nulls():
            return "number"
        written = Written.of(sample)
        half = written.digits.count() / 2
        if sample.str.contains(LOOKS_LIKE_DATE).sum() > half:
            return "date"
        numbers = written.read(".").fill_null(written.read(",")).is_not_null()
        numbers |= sample.str.contains(WITH_UNIT)
        # One word in most rows, such as `ND`, does not turn the other rows into categories.
        varied = sample.filter(numbers).n_unique() > max(sample.n_unique() / 2, FEW_CODES)
        return "number" if not half or numbers.sum() > half or varied else "category"

    def numbers(self, cells: pl.Series) -> Array:
        """float64, NaN where missing."""
        if cells.dtype == pl.Duration:
            cells = cells.dt.total_microseconds() / (MICROSECONDS_A_DAY / 24)
        if cells.dtype != pl.String and not cells.dtype.is_numeric():
            self.refuse(cells, cells.is_not_null(), "is not a number")
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count() or self._may_be_thousands(cells):
            values = self._written_numbers(cells)
        array = values.to_numpy()
        if (huge := np.abs(array) > LARGEST).any():
            self.refuse(cells, pl.Series(huge), "is infinite or too large; correct or clear it")
        return array

    def dates(self, cells: pl.Series) -> Array:
        """Days since 1970, NaN where missing."""
        if cells.dtype in (pl.Date, pl.Datetime):
            return as_days(cells).to_numpy()
        cells = without_missing(cells.cast(pl.String))
        day_first, month_first = read_dates(cells)
        best = min(day_first, month_first, key=pl.Series.null_count)
        remedy = "write dates as 2024-12-31"
        self.refuse(cells, best.is_null() & cells.is_not_null(), f"is not a date; {remedy}")
        if day_first.null_count() == month_first.null_count():
            problem = f"may have its day or its month first; {remedy}"
            self.refuse(cells, day_first != month_first, problem)
        return best.to_numpy()

    def refuse(self, cells: pl.Series, faulty: pl.Series, problem: str) -> None:
        """Raise for the first faulty cell, if there is one."""
        if faulty.any():
            self._raise(cells, faulty.arg_true(), problem)

    def _raise(self, cells: pl.Series, faulty: pl.Series, problem: str) -> NoReturn:
        first, others = faulty[0], self._rows[faulty[1:].to_numpy()]
        place = f"row {self._rows[first]}, column {quoted(cells.name)}"
        also = f" (also {named('row', others)})" if len(others) else ""
        raise InputError(f"{place}: {quoted(cells[first])} {problem}{also}", self._field)

    def _remark(self, cells: pl.Series, which: pl.Series, remark: str) -> None:
        if which.any():
            rows = named("row", self._rows[which.to_numpy()])
            schema = quoted(cells.filter(which)[0])
            self._findings.warn(f"Column {quoted(cells.name)}, {rows}: {schema} {remark}.")

    def _written_numbers(self, cells: pl.Series) -> pl.Series:
        written = Written.of(cells)
        filled = written.digits.is_not_null()
        point, comma = written.read("."), written.read(",")
        problem = "is not a number; correct or clear the cell, or ignore the column"
        self.refuse(cells, filled & point.is_null() & comma.is_null(), problem)

        values = min(point, comma, key=pl.Series.null_count)
        self.refuse(cells, filled & values.is_null(), "has another decimal mark than its column")
        if point.null_count() == comma.null_count() and (differ := point != comma).any():
            marks = self._decimal_marks
            if not marks or (len(marks) > 1 and cells.str.contains(",", literal=True).any()):
                problem = "may hold a decimal mark or a thousands mark; use only decimal points"
                self.refuse(cells, differ, problem)
            values = comma if marks == {","} else point

        units = written.currency.str.strip_chars().fill_null("") + written.percent.cast(pl.String)
        units = (units + written.is_clock().cast(pl.String)).set(~filled | (values == 0), None)
        if units.drop_nulls().n_unique() > 1:
            usual = units.drop_nulls().mode().sort()[0]
            self.refuse(cells, units != usual, "is in another unit than its column")
        self._remark(cells, written.bound, "and its like are read as the bound itself")
        self._remark(cells, written.bracketed, "and its like are read as negative")
        self._remark(cells, written.percent, "and its like are read as fractions of 1")
        self._remark(cells, written.is_clock(), "and its like are read as hours")
        return values

    def _may_be_thousands(self, cells: pl.Series) -> bool:
        """`1.234` is a whole number in a table with decimal commas, and suspect beside `950`."""
        if cells.dtype != pl.String or self._decimal_marks == {"."}:
            return False
        return "," in self._decimal_marks or (
            self._has_points and cells.str.contains(r"^[1-9]\d\d$").any()
        )

    @cached_property
    def _decimal_marks(self) -> set[Decimal]:
        """The marks that some number in the table can only have as its decimal mark."""
        if not self._neighbours:
            return {"."}
        sure = r"^[+-]?(0|\d{4,})M\d+$|^[+-]?\d+M(\d\d?|\d{4,})$"
        marks: tuple[Decimal, ...] = (".", ",")
        return {m for m in marks if self._sample.str.contains(sure.replace("M", f"[{m}]")).any()}

    @cached_property
    def _has_points(self) -> bool:
        return self._sample.str.contains(".", literal=True).any()

    @cached_property
    def _sample(self) -> pl.Series:
        text = [cells for cells in self._neighbours if cells.dtype == pl.String]
        cells = pl.concat([pl.Series(dtype=pl.String), *text])
        if len(cells) <= TABLE_SAMPLE:
            return cells
        return cells.sample(TABLE_SAMPLE, with_replacement=True, seed=0)


def without_missing(cells: pl.Series) -> pl.Series:
    """Text with `NA` and its like made null."""
    return cells.set(cells.str.contains(MISSING).fill_null(False), None)


def as_names(cells: pl.Series) -> pl.Series:
    """Cells as the text that names a task, class or category."""
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        raise InputError(f"column {quoted(cells.name)} holds {cells.dtype}, not names", "file")
    if cells.dtype.is_float():
        return cells.cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string()
    text = cells.cast(pl.String)
    if not text.str.contains(r"[^ -~]|  ").any():
        return text
    # What looks the same on a screen is the same name.
    text = text.str.normalize("NFC").str.replace_all(INVISIBLE, "")
    return text.str.replace_all(r"\s+", " ").str.strip_chars()
