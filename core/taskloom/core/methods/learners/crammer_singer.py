"""The multi-class SVM of Crammer and Singer (2001), batched and differentiable.

With K the examples' Gram matrix, the dual variables `a[N, C]` minimise
`<a, (K + I) a> / 2 - <y, a>`, where `a <= cost * y` and each row of `a` sums to zero.
Once it is known which of them are free of their bounds, one linear solve gives the exact answer.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from taskloom.core.methods.learners.svm_kernel import TOLERANCE, Kernel, dot

GUESSES = 6
FIRST_GUESS_STEPS = 24
PENALTY = 0.6
RELAXATION = 1.6
NEWTON_STEPS = 200
HALVINGS = 40


def dual_variables(x: Tensor, y: Tensor, cost: float) -> Tensor:
    """`[T, N, C]` for `x[T, N, F]` and labels that may be soft. Differentiable once, in `x`."""
    solution: Tensor = _Implicit.apply(x, y, cost)
    return solution


class _Implicit(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor, cost: float) -> Tensor:
        ctx.kernel = Kernel(x.double(), y.shape[-1])
        duals, ctx.free = Dual(ctx.kernel, y.double(), cost).solve()
        duals = duals.to(x.dtype)
        ctx.save_for_backward(x, duals)
        return duals

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        """A small change leaves the variables that are at their bounds there."""
        x, duals = ctx.saved_tensors
        pull = ctx.kernel.solve(ctx.free, gradient.double()).to(x.dtype)
        return -torch.cat([pull, duals], 2) @ (torch.cat([duals, pull], 2).mT @ x), None, None


class Dual:
    """A NaN compares false throughout, so a diverged network ends every loop."""

    def __init__(self, kernel: Kernel, y: Tensor, cost: float) -> None:
        self.kernel, self.y, self.cost, self.bound = kernel, y, cost, cost * y
        self.counts = torch.arange(1, y.shape[-1] + 1, dtype=y.dtype, device=y.device)

    def solve(self) -> tuple[Tensor, Tensor]:
        """The solution, and which entries are free. Cheap ADMM steps guess those entries."""
        penalty = PENALTY * (1 + self.kernel.variance())
        inverse = self.kernel.shifted_inverse(1 + penalty)
        point = debt = torch.zeros_like(self.y)
        for guess in range(GUESSES):
            for _ in range(FIRST_GUESS_STEPS * 2**guess):
                target = debt + point.lerp(
                    inverse(self.y.addcmul(penalty, point - debt)), RELAXATION
                )
                point, free = self._nearest(target)
                debt = target - point
            a = self._exact(point, free)
            _, nearest, free = self._assess(a)
            if not _differ(a, nearest).any():
                return a, free
        return self._newton(a)

    def _newton(self, a: Tensor) -> tuple[Tensor, Tensor]:
        """Slow but sure: the identity makes the primal smooth, and each step lowers it."""
        primal, nearest, free = self._assess(a)
        moving = _differ(a, nearest)
        for _ in range(NEWTON_STEPS):
            step = (self._exact(nearest, free) - a) * moving
            for _ in range(HALVINGS):
                lower, nearest, free = self._assess(a + step)
                if not (rose := lower > primal + TOLERANCE * primal.abs()).any():
                    break
                step = step.where(~rose, step / 2)
            a = a + step
            moving, primal = (lower < primal) & _differ(a, nearest), lower
            if not moving.any():
                break
        return a, free

    def _exact(self, point: Tensor, free: Tensor) -> Tensor:
        """The optimum, if the other entries of the feasible `point` belong at their bounds."""
        return point + self.kernel.solve(free, self.y - self.kernel.times(point) - point)

    def _assess(self, a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The primal objective, and the duals that its margins imply: at the optimum, `a`."""
        scores = self.kernel.times(a)
        margins = self.y - scores
        nearest, free = self._nearest(margins)
        return dot(a, scores / 2) + dot(nearest, margins - nearest / 2), nearest, free

    def _nearest(self, target: Tensor) -> tuple[Tensor, Tensor]:
        """Project each row on the feasible set, which is the bound less a point of a simplex."""
        gap = self.bound - target
        sums = gap.sort(descending=True).values.cumsum(-1)
        level = ((sums - self.cost) / self.counts).amax(-1, keepdim=True)
        return self.bound.minimum(target + level), gap >= level


def _differ(a: Tensor, nearest: Tensor) -> Tensor:
    return (a - nearest).abs().amax((1, 2), keepdim=True) > TOLERANCE
