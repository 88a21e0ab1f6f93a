"""The known tasks: y = shared(x) + own(x) + noise, with a Gaussian process for each function.

The shared one passes through a few inducing points, so the cost is linear in the tasks. What those
cannot carry counts as each task's own (PITC, Quiñonero-Candela and Rasmussen 2005).
"""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from taskloom.core.methods.direct.gp.kernel import (
    JITTER,
    Kernel,
    log_size,
    minimised,
    positive,
    root,
    whitened,
)
from taskloom.core.methods.direct.gp.padded import Padded, ignoring_padding
from taskloom.core.tensors.batch import VALUES_AT_ONCE
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights

SEARCH_TASKS, SEARCH_ROWS, SEARCH_POINTS = 64, 32, 96
"""The kernels' settings are searched for on a sample."""
POINTS = 320
MOST_GROUPS = 24


class Outlook(NamedTuple):
    """What the known tasks say at some inputs `x[..., D]`."""

    x: Tensor
    mean: Tensor
    doubt: Tensor
    """The variance of `mean`."""
    departures: Tensor
    """`[..., T]`: of each known task from the mean."""

    @classmethod
    def join(cls, parts: list[Outlook]) -> Outlook:
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    def at(self, places: Tensor | tuple[Tensor, ...]) -> Outlook:
        return Outlook(*(each[places] for each in self))


def outlook(weights: Weights, x: Tensor) -> Outlook:
    points, shared, own = weights["points"], Kernel(weights, "shared"), Kernel(weights, "own")

    def at(x: Tensor) -> Outlook:
        near = shared(x, points)
        doubt = shared.diagonal(x) - (near @ weights["explained"] * near).sum(-1)
        departures = own(x, points) @ weights["departures"]
        return Outlook(x, near @ weights["mean"], doubt.clamp_min(0), departures)

    return Outlook.join([at(piece) for piece in x.split(VALUES_AT_ONCE // POINTS)])


def spread_out(x: Tensor, count: int) -> Tensor:
    """The places of up to `count` different rows, each the farthest from those before."""
    lengths, chosen = x.square().sum(1), [0]
    distance = torch.full_like(lengths, torch.inf)
    while len(chosen) < count:
        last = chosen[-1]
        distance = distance.minimum(lengths + lengths[last] - 2 * x @ x[last])
        if distance.max() < 1e-8:
            break
        chosen.append(int(distance.argmax()))
    return torch.tensor(chosen, device=x.device)


def learn_kernels(tasks: Padded, steps: int, random: Random) -> Weights:
    """By the likelihood of all the tasks together."""
    tasks = tasks.at(tasks.subsets(min(SEARCH_TASKS, len(tasks)), SEARCH_ROWS, random))
    inputs, rows = tasks.x.shape[2], tasks.x[tasks.used]
    points = rows[spread_out(rows, SEARCH_POINTS)]
    start = Kernel.initial("shared", inputs, -1.0, rows) | Kernel.initial("own", inputs, -2.0, rows)

    def loss(weights: Weights) -> Tensor:
        penalty = Kernel(weights, "shared").penalty() + Kernel(weights, "own").penalty()
        return Population(weights, tasks, points).surprise() + penalty

    return minimised(loss, start | {"noise": rows.new_tensor(-3.0)}, steps)


class Population:
    """A regression on the inducing points' values, in which each task's errors are correlated."""

    def __init__(self, kernels: Weights, tasks: Padded, points: Tensor) -> None:
        self.kernels, self.tasks, self.points = kernels, tasks, points
        shared, x, used = Kernel(kernels, "shared"), tasks.x, tasks.used[..., None]
        self._prior = _steady_root(shared(points, points))
        basis = whitened(self._prior, shared(points, x.flatten(0, 1))).T.unflatten(0, x.shape[:2])
        noise = (positive(kernels["noise"]) + JITTER) * torch.eye(x.shape[1]).to(x)
        errors = Kernel(kernels, "own")(x, x) + shared(x, x) - basis @ basis.mT + noise
        self._errors = root(ignoring_padding(errors, tasks.used))
        self._basis = whitened(self._errors, basis * used)
        self._y = whitened(self._errors, tasks.y * used)
        design = self._basis.flatten(0, 1)
        self._precision = design.T @ design + torch.eye(len(points)).to(x)
        self._pull = design.T @ self._y.flatten(0, 1)

    @classmethod
    def spanning(cls, kernels: Weights, tasks: Padded, rows: Tensor, count: int) -> Population:
        """With `count` of `rows` as inducing points, spread along the inputs that matter."""
        both = Kernel(kernels, "shared"), Kernel(kernels, "own")
        matter = torch.hypot(*(each.closeness * each.curved.sqrt() for each in both))
        chosen = spread_out(rows * (matter / matter.max() + 0.01), count)
        return cls(kernels, tasks, rows[chosen])

    def as_if_unseen(self, groups: Tensor) -> Outlook:
        """At each task's own inputs, from the tasks of the other `groups[T]` alone."""
        if not groups.any():
            groups = torch.arange(len(groups)).to(groups)
        groups = groups % MOST_GROUPS
        members = [groups == group for group in groups.unique()]
        parts = [outlook(self.summary(own), self.tasks.x[own]) for own in members]
        return Outlook.join(parts).at(groups.argsort(stable=True).argsort())

    def surprise(self) -> Tensor:
        """Less the log likelihood, up to a constant."""
        factor = root(self._precision)
        misfit = self._y.square().sum() - whitened(factor, self._pull).square().sum()
        return misfit / 2 + log_size(self._errors).sum() + log_size(factor)

    def summary(self, left_out: Tensor | None = None) -> Weights:
        """All that `outlook` needs, as if the tasks marked in `left_out[T]` were unknown."""
        if left_out is None:
            left_out = torch.zeros_like(self.tasks.used[:, 0])
        design, y = (each[left_out].flatten(0, 1) for each in (self._basis, self._y))
        covariance = torch.cholesky_inverse(root(self._precision - design.T @ design))
        values = covariance @ (self._pull - design.T @ y)
        departures = (self._to_departures @ (self._y - self._basis @ values)).squeeze(2).T
        unwhiten = self._unwhiten
        return self.kernels | {
            "points": self.points,
            "mean": (unwhiten.T @ values).squeeze(1),
            "explained": unwhiten.T @ (torch.eye(len(values)).to(y) - covariance) @ unwhiten,
            "departures": departures * ~left_out,
        }

    @cached_property
    def _unwhiten(self) -> Tensor:
        return whitened(self._prior, torch.eye(len(self.points)).to(self.points))

    @cached_property
    def _to_departures(self) -> Tensor:
        """`[T, M, R]`: from a task's whitened residuals to its own function on the points."""
        own, tasks = Kernel(self.kernels, "own"), self.tasks
        near = whitened(self._errors, own(tasks.x, self.points) * tasks.used[..., None])
        solved = torch.cholesky_solve(
            near.flatten(0, 1).T, _steady_root(own(self.points, self.points))
        )
        return torch.unflatten(solved, 1, near.shape[:2]).transpose(0, 1)


def _steady_root(covariance: Tensor) -> Tensor:
    """For inducing points, which have no noise and may lie close together."""
    return root(covariance + (JITTER * covariance.diagonal()).diag_embed())
