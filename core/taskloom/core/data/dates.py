"""Dates as people write them, as days since 1970."""

import polars as pl

MICROSECONDS_A_DAY = 86_400_000_000
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
LOOKS_LIKE_DATE = (
    rf"(?i)^(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d)"
    rf"|\d\d?[- ]{_MONTH}[- ](?:\d{{4}}|\d\d)|{_MONTH} \d\d?,? \d{{4}})(?:$|,? \d|T\d)"
)
_TIMES = ("", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S%.f%#z", " %H:%M%#z")
_CLEAR = ("%Y-%m-%d", "%d-%B-%Y", "%d %B %Y", "%B %d %Y", "%Y%m%d")


def as_days(moments: pl.Series) -> pl.Series:
    return moments.dt.epoch("us") / MICROSECONDS_A_DAY


def read_dates(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The cells read with the day first and with the month first; null where that fails."""
    text = (
        cells.str.replace(r"^(\d+)[/.](\d+)[/.](\d+)", "$1-$2-$3")
        .str.replace(r"(\d)T(\d)", "$1 $2")
        .str.replace(",", "", literal=True)
        # Two-digit years, as POSIX reads them.
        .str.replace(r"^(\d\d?[- ]\w+[- ])(69|[7-9]\d)($| )", "${1}19$2$3")
        .str.replace(r"^(\d\d?[- ]\w+[- ])(\d\d)($| )", "${1}20$2$3")
    )
    clear = _parsed(text, _CLEAR)
    day_first, month_first = (
        clear.fill_null(_parsed(text, (day,))) if clear.null_count() > text.null_count() else clear
        for day in ("%d-%m-%Y", "%m-%d-%Y")
    )
    return day_first, month_first


def _parsed(text: pl.Series, days: tuple[str, ...]) -> pl.Series:
    values = pl.Series(dtype=pl.Float64).extend_constant(None, len(text))
    for layout in (day + time for day in days for time in _TIMES):
        if values.null_count() > text.null_count():
            moments = text.str.to_datetime(layout, strict=False, time_unit="us")
            values = values.fill_null(as_days(moments))
    return values
