"""Refuse test data that the model would also learn from."""

from collections.abc import Iterable

import numpy as np

from taskloom.core.data.dataset import Dataset
from taskloom.core.data.overlap import copies
from taskloom.spec.errors import InputError


def check_apart(dataset: Dataset, known: Iterable[str], other: Dataset) -> None:
    """`other` is the data set of `evaluate.data`, and `known` names units of `dataset`."""
    seen = dataset.only(known)
    y = None if seen.y is None or other.y is None else np.concatenate([seen.y, other.y])
    first = len(dataset.unit_names)
    unit = np.concatenate([seen.unit, first + other.unit])
    x = np.concatenate([seen.x, other.x])
    if places := dataset.schema.string_places:  # Each numbers its own strings.
        index = {string: at for at, string in enumerate(seen.strings)}
        same = np.array([index.get(string, -1 - at) for at, string in enumerate(other.strings)])
        x[len(seen.x) :, places] = same[np.nan_to_num(other.x[:, places]).astype(int)]
    pairs = copies(x, y, unit)
    for own, tested in np.sort(pairs[(pairs < first).sum(1) == 1], 1).tolist():
        raise InputError(
            f"its {other.unit_names[tested - first]!r} has the same rows as "
            f"{dataset.unit_names[own]!r} of `data`, so the score would flatter; leave out what "
            "the two share, or leave evaluate.data out and let the split hold some back",
            "evaluate.data",
        )
