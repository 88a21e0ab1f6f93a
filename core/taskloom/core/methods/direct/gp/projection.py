"""Fewer inputs for a wide table: a scale for each of thousands could not be learned."""

import torch
from torch import Tensor

from taskloom.core.episodes.source import WholeUnits
from taskloom.core.tensors.linear_algebra import cosine
from taskloom.core.tensors.weights import Weights

MOST_INPUTS = 100
TELLING, VARIED = 32, 32
MOST_ROWS = 2000


def projection(seen: WholeUnits) -> Weights:
    """None for a narrow table. Else the inputs that tell most, and the axes that vary most."""
    inputs, stride = seen.x.shape[1], -(-len(seen.x) // MOST_ROWS)
    if inputs <= MOST_INPUTS:
        return {}
    x = seen.x[::stride].double()
    _, strengths, axes = torch.linalg.svd(x - x.mean(0), full_matrices=False)
    varied = axes[:VARIED].T * len(x) ** 0.5 / strengths[0].clamp_min(1e-9)
    telling = torch.eye(inputs).to(x)[:, _relevance(seen).topk(TELLING).indices]
    return {"axes": torch.cat([telling, varied], 1)}


def projected(weights: Weights, x: Tensor) -> Tensor:
    return x.double() @ weights["axes"] if "axes" in weights else x.double()


def _relevance(seen: WholeUnits) -> Tensor:
    """Each input's squared correlation with the target within tasks, whatever its sign in each."""
    sizes = torch.from_numpy(seen.unit).bincount().tolist()
    total = seen.x.new_zeros(seen.x.shape[1])
    for x, y in zip(seen.x.split(sizes), seen.y.split(sizes), strict=True):
        total += len(x) * cosine((x - x.mean(0)).T, (y - y.mean()).T).square().squeeze(1)
    return total
