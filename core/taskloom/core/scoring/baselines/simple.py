"""Baselines that see only the support of the task at hand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Protocol

import torch
from torch import Tensor

from taskloom.core.episodes.source import Draw
from taskloom.core.tensors.batch import TaskBatch, gather
from taskloom.core.tensors.counts import PLACES, expanded
from taskloom.core.tensors.linear_algebra import solve_penalised
from taskloom.core.tensors.predictive import Predictive, Questions

LOGISTIC_STEPS = 100


class Geometry:
    """All that the baselines read of some tasks: inner products with the support."""

    def __init__(self, support: Tensor, query: Tensor, squares: Tensor, y: Tensor) -> None:
        self.support, self.query, self.squares, self.y = support, query, squares, y

    @classmethod
    def of(cls, batch: TaskBatch, slots: int = 0) -> Geometry:
        support, query = (expanded(s.x.flatten(2), slots) for s in (batch.support, batch.query))
        width = support.shape[-1]
        squares = torch.linalg.vector_norm(query, dim=-1, keepdim=True).square()
        products = support @ support.mT / width, query @ support.mT / width
        return cls(*products, squares / width, batch.support.y)

    @cached_property
    def distances(self) -> tuple[Tensor, Tensor]:
        """Squared, from the support and from the query, to the support."""
        own = self.support.diagonal(dim1=1, dim2=2).unsqueeze(1)
        return own + own.mT - 2 * self.support, own + self.squares - 2 * self.query

    @cached_property
    def centred(self) -> tuple[Tensor, Tensor]:
        """`support` and `query` as if the support's mean were the origin."""
        mean = self.support.mean(1, keepdim=True)
        support, query = self.support - mean, self.query - mean
        return support - support.mean(2, keepdim=True), query - query.mean(2, keepdim=True)

    @cached_property
    def spectrum(self) -> tuple[Tensor, Tensor]:
        values, vectors = torch.linalg.eigh(self.centred[0].double())
        return values.clamp_min(0).unsqueeze(-1).to(self.y.dtype), vectors.to(self.y.dtype)


class Baseline(Protocol):
    def __call__(self, tasks: Geometry, /) -> Tensor: ...


def support_mean(tasks: Geometry) -> Tensor:
    return tasks.y.mean(1, keepdim=True).expand(-1, tasks.query.shape[1], -1)


def ridge(tasks: Geometry, penalty: float) -> Tensor:
    """With a free intercept."""
    support, query = tasks.centred
    mean = tasks.y.mean(1, keepdim=True)
    return mean + query @ solve_penalised(support, tasks.y - mean, penalty)


def gaussian_process(tasks: Geometry, length: float, noise: float, offset: float) -> Tensor:
    """A squared-exponential kernel plus a constant, around the training tasks' mean."""
    support, query = (offset + (each / (-2 * length**2)).exp() for each in tasks.distances)
    return query @ solve_penalised(support, tasks.y, noise)


def nearest_mean(tasks: Geometry, cosine: bool) -> Tensor:
    shares = tasks.y / tasks.y.sum(1, keepdim=True)
    products, squares = tasks.query @ shares, (shares * (tasks.support @ shares)).sum(1, True)
    return products / (squares + 1e-12).sqrt() if cosine else 2 * products - squares


def logistic(tasks: Geometry, cost: float, steps: int = LOGISTIC_STEPS) -> Tensor:
    """Multinomial, L2-penalised, with a free intercept, in the span of the support.

    Accelerated steps against Boehning's bound on the Hessian, which the eigenbasis makes diagonal.
    """
    values, vectors = tasks.spectrum
    y, roots = tasks.y, values.sqrt()
    design = torch.cat([vectors * roots.mT, torch.ones_like(y[..., :1])], 2)
    penalty = torch.cat([torch.full_like(values, 1 / cost), torch.zeros_like(values[:, :1])], 1)
    bound = design.square().sum(1).unsqueeze(-1) / 2 + penalty
    # Classes lead, since a softmax over a short last axis is slow.
    design, y, penalty, bound = design.contiguous(), y.mT, penalty.mT, bound.mT
    fit = ahead = y.new_zeros(*y.shape[:2], design.shape[2])
    for step in range(steps):
        gradient = ((ahead @ design.mT).softmax(1) - y) @ design + penalty * ahead
        previous, fit = fit, ahead - gradient / bound
        ahead = previous.lerp(fit, 1 + step / (step + 3))
    inverse_roots = torch.where(values > 1e-6 * values.amax(1, keepdim=True), 1 / roots, 0)
    return tasks.centred[1] @ vectors @ (inverse_roots * fit.mT[:, :-1]) + fit.mT[:, -1:]


FAMILIES: dict[str, dict[str, Sequence[Baseline]]] = {
    "regression": {
        "support_mean": [support_mean],
        "ridge": [
            partial(ridge, penalty=10.0**power) for power in (-3, -2, -1, -0.5, 0, 0.5, 1, 2)
        ],
        "gaussian_process": [
            partial(gaussian_process, length=length, noise=noise, offset=offset)
            for length, noise, offset in product(
                (0.125, 0.25, 0.5, 0.7, 1, 1.4, 2, 4, 8), (1e-4, 1e-3, 0.01, 0.1, 0.3, 1, 3), (0, 3)
            )
        ],
    },
    "classification": {
        "nearest_mean": [partial(nearest_mean, cosine=cosine) for cosine in (False, True)],
        "logistic_regression": [partial(logistic, cost=cost) for cost in (1, 10, 100, 1000)],
    },
}
"""The settings of each baseline, for each problem."""
FAMILIES["shared_labels"] = {
    "logistic_regression": FAMILIES["classification"]["logistic_regression"],
    "gaussian_process": FAMILIES["regression"]["gaussian_process"],
}


@dataclass(frozen=True)
class Simple:
    """One setting, as a predictor."""

    baseline: Baseline
    slots: int = 0

    def __call__(self, questions: Questions) -> Predictive:
        geometries = _geometries(questions, self.slots)
        return Predictive(torch.cat([self.baseline(tasks) for tasks in geometries]))


def tune(
    settings: Sequence[Baseline], validation: Draw, slots: int = 0, mean: Tensor | None = None
) -> Simple:
    """The best of `settings`, which share the work of finding the geometry.

    With a `mean` for each row of `validation.questions`, they fit what that misses.
    """
    questions = validation.questions if mean is None else validation.questions.less(mean)
    geometries = list(_geometries(questions, slots))
    start = 0 if mean is None else gather(mean, questions.query)
    if slots:  # Expanded, a few tasks fill a piece. Their geometries are small.
        parts = zip(*((g.support, g.query, g.squares, g.y) for g in geometries), strict=True)
        geometries = [Geometry(*map(torch.cat, parts))]

    def error(setting: Baseline) -> float:
        predicted = Predictive(start + torch.cat([setting(tasks) for tasks in geometries]))
        return validation.problem.error(validation.beside(predicted))

    return Simple(min(settings, key=error), slots)


def _geometries(questions: Questions, slots: int) -> Iterator[Geometry]:
    for tasks in questions.pieces(questions.support.shape[1] + PLACES * bool(slots)):
        yield Geometry.of(TaskBatch(tasks.supports(), tasks.queries()), slots)
