"""What a column holds and how it is written, where the roles do not say. Doubt is refused."""

from collections import Counter

import numpy as np
import polars as pl

from taskloom.core.data.columns import NO_CATEGORY, ColumnReader, plain_numbers, without_missing
from taskloom.core.data.dates import LOOKS_LIKE_DATE, read_dates
from taskloom.core.data.findings import Findings
from taskloom.core.data.grid import Grid
from taskloom.core.data.names import as_names, in_natural_order, one_spelling
from taskloom.core.data.numbers import BOUND, CLOCK, PAIR, measure_of, quantity
from taskloom.core.data.outliers import code_limits, scale_for
from taskloom.spec.data import Colon, Column, ColumnType, DecimalMark, Notation, Roles
from taskloom.spec.tasks import Array

EITHER_MARK = r"^\W*[1-9]\d{0,2}[.,]\d{3}\D*$"
SURE_MARK = r"^\W*((0|\d{4,}|\d+(G\d{3})+)M\d+|\d+M(\d\d?|\d{4,})|\d+(G\d{3}){2,})(e-?\d+)?\D*$"
SAMPLE = 2000
FEW_CODES = 5


class Guesser:
    """Describes the columns of one table, and reads them as later rows will be read."""

    def __init__(self, grid: Grid, roles: Roles, findings: Findings) -> None:
        self._grid, self._roles, self._marks = grid, roles, table_marks(grid)
        self._reader = ColumnReader(grid.rows, findings)

    def read(self, cells: pl.Series, stated: ColumnType | None) -> tuple[Column, Array]:
        notation = Notation(missing=self._roles.missing, unit="", is_stated=bool(stated))
        column = Column(name=cells.name, notation=notation)
        filled = without_missing(cells, notation.missing)
        kind = stated or ("number" if cells.name == self._roles.target else _kind(filled))
        if kind == "category":
            usual = None if stated else NO_CATEGORY
            names = without_missing(as_names(cells), notation.missing, usual)
            names = names if stated else one_spelling(names, self._reader.findings)
            column.kind, column.categories = kind, in_natural_order(names.drop_nulls().unique())
        elif kind == "date":
            column.kind, notation.day_first = kind, self._day_first(filled)
        elif cells.dtype == pl.String:
            notation.unit = "h" if stated == "duration" else ""
            notation.decimal = self._roles.decimal or self._decimal(filled)
            if plain_numbers(filled, notation.decimal) is None:
                notation.colon = self._colon(filled, stated)
                notation.unit = self._unit(filled, notation)
        values = self._reader.read(cells, column)
        if column.kind == "number" and stated != "number":
            notation.codes_beyond, has_codes = code_limits(values)
            values = self._reader.read(cells, column) if has_codes else values
        if stated == "log":
            column.scale = "log"
            self._reader.refuse(cells, pl.Series(values < 0), "is negative, so it has no log")
        elif kind != "category":
            column.scale = scale_for(values, is_linear=stated == "number")
        column.missing = int(np.isnan(values).sum())
        return column, values

    def _day_first(self, cells: pl.Series) -> bool | None:
        if self._roles.day_first is not None or cells.dtype != pl.String:
            return self._roles.day_first
        day_first, month_first = (each.null_count() for each in read_dates(cells))
        return None if day_first == month_first else day_first < month_first

    def _decimal(self, cells: pl.Series) -> DecimalMark:
        """By the column's own numbers, and then by the table's."""
        if not cells.str.contains("," if self._marks == {"."} else "[.,]").any():
            return "," if self._marks == {","} else "."
        if len(marks := _sure_marks(cells) or self._marks) == 1:
            return min(marks)
        doubtful = cells.str.contains(EITHER_MARK)
        # `1.200` beside `950` is suspect, except where commas separate the cells.
        if marks or self._grid.separator == "," or not cells.str.contains(r"^\d{3}$").any():
            doubtful &= cells.str.contains(",", literal=True)
        problem = "may hold a decimal mark or a thousands mark; give decimal"
        self._reader.refuse(cells, doubtful, problem)
        return "."

    def _colon(self, cells: pl.Series, stated: ColumnType | None) -> Colon:
        pairs, clocks = cells.str.contains(PAIR), cells.str.contains(CLOCK)
        all_ones = cells.filter(pairs).str.contains("^1 ?[:/]").all()
        fit_no_clock, has_seconds = (pairs & ~clocks).any(), (clocks & ~pairs).any()
        is_time = stated == "duration" or not (pairs.any() and (all_ones or fit_no_clock))
        if not stated and (has_seconds if is_time else not (all_ones and fit_no_clock)):
            problem = "may be h:mm, m:ss or a ratio; in types, give duration, or log for a dilution"
            self._reader.refuse(cells, pairs, problem)
        return "ratio" if not is_time else "m:ss" if has_seconds and pairs.any() else "h:mm"

    def _unit(self, cells: pl.Series, notation: Notation) -> str:
        """The commonest. A bare number beside `5 nM` could be in any, and only zero is safe."""
        found, refuse = self._reader.quantities(cells, notation), self._reader.refuse
        units = Counter(each.unit for _, each in sorted(found.items()) if each.unit)
        unit = notation.unit or max(units, key=units.__getitem__, default="")
        is_known = bool(measure_of(unit)[1])
        odd = {text for text, each in found.items() if each.unit != unit and each != (0, "")}
        if cells.name != self._roles.target:
            odd = {text for text in odd if not found[text].unit}
        if not (notation.is_stated and is_known):
            remedy = f"give the column as {'number' if is_known else 'category'} in types"
            problem = f"is in another unit than the {unit} of other rows; correct it, or {remedy}"
            refuse(cells, cells.is_in(list(odd - {"1"} if unit == "yes/no" else odd)), problem)
        below, above = ({q for t, q in found.items() if t[0] in side} for side in ("<≤", ">≥"))
        alike = [text for text, each in found.items() if each in below & above]
        refuse(cells, cells.is_in(alike), "meets its opposite bound; give category in types")
        return unit


def table_marks(grid: Grid) -> set[DecimalMark]:
    """A workbook's own numbers have points, whatever its text has."""
    step = len(grid.rows) * len(grid.columns) // (100 * SAMPLE) + 1
    text = [cells.gather_every(step) for cells in grid.columns if cells.dtype == pl.String]
    marks = _sure_marks(pl.concat([pl.Series(dtype=pl.String), *text]))
    return marks if grid.separator else marks | {"."}


def _sure_marks(cells: pl.Series) -> set[DecimalMark]:
    """The marks that some number can only have as its decimal mark."""
    grouping: dict[DecimalMark, str] = {".": ",", ",": r"\."}
    sure = {m: SURE_MARK.replace("M", f"[{m}]").replace("G", g) for m, g in grouping.items()}
    return {mark for mark in sure if cells.str.contains(sure[mark]).any()}


def _kind(cells: pl.Series) -> ColumnType:
    """What most of the cells are."""
    if cells.dtype != pl.String:
        return "date" if cells.dtype.is_temporal() else "number"
    if plain_numbers(cells, ".") is not None:
        return "number"
    sample = cells.drop_nulls().gather_every(cells.count() // SAMPLE + 1)
    if sample.str.contains(LOOKS_LIKE_DATE).sum() > len(sample) / 2:
        return "date"
    # Bounds alone, as in `<50` and `>50`, are levels.
    counts = Counter(sample.filter(~sample.str.contains(BOUND)))
    found = ((t, quantity(t, ".", "ratio") or quantity(t, ",", "h:mm")) for t in counts)
    units = {text: each.unit for text, each in found if each}
    if "yes/no" in units.values() and not units.keys() >= counts.keys():
        return "category"
    if len(set(units.values()) - {""}) > 1:  # `1A` and `2B` are names, but `2 lb` is an amount.
        units = {t: u for t, u in units.items() if " " in t or not u.isalpha() or measure_of(u)[1]}
    # One word in most rows, such as `ND`, does not turn the other rows into categories.
    varied = len(units) > max(len(counts) / 2, FEW_CODES)
    return "number" if varied or sum(counts[t] for t in units) > counts.total() / 2 else "category"
