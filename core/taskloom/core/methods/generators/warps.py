"""Differentiable changes to images `[N, H, W, C]` with values from -1 to 1."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

KNOTS = 4


def resting_knots(device: torch.device) -> Tensor:
    """`[KNOTS**2, 2]`: an even lattice of (x, y) over the image."""
    side = torch.linspace(-1, 1, KNOTS, device=device)
    return torch.stack(torch.meshgrid(side, side, indexing="xy"), -1).view(-1, 2)


def warped(images: Tensor, knots: Tensor, size: tuple[int, ...] | None = None) -> Tensor:
    """Resample so that each lattice point shows what was at `knots[N, KNOTS**2, 2]`."""
    count, (height, width) = len(images), size or images.shape[1:3]
    grid = knots.mT.flatten(0, 1) @ _interpolation(height, width, knots.device).to(knots)
    grid = grid.view(count, 2, height, width).permute(0, 2, 3, 1)
    planes = images.permute(0, 3, 1, 2)
    moved = functional.grid_sample(planes, grid, padding_mode="border", align_corners=True)
    return moved.permute(0, 2, 3, 1)


def turn_and_mirror(quarters: Tensor, mirrored: Tensor) -> Tensor:
    """`[..., 2, 2]`"""
    angle, sign = quarters * (torch.pi / 2), 1 - 2.0 * mirrored
    cos, sin = angle.cos().round(), angle.sin().round()
    return torch.stack([cos * sign, -sin, sin * sign, cos], -1).view(*angle.shape, 2, 2)


def hue_rotation(angle: Tensor) -> Tensor:
    """`[..., 3, 3]`: a rotation of RGB about the grey axis."""
    angle, identity = angle[..., None, None], torch.eye(3, device=angle.device)
    cross = (identity.roll(1, 0) - identity.roll(1, 1)).div(3**0.5)
    return (angle.cos() * (identity - 1 / 3) + angle.sin() * cross).add(1 / 3)


def recoloured(images: Tensor, matrix: Tensor, shift: Tensor) -> Tensor:
    """By `matrix[N, C, C]` and `shift[N, C, 1]`."""
    planes = images.permute(0, 3, 1, 2)
    changed = torch.baddbmm(shift, matrix, planes.flatten(2)).clamp(-1, 1)
    return changed.view_as(planes).permute(0, 2, 3, 1)


def thumbnails(images: Tensor, side: int) -> Tensor:
    """`[N, C, side, side]`"""
    return functional.adaptive_avg_pool2d(images.permute(0, 3, 1, 2), side)


@lru_cache(8)
@torch.inference_mode(False)
def _interpolation(height: int, width: int, device: torch.device) -> Tensor:
    """`[KNOTS**2, pixels]`: each knot's share in each pixel."""
    basis = torch.eye(KNOTS**2).view(-1, 1, KNOTS, KNOTS)
    shares = functional.interpolate(basis, (height, width), mode="bilinear", align_corners=True)
    return shares.flatten(1).to(device)
