"""A table file as named columns of cells, without the titles and notes around them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np
import polars as pl
import polars.selectors as cs

from taskloom.core.data.delimited import read_records
from taskloom.core.data.findings import Findings, listed, quoted
from taskloom.core.data.layout import SEARCHED_ROWS, find_end, find_header
from taskloom.core.data.limits import Limits
from taskloom.core.data.names import Lookup, as_names
from taskloom.core.data.workbook import as_hours, read_sheet
from taskloom.spec.data import Roles
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *WORKBOOKS, ".parquet", ".pq")
CHUNK_CELLS = 100_000
NAMELESS, REPEAT = "Unnamed: ", "a repeat of the header"
TOTAL = r"(?i)^((grand |sub)?totals?|sum|summe|gesamt|mean|average|median|std|sd|sem|n|count):?$"


@dataclass(frozen=True)
class Grid:
    """Columns hold trimmed text, or a Parquet file's numbers and dates. A blank cell is null."""

    columns: list[pl.Series]
    """Names may repeat."""
    rows: Array
    """Each row's number as a spreadsheet shows it."""
    findings: Findings
    separator: str | None

    @cached_property
    def header(self) -> list[str]:
        return [cells.name for cells in self.columns]

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.header)

    def places(self, names: Sequence[str], field: str) -> list[int]:
        """Of all the columns with these names, which the user gave as `field`."""
        for name in (name for name in names if not self.lookup.find(name)):
            message = f"no column is named {quoted(name)}; the header has {listed(self.header, 30)}"
            hint = ". Give several columns as a list, or wide and features if each column is a task"
            raise InputError(message + hint * (field == "task"), field)
        return [place for name in names for place in self.lookup.find(name)]

    def column(self, name: str, field: str = "file") -> pl.Series:
        place, *others = self.places([name], field)
        if others:
            remedy = "rename one, leave them out with ignore, or give wide if they are tasks"
            raise InputError(f"more than one column is named {quoted(name)}; {remedy}", field)
        return self.columns[place]

    def blank_in(self, columns: Sequence[pl.Series]) -> Array:
        """For each row, whether all of these columns are blank."""
        blank = np.ones(len(self.rows), bool)
        for cells in columns:
            if blank.any():
                blank &= cells.is_null().to_numpy()
        return blank

    def without(self, unwanted: Array, reason: str) -> Grid:
        if not unwanted.any():
            return self
        self.findings.drop(reason, "row", self.rows[unwanted])
        keep = pl.Series(~unwanted)
        return replace(
            self, columns=[c.filter(keep) for c in self.columns], rows=self.rows[~unwanted]
        )

    def without_totals(self, key: pl.Series) -> Grid:
        """Last rows with `Total` or the like in `key`, where a task's name or a time belongs."""
        named = (as_names(key).str.contains(TOTAL) & key.is_unique()).fill_null(False).to_numpy()
        return self.without(np.logical_and.accumulate(named[::-1])[::-1], "totals under the table")


def read_grid(
    data: bytes,
    suffix: str,
    wanted: Sequence[str],
    roles: Roles,
    limits: Limits,
    findings: Findings,
) -> Grid:
    """`wanted` are names that the header should have, which help to find it."""
    separator, ragged = None, dict[int, int]()
    if suffix in WORKBOOKS:
        sheet = read_sheet(data, roles.sheet, wanted, limits, findings)
        at = find_header(top := sheet.head(SEARCHED_ROWS).fill_null("").rows(), wanted, findings)
        header, body, first_row = list(top[at]), sheet[at + 1 :].get_columns(), at + 2
    elif suffix in (".parquet", ".pq"):
        body, first_row = _from_parquet(data, limits), 1
        header = [cells.name for cells in body]
    else:
        records, separator, lines = read_records(data, roles.encoding, wanted)
        first = list(islice(records, SEARCHED_ROWS))
        limits.check("columns", max(map(len, first), default=0))
        at = find_header(first, wanted, findings)
        header, first_row = _with_row_names(first[at], first[at + 1 :], separator), at + 2
        limits.check_table(lines - first_row, len(header))
        body, ragged = _from_records(chain(first[at + 1 :], records), header, limits)
    # polars takes such a name for a pattern.
    if patterns := [name for name in header if name.startswith("^") and name.endswith("$")]:
        raise InputError(f"rename column {listed(patterns)} without its ^ or $", "file")
    table = _trimmed(body)
    end = find_end(table, ragged) if first_row > 1 else len(table)
    for row in (row for row in ragged if row < end):
        raise InputError(
            f"row {first_row + row} has {ragged[row]} cells, but the header has {len(header)}; "
            "give each column one cell, with quotes around a value that holds the separator",
            "file",
        )
    pairs = enumerate(zip(map(str.strip, header), table, strict=True))
    columns = [
        c.alias(name or f"{NAMELESS}{at}") for at, (name, c) in pairs if name or c[:end].count()
    ]
    grid = Grid(columns, first_row + np.arange(len(table)), findings, separator)
    grid = grid.without(grid.rows >= first_row + end, "under the table")
    grid = grid.without(grid.blank_in(grid.columns), "empty")
    text = [cells for cells in grid.columns if cells.dtype == pl.String]
    repeats = np.full(len(grid.rows), bool(text))
    for cells in text:
        if repeats.any():
            repeats &= (cells == cells.name).fill_null(True).to_numpy()
    grid = grid.without(repeats, REPEAT)
    if not len(grid.rows):
        raise InputError("the table has a header but no rows", "file")
    return grid


def _with_row_names(header: list[str], rows: list[list[str]], separator: str) -> list[str]:
    """R's `write.table` starts each row with its name, and gives that column no heading."""
    rows = [row for row in rows if row]
    is_wider = all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)
    # Decimal commas in a file with commas between its cells also make rows wider.
    has_no_split = separator != "," or any("." in cell for row in rows for cell in row)
    are_names = len({row[0] for row in rows}) == len(rows)
    return ["", *header] if is_wider and has_no_split and are_names else header


def _from_records(
    records: chain[list[str]], header: list[str], limits: Limits
) -> tuple[list[pl.Series], dict[int, int]]:
    """The columns, and the length of each row in which a value may have slipped sideways."""
    width, count, ragged = len(header), 0, {}
    chunks = [pl.Series(dtype=pl.String)]
    while chunk := list(islice(records, CHUNK_CELLS // width + 1)):
        for at, row in enumerate(chunk) if set(map(len, chunk)) != {width} else ():
            if "".join(row[1:]).strip() and "".join(row[width:] + header[len(row) :]).strip():
                ragged[count + at] = len(row)
            chunk[at] = row[:width] + [""] * (width - len(row))
        count += len(chunk)
        limits.check_table(count, width)
        chunks.append(pl.Series(list(chain.from_iterable(chunk)), dtype=pl.String))
    cells = pl.concat(chunks, rechunk=True)
    return [cells.gather_every(width, offset) for offset in range(width)], ragged


def _from_parquet(data: bytes, limits: Limits) -> list[pl.Series]:
    try:
        scan = pl.scan_parquet(data)
        limits.check_table(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return [
            as_hours(cells) if cells.dtype == pl.Duration else cells for cells in scan.collect()
        ]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"the file is not readable as Parquet ({error})", "file") from None


def _trimmed(body: list[pl.Series]) -> pl.DataFrame:
    table = pl.DataFrame([cells.alias(str(place)) for place, cells in enumerate(body)])
    textual = cs.categorical() | cs.enum() | cs.boolean() | cs.time() | cs.by_dtype(pl.Null)
    text = cs.string().str.strip_chars()
    return table.with_columns(textual.cast(pl.String)).with_columns(
        pl.when(text != "").then(text), cs.float().fill_nan(None)
    )
