"""The rectangles of CutMix (Yun et al. 2019)."""

import torch
from torch import Tensor

from taskloom.core.tensors.randomness import Random


def boxes(area: Tensor, images: Tensor, random: Random) -> Tensor:
    """Masks `[*area.shape, H, W, 1]` of that share of an image, less what falls off its edge."""

    def span(pixels: int) -> Tensor:
        places = (torch.arange(pixels, device=images.device) + 0.5) / pixels
        return (places - random.uniform(*area.shape, 1)).abs() < area.sqrt()[..., None] / 2

    height, width = images.shape[-3:-1]
    return span(height)[..., None, None] & span(width)[..., None, :, None]
