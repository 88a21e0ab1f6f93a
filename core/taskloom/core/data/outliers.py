"""Cells that lie far from the rest of their column. One such cell can spoil a whole fit."""

import re

import numpy as np

from taskloom.spec.data import Notation
from taskloom.spec.tasks import Array

NINES = [float("9" * n + end) for n in range(3, 9) for end in ("", ".9", ".99")]
CODES = np.array([-99, -99.9, -99.99, *NINES, *(-nines for nines in NINES)])
FAR_RANGES = 10
FAR_SHARE = 0.2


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
    stated = [float(word) for word in notation.missing if re.fullmatch(r"-?\d+(\.\d+)?", word)]
    return coded | np.isin(values, stated) if stated else coded


def is_far(values: Array) -> Array:
    """The few values, if any, that a wide gap parts from the rest. A long tail is no such gap."""
    ordered = np.sort(values[~np.isnan(values)])
    far = np.zeros(len(values), bool)
    for sign in (1, -1) if (few := int(FAR_SHARE * len(ordered))) else ():
        # The other end may have far values too.
        levels = np.unique((sign * ordered[::sign])[few // 2 :])
        last = np.arange(
            max(2, np.searchsorted(levels, sign * ordered[::sign][-few - 1])), len(levels) - 1
        )
        ranges = levels[last] - levels[0]
        tail = np.maximum(1, ranges / (levels[(last + 1) // 2] - levels[0]) / 4)
        if len(gaps := last[levels[last + 1] - levels[last] > FAR_RANGES * ranges * tail]):
            far |= sign * values > levels[gaps[0]]
    return far
