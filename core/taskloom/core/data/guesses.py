"""What a column holds and how it is written, where the roles do not say. Doubt is refused."""

from collections import Counter
from functools import cached_property

import numpy as np
import polars as pl

from taskloom.core.data.columns import ColumnReader, without_missing
from taskloom.core.data.dates import LOOKS_LIKE_DATE, read_dates
from taskloom.core.data.findings import Findings
from taskloom.core.data.grid import Grid
from taskloom.core.data.names import as_names, in_natural_order, one_spelling
from taskloom.core.data.numbers import BOUND, CLOCK, PAIR, measure_of, quantity
from taskloom.core.data.outliers import code_limits, is_far
from taskloom.spec.data import Column, ColumnType, DecimalMark, Notation, Roles
from taskloom.spec.tasks import Array

# Case counts, since `Na` is sodium. So does `-`, which may stand beside `+`.
NO_CATEGORY = r"^(NA|[Nn]/[Aa]|n\.a\.|NaN|nan|null|NULL|<NA>|\\N|#[A-Z/0_]+[!?]?)$"
EITHER_MARK = r"^\W*[1-9]\d{0,2}[.,]\d{3}\D*$"
SAMPLE = 2000
FEW_CODES = 5


class Guesser:
    """Describes the columns of one table, and reads them as later rows will be read."""

    def __init__(self, grid: Grid, roles: Roles, findings: Findings) -> None:
        self._grid, self._roles = grid, roles
        self.reader = ColumnReader(grid.rows, findings)

    def read(
        self, cells: pl.Series, stated: ColumnType | None, is_target: bool = False
    ) -> tuple[Column, Array]:
        notation = Notation(missing=self._roles.missing, unit="", is_stated=bool(stated))
        column = Column(name=cells.name, notation=notation)
        filled = without_missing(cells, notation.missing)
        kind = stated or ("number" if is_target else _kind(filled))
        if kind == "category":
            names = without_missing(
                as_names(cells), notation.missing, "^$" if stated else NO_CATEGORY
            )
            names = names if stated else one_spelling(names, self.reader.findings)
            column.kind, column.categories = kind, in_natural_order(names.drop_nulls().unique())
        elif kind == "date":
            column.kind, notation.day_first = kind, self._day_first(filled)
        elif filled.dtype == pl.String:
            self._describe_numbers(filled, notation, stated, is_target)
        values = self.reader.read(cells, column)
        if column.kind == "number":
            if not stated:
                notation.codes_beyond, has_codes = code_limits(values)
                values = self.reader.read(cells, column) if has_codes else values
            if stated == "log":
                self.reader.refuse(cells, pl.Series(values < 0), "is negative, so it has no log")
            if stated == "log" or (not stated and not is_target and _is_dilution(values)):
                column.scale = "log"
            else:
                column.scale = "robust" if is_far(values).any() else "linear" if stated else "auto"
        column.missing = int(np.isnan(values).sum())
        return column, values

    def _day_first(self, cells: pl.Series) -> bool | None:
        if self._roles.day_first is not None or cells.dtype != pl.String:
            return self._roles.day_first
        day_first, month_first = (each.null_count() for each in read_dates(cells))
        return None if day_first == month_first else day_first < month_first

    def _describe_numbers(
        self, cells: pl.Series, notation: Notation, stated: ColumnType | None, is_target: bool
    ) -> None:
        refuse = self.reader.refuse
        is_plain = cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()
        notation.decimal = self._roles.decimal or self._decimal(cells, is_plain)
        notation.unit = "h" if stated == "duration" else ""
        if is_plain:
            return
        if (pairs := cells.str.contains(PAIR)).any():
            is_time, are_pairs = cells.str.contains(CLOCK), cells.filter(pairs)
            has_seconds = (is_time & ~pairs).any()
            if stated == "duration":
                notation.colon = "m:ss" if has_seconds else "h:mm"
            elif stated or (are_pairs.str.starts_with("1:").all() and (pairs & ~is_time).any()):
                notation.colon = "ratio"
            elif has_seconds or are_pairs.str.starts_with("1:").all() or (pairs & ~is_time).any():
                problem = "may be a time or a ratio; in types, give the column as duration (a:b is "
                refuse(cells, pairs, problem + "minutes and seconds beside h:mm:ss) or as log")
        found = self.reader.quantities(cells, notation)
        units = Counter(each.unit for _, each in sorted(found.items()) if each.unit or each.value)
        notation.unit = notation.unit or next((u for u, _ in units.most_common() if u), "")
        if stated:
            return
        # A bare number beside `5 nM` could be in any unit.
        odd = [
            t
            for t, q in found.items()
            if q.unit != notation.unit and (q.unit or q.value) and (is_target or not q.unit)
        ]
        problem = (
            f"is not in {notation.unit}; to have it converted, give the column as number in types"
        )
        refuse(cells, cells.is_in(odd), problem)
        below, above = ({q for t, q in found.items() if t[0] in side} for side in ("<≤", ">≥"))
        alike = [text for text, each in found.items() if each in below & above]
        refuse(
            cells,
            cells.is_in(alike),
            "meets the opposite bound; give the column as category in types",
        )

    def _decimal(self, cells: pl.Series, is_plain: bool) -> DecimalMark:
        """By the column's own numbers, and then by the table's."""
        if is_plain and self._marks == {"."}:
            return "."
        if len(marks := decimal_marks(cells) or self._marks) == 1:
            return min(marks)
        doubtful = cells.str.contains(EITHER_MARK)
        # `1.200` beside `950` is suspect, except where commas separate the cells.
        if self._grid.separator in (",", None) or marks or not cells.str.contains(r"^\d{3}$").any():
            doubtful &= cells.str.contains(",")
        self.reader.refuse(
            cells, doubtful, "may hold a decimal mark or a thousands mark; give decimal"
        )
        return "."

    @cached_property
    def _marks(self) -> set[DecimalMark]:
        return table_marks(self._grid)


def table_marks(grid: Grid) -> set[DecimalMark]:
    """A workbook's own numbers have points, whatever its text has."""
    step = len(grid.rows) * len(grid.columns) // (100 * SAMPLE) + 1
    text = [cells.gather_every(step) for cells in grid.columns if cells.dtype == pl.String]
    marks = decimal_marks(pl.concat([pl.Series(dtype=pl.String), *text]))
    return marks if grid.separator else marks | {"."}


def decimal_marks(cells: pl.Series) -> set[DecimalMark]:
    """The marks that some number can only have as its decimal mark."""
    sure = (
        r"^\W*((0|\d{4,}|\d+(G\d{3})+)M\d+|\d+M(\d\d?|\d{4,})|\d+(G\d{3}){2,})([eE][-+]?\d+)?\D*$"
    )
    groupings: dict[DecimalMark, str] = {".": ",", ",": r"\."}
    patterns = {m: sure.replace("M", f"[{m}]").replace("G", g) for m, g in groupings.items()}
    return {mark for mark, pattern in patterns.items() if cells.str.contains(pattern).any()}


def _kind(cells: pl.Series) -> ColumnType:
    """What most of the cells are."""
    if cells.dtype != pl.String:
        return "date" if cells.dtype.is_temporal() else "number"
    sample = cells.drop_nulls().gather_every(cells.count() // SAMPLE + 1)
    if not sample.cast(pl.Float64, strict=False).has_nulls():
        return "number"
    if sample.str.contains(LOOKS_LIKE_DATE).sum() > len(sample) / 2:
        return "date"
    # Bounds alone, as in `<50` and `>50`, are levels.
    counts = Counter(sample.filter(~sample.str.contains(BOUND)))
    found = {
        t: q.unit for t in counts if (q := quantity(t, ".", "ratio") or quantity(t, ",", "h:mm"))
    }
    # `1A` and `2B` are names, but `5 mg` and `2 lb` are meant as numbers.
    names = {t for t, u in found.items() if u.isalpha() and " " not in t and not measure_of(u)[1]}
    numbers = found.keys() - (
        names if len(set(found.values())) > 1 + ("" in found.values()) else ()
    )
    # One word in most rows, such as `ND`, does not turn the other rows into categories.
    varied = len(numbers) > max(len(counts) / 2, FEW_CODES)
    is_flag = "yes/no" in found.values() and len(found) < len(counts)
    most = sum(counts[text] for text in numbers) > counts.total() / 2
    return "number" if varied or (most and not is_flag) else "category"


def _is_dilution(values: Array) -> bool:
    """Whether it has a few repeated levels, spaced more evenly on a log scale than on a linear one."""
    levels = np.unique(values[values > 0])
    if (values < 0).any() or not 3 <= len(levels) <= len(values) / 2 or levels[-1] < 7 * levels[0]:
        return False
    steps, gaps = np.diff(np.log(levels)), np.diff(levels)
    return bool(steps.std() / steps.mean() < 0.6 * min(1, gaps.std() / gaps.mean()))
