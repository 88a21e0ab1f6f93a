"""From what a user asked for to a spec with every choice made. Quick, and needs no torch."""

from contextlib import suppress
from typing import Any

from taskloom.core.data.dataset import Dataset
from taskloom.core.planning import defaults
from taskloom.core.planning.combinations import check_combination
from taskloom.core.planning.episodes import plan_episodes, plan_sines
from taskloom.core.planning.resources import plan_resources
from taskloom.spec.base import overlay
from taskloom.spec.data import SINE, Schema
from taskloom.spec.errors import InputError, roles_needed
from taskloom.spec.experiment import Experiment

__all__ = ["resolve"]


def resolve(
    spec: Experiment,
    dataset: Dataset | None,
    test_dataset: Dataset | None = None,
) -> Experiment:
    """Fill in every default, or raise an `InputError` that gives settings that would work.

    `dataset` is None for built-in data; `test_dataset` is the one that `evaluate.data` names.
    """
    _check_sources(spec, dataset, test_dataset)
    if "learner" in spec.model_fields_set or spec.train.folds:
        return _resolved(spec, dataset, test_dataset)
    schema = SINE if dataset is None else dataset.schema
    if not schema.is_image:
        # One network serves where folds cannot, and has the last word on what is wrong.
        with suppress(InputError):
            return _resolved(spec, dataset, test_dataset)
    alone = spec.given() | {"learner": {"kind": defaults.network(spec, schema)["kind"]}}
    return _resolved(Experiment.parse(alone), dataset, test_dataset)


def _resolved(
    spec: Experiment, dataset: Dataset | None, test_dataset: Dataset | None
) -> Experiment:
    schema = SINE if dataset is None else dataset.schema
    chosen = plan_sines(spec) if dataset is None else plan_episodes(spec, dataset, test_dataset)
    # The plan names the split where the user may have counted it, so it goes on top.
    planned = overlay(overlay(defaults.for_methods(spec, schema), spec.given()), chosen)
    planned["regularizers"] = defaults.for_regularizers(spec, schema)
    filled = Experiment.parse(planned)
    check_combination(filled, schema)
    complete: dict[str, Any] = filled.model_dump(mode="json")
    return Experiment.parse(overlay(complete, plan_resources(filled, schema)))


def _check_sources(spec: Experiment, dataset: Dataset | None, other: Dataset | None) -> None:
    for field, source, rows in (
        ("data", spec.data, dataset),
        ("evaluate.data", spec.evaluate.data, other),
    ):
        if source is not None and source.builtin is None and rows is None:
            raise roles_needed(field)
    if spec.evaluate.data is not None:
        first, second = (SINE if d is None else d.schema for d in (dataset, other))
        if _form(first) != _form(second):
            raise InputError(
                f"it must have the same problem, inputs, categories and labels as `data` "
                f"({first.problem}, shape {first.shape}), but has {second.problem}, "
                f"shape {second.shape}",
                "evaluate.data",
            )
        if any(a and b and a != b for a, b in zip(_units(first), _units(second), strict=True)):
            remedy = "put both in one file, and name the test side under data.split"
            raise InputError(f"its units or pixels are on another scale; {remedy}", "evaluate.data")


def _form(schema: Schema) -> list[object]:
    inputs = [(column.name.lower(), column.kind, column.categories) for column in schema.columns]
    labels = schema.target_column.categories if schema.target_column else []
    return [schema.problem, schema.shape, inputs, labels]


def _units(schema: Schema) -> list[object]:
    columns = *schema.columns, schema.target_column
    return [schema.tones, *(c and c.notation and c.notation.unit for c in columns)]
