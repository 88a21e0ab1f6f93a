"""Fit the split and the episode to the data, or say which settings would fit."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from taskloom.core.data.dataset import Dataset
from taskloom.core.planning.folds import deal, folds_of
from taskloom.core.planning.order import order_column
from taskloom.core.planning.overlap import check_apart
from taskloom.core.planning.split import SPLITS, plan_split
from taskloom.core.problems import Problem, problem_of
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment
from taskloom.spec.tasks import Array

Plan = dict[str, Any]
WAYS, MOST_WAYS = 5, 100


def plan_sines(spec: Experiment) -> Plan:
    data = spec.data
    _refuse_class_settings(spec)
    for side in SPLITS:
        pool = getattr(data.split, side)
        if pool is not None and (not isinstance(pool, int) or not 2 <= pool <= 1_000_000):
            raise InputError("for sine, give a count from 2 to 1,000,000", f"data.split.{side}")
    if data.tasks and data.split.train and data.tasks != data.split.train:
        raise InputError("it contradicts data.tasks; give one of them", "data.split.train")
    if spec.episode.order is not None or data.target_scale == "log":
        field = "data.target_scale" if spec.episode.order is None else "episode.order"
        raise InputError("it is not for sine; leave it out", field)
    episode, tasks = (
        {"shots": 10, "queries": 10} | spec.episode.given(),
        data.tasks or data.split.train,
    )
    folds = []
    if spec.is_cross_validated:
        if tasks is None:
            raise InputError("auto needs a fixed pool to divide into folds; give one", "data.tasks")
        folds = folds_of(
            spec.model_copy(update={"data": data.model_copy(update={"tasks": tasks})}), None
        )
    return {
        "data": {"tasks": tasks, "target_scale": "linear"},
        "train": {"folds": len(folds) or None},
        "episode": episode,
        "evaluate": {
            "shots": spec.evaluate.shots or episode["shots"],
            "queries": spec.evaluate.queries or 100,
        },
    }


def plan_episodes(spec: Experiment, dataset: Dataset, other: Dataset | None) -> Plan:
    problem = problem_of(dataset.schema)
    if spec.data.tasks is not None:
        raise InputError("it is for sine alone; use data.split.train", "data.tasks")
    if not problem.new_classes:
        _refuse_class_settings(spec)
    sizes = _sizes(dataset)
    episode, min_rows = _episode(spec, np.array(list(sizes.values())), problem)
    episode["order"] = order_column(spec, dataset, other)
    usable = [name for name, size in sizes.items() if size >= min_rows]
    if not usable:
        raise InputError(f"each task or class needs {min_rows} rows, and none has them", "data")
    usual_ways = _fewest_ways(dataset, usable) if dataset.groups_are_tasks else WAYS
    asked_ways = spec.episode.ways or usual_ways if problem.new_classes else 1
    sides = plan_split(spec, dataset, usable, asked_ways)
    known = sides["train"] + sides["validation"]
    if other:
        check_apart(dataset, known, other)
    folds = deal(spec, dataset, known) if spec.is_cross_validated else []
    if not sides["validation"] and "shots" not in spec.episode.model_fields_set:
        # Each training unit must also fill a validation episode.
        smallest = min(sizes[name] for name in sides["train"])
        episode["shots"] = max(1, min(episode["shots"], smallest // 2 - 1))

    tested = _sizes(other) if other else {name: sizes[name] for name in sides["test"]}
    evaluate = {
        "shots": spec.evaluate.shots or episode["shots"],
        "queries": spec.evaluate.queries or problem.test_queries,
    }
    seen = {name: sizes[name] for name in known}
    _check_rows(seen | tested, episode["shots"], "episode.shots")
    held_out = {name: sizes[name] for name in (known if folds else sides["validation"])} | tested
    _check_rows(held_out, evaluate["shots"], "evaluate.shots")
    scored = tested or (seen if folds else {})
    _check_rows(scored, max(spec.evaluate.more_shots, default=0), "evaluate.more_shots")
    if not sides["validation"]:
        _check_shared_units(spec, problem, seen, episode["shots"] + evaluate["shots"] + 2)
    if problem.new_classes:
        taught = [sides["train"], *(fold.train for fold in folds)]
        asked = [tested] if tested else [fold.held_out for fold in folds] or [known]
        most_trained = min(_most_ways(dataset, names) for names in taught)
        most_tested = min(_most_ways(other or dataset, names) for names in asked)
        episode["ways"] = _ways(spec.episode.ways, usual_ways, most_trained, "episode")
        evaluate["ways"] = _ways(spec.evaluate.ways, episode["ways"], most_tested, "evaluate")
    if spec.episode.domain_shift:
        if folds:
            raise InputError("auto cannot shift domains; name a learner", "episode.domain_shift")
        most = max(evaluate["shots"], *spec.evaluate.more_shots, 0)
        checked = min(evaluate["ways"], len(sides["validation"]))
        _check_domains(dataset, sides["train"], episode["ways"], episode["shots"], "training")
        _check_domains(dataset, sides["validation"], checked, evaluate["shots"], "validation")
        _check_domains(other or dataset, list(tested), evaluate["ways"], most, "test")
    target_scale, column = spec.data.target_scale, dataset.schema.target_column
    if target_scale == "auto" and column and column.scale == "log":
        target_scale = "log"
    target_scale = problem.target_scale(dataset.only(known), target_scale)
    if target_scale == "auto" and not folds:
        target_scale = "linear"
    return {
        "data": {"split": sides, "min_rows": min_rows, "target_scale": target_scale},
        "episode": episode,
        "train": {"folds": len(folds) or None},
        "evaluate": evaluate,
    }


def _fewest_ways(dataset: Dataset, names: Collection[str]) -> int:
    """The ways that every uploaded task can fill."""
    return max(2, min(MOST_WAYS, *_classes_by_task(dataset, names)))


def _most_ways(dataset: Dataset, names: Collection[str]) -> int:
    return max(_classes_by_task(dataset, names)) if dataset.groups_are_tasks else len(names)


def _classes_by_task(dataset: Dataset, names: Collection[str]) -> Collection[int]:
    task_of = dict(zip(dataset.unit_names, dataset.unit_groups or (), strict=True))
    return Counter(task_of[name] for name in names).values()


def _sizes(dataset: Dataset) -> dict[str, int]:
    counts = np.bincount(dataset.unit, minlength=len(dataset.unit_names))
    return dict(zip(dataset.unit_names, counts.tolist(), strict=True))


def _episode(spec: Experiment, sizes: Array, problem: Problem) -> tuple[Plan, int]:
    """Shots and queries that nine units in ten can fill, and the rows that a unit needs."""
    enough = sizes[sizes >= spec.data.min_rows]
    typical = int(np.quantile(enough, 0.1, method="higher")) if len(enough) else 2
    given = spec.episode.given()
    usual = problem.usual_shots(typical)
    # A forecast needs most of a task to lie ahead of it.
    shots = given.get("shots", max(1, min(usual, typical // 3)) if spec.episode.order else usual)
    queries = given.get("queries", max(1, min(typical - shots, problem.most_queries)))
    chosen_by_user = "shots" in given or "min_rows" in spec.data.model_fields_set
    return {"shots": shots, "queries": queries}, spec.data.min_rows if chosen_by_user else shots + 1


def _refuse_class_settings(spec: Experiment) -> None:
    for field, value in (
        ("episode.ways", spec.episode.ways),
        ("evaluate.ways", spec.evaluate.ways),
        ("episode.domain_shift", spec.episode.domain_shift),
    ):
        if value:
            raise InputError("it is for classification alone; leave it out", field)


def _check_rows(sizes: dict[str, int], shots: int, field: str) -> None:
    small = [name for name, size in sizes.items() if size <= shots]
    if not small:
        return
    name = min(small, key=sizes.__getitem__)
    remedies = [f"{field}: {sizes[name] - 1} or fewer"] if sizes[name] > 1 else []
    if 2 * len(small) < len(sizes):
        remedies.append(
            f"data.min_rows: {shots + 1} to leave out the {len(small)} that are too small"
        )
    raise InputError(
        f"{shots} shots and a query need {shots + 1} examples, but {name!r} has {sizes[name]}; "
        f"set {', or '.join(remedies)}",
        field,
    )


def _check_shared_units(
    spec: Experiment, problem: Problem, sizes: dict[str, int], needed: int
) -> None:
    """With no validation units, each training one gives up some examples."""
    name = min(sizes, key=sizes.__getitem__)
    if spec.episode.domain_shift or sizes[name] < needed:
        raise InputError(
            f"with no validation {problem.units}, domain_shift must be off and the training "
            f"ones need {needed} examples; {name!r} has {sizes[name]}, which allows "
            f"{max(0, sizes[name] // 2 - 1)} shots",
            "episode.shots",
        )


def _ways(asked: int | None, preferred: int, classes: int, section: str) -> int:
    if classes < (asked or 2):
        side = "training" if section == "episode" else "test"
        raise InputError(
            f"the {side} side has only {classes} classes; set {section}.ways: {classes}, "
            "or give that side more in data.split",
            f"{section}.ways",
        )
    return asked or min(preferred, classes)


def _check_domains(dataset: Dataset, names: list[str], ways: int, shots: int, side: str) -> None:
    if dataset.domain is None or len(dataset.domain_names) < 2:
        raise InputError(
            "it needs two domains or more: name a `domain` column, or zip the images as "
            "<domain>/<class>/",
            "episode.domain_shift",
        )
    cells = np.zeros((len(dataset.unit_names), len(dataset.domain_names)), np.int64)
    np.add.at(cells, (dataset.unit, dataset.domain), 1)
    cells = cells[np.isin(dataset.unit_names, names)]
    elsewhere = np.where(cells > 0, cells.sum(1, keepdims=True) - cells, 0)
    most = int(np.sort(elsewhere, 0)[-ways].max())
    if most < shots:
        remedy = f"use {most} shots or fewer" if most else "use fewer ways, or turn it off"
        raise InputError(
            f"no domain has {ways} {side} classes with {shots} examples in other domains; {remedy}",
            "episode.domain_shift",
        )
