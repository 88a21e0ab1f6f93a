"""The sides of a resolved spec's split: the known tasks, and apart from them the test tasks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import torch

from taskloom.core.data.dataset import Dataset
from taskloom.core.episodes.coding import Coding
from taskloom.core.episodes.known import KnownTasks, Start
from taskloom.core.episodes.rows import RowEpisodes, hold_out
from taskloom.core.episodes.sine import SineEpisodes, Sines
from taskloom.core.episodes.source import Episodes
from taskloom.core.features import Featuriser
from taskloom.core.planning.folds import curve_name
from taskloom.core.problems import problem_of
from taskloom.core.tensors.randomness import CPU, Random
from taskloom.spec.data import SINE
from taskloom.spec.experiment import Experiment
from taskloom.spec.resources import Side
from taskloom.spec.tasks import Array


class Splits:
    """`dataset` is None for built-in data; `other` is the data set of `evaluate.data`.

    Both have been through `featuriser`, if one is given.
    """

    def __init__(
        self,
        spec: Experiment,
        dataset: Dataset | None,
        other: Dataset | None = None,
        device: torch.device = CPU,
        featuriser: Featuriser | None = None,
        start: Start | None = None,
    ) -> None:
        self.spec, self.dataset, self.other, self.device = spec, dataset, other, device
        self.schema = dataset.schema if dataset else SINE
        self.problem = problem_of(self.schema)
        self.featuriser, self.start = featuriser or Featuriser(self.schema), start

    @cached_property
    def coding(self) -> Coding:
        if self.dataset is None:
            return _under(self.start, self._sine_coding(self._sines("train"), self.spec))
        return _under(self.start, self._coding_of(self._names("train"), self.spec))

    @cached_property
    def known(self) -> KnownTasks:
        train, validation = (self.episodes(side, self.coding) for side in ("train", "validation"))
        tasks = self.coding, train, validation
        return KnownTasks(self.spec, self.featuriser, *tasks, self.device, self.start)

    @cached_property
    def test(self) -> Episodes:
        """In the user's units, as a model is asked when it is served."""
        return self.episodes("test", None)

    @property
    def validation_clusters(self) -> list[str]:
        """As `among` names them."""
        clusters = self.known.validation.clusters
        if self.dataset is not None:
            return clusters
        return [curve_name((self.spec.data.tasks or 0) + at) for at in range(len(clusters))]

    def episodes(self, side: Side, coding: Coding | None) -> Episodes:
        source = self.spec.evaluate.data if side == "test" else None
        dataset = self.other if source else self.dataset
        if dataset is None:
            sines = Sines(source, None, Random(self.spec.seed)) if source else self._sines(side)
            return SineEpisodes(sines, self.problem, coding, even_queries=side != "train")
        rows = dataset.rows_of(dataset.unit_names) if source else self._rows(dataset, side)
        return RowEpisodes(dataset, rows, self.problem, coding, self.device, self.spec.episode)

    def among(self, names: Sequence[str], coding: Coding | None) -> Episodes:
        """Of the named tasks or classes of `data`."""
        if self.dataset is None:
            return SineEpisodes(self._curves(names), self.problem, coding, even_queries=False)
        rows, episode = self.dataset.rows_of(names), self.spec.episode
        return RowEpisodes(self.dataset, rows, self.problem, coding, self.device, episode)

    def known_among(
        self, spec: Experiment, train: Sequence[str], validation: Sequence[str]
    ) -> KnownTasks:
        """For one fit of a cross-validation. With no `validation`, training episodes serve."""
        is_started = self.start and spec.learner and spec.learner.kind == self.start.learner
        start = self.start if is_started else None
        coding = _under(start, self._coding_of(train, spec))
        taught = self.among(train, coding)
        checked = self.among(validation, coding) if validation else taught
        return KnownTasks(spec, self.featuriser, coding, taught, checked, self.device, start)

    def _coding_of(self, names: Sequence[str], spec: Experiment) -> Coding:
        if self.dataset is None:
            return self._sine_coding(self._curves(names), spec)
        rows = self.dataset.rows_of(names)
        x = self.dataset.x[rows[:0] if self.schema.is_image else rows]
        return Coding.fit(self.schema, x, self.problem.values(self.dataset, rows), spec)

    def _sine_coding(self, sines: Sines, spec: Experiment) -> Coding:
        x, y = sines.points(256, 32, Random(spec.seed, "scaling").numpy)
        return Coding.fit(self.schema, x, y, spec)

    def _curves(self, names: Sequence[str]) -> Sines:
        return self._sines("train").among(self._sines("validation"), names)

    def _rows(self, dataset: Dataset, side: Side) -> Array:
        if side == "test" or self._names("validation"):
            return dataset.rows_of(self._names(side))
        # With no unit to spare, validate on some rows of the training ones.
        rows, least = dataset.rows_of(self._names("train")), (self.spec.evaluate.shots or 1) + 1
        rest, held = hold_out(dataset, rows, least, Random(self.spec.seed, "held-out rows"))
        return rest if side == "train" else held

    def _names(self, side: Side) -> list[str]:
        return cast(list[str], getattr(self.spec.data.split, side))

    def _sines(self, side: Side) -> Sines:
        data = self.spec.data
        pool = data.tasks if side == "train" else getattr(data.split, side)
        return Sines(data, pool, Random(self.spec.seed, f"{side} curves"))


def _under(start: Start | None, coding: Coding) -> Coding:
    """A stored network keeps its inputs' scaling. The target's is fitted anew, for other units."""
    if start is None:
        return coding
    return replace(coding, scaling=replace(start.scaling, schema=coding.scaling.schema))
