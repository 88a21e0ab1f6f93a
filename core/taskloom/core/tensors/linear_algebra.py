"""Batched linear systems and similarities."""

import torch
from torch import Tensor


def ridge(x: Tensor, y: Tensor, penalty: Tensor | float) -> Tensor:
    """`[T, F, C]`, from the smaller of the two equivalent systems."""
    if x.shape[1] <= x.shape[2]:
        return x.mT @ solve_penalised(x @ x.mT, y, penalty)
    return solve_penalised(x.mT @ x, x.mT @ y, penalty)


def solve_penalised(gram: Tensor, y: Tensor, penalty: Tensor | float) -> Tensor:
    identity = torch.eye(gram.shape[-1], dtype=gram.dtype, device=gram.device)
    # Rounding would swallow a small penalty beside large features, and leave a singular system.
    floor = 8 * torch.finfo(gram.dtype).eps * gram.detach()
    # `solve` would wait for the device, to check for errors.
    solution: Tensor = torch.linalg.solve_ex(gram + (penalty + floor) * identity, y)[0]
    return solution


def cosine(first: Tensor, second: Tensor) -> Tensor:
    """`[T, N, F]` and `[T, M, F]` to `[T, N, M]`."""
    first, second = (torch.nn.functional.normalize(x, dim=-1, eps=1e-6) for x in (first, second))
    return first @ second.mT
