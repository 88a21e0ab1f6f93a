"""One number as people write it, with its unit."""

import re
import unicodedata
from typing import NamedTuple

from taskloom.spec.data import DecimalMark

TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0}
HOURS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1 / 3600),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 1 / 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 1),
    **dict.fromkeys(("d", "day", "days"), 24),
    **dict.fromkeys(("wk", "week", "weeks"), 168),
    "ms": 1 / 3.6e6,
}
POWERS = {"f": -15, "p": -12, "n": -9, "u": -6, "m": -3, "c": -2, "": 0, "k": 3}
METRIC = re.compile(r"([fpnumck]?)(M|mol|g|[lL]|m|V|Hz|Pa)(/.+)?")
QUANTITY = re.compile(
    r"([-+]?)([$¢-¥₠-₿]?) ?([-+]?(?:\d(?:[\d.,' ]*\d)?[.,]?|[.,]\d+)(?:[eE][-+]?\d+)?)"
    r" ?((?:[^\W\d_]|[$¢-¥₠-₿%°]){0,8}(?:/\w{1,6}){0,2})"
)
GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, ']\d{2,3})*[, ']\d{3}(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?"),
}
BOUND = r"^(?:[<>]=?|[≤≥]) ?"
PAIR = r"^(\d+ ?:|1/) ?(\d[\d.,]*)$"
POWER = re.compile(r"(?:([\d.,]+) ?[x\u00d7*] ?|^)10(?:\^([-+]?\d+)|([⁰¹²³⁴-⁹⁻]+))")
CLOCK = r"^(?:(\d+)(?:\.| days?,? ))?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$"
SPAN = re.compile(r"(?:(\d+) ?d ?)?(?:(\d+) ?h ?)?(?:(\d+) ?m(?:in)? ?)?(?:(\d+(?:\.\d+)?) ?s)?")
PLAIN = str.maketrans("\u2212\u2019\u03bc", "-'u")


class Quantity(NamedTuple):
    value: float
    unit: str

    def converted(self, unit: str | None) -> float | None:
        """None if it measures something else. A bare number is taken to be in `unit`."""
        if unit is None:
            return self.value if self.unit in ("h", "yes/no") or not self.unit.isalpha() else None
        if self.unit in ("", unit):
            return self.value
        wanted, wanted_size = measure_of(unit)
        measure, size = measure_of("min" if (self.unit, wanted) == ("m", "time") else self.unit)
        return float(f"{self.value * size / wanted_size:.15g}") if measure == wanted else None


def measure_of(unit: str) -> tuple[str | None, float]:
    """What a unit measures, and its size. A unit that is not known has size 0."""
    if (name := unit.lower() if len(unit) > 2 else unit) in HOURS:
        return "time", HOURS[name]
    if match := METRIC.fullmatch(unit):
        return unit[len(match[1]) :].replace("l", "L"), 10.0 ** POWERS[match[1]]
    return unit, 0


def quantity(cell: str, decimal: DecimalMark, colon: str) -> Quantity | None:
    """None if it is no number with this decimal mark. Clock times come in hours."""
    text = POWER.sub(lambda power: f"{power[1] or 1}e{power[2] or power[3]}", cell)
    text = re.sub(BOUND, "", unicodedata.normalize("NFKC", text).translate(PLAIN))
    if text.lower() in TRUTHS:
        return Quantity(TRUTHS[text.lower()], "yes/no")
    if pair := re.match(PAIR, text):
        if colon == "ratio":
            whole, part = quantity(pair[2], decimal, ""), float(pair[1][:-1])
            return Quantity(whole.value / part, "") if whole and whole.value and part else None
        text = f"0:{text.zfill(5)}" if colon == "m:ss" else text
    elif match := QUANTITY.fullmatch(re.sub(r"^\((.*)\)$", r"-\1", text)):
        sign, currency, digits, unit = match.groups()
        if GROUPED[decimal].fullmatch(digits):
            digits = re.sub(rf"[^-\d{decimal}]", "", digits)
        if not re.fullmatch(rf"[-+]?\d*[{decimal}]?\d*([eE].+)?", digits := sign + digits):
            return None
        value = float(digits.replace(",", "."))
        return Quantity(value / 100 if unit == "%" else value, currency + unit)
    if text and (time := re.match(CLOCK, text) or SPAN.fullmatch(text)):
        days, hours, minutes, seconds = map(float, time.groups(0))
        return Quantity(24 * days + hours + minutes / 60 + seconds / 3600, "h")
    return None
