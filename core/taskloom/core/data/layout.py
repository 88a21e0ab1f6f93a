"""Where a table starts and ends, among the titles and notes around it."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from taskloom.core.data.findings import Findings
from taskloom.core.data.names import folded
from taskloom.spec.errors import InputError

SEARCHED_ROWS = 200
NUMBER = r"^\W{0,2}\d[\d\W]*([eE][-+]?\d+)?$"


def find_header(top: Sequence[Sequence[str]], wanted: Sequence[str], findings: Findings) -> int:
    """The index of the first full row among those with most of the `wanted` names."""
    filled = [{place for place, cell in enumerate(row) if cell.strip()} for row in top]
    if not (widest := max(map(len, filled), default=0)):
        raise InputError("the file is empty", "file")
    rows = [places for places in filled if 2 * len(places) > widest]
    uses = Counter(place for places in rows for place in places)
    usual = sum(2 * count > len(rows) for count in uses.values())
    fits = {}
    for row, below in pairwise([*(row for row in range(len(top)) if filled[row]), -1]):
        # Right above numbers, a header may lack a name for the index.
        slack = any(re.match(NUMBER, cell.strip()) for cell in top[below])
        fits[row] = names_found(top[row], wanted), min(len(filled[row]) + slack, usual)
    at = max(fits, key=fits.__getitem__)
    findings.drop("above the header", "row", [row + 1 for row in range(at) if filled[row]])
    return at


def names_found(row: Sequence[str], wanted: Sequence[str]) -> int:
    # Folding every number of a wide table would be slow.
    words = (cell for cell in set(row) if not cell.lstrip("-").replace(".", "").isdigit())
    return len(set(map(folded, wanted)).intersection(map(folded, words)))


def find_end(body: pl.DataFrame, ragged: Container[int]) -> int:
    """How many rows come before the notes: text that no full row of numbers follows."""
    tail = body.tail(SEARCHED_ROWS).select(pl.selectors.string())
    start = len(body) - len(tail)
    filled = tail.select(pl.all().is_not_null()).to_numpy()
    is_number = tail.select(pl.all().str.contains(NUMBER).fill_null(False)).to_numpy()
    numeric = 2 * is_number.sum(0) > filled.sum(0)
    numbers, cells = is_number[:, numeric].sum(1), filled.sum(1)
    if len(full := np.flatnonzero(2 * numbers > numeric.sum())):
        for row in range(full[-1] + 1, len(tail)):
            is_prose = cells[row] == 1 or start + row in ragged
            is_apart = not cells[row - 1] or (is_prose and not numbers[row:].any())
            is_caption = cells[row] == 2 and not is_number[row, filled[row].argmax()]
            if cells[row] and is_apart and (is_caption or not numbers[row]):
                return start + row
    return len(body)
