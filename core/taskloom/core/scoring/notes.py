"""What a reader of a result should know about how it came about."""

from collections.abc import Iterator

import numpy as np

from taskloom.core.data.dataset import Dataset
from taskloom.core.episodes.splits import Splits
from taskloom.core.scoring.verdict import on_generated_tasks
from taskloom.spec.results import Result

NAMES_SHOWN = 10
FEW_TASKS = 5


def notes_on(splits: Splits, dataset: Dataset | None, result: Result) -> Iterator[str]:
    """`dataset` is the user's, with the units that the split leaves out."""
    spec, known, units = splits.spec, splits.known, splits.problem.units
    if dataset:
        yield from _on_data(dataset, spec.data.min_rows, units)
    if spec.data.split.validation == []:
        yield f"With no validation {units}, held-out examples of the training {units} served."
    if not result.metric:
        return
    scored = {"Validation": known.validation} | ({"Test": splits.test} if spec.has_test else {})
    for name, side in scored.items():
        if side.most_ways < known.shape.size.ways:
            ways = side.scored_size(spec.evaluate).ways
            yield f"{name} episodes are {ways}-way, since that side has too few classes."
    if result.members and not spec.has_test:
        folds = spec.train.folds
        yield f"The score is from {folds} folds. The model then learned from all {units}."
        if (ways := spec.evaluate.ways or 1) < known.shape.size.ways:
            yield f"Scored episodes are {ways}-way."
    if result.upsampling_gain:
        yield on_generated_tasks(result.metric, result.upsampling_gain)
    if spec.data.target_scale == "log":
        yield "The target is modelled on a log scale. Scores and answers are in your units."
    if spec.augment.kind == "atu" and spec.learner and not spec.learner.takes_steps:
        kind = spec.learner.kind
        yield f"{kind} learns from real tasks alone, so the up-sampler had no adversary."
    if spec.data.tasks and spec.data.split.validation is None:
        yield (
            f"Besides its {spec.data.tasks} training curves, it was validated on endless fresh "
            "ones; give data.split.validation to limit those too."
        )
    calibrated_on = known.validation.clusters + (known.train.clusters if result.members else [])
    if result.interval_coverage is not None and len(set(calibrated_on)) < FEW_TASKS:
        yield (
            f"Prediction intervals rest on fewer than {FEW_TASKS} tasks or groups, so "
            "they may be too narrow or too wide."
        )
    if spec.train.init:
        yield f"It started from a stored model. If that knew these {units}, the score flatters."
    if result.transductive:
        yield "Batch norm is transductive: each prediction depends on the other queries."
    if result.steps and result.best_step == 0 and not result.members:
        yield "No training step did better on validation, so the initial weights are kept."


def _on_data(dataset: Dataset, min_rows: int, units: str) -> Iterator[str]:
    small = [dataset.unit_names[at] for at in np.flatnonzero(np.bincount(dataset.unit) < min_rows)]
    if small:
        more = f" and {len(small) - NAMES_SHOWN} more" if len(small) > NAMES_SHOWN else ""
        names = ", ".join(small[:NAMES_SHOWN])
        yield f"Left out, with fewer than {min_rows} examples: {names}{more}."
    if dataset.has_copies:
        yield (
            f"Some {units} hold the same rows, so those stay on one side of the split. That leaves "
            f"{len(set(dataset.groups))} independent groups."
        )
