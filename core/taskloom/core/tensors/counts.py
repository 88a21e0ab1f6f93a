"""Long vectors of counts that are mostly zero, such as fingerprints, packed into a few slots.

A row of inputs ends in its slots. Each holds a place in the vector plus its count over `BASE`, or
is 0. That takes a sixteenth of the memory, and a network's first layer reads only what is there.
"""

from collections.abc import Mapping

import numpy as np
lazy import torch
lazy from torch import Tensor

from taskloom.spec.tasks import Array

PLACES, SLOTS, BASE = 2048, 128, 256
BESIDE_COUNTS = 0.3
"""In `expanded`, the other inputs' share of a row's squared length."""


def packed(counts: Mapping[int, int]) -> Array:
    """float32 `[SLOTS]`. Past that many, the lowest places are a sample that rows agree on."""
    slots = np.zeros(SLOTS, np.float32)
    kept = [place + min(counts[place], BASE - 1) / BASE for place in sorted(counts)[:SLOTS]]
    slots[: len(kept)] = kept
    return slots


def moved(slots: Array, places: int) -> Array:
    """So that the same count means something else in another column."""
    return np.asarray(np.where(slots > 0, (slots + places) % PLACES, 0))


def apart(x: Tensor, slots: int) -> tuple[Tensor, Tensor]:
    """The ordinary inputs, and the slots."""
    return x[..., : x.shape[-1] - slots], x[..., x.shape[-1] - slots :]


def places_and_roots(slots: Tensor) -> tuple[Tensor, Tensor]:
    """Square roots keep a long chain from outweighing the rest of a molecule."""
    return slots.long(), (slots.frac() * BASE).sqrt()


def unpacked(slots: Tensor) -> Tensor:
    """`[..., PLACES]`: the roots of the counts."""
    places, roots = places_and_roots(slots)
    return slots.new_zeros(*slots.shape[:-1], PLACES).scatter_add_(-1, places, roots)


def expanded(x: Tensor, slots: int) -> Tensor:
    """As ordinary inputs, whose mean square is about 1."""
    if not slots:
        return x
    plain, own = apart(x, slots)
    counts = torch.nn.functional.normalize(unpacked(own), dim=-1) * (1 - BESIDE_COUNTS) ** 0.5
    both = torch.cat([plain * (BESIDE_COUNTS / plain.shape[-1]) ** 0.5, counts], -1)
    return both.mul_(both.shape[-1] ** 0.5)


def tanimoto(first: Tensor, second: Tensor) -> Tensor:
    """`[T, N, M]`, for `unpacked` counts: their product over that of their union."""
    shared = first @ second.mT
    own, other = (torch.linalg.vector_norm(each, dim=-1).square() for each in (first, second))
    union: Tensor = own[..., None] + other[..., None, :] - shared
    return shared / union.clamp_min(1e-6)
