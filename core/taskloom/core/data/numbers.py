"""Numbers as people write them."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

Decimal = Literal[".", ","]

MISSING = r"(?i)^(n\.?/?a\.?|[+-]?nan|nat|null|<na>|\\n|-+|[\x{2013}\x{2014}?.]|#[a-z/0_]+[!?]?)$"
TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0", "1": "1", "0": "0"}
BOUND = r"^(?:[<>]=?|[≤≥]) ?"
BRACKETED = r"^\((.*\d.*)\)$"
CURRENCY = r"^\p{Sc} ?| ?\p{Sc}$"
CLOCK = r"^(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$"
_GROUPED = {
    ".": r"^[+-]?[1-9]\d{0,2}([, '\x{2019}]\d{2,3})*[, '\x{2019}]\d{3}(\.\d*)?$",
    ",": r"^[+-]?[1-9]\d{0,2}([. '\x{2019}]\d{3})+(,\d*)?$",
}


@dataclass(frozen=True)
class Written:
    """Cells with what surrounds their digits taken off."""

    digits: pl.Series
    """Null where the cell is blank or says that its value is missing."""
    bound: pl.Series
    bracketed: pl.Series
    percent: pl.Series
    currency: pl.Series

    @classmethod
    def of(cls, cells: pl.Series) -> Written:
        text = cells.str.normalize("NFKC").str.to_lowercase().str.replace("\N{MINUS SIGN}", "-")
        missing = text.str.contains(MISSING) | text.is_in(["none", "missing"])
        text = text.set(missing.fill_null(False), None)
        if text.is_in(list(TRUTHS)).all():
            text = text.replace(TRUTHS)
        bracketed = text.str.contains(BRACKETED).fill_null(False)
        bound, text = text.str.contains(BOUND), text.str.replace(BOUND, "")
        text = text.str.replace(BRACKETED, "-$1").str.replace(r"^-(\p{Sc} ?)", "${1}-")
        currency, text = text.str.extract(f"({CURRENCY})"), text.str.replace(CURRENCY, "")
        percent, text = text.str.ends_with("%"), text.str.replace(" ?%$", "")
        return cls(text, bound.fill_null(False), bracketed, percent.fill_null(False), currency)

    def read(self, decimal: Decimal) -> pl.Series:
        """Null where a cell is not a number with this decimal mark. `1:30` is 1.5 hours."""
        grouping = r"[^\d+\-" + decimal + "]"
        grouped = self.digits.str.contains(_GROUPED[decimal]).fill_null(False)
        text = self.digits.str.replace_all(grouping, "").zip_with(grouped, self.digits)
        if decimal == ",":
            text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        values = text.cast(pl.Float64, strict=False)
        values = (values / 100).zip_with(self.percent, values)
        if not self.is_clock().any():
            return values
        hours, minutes, seconds = (
            self.digits.str.extract_groups(CLOCK).struct.unnest().cast(pl.Float64)
        )
        return (hours + minutes / 60 + seconds.fill_null(0) / 3600).zip_with(
            self.is_clock(), values
        )

    def is_clock(self) -> pl.Series:
        return self.digits.str.contains(CLOCK).fill_null(False)
