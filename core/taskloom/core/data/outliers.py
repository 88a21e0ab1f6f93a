"""Values that lie far from the rest of their column: codes, mistakes and dilution series."""

import re

import numpy as np

from taskloom.spec.data import InputScale, Notation
from taskloom.spec.tasks import Array

NINES = [float("9" * n + end) for n in range(3, 9) for end in ("", ".9", ".99")]
CODES = np.array([-99, -99.9, -99.99, *NINES, *(-nines for nines in NINES)])
NUMBER = re.compile(r"-?(\d+(\.\d+)?(e[-+]?\d+)?|inf)")
FAR_RANGES = 10
FAR_SHARE = 0.2
UNEVEN = 0.22


def code_limits(values: Array) -> tuple[tuple[float, float], bool]:
    """Past which `-999` and its like are no measurements, and whether any value is such a code."""
    values = values[~np.isnan(values)]
    others = values[~np.isin(values, CODES)]
    # Beside zeros alone, 999 may well be a level.
    low, high = 3 * others.min(initial=0), 10 * (others.max(initial=0) or CODES.max())
    return (float(low), float(high)), bool(((values < low) | (values > high)).any())


def is_code(values: Array, notation: Notation) -> Array:
    """Where a number stands for a missing value."""
    low, high = notation.codes_beyond or (-np.inf, np.inf)
    if (coded := (values < low) | (values > high)).any():
        coded &= np.isin(values, CODES)
    stated = [float(word) for word in notation.missing if NUMBER.fullmatch(word)]
    return coded | np.isin(values, stated) if stated else coded


def is_far(values: Array) -> Array:
    """The few values, if any, that a wide gap parts from the rest. A long tail is no such gap."""
    ordered, far = np.sort(values[~np.isnan(values)]), np.zeros(len(values), bool)
    for sign in (1, -1) if (few := int(FAR_SHARE * len(ordered))) else ():
        rising = sign * ordered[::sign]
        levels = np.unique(rising[few // 2 :])  # The other end may have far values too.
        last = np.arange(max(2, np.searchsorted(levels, rising[-few - 1])), len(levels) - 1)
        ranges = levels[last] - levels[0]
        tail = np.maximum(1, ranges / (levels[(last + 1) // 2] - levels[0]) / 4)
        if len(gaps := last[levels[last + 1] - levels[last] > FAR_RANGES * ranges * tail]):
            far |= sign * values > levels[gaps[0]]
    return far


def scale_for(values: Array, is_linear: bool = False) -> InputScale:
    """`log` for a dilution series: levels that lie far more evenly on that scale, and maybe 0."""
    levels = np.unique(values[values > 0])
    if not is_linear and len(levels) > 2 and not (values < 0).any():
        has_steps = 2 * len(levels) <= len(values) and np.median(levels[1:] / levels[:-1]) > 1.3
        is_series = has_steps or levels[-1] >= 1000 * levels[0]
        linear, log = _unevenness(levels), _unevenness(np.log(levels))
        if is_series and linear > UNEVEN and log < min(UNEVEN, linear / 2):
            return "log"
    return "robust" if is_far(values).any() else "linear" if is_linear else "auto"


def _unevenness(levels: Array) -> float:
    """How far a level lies from its place among equal steps, at most, as a share of the range."""
    shares = (levels - levels[0]) / (np.ptp(levels) or 1)
    return float(np.abs(shares - np.linspace(0, 1, len(levels))).max())
