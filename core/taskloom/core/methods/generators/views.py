"""Random views of pictures `[N, H, W, C]`, each unlike the others, that keep what they show."""

import torch
from torch import Tensor

from taskloom.core.methods.generators import warps
from taskloom.core.tensors.randomness import Random

SKEW, SHIFT = 0.06, 0.05
"""Where a picture spans -1 to 1."""
HUE = 0.5
"""Radians, at a strength of 1."""


def crop_knots(count: int, least: float, most: float, random: Random) -> Tensor:
    """For `warps.warped`: slightly skewed boxes, with sides between these shares of a picture's."""
    side = random.uniform(count, 1, 1, low=least, high=most)
    knots = side * warps.resting_knots(random.device)
    place = ((1 - side).abs() + SHIFT) * random.uniform(count, 1, 2, low=-1)
    return knots + knots @ (SKEW * random.normal(count, 2, 2)) + place


def relit(images: Tensor, strength: float, random: Random, grey: float = 0.0) -> Tensor:
    """Brightness, contrast and saturation change by up to `strength`. A share `grey` has none."""
    count, colours = len(images), images.shape[-1]
    changes = random.uniform(4, count, 1, 1, low=-strength, high=strength)
    brightness, contrast, saturation = 1 + changes[:3]
    matrix = torch.eye(colours, device=images.device)
    if colours == 3:
        saturation = saturation * (random.uniform(count, 1, 1) >= grey)
        matrix = (warps.hue_rotation(HUE * changes[3].flatten()) - 1 / 3) * saturation + 1 / 3
    mean = images.mean((1, 2, 3))[:, None, None]
    shift = brightness * (mean * (1 - contrast) + 1) - 1
    return warps.recoloured(images, brightness * contrast * matrix, shift)
