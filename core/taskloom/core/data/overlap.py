"""Finds tasks or classes that hold the same rows, whatever they are called.

Rows also repeat by chance, as ratings from 1 to 5 of the same items do. So a repeat counts only
between units that never give one input different targets, and only if chance is an unlikely cause.
"""

import numpy as np
import polars as pl
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from taskloom.spec.tasks import Array

ROWS_CHECKED = 16
"""Of each unit."""
COPIED_SHARE = 0.25
LEAST_COPIED = 3
COMMON_TARGET = 0.02
"""A target that this share of all distinct rows have is no evidence of a copy."""
PAIRS_AT_ONCE = 2**22
BYTES_AT_ONCE = 2**26


def copies(x: Array, y: Array | None, unit: Array) -> Array:
    """`[pairs, 2]`: a unit, and another from which many of its rows could have been copied."""
    inputs = np.unique(row_hashes(x), return_inverse=True)[1]
    targets = np.zeros_like(inputs) if y is None else np.unique(y, return_inverse=True)[1]
    _, first, row = np.unique(inputs * len(x) + targets, return_index=True, return_inverse=True)
    if y is None:
        telling = np.full(len(first), _can_be_told_apart(x[first]))
    else:
        telling = np.bincount(targets[first])[targets[first]] <= max(1, COMMON_TARGET * len(first))
    # Each unit's distinct rows, and for each the next unit that holds it too.
    units = unit.max() + 1
    row_of, owner = np.divmod(np.unique(row * units + unit), units)
    following = np.arange(1, len(row_of) + 1)
    is_last = np.append(row_of[1:] != row_of[:-1], True)
    following[is_last] = np.searchsorted(row_of, row_of[is_last])
    checked = _some_of_each(owner)
    tells = telling.take(row_of[checked])
    repeated = checked.compress((following[checked] != checked) & tells)
    pairs: Array = np.column_stack([owner[repeated], owner.take(following[repeated])])
    pairs = pairs[_never_disagree(pairs, unit, inputs, row)]
    looked_at = np.bincount(owner[checked], minlength=units)
    least = np.maximum(COPIED_SHARE * looked_at, np.minimum(LEAST_COPIED, looked_at))
    is_copied: Array = np.bincount(pairs[:, 0], minlength=units) >= least
    return pairs.compress(is_copied.take(pairs[:, 0]), axis=0)


def merged_groups(groups: list[str], pairs: Array) -> list[str]:
    """Each unit's group, where groups that `pairs` join take the name of their first."""
    if not len(pairs):
        return groups
    names, group = np.unique(groups, return_inverse=True)
    links = coo_array((np.ones(len(pairs)), tuple(group[pairs].T)), shape=(len(names),) * 2)
    component = connected_components(links, directed=False)[1]
    leaders = np.unique(component, return_index=True)[1]
    return [str(name) for name in names.take(leaders).take(component[group])]


def row_hashes(x: Array) -> Array:
    """`[rows]`, equal for equal rows."""
    rows = x.reshape(len(x), -1)
    pieces = np.array_split(rows, 1 + rows.nbytes // BYTES_AT_ONCE)
    as_bytes = (np.ascontiguousarray(piece).view(f"S{rows[0].nbytes}").ravel() for piece in pieces)
    return np.concatenate([pl.Series(piece).hash().to_numpy() for piece in as_bytes])


def _can_be_told_apart(distinct: Array) -> bool:
    """Whether there are far more possible examples than these, as there are not of a few flags."""
    if distinct.ndim > 2 or (distinct % 1 > 0).any():
        return True
    possible = sum(np.log(len(np.unique(column))) for column in distinct.T)
    return bool(possible >= np.log(100 * len(distinct)))


def _some_of_each(owner: Array) -> Array:
    """Up to `ROWS_CHECKED` places of each owner, spread evenly."""
    order, sizes = np.argsort(owner, kind="stable"), np.bincount(owner)
    rank = np.arange(len(owner)) - (sizes.cumsum() - sizes).repeat(sizes)
    stride: Array = -(-sizes // ROWS_CHECKED)
    return order.compress(rank % stride.repeat(sizes) == 0)


def _never_disagree(pairs: Array, unit: Array, inputs: Array, row: Array) -> Array:
    """Whether the two units of each pair have a row in common for each input in common."""
    if not len(pairs):
        return np.zeros(0, bool)
    distinct, place = np.unique(pairs, axis=0, return_inverse=True)
    step = max(1, PAIRS_AT_ONCE // int(np.bincount(unit).max()))
    shared = []
    for held in (inputs, row):
        holds = coo_array((np.ones(len(unit), bool), (unit, held))).tocsr()
        parts = np.split(distinct, range(step, len(distinct), step))
        shared.append(
            np.concatenate([(holds[a] * holds[b]).sum(1) for a, b in map(np.transpose, parts)])
        )
    return np.asarray((shared[1] >= shared[0])[place])
