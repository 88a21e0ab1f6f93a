"""A family of functions: y = mean(x) + basis(x) z + noise(x) e, with z and e standard normal.

Linear in the code z, so a task's likelihood and posterior are in closed form.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from taskloom.core.episodes.known import TaskShape
from taskloom.core.episodes.source import Episodes
from taskloom.core.tensors.batch import ExampleBatch, TaskBatch
from taskloom.core.tensors.linear_algebra import solve_penalised
from taskloom.core.tensors.optimizer import Optimizer
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.core.tensors.weights import Weights, layer_of, network, new_network

RANK = 8
TASKS_A_STEP = 16
POINTS_A_TASK = 32
CHECK_EVERY = 50
PATIENCE = 8
LEAST_NOISE = 0.004
WIDENING = 0.25
"""0 would keep the fitted spread, and 1 would level every direction."""


@dataclass(frozen=True)
class Capacity:
    hidden: tuple[int, ...]
    lr: float
    share: float
    """Of the warm-up steps."""


CAPACITIES = (Capacity((), 2e-2, 0.2), Capacity((48, 48), 1e-2, 0.8))


class Family(NamedTuple):
    """At some inputs `[T, N, D]`."""

    mean: Tensor
    basis: Tensor
    noise: Tensor

    @classmethod
    def at(cls, weights: Weights, x: Tensor) -> Family:
        mean, basis, noise = network(weights, "family", x).split([1, RANK, 1], -1)
        return cls(mean, basis, LEAST_NOISE + torch.nn.functional.softplus(noise))

    def posterior(self, y: Tensor) -> Tensor:
        """The mean code `[T, RANK, 1]` of tasks with these targets."""
        basis, residual = self.basis / self.noise, (y - self.mean) / self.noise
        return solve_penalised(basis.mT @ basis, basis.mT @ residual, 1.0)

    def values(self, code: Tensor) -> Tensor:
        return torch.baddbmm(self.mean, self.basis, code)


def negative_log_likelihood(weights: Weights, points: ExampleBatch, counted: Tensor) -> Tensor:
    """For each counted point, up to a constant, with the code integrated out."""
    mean, basis, noise = Family.at(weights, points.x)
    whitened = (torch.cat([basis, points.y - mean], -1) * (counted / noise)).double()
    gram = whitened.mT @ whitened + torch.eye(RANK + 1, device=noise.device)
    # The last pivot is the Schur complement, which holds the quadratic term.
    pivots = torch.linalg.cholesky_ex(gram)[0].diagonal(dim1=1, dim2=2)
    total = pivots[:, :-1].log().sum() + pivots[:, -1].square().sum() / 2
    return torch.div(total + (noise.log() * counted).sum(), counted.sum()).to(noise.dtype)


def standardised(weights: Weights, points: ExampleBatch, counted: Tensor) -> Weights:
    """Rescale the basis so that these tasks' codes are standard normal: one step of EM.

    The likelihood barely pins down the codes' spread, and generated tasks depend on nothing else.
    """
    family = Family.at(weights, points.x)
    basis = (family.basis / family.noise * counted).double()
    identity = torch.eye(RANK, dtype=basis.dtype, device=basis.device)
    doubt = torch.linalg.inv_ex(basis.mT @ basis + identity)[0]
    codes = (doubt @ basis.mT @ ((points.y - family.mean) / family.noise).double()).squeeze(-1)
    change = torch.eye(RANK + 2, device=basis.device)
    change[1:-1, 0] = codes.mean(0)
    change[1:-1, 1:-1] = torch.linalg.cholesky_ex(codes.T.cov() + doubt.mean(0))[0]
    return _recombined(weights, change)


def widened(weights: Weights, x: Tensor) -> Weights:
    """Make tasks vary more in the ways in which the training tasks varied least.

    A few tasks understate how far new ones reach, and most of all in the weak directions.
    """
    basis = Family.at(weights, x).basis.flatten(0, 1).double()
    variances, directions = torch.linalg.eigh((basis.T @ basis).nan_to_num(0, 0, 0))
    weakness = variances[-1].clamp_min(1e-30) / variances.clamp_min(1e-8 * variances[-1] + 1e-30)
    change = torch.eye(RANK + 2, device=x.device)
    change[1:-1, 1:-1] = directions * weakness ** (WIDENING / 2)
    return _recombined(weights, change)


def _recombined(weights: Weights, change: Tensor) -> Weights:
    last = layer_of(max(weights))
    return weights | {name: weights[name] @ change for name in (f"{last}.weight", f"{last}.bias")}


def prediction_error(weights: Weights, tasks: TaskBatch) -> float:
    code = Family.at(weights, tasks.support.x).posterior(tasks.support.y)
    return float((Family.at(weights, tasks.query.x).values(code) - tasks.query.y).square().mean())


def fit_family(
    shape: TaskShape, train: Episodes, validation: Episodes, steps: int, random: Random
) -> Iterator[tuple[int, Weights]]:
    """Try each capacity in turn, yielding the steps done and the best weights on validation."""
    shots = min(shape.size.shots, validation.most_shots)
    held_out = validation.sample(200, Size(1, shots, 16), random)
    best: Weights = {}
    best_error, done = float("inf"), 0
    for capacity in CAPACITIES:
        budget = max(1, round(steps * capacity.share))
        for step, weights, error in _fit(capacity, shape, train, held_out, budget, random):
            if error < best_error or not best:
                best, best_error = weights, error
            yield min(steps, done + step), best
        done += budget


def _fit(
    capacity: Capacity,
    shape: TaskShape,
    train: Episodes,
    held_out: TaskBatch,
    steps: int,
    random: Random,
) -> Iterator[tuple[int, Weights, float]]:
    widths = [shape.inputs[0], *capacity.hidden, RANK + 2]
    optimizer = Optimizer(new_network("family", widths, random, gain=0.3))
    average, errors = optimizer.adam.weights, []
    for start in range(0, steps, CHECK_EVERY):
        count = min(CHECK_EVERY, steps - start)
        draw = train.draw(count * TASKS_A_STEP, Size(1, 0, POINTS_A_TASK), random)
        points, counted = draw.batch().query, draw.mask.mT.float()
        for first in range(0, len(draw), TASKS_A_STEP):
            tasks = slice(first, first + TASKS_A_STEP)
            loss = partial(negative_log_likelihood, points=points[tasks], counted=counted[tasks])
            optimizer.step(loss, capacity.lr * (1 - start / steps))
            average = average.lerp(optimizer.adam.weights, 0.1)
        weights = standardised(optimizer.layout.unflatten(average), points, counted)
        weights = widened(weights, points.x)
        errors.append(prediction_error(weights, held_out))
        yield start + count, weights, errors[-1]
        if len(errors) - errors.index(min(errors)) > PATIENCE:
            return
