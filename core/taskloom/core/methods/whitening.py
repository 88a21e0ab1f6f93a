"""Whitening by the covariance within classes, shrunk towards its diagonal.

It is kept as a few axes, so that it costs little even where examples have thousands of values.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from taskloom.core.episodes.source import Episodes
from taskloom.core.tensors.batch import network_input
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights

MOST_CLASSES, MOST_AXES = 200, 256
MOST_ROWS, MOST_WIDE_ROWS = 20_000, 1000
LEAST_SPREAD = 0.05
"""Of an input within classes, as a share of its spread over all of them."""


@dataclass(frozen=True)
class Spread:
    """How examples vary around their class's mean."""

    centre: Tensor
    scale: Tensor
    """`[D]`: one over each input's standard deviation."""
    axes: Tensor
    """`[D, K]`: the principal axes of the inputs' correlations."""
    variances: Tensor

    @classmethod
    def of(cls, classes: Episodes, inputs: int, random: Random) -> Spread:
        count = min(MOST_CLASSES, len(classes.clusters))
        rows = MOST_ROWS if inputs <= MOST_WIDE_ROWS else MOST_WIDE_ROWS
        seen = classes.whole(count, rows // count, random)
        x, unit = network_input(seen.x).flatten(1), random.tensor(seen.unit)
        means = x.new_zeros(count, inputs).index_add_(0, unit, x) / unit.bincount()[:, None]
        within = (x - means[unit]) / max(1, len(x) - count) ** 0.5
        spread = within.norm(dim=0).maximum(LEAST_SPREAD * x.std(0))
        scale = torch.where(spread > 0, 1 / spread, 0)
        return cls(x.mean(0), scale, *_principal(within * scale))

    @classmethod
    def in_one_unit(cls, centre: Tensor, within: Tensor, axes: int) -> Spread:
        """For inputs that share a scale. `within[N, D]` are examples less their class's mean."""
        scale = 1 / within.norm().clamp_min(1e-6)
        return cls(centre, scale.repeat(len(centre)), *_principal(within * scale, axes))

    def whitening(self, shrinkage: float) -> Weights:
        """Each axis shrinks by `gains`, relative to directions in which no variation was seen."""
        gains = (1 + self.variances * (1 - shrinkage) / shrinkage).rsqrt()
        return {"centre": self.centre, "scale": self.scale, "axes": self.axes, "gains": gains}


def whitened(weights: Weights, x: Tensor) -> Tensor:
    """`[..., D]` to the same."""
    x, axes = (x - weights["centre"]) * weights["scale"], weights["axes"]
    return x + (x @ axes * (weights["gains"] - 1)) @ axes.T


def _principal(x: Tensor, axes: int = MOST_AXES) -> tuple[Tensor, Tensor]:
    """The leading eigenvectors and eigenvalues of `x.T @ x`, from the smaller Gram matrix."""
    is_wide = x.shape[1] > len(x)
    values, vectors = torch.linalg.eigh((x @ x.T if is_wide else x.T @ x).double())
    values, vectors = values[-axes:].clamp_min(0).to(x), vectors[:, -axes:].to(x)
    return torch.nn.functional.normalize(x.T @ vectors, dim=0) if is_wide else vectors, values
