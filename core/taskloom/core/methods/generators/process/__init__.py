"""Turns real tasks towards draws from a Gaussian process, and warps their inputs."""

import math
from collections.abc import Iterator
from dataclasses import astuple, replace

import numpy as np
import torch
from torch import Tensor

from taskloom.core.episodes.rows import distinct
from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.direct.gp import STEPS, sampled
from taskloom.core.methods.generators.inputs import draw_inputs
from taskloom.core.methods.generators.process.bounds import LEVELS, bent_inputs, bounded_targets
from taskloom.core.methods.generators.process.prior import RANK, Family, expected, fit_prior
from taskloom.core.methods.generators.steered import Steer, Steered
from taskloom.core.problems.target import Target
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.core.tensors.weights import Weights

TURN_POWER = 0.6
"""Under 1, wide turns are the more common."""
LEAST_CHANGE = 0.6
"""At `stray` 2, even a task that is not turned gains this much of a fresh one."""
SIZE_SPREAD = 0.3
"""Of the logarithm of a fresh task's size."""
BEND = 0.2
DESIGNS = 16
"""Sets of inputs that are drawn where there is no patch."""
SPARE_ROWS = 4
"""A patch task gives at most this many times the rows that are asked for."""


class ProcessGenerator(Steered):
    description = (
        "Turns each real task towards a draw from a Gaussian process that was fitted to the "
        "training tasks, and warps its inputs. It holds no real example."
    )
    needs_patch = False
    proposals = 32
    most_parents = 128
    steering_widths = (3 + RANK, 2)

    def fit(self, train: Episodes, validation: Episodes, random: Random) -> Iterator[int]:
        yield 0
        seen = sampled(train, random)
        y = self._target.unscaled(seen.y)
        natural = self._target.natural(y)
        prior = fit_prior(
            replace(seen, y=natural.scaled(y).float()), min(STEPS, self.spec.warmup), random
        )
        self.fitted = prior | {
            "natural": y.new_tensor(astuple(natural)),
            "quantiles": y.quantile(y.new_tensor(LEVELS)),
        }

    def decode(
        self,
        steer: Steer,
        patch: TaskBatch | None,
        count: int,
        size: Size,
        stray: float,
        random: Random,
    ) -> TaskBatch:
        fitted, natural = self.fitted, Target(*self.fitted["natural"].tolist())
        x, real = self._parents(patch, count, size.examples, natural, random)
        family = Family.at(fitted, x, random)
        real = family.mean if real is None else real
        departure, shape = (real - family.mean)[:, None], (len(x), -(-count // len(x)))

        # Each parent has the same number of children, along the second axis.
        described = torch.cat([departure.mean(2, True), departure.abs().mean(2, True)], 2)
        codes = steer(random.normal(*shape, 3 + RANK), described.expand(*shape, -1))
        turn, scale, shift, ways = codes.split([1, 1, 1, RANK], 2)
        ways = torch.cat([ways, random.normal(*shape, family.basis.shape[2] - RANK)], 2)
        scale = (SIZE_SPREAD * scale).exp()
        angle = torch.special.ndtr(turn).clamp_min(1e-6) ** TURN_POWER * (stray * math.pi / 4)
        angle = torch.full_like(angle, math.pi / 2) if patch is None else angle
        change = (angle.sin().square() + (LEAST_CHANGE * stray / 2) ** 2 + 1e-20).sqrt()
        noise = family.noise[:, None] * random.normal(*shape, x.shape[1])
        fresh = (change * ways) @ family.basis.mT + angle.sin() * noise
        y = family.mean[:, None] + angle.cos() * departure + scale * fresh

        kept = random.permutations(math.prod(shape))[:count, None]
        rows = random.tensor(distinct(np.full(count, x.shape[1]), size.examples, random.numpy))
        parent = kept // shape[1]
        y, real = natural.unscaled(y.flatten(0, 1)[kept, rows]), natural.unscaled(real)
        y = bounded_targets(y, real[parent, rows], self._admitting(patch), fitted)
        bend = torch.cat([shift.flatten()[kept], random.normal(count, x.shape[2] - 1)], 1)
        x = bent_inputs(x[parent, rows], (BEND * stray / 2 * bend).tanh()[:, None], fitted)
        y = self._target.scaled(y).to(x.dtype)[..., None]
        return TaskBatch.of_points(x, y, size.shots).in_order(self.shape.order)

    def unavoidable_loss(self, tasks: TaskBatch) -> Tensor:
        natural = Target(*self.fitted["natural"].tolist())
        support = natural.scaled(self._target.unscaled(tasks.support.y.squeeze(2)))
        guess = natural.unscaled(expected(self.fitted, tasks.pooled().x.detach(), support))
        guess = self._target.scaled(
            guess.clamp_max(2 * self._target.largest) if natural.knee else guess
        ).float()
        return self.shape.problem.loss(guess[..., None], tasks.query.y)

    @property
    def _target(self) -> Target:
        return self.shape.problem.target_coding()

    def _admitting(self, patch: TaskBatch | None) -> Target:
        target = self._target
        return target if patch is None else target.admitting(target.unscaled(patch.pooled().y))

    def _parents(
        self, patch: TaskBatch | None, count: int, points: int, natural: Target, random: Random
    ) -> tuple[Tensor, Tensor | None]:
        """`x[T, N, D]` and `y[T, N]` on the natural scale, with `points` rows or more each."""
        if patch is None:
            first = draw_inputs(self.fitted, min(count, DESIGNS), random)[:, None]
            return _extended(self.fitted, first, points, random), None
        real = patch.pooled()[random.permutations(len(patch))[:count]]
        rows = random.permutations(real.x.shape[1])[: SPARE_ROWS * points]
        x, y = real.x[:, rows], natural.scaled(self._target.unscaled(real.y[:, rows, 0])).float()
        if len(rows) >= points:
            return x, y
        x = _extended(self.fitted, x, points, random)
        return x, torch.cat([y, expected(self.fitted, x, y, at_any_level=True)], 1)


def _extended(fitted: Weights, x: Tensor, points: int, random: Random) -> Tensor:
    """`x[T, N, D]` with drawn rows after it. They keep what never varies within a task."""
    shape = len(x), points - x.shape[1]
    drawn = torch.unflatten(draw_inputs(fitted, math.prod(shape), random), 0, shape)
    return torch.cat([x, torch.where(fitted["fixed"], x[:, :1], drawn)], 1)
