"""The kernel that every level of the Gaussian process uses, and the search for its settings."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from taskloom.core.tensors.optimizer import Layout
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights

LARGEST_LOG = 12.0
JITTER = 1e-6


class Kernel:
    """A constant and a linear term, and a smooth and a rough one (Matern 5/2 and 1/2).

    Each input has one scale for the linear term, and one for the last two.
    """

    def __init__(self, weights: Weights, name: str) -> None:
        self._logs = weights[f"{name}.sizes"], weights[f"{name}.scales"]
        sizes, scales = map(positive, self._logs)
        self.constant, self.linear, self.smooth, self.rough = sizes.unbind()
        self.curved = self.smooth + self.rough
        self.slopes, self.closeness = scales.unbind()

    @staticmethod
    def initial(name: str, inputs: int, size: float, like: Tensor) -> Weights:
        return {
            f"{name}.sizes": like.new_tensor([size, size - 1, size, size - 2]),
            f"{name}.scales": like.new_full((2, inputs), -0.5 * math.log(inputs)),
        }

    def __call__(self, a: Tensor, b: Tensor, apart: Tensor | float = 0.0) -> Tensor:
        """`[..., N, D]` and `[..., M, D]` to `[..., N, M]`. `apart` adds to squared distances."""
        u, v = (each * (self.closeness * math.sqrt(5)) for each in (a, b))
        square = squared_distances(u, v, u @ v.mT) + apart
        r = (square.clamp_min(0) + 1e-12).sqrt()
        matern = (self.curved + self.smooth * (r + square / 3)) * (-r).exp()
        return self.constant + (a * self._weighted_slopes) @ b.mT + matern

    def diagonal(self, x: Tensor) -> Tensor:
        return self.constant + x.square() @ self._weighted_slopes + self.curved

    def waves(self, x: Tensor, others: Tensor, count: int, random: Random) -> Tensor:
        """`[N, F]` random features, whose products are on average the kernel (Rahimi and Recht).

        Squared distances between the rows of `others[N, E]` count as `apart` does.
        """
        u = torch.cat([x * self.closeness, others / math.sqrt(5)], 1).float()
        # A Matern kernel's frequencies follow a Student-t law. The rough one's scale is sqrt(5).
        freedom = np.resize([5, 5, 5, 1], count)
        spread = random.tensor(np.sqrt(5 / random.numpy.chisquare(freedom)).astype(np.float32))
        frequencies = random.normal(u.shape[1], count) * spread
        phases = random.uniform(count, high=2 * math.pi)
        sizes = torch.where(random.tensor(freedom == 5), self.smooth / 0.75, self.rough / 0.25)
        curved = torch.addmm(phases, u, frequencies).cos_() * (2 * sizes / count).sqrt().float()
        straight = [self.constant.sqrt().expand(len(x), 1), x * self._weighted_slopes.sqrt()]
        return torch.cat([torch.cat(straight, 1).float(), curved], 1)

    def penalty(self) -> Tensor:
        """Less the log prior: an input's scale is near the others', and all else is vague."""
        sizes, scales = self._logs
        usual = scales.mean(1, keepdim=True)
        return (scales - usual).square().sum() / 2 + (
            usual.square().sum() + sizes.square().sum()
        ) / 50

    @property
    def _weighted_slopes(self) -> Tensor:
        return self.linear * self.slopes.square()


def squared_distances(a: Tensor, b: Tensor, products: Tensor) -> Tensor:
    return a.square().sum(-1)[..., None] + b.square().sum(-1)[..., None, :] - 2 * products


def positive(logs: Tensor) -> Tensor:
    return logs.clamp(-2 * LARGEST_LOG, LARGEST_LOG).exp()


def root(covariance: Tensor) -> Tensor:
    """Cholesky's factor, with a floor under the diagonal that outweighs rounding."""
    diagonal = covariance.diagonal(dim1=-2, dim2=-1).detach()
    factor: Tensor = torch.linalg.cholesky(covariance + (1e-10 * diagonal).diag_embed())
    return factor


def whitened(factor: Tensor, values: Tensor) -> Tensor:
    solved: Tensor = torch.linalg.solve_triangular(factor, values, upper=False)
    return solved


def log_size(factor: Tensor) -> Tensor:
    """Half the log determinant of the covariance."""
    return factor.diagonal(dim1=-2, dim2=-1).log().sum(-1)


def minimised(loss: Callable[[Weights], Tensor], start: Weights, steps: int) -> Weights:
    layout = Layout(start)
    flat = layout.flatten(start).requires_grad_()
    optimizer = torch.optim.LBFGS([flat], max_iter=steps, line_search_fn="strong_wolfe")

    best, least = flat.detach().clone(), math.inf

    def closure() -> Tensor:
        nonlocal best, least
        optimizer.zero_grad()
        try:
            value = loss(layout.unflatten(flat))
        except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
            value = flat.new_tensor(math.nan)
        if not value.isfinite():  # Too long a step: make the line search turn back.
            value = 1e9 + flat.square().sum()
        elif value.item() < least:  # Where the loss has no floor, the search can end on NaN.
            best, least = flat.detach().clone(), value.item()
        value.backward()
        return value

    optimizer.step(closure)
    return layout.unflatten(best)
