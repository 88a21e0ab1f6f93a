"""Generates whole functions, so that support and query always agree."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from taskloom.core.episodes.rows import distinct
from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.generators.function_model import RANK, Family, fit_family
from taskloom.core.methods.generators.inputs import draw_inputs, fit_inputs
from taskloom.core.methods.generators.steered import Steer, Steered, parents, strayed
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size


class FunctionGenerator(Steered):
    description = (
        "Draws whole functions from a family fitted to the training tasks, at any number of "
        "points. It holds quantiles of each input, and no real example."
    )
    needs_patch = False
    proposals = 16
    steering_widths = (RANK, RANK)

    def fit(self, train: Episodes, validation: Episodes, random: Random) -> Iterator[int]:
        inputs = fit_inputs(train.sample(512, Size(1, 0, 8), random).query.x.flatten(0, 1))
        for step, family in fit_family(self.shape, train, validation, self.spec.warmup, random):
            self.fitted = inputs | family
            yield step

    def decode(
        self,
        steer: Steer,
        patch: TaskBatch | None,
        count: int,
        size: Size,
        stray: float,
        random: Random,
    ) -> TaskBatch:
        noise = random.normal(count, RANK)
        if patch is None:
            code = steer(noise, torch.zeros_like(noise))
            parts = self._fresh_points(count, size.examples, random)
        else:
            points = patch.pooled()
            known = Family.at(self.fitted, points.x)
            parent = known.posterior(points.y).squeeze(-1)[parents(patch, count, random)]
            code = strayed(parent, steer(noise, parent), stray)
            parts = self._patch_points([points.x, *known], count, size.examples, random)
        x, family = parts[0], Family(*parts[1:])
        y = family.values(code.unsqueeze(-1)) + family.noise * random.normal(*family.noise.shape)
        return TaskBatch.of_points(x, y, size.shots).in_order(self.shape.order)

    def _patch_points(
        self, known: list[Tensor], count: int, points: int, random: Random
    ) -> list[Tensor]:
        """Those of a random patch task, so that inputs say nothing of the function."""
        tasks, available = known[0].shape[:2]
        rows = random.tensor(
            distinct(np.full(count, available), min(points, available), random.numpy)
        )
        rows = rows + available * random.integers(tasks, count, 1)
        together = functional.embedding(rows, torch.cat(known, 2).flatten(0, 1))
        borrowed = list(together.split([part.shape[2] for part in known], 2))
        if points <= available:
            return borrowed
        fresh = self._fresh_points(count, points - available, random)
        return [torch.cat(pair, 1) for pair in zip(borrowed, fresh, strict=True)]

    def _fresh_points(self, count: int, points: int, random: Random) -> list[Tensor]:
        """Inputs, followed by the parts of the family there."""
        x = draw_inputs(self.fitted, count * points, random).unflatten(0, (count, points))
        return [x, *Family.at(self.fitted, x)]
