"""A Gaussian process on one task's support, for a target or for labels.

Labels are treated as a regression on what the prior probabilities miss, and the answer is added
to the prior's logits: one Newton step towards the process classifier, which needs no iteration.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from taskloom.core.problems import Problem
from taskloom.core.tensors.counts import apart, tanimoto, unpacked
from taskloom.core.tensors.predictive import Predictive
from taskloom.core.tensors.weights import Weights, safe_norm

MOST_SUPPORT = 2000
"""The cost grows with the cube of the support."""
FREEDOM = 4
"""The prior's variance counts as so many rows, beside the support's own."""
JITTER = 1e-4
USUAL_LEVELS = (0.5, 0.25, 0.5, 0.25)
"""Of the terms of `input_kernels`, for targets of variance 1."""
USUAL_NOISE = 0.2


class Inputs(NamedTuple):
    plain: Tensor
    """`[T, N, D]`"""
    counts: Tensor
    """`[T, N, PLACES]`, or with no last entries for a table that has no molecules."""

    @classmethod
    def of(cls, x: Tensor, slots: int) -> Inputs:
        plain, own = apart(x, slots)
        return cls(plain, unpacked(own.detach()) if slots else own)


def squared_gaps(first: Tensor, second: Tensor) -> Tensor:
    """`[T, N, M]`: the mean square of the differences."""
    own, other = first.square().sum(-1), second.square().sum(-1)
    gaps = own[..., None] + other[..., None, :] - 2 * first @ second.mT
    return gaps.clamp_min(0) / first.shape[-1]


def matern(squared: Tensor) -> Tensor:
    """Of smoothness 3/2."""
    distance = safe_norm(3 * squared)
    return (1 + distance) * (-distance).exp()


def input_kernels(first: Inputs, second: Inputs) -> Tensor:
    """`[T, N, M, 4]`: a constant, closeness of the plain inputs, Tanimoto's, and those two at once.

    With no molecules, a wider and a narrower closeness stand in for the last two.
    """
    gaps = squared_gaps(first.plain, second.plain)
    close = matern(gaps)
    if first.counts.shape[-1]:
        alike = tanimoto(first.counts, second.counts)
        return torch.stack([torch.ones_like(close), close, alike, alike * close], -1)
    return torch.stack([torch.ones_like(close), close, matern(gaps / 4), matern(gaps * 4)], -1)


def usual_kernel(first: Inputs, second: Inputs) -> Tensor:
    return input_kernels(first, second) @ first.plain.new_tensor(USUAL_LEVELS)


def thinned(support: Tensor) -> Tensor:
    """An even sample along axis 1."""
    return support[:, :: max(1, -(-support.shape[1] // MOST_SUPPORT))]


def noisy_root(gram: Tensor, noise: Tensor | float) -> Tensor:
    identity = torch.eye(gram.shape[-1], dtype=torch.double, device=gram.device)
    root: Tensor = torch.linalg.cholesky_ex(gram.double() + (noise + JITTER) * identity)[0]
    return root


def conditioned(
    problem: Problem, gram: Tensor, noise: Tensor | float, mean: Tensor, y: Tensor
) -> Weights:
    """On a support with the kernel `gram[T, S, S]`, and the prior `mean` of `y[T, S, C]`."""
    missed = y - (mean.softmax(-1) if problem.categorical else mean)
    root = noisy_root(gram, noise)
    white = torch.linalg.solve_triangular(root, missed.double(), upper=False)
    return {"head.root": root, "head.white": white}


def posterior(
    problem: Problem, fitted: Weights, cross: Tensor, mean: Tensor, variance: Tensor | float
) -> Predictive:
    """For queries with the kernel `cross[T, S, Q]`, and that prior `mean` and `variance`."""
    white = fitted["head.white"]
    near = torch.linalg.solve_triangular(fitted["head.root"], cross.double(), upper=False)
    change = (near.mT @ white).to(mean.dtype)
    if problem.categorical:
        return Predictive(mean + change * mean.shape[-1])
    left = (variance - near.square().sum(1)[..., None]).clamp_min(JITTER)
    # A support that varies more than expected widens its task's intervals.
    scale = (FREEDOM + white.square().sum(1, keepdim=True)) / (FREEDOM + white.shape[1])
    return Predictive(mean + change, (left * scale).to(mean.dtype))
