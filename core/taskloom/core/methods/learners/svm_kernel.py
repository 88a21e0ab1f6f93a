"""The linear systems of the SVM's dual, in memory that suits their size."""

from collections.abc import Callable

import torch
from torch import Tensor

Linear = Callable[[Tensor], Tensor]
# Past either, the classes' `N x N` systems are solved by iterating, and are never formed.
FACTORED_EXAMPLES = 128
FACTORED_VALUES = 2**23
MOST_ITERATIONS = 1000
TOLERANCE = 1e-9


class Kernel:
    """K = x x' for `x[T, N, F]`, applied to `[T, N, ways]`."""

    def __init__(self, x: Tensor, ways: int) -> None:
        tasks, examples, features = x.shape
        self.x = x
        self.is_small = (
            examples <= FACTORED_EXAMPLES and tasks * ways * examples**2 <= FACTORED_VALUES
        )
        self.gram = x @ x.mT if self.is_small or examples <= features else None

    def times(self, a: Tensor) -> Tensor:
        return self.x @ (self.x.mT @ a) if self.gram is None else self.gram @ a

    def variance(self) -> Tensor:
        """`[T, 1, 1]`: of the examples, summed over features."""
        if self.gram is None:
            return self.x.var(1, correction=0, keepdim=True).sum(2, keepdim=True)
        return (self.gram.diagonal(0, 1, 2).mean(1) - self.gram.mean((1, 2))).view(-1, 1, 1)

    def shifted_inverse(self, shift: Tensor) -> Linear:
        """Of K + shift * I."""
        if self.gram is not None:
            return _inverse(self.gram, shift).matmul
        woodbury = _inverse(self.x.mT @ self.x, shift) @ self.x.mT
        return lambda b: (b - self.x @ (woodbury @ b)) / shift

    def solve(self, free: Tensor, b: Tensor) -> Tensor:
        """Minimise `<u, (K + I) u> / 2 - <b, u>`; `u` is 0 unless `free`, and its rows sum to 0."""
        free = free.to(b.dtype)
        if self.is_small and self.gram is not None:
            return _by_classes(self.gram, free, b)

        def allowed(u: Tensor) -> Tensor:
            return free * (u - (free * u).sum(-1, keepdim=True) / free.sum(-1, keepdim=True))

        return _conjugate_gradients(lambda u: allowed(self.times(u)) + u, allowed(b))


def dot(first: Tensor, second: Tensor) -> Tensor:
    """`[T, 1, 1]`"""
    return (first * second).sum((1, 2), keepdim=True)


def _inverse(matrix: Tensor, shift: Tensor | float) -> Tensor:
    identity = torch.eye(matrix.shape[-1], dtype=matrix.dtype, device=matrix.device)
    return torch.cholesky_solve(identity, torch.linalg.cholesky_ex(matrix + shift * identity)[0])


def _by_classes(gram: Tensor, free: Tensor, b: Tensor) -> Tensor:
    """Invert each class's system, then eliminate the multipliers of the row sums."""
    free, b = (each.mT.contiguous()[..., None] for each in (free, b))
    inverses = _inverse((free * gram[:, None]).mul_(free.mT), 1.0).mul_(free)
    unconstrained = inverses @ b
    multipliers = torch.linalg.solve_ex(inverses.sum(1), unconstrained.sum(1))[0]
    solution: Tensor = unconstrained - inverses @ multipliers[:, None]
    return solution[..., 0].mT


def _conjugate_gradients(apply: Linear, b: Tensor) -> Tensor:
    u, residual, direction = torch.zeros_like(b), b, b
    start = size = dot(b, b)
    for _ in range(MOST_ITERATIONS):
        if not (moving := size > TOLERANCE**2 * start).any():
            break
        image = apply(direction)
        length = (size / dot(direction, image)).where(moving, 0)
        u, residual = u.addcmul(length, direction), residual.addcmul(length, image, value=-1)
        before, size = size, dot(residual, residual)
        direction = residual.addcmul((size / before).where(moving, 0), direction)
    return u
