"""One sheet of a workbook as text."""

import io
import re
import zipfile
from collections.abc import Sequence
from datetime import timedelta

import fastexcel
import polars as pl

from taskloom.core.data.findings import Findings, listed, quoted
from taskloom.core.data.layout import SEARCHED_ROWS, names_found
from taskloom.core.data.limits import Limits
from taskloom.core.data.names import Lookup
from taskloom.core.data.packed import ZIP_DAMAGE
from taskloom.spec.errors import InputError

EXTENT = re.compile(rb'dimension ref="([A-Z]+)\d+:([A-Z]+)(\d+)"')
LONGEST_TIME = timedelta(days=1000)


def read_sheet(
    data: bytes, stated: str | None, wanted: Sequence[str], limits: Limits, findings: Findings
) -> pl.DataFrame:
    """From its first row. Unless it is `stated`, the sheet with most of the `wanted` names."""
    try:
        _check_size(data, limits)
        book = fastexcel.read_excel(data)
        names = book.sheet_names
        if stated and not (names := [names[place] for place in Lookup(names).find(stated)]):
            raise InputError(f"the workbook has only {listed(book.sheet_names)}", "sheet")
        sheets, fits = {}, {}
        for name in names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if (stated or sheet.visible == "visible") and sheet.width:
                limits.check_table(sheet.height - 1, sheet.width)
                sheets[name] = sheet.to_polars()
                top = sheets[name].head(SEARCHED_ROWS).fill_null("").rows()
                fits[name] = max(names_found(row, wanted) for row in top)
        if not sheets:
            raise InputError("the workbook is empty", "file")
        best = [name for name in sheets if fits[name] == max(fits.values())]
        if len(best) > 1 and fits[best[0]]:
            raise InputError(f"is needed, since {listed(best)} all have these columns", "sheet")
        name = max(best, key=lambda name: sheets[name].height * sheets[name].width)
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
        times = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="duration")
    except (*ZIP_DAMAGE, RuntimeError, fastexcel.FastExcelError) as error:
        problem = f"the file is not a readable workbook ({quoted(str(error))})"
        raise InputError(f"{problem}; save it again as .xlsx, with no password", "file") from None
    if others := [other for other in sheets if other != name]:
        findings.warn(f"Read sheet {quoted(name)} and left out {listed(others)}.")
    return pl.DataFrame(
        list(map(_as_shown, sheets[name], numbers.to_polars(), times.to_polars(), strict=True))
    )


def as_hours(times: pl.Series) -> pl.Series:
    """Durations as text that carries its unit, such as `1.5 h`."""
    return (times.dt.total_microseconds() / 3.6e9).cast(pl.String) + " h"


def _as_shown(text: pl.Series, numbers: pl.Series, times: pl.Series) -> pl.Series:
    """As text, fastexcel rounds a number to nine decimals and writes a time as a date near 1900."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    is_time = ((times < LONGEST_TIME) & text.str.contains(r"^(1899|190\d)-")).fill_null(False)
    return as_hours(times).zip_with(is_time, numbers.cast(pl.String).zip_with(rounded, text))


def _check_size(data: bytes, limits: Limits) -> None:
    """A sheet is held as a full rectangle, so one stray far cell could exhaust memory."""
    if not data.startswith(b"PK"):  # An .xls file is no zip, and has at most 65,536 by 256 cells.
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check("unpacked_bytes", sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as sheet:
                    if extent := EXTENT.search(sheet.read(4096)):
                        width = _column_number(extent[2]) - _column_number(extent[1]) + 1
                        limits.check_table(int(extent[3]) - 1, width)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
