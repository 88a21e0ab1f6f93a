"""Draws inputs like the training tasks' without keeping any of their rows.

A Gaussian copula over each column's quantiles. Flags that exclude one another, such as a one-hot
category, count as one column, so a drawn row never sets two of them.
"""

import torch
from torch import Tensor

from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights

QUANTILES = 256
FACTORS = 32


def fit_inputs(x: Tensor) -> Weights:
    """From `x[N, D]`."""
    column, code = _exclusive_flags(x)
    collapsed = x.new_zeros(len(x), int(column.max()) + 1)
    collapsed.index_add_(1, column, x * code.clamp_min(1))
    ordered, values = collapsed.T.sort().values.contiguous(), collapsed.T.contiguous()
    ranks = torch.searchsorted(ordered, values) + torch.searchsorted(ordered, values, right=True)
    scores = torch.special.ndtri(ranks.T / (2 * len(x)))
    scores = torch.nn.functional.normalize(scores - scores.mean(0), dim=0)
    _, strengths, axes = torch.linalg.svd(scores, full_matrices=False)
    loadings = (strengths[:, None] * axes)[:FACTORS]
    levels = (torch.arange(QUANTILES + 1, device=x.device) + 0.5) / (QUANTILES + 1)
    return {
        "inputs.column": column,
        "inputs.code": code,
        "inputs.quantiles": ordered[:, (levels * len(x)).long()].T.contiguous(),
        "inputs.discrete": ((ordered.diff() != 0).sum(1) < QUANTILES // 4).index_fill(
            0, column[code > 0], True
        ),
        "inputs.loadings": loadings,
        "inputs.own": (1 - loadings.square().sum(0)).clamp_min(0).sqrt(),
    }


def draw_inputs(fitted: Weights, count: int, random: Random) -> Tensor:
    """`[count, D]`"""
    loadings, quantiles = fitted["inputs.loadings"], fitted["inputs.quantiles"]
    shared = random.normal(count, len(loadings)) @ loadings
    scores = shared + fitted["inputs.own"] * random.normal(*shared.shape)
    position = (torch.special.ndtr(scores) * QUANTILES).clamp_max(QUANTILES - 1e-3)
    below, between = position.long(), position.frac()
    between = torch.where(fitted["inputs.discrete"], between.round(), between)
    collapsed = quantiles.gather(0, below).lerp(quantiles.gather(0, below + 1), between)
    x, code = collapsed[:, fitted["inputs.column"]], fitted["inputs.code"]
    return torch.where(code > 0, (x == code).to(x.dtype), x)


def _exclusive_flags(x: Tensor) -> tuple[Tensor, Tensor]:
    """Each input's collapsed column, and for a flag its code there, counted from 1."""
    columns, codes, taken = [-1], [0], torch.zeros_like(x[:, 0])
    for values in x.T:
        is_flag = bool(((values == 0) | (values == 1)).all())
        joins = is_flag and codes[-1] > 0 and not bool((taken * values).any())
        taken = taken + values if joins else values
        columns.append(columns[-1] + (not joins))
        codes.append(codes[-1] + 1 if joins else int(is_flag))
    return torch.tensor(columns[1:], device=x.device), torch.tensor(codes[1:], device=x.device)
