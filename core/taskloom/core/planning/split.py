"""Divide tasks or classes into training, validation and test, by whole groups."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from taskloom.core.data.dataset import Dataset
from taskloom.core.problems import Problem, problem_of
from taskloom.spec.data import Share, Split
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment

SPLITS = ("train", "validation", "test")
HELD_OUT_SHARE = 0.2
LEAST_TRAINING_SHARE = 1 / 3
type Sides = dict[str, list[str]]


def plan_split(spec: Experiment, dataset: Dataset, usable: Sequence[str], ways: int) -> Sides:
    problem, split = problem_of(dataset.schema), spec.data.split
    if split.train == 1 and isinstance(split.train, float):
        if split.validation or split.test:
            raise InputError(
                "1.0 takes all, and leaves none for the other sides", "data.split.train"
            )
        split = Split(validation=[], test=[])
    if spec.is_cross_validated and "split" not in spec.data.model_fields_set and not dataset.sides:
        split = Split(test=[])  # Its folds score every task.
    needs_test = bool(spec.learner) and spec.evaluate.data is None and split.test != []
    # Copies of a row matter only where they could reach a score.
    is_scored = needs_test or spec.is_cross_validated
    apart = dataset.groups if is_scored else dataset.unit_groups or dataset.unit_names
    group_of = dict(zip(dataset.unit_names, apart, strict=True))
    groups = {name: group_of[name] for name in usable}
    if dataset.sides and split == Split():
        split = Split(
            **{side: [n for n in own if n in groups] for side, own in dataset.sides.items()}
        )
    has_none_to_spare = _spare(split, len(groups)) < 2 + 2 * needs_test
    if problem.new_classes and split.validation is None and has_none_to_spare:
        split = split.model_copy(update={"validation": []})
    try:
        sides = divide(groups, split, spec.seed, ways=ways, needs_test=needs_test)
        _check_sides(sides, groups, problem, needs_test, needs_validation=split.validation != [])
    except InputError as error:
        if is_scored and dataset.has_copies:
            error.message += f". {problem.units.title()} that hold the same rows count as one group"
        raise
    return sides


def _spare(split: Split, classes: int) -> int:
    """The most classes that training can leave for validation and test."""
    if isinstance(split.train, float):
        return classes - round(split.train * classes)
    return classes - (len(split.train) if isinstance(split.train, list) else split.train or 2)


def _check_sides(
    sides: Sides,
    groups: Mapping[str, str],
    problem: Problem,
    needs_test: bool,
    *,
    needs_validation: bool,
) -> None:
    fewest = 1 + problem.new_classes  # One class makes no episode.
    least = {"train": 2, "validation": fewest * needs_validation, "test": fewest * needs_test}
    if any(len(names) < least[side] for side, names in sides.items()):
        counts = ", ".join(f"{len(sides[each])} {each}" for each in SPLITS)
        wanted = ", ".join(f"{each}: {count}" for each, count in least.items() if count)
        grouped = len(set(groups.values()))
        within = f" in {grouped} groups, which stay whole," if grouped < len(groups) else ""
        remedy = f"change the split or add {problem.units}"
        if len(groups) < (needed := least["train"] + least["test"]):
            remedy = f"at least {needed} {problem.units} are needed, since some are held out whole"
        raise InputError(
            f"the {len(groups)} usable {problem.units}{within} split into {counts}, but the least "
            f"that works is {{{wanted}}}; {remedy}",
            "data.split",
        )


def divide(
    groups: Mapping[str, str], split: Split, seed: int, *, ways: int, needs_test: bool
) -> Sides:
    """The names on each side. `groups` maps each usable name to its group."""
    asked: dict[str, Share | None] = {side: getattr(split, side) for side in SPLITS}
    fractions = [share for share in asked.values() if isinstance(share, float)]
    if isinstance(split.train, float) and math.isclose(sum(fractions), 1):
        # Rounding each share could lose or invent a task, so training takes what is left.
        asked["train"] = None
    sides = {side: names for side, names in asked.items() if isinstance(names, list)}
    if not needs_test and asked["test"] is None:
        sides["test"] = []
    members: dict[str, list[str]] = {}
    for name, group in groups.items():
        members.setdefault(group, []).append(name)
    taken = _check_names(sides, groups, members, whole_groups=len(sides) < len(SPLITS))
    free = [names for group, names in members.items() if group not in taken]
    free = [free[index] for index in np.random.default_rng(seed).permutation(len(free))]

    counts = {
        side: max(1, round(share * len(groups))) if isinstance(share, float) else share
        for side, share in asked.items()
        if isinstance(share, int | float)
    }
    left = sum(map(len, free)) - sum(counts.values())
    if left < 0:
        raise InputError(
            f"it asks for {len(groups) - left} tasks or classes, but the data has {len(groups)}; "
            "lower the counts, or leave `split` out",
            "data.split",
        )
    open_sides = [side for side in SPLITS if side not in sides and side not in counts]
    for side in SPLITS:
        if side in counts:
            sides[side] = take(free, counts[side])
    unsplit = list(free)
    # The last side to choose takes what is left; by default that is the training side.
    for side in open_sides[:0:-1]:
        has_train = "train" in open_sides
        count = _held_out(len(groups), ways) if has_train else (left + 1) // 2
        sides[side] = take(free, count, least_groups=2 if side == "test" else 1)
    if open_sides:
        sides[open_sides[0]] = [name for names in free for name in names]
    if "train" in open_sides and len(sides["train"]) < max(2, LEAST_TRAINING_SHARE * left):
        sides |= _largest_to_training(unsplit, open_sides)
    order = {name: index for index, name in enumerate(groups)}
    return {side: sorted(sides[side], key=order.__getitem__) for side in SPLITS}


def _largest_to_training(free: list[list[str]], open_sides: Sequence[str]) -> Sides:
    """For a few groups of unequal size: each other side gets one of the smallest."""
    by_size, held_out = sorted(free, key=len), open_sides[1:]
    sides = {side: by_size.pop(0) if len(by_size) > 1 else [] for side in held_out}
    return sides | {"train": [name for names in by_size for name in names]}


def _held_out(total: int, ways: int) -> int:
    return max(round(HELD_OUT_SHARE * total), min(ways, total // 4), min(ways, 2))


def take(free: list[list[str]], count: int, least_groups: int = 1) -> list[str]:
    """Remove whole groups from `free`, up to `count` names where the groups allow."""
    chosen: list[list[str]] = []
    passed: list[list[str]] = []
    for names in free:
        fits = len(names) <= count
        (chosen if fits else passed).append(names)
        count -= len(names) * fits
    missing = max(0, least_groups - len(chosen))
    free[:] = passed[missing:]
    return [name for names in chosen + passed[:missing] for name in names]


def _check_names(
    sides: Mapping[str, list[str]],
    groups: Mapping[str, str],
    members: Mapping[str, list[str]],
    *,
    whole_groups: bool,
) -> set[str]:
    """The groups that the named sides use."""
    side_of: dict[str, str] = {}
    for side, names in sides.items():
        field, listed = f"data.split.{side}", set(names)
        if len(listed) < len(names):
            raise InputError("it lists a name twice", field)
        for name in names:
            if name not in groups:
                known = ", ".join(map(repr, list(groups)[:5]))
                raise InputError(
                    f"no task or class with enough rows is called {name!r}; some names are {known}",
                    field,
                )
            group = groups[name]
            if side_of.setdefault(group, side) != side:
                raise InputError(
                    f"{name!r} or its group is also in {side_of[group]}; keep it on one side", field
                )
            if whole_groups and (others := [n for n in members[group] if n not in listed]):
                raise InputError(
                    f"{name!r} shares its group with {others[0]!r}; list the whole group", field
                )
    return set(side_of)
