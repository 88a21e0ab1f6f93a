"""How well scores put positives first, for many episodes at once. Ties count as in scikit-learn.

Each function takes `scores`, `positive` and `negative`, all `[..., N]`. A row may be neither.
"""

lazy import torch
lazy from torch import Tensor


def auroc(scores: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """`[...]`: the share of pairs in which the positive scores higher. 0.5 with no pair."""
    under = (_below(scores, negative) + _below(scores, negative, or_level=True)) / 2
    pairs = positive.sum(-1) * negative.sum(-1)
    return torch.where(pairs > 0, (under.double() * positive).sum(-1) / pairs, 0.5)


def delta_auprc(scores: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """`[...]`: average precision, less the share of positives."""
    hits, misses = (each.sum(-1, True) - _below(scores, each) for each in (positive, negative))
    precision = hits.double() / (hits + misses).clamp_min(1)
    positives = positive.sum(-1)
    return (precision * positive).sum(-1) / positives - positives / (positives + negative.sum(-1))


def _below(scores: Tensor, counted: Tensor, *, or_level: bool = False) -> Tensor:
    """For each row, how many counted ones score less."""
    ordered = scores.where(counted, torch.inf).sort().values.contiguous()
    return torch.searchsorted(ordered, scores.contiguous(), right=or_level)
