"""Tasks and predictions as CSV that a spreadsheet can open without running anything."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from taskloom.spec.data import Schema
from taskloom.spec.results import Prediction
from taskloom.spec.tasks import Array, Tasks
from taskloom.spec.wire import SIDES

# A signed number is no formula, and a class may well be called -1.
FORMULA = re.compile(r"(?![-+]\d+(\.\d+)?\Z)(\s*[-+=@]|[\t\r])")


def of_tasks(tasks: Tasks, schema: Schema, write_x: Callable[[Array], Any]) -> bytes:
    inputs = [column.name for column in schema.columns] or range(1, schema.shape[0] + 1)
    rows = (
        [number, side, *x, y]
        for number, task in enumerate(tasks)
        for side, examples in zip(SIDES, (task.support, task.query), strict=True)
        for x, y in zip(write_x(examples.x), examples.y, strict=True)
    )
    return _csv([["generated_task", "task_side", *inputs, schema.target or "y"], *rows])


def of_predictions(names: Sequence[str], prediction: Prediction, schema: Schema) -> bytes:
    columns: list[tuple[str, Sequence[object]]] = [
        ("file" if schema.is_image else "row", names),
        (schema.target or "y", prediction.y),
    ]
    if prediction.lower and prediction.upper and prediction.std:
        columns += [("lower", prediction.lower), ("upper", prediction.upper)]
        columns.append(("std", prediction.std))
    for place, name in enumerate(prediction.classes or ()):
        columns.append((f"p({name})", [row[place] for row in prediction.probabilities or ()]))
    return _csv(zip(*([name, *cells] for name, cells in columns), strict=True))


def of_suggestions(names: Sequence[str], inputs: Sequence[Sequence[Any]], schema: Schema) -> bytes:
    header = ["file" if schema.is_image else "row", *(column.name for column in schema.columns)]
    return _csv([header, *([name, *row] for name, row in zip(names, inputs, strict=True))])


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode()


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
