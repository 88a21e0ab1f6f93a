"""Deal the known tasks or classes into folds, by whole groups."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from taskloom.core.data.dataset import Dataset
from taskloom.core.planning.split import take
from taskloom.core.problems import problem_of
from taskloom.spec.data import SINE
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment

FOLDS = 4
VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Fold:
    """Whatever is scored on `held_out` learns, stops and is tuned on the other two alone."""

    train: list[str]
    validation: list[str]
    """Empty if there are none to spare."""
    held_out: list[str]

    @property
    def known(self) -> list[str]:
        return self.train + self.validation


def curve_name(index: int) -> str:
    return f"curves {index}"


def folds_of(spec: Experiment, dataset: Dataset | None) -> list[Fold]:
    """Of a resolved spec."""
    split = spec.data.split
    if dataset is None:
        curves = spec.data.tasks or 0
        curves += split.validation if isinstance(split.validation, int) else 0
        return deal(spec, None, map(curve_name, range(curves)))
    assert isinstance(split.train, list) and isinstance(split.validation, list)
    return deal(spec, dataset, split.train + split.validation)


def deal(spec: Experiment, dataset: Dataset | None, names: Iterable[str]) -> list[Fold]:
    """Folds of about equal size, or an `InputError` if these units make too few."""
    problem = problem_of(dataset.schema if dataset else SINE)
    group_of = dict(zip(dataset.unit_names, dataset.groups, strict=True)) if dataset else {}
    groups = _shuffled({name: group_of.get(name, name) for name in sorted(names)}, spec.seed)
    units, fewest = sum(map(len, groups)), 1 + problem.new_classes  # One class makes no episode.
    count = spec.train.folds or max(2, min(FOLDS, len(groups), units // fewest))
    dealt: list[list[list[str]]] = [[] for _ in range(count)]
    sizes = [0] * count
    for group in sorted(groups, key=len, reverse=True):
        smallest = sizes.index(min(sizes))
        dealt[smallest].append(group)
        sizes[smallest] += len(group)
    least_trained = max(2 * fewest, spec.episode.ways or 0)
    if min(sizes) < fewest or units - max(sizes) < least_trained:
        raise InputError(
            f"{units} known {problem.units} in {len(groups)} groups make no {count} folds that "
            f"each hold {fewest} and leave {least_trained}; give fewer folds, or name a learner",
            "train.folds",
        )
    return [_fold(dealt[at:] + dealt[:at], fewest, least_trained) for at in range(count)]


def _shuffled(group_of: Mapping[str, str], seed: int) -> list[list[str]]:
    members: dict[str, list[str]] = {}
    for name, group in group_of.items():
        members.setdefault(group, []).append(name)
    groups = list(members.values())
    return [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]


def _fold(dealt: list[list[list[str]]], fewest: int, least_trained: int) -> Fold:
    """The first part is held out. The next gives the validation units, so each fold's differ."""
    held_out, *others = dealt
    rest = [group for part in others for group in part]
    known = [name for group in rest for name in group]
    wanted = max(fewest, round(VALIDATION_SHARE * len(known)))
    validation = take(rest, wanted)
    train = [name for group in rest for name in group]
    if len(validation) < fewest or len(train) < least_trained:
        train, validation = known, []
    return Fold(train, validation, [name for group in held_out for name in group])
