"""Users' targets and labels, checked."""

from typing import Any

import numpy as np

from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Array


def numbers(values: Any, field: str, axes: int = 1) -> Array:
    try:
        y = np.asarray(values, np.float64)
    except TypeError, ValueError, OverflowError:
        raise InputError("this is a regression: give one number for each row", field) from None
    if y.ndim == axes + 1 and y.shape[-1] == 1:
        y = y[..., 0]
    if y.ndim != axes:
        raise InputError(f"give one number for each row, not an array of shape {y.shape}", field)
    if not np.isfinite(y).all():
        raise InputError("it holds NaN, null or infinity; leave out rows with no target", field)
    return y


def class_indices(labels: Any, field: str) -> tuple[list[Any], Array]:
    """The distinct labels in sorted order, and each row's index among them."""
    values = np.asarray(labels, dtype=object)
    if values.ndim != 1 or not all(isinstance(label, str | int | float) for label in values):
        raise InputError("give one class name or number for each row", field)
    if any(isinstance(label, float) and not label.is_integer() for label in values):
        raise InputError("a class is a name or a whole number", field)
    as_text = any(isinstance(label, str) for label in values)
    named = [str(label) if as_text else int(label) for label in values]
    classes = sorted(set(named))
    if len(classes) < 2:
        raise InputError("give labelled examples of two classes or more", field)
    index_of = {label: index for index, label in enumerate(classes)}
    return classes, np.array([index_of[label] for label in named])
