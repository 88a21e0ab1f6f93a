"""The column that orders a task's rows for forecasts."""

import numpy as np

from taskloom.core.data.dataset import Dataset
from taskloom.core.problems import problem_of
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment

NAMES_SHOWN = 10


def order_column(spec: Experiment, dataset: Dataset, other: Dataset | None) -> str | None:
    """`episode.order` as the data spells it. `other` has the same columns, in any letter case."""
    if (asked := spec.episode.order) is None:
        return None
    if problem_of(dataset.schema).categorical:
        raise InputError("it is for regression alone; leave it out", "episode.order")
    usable = [column.name for column in dataset.schema.columns if column.kind in ("number", "date")]
    matches = [name for name in usable if name.casefold() == asked.strip().casefold()]
    if not matches:
        shown = ", ".join(map(repr, usable[:NAMES_SHOWN])) or "none"
        reason = f"{asked!r} is not an input of numbers or dates; those are {shown}"
        raise InputError(reason, "episode.order")
    name = asked if asked in matches else matches[0]
    for rows in filter(None, (dataset, other)):
        if blank := int(np.isnan(rows.column(name)).sum()):
            reason = f"{name!r} is blank in {blank} rows, which have no place in a forecast"
            raise InputError(f"{reason}; fill them in, or leave them out", "episode.order")
    return name
