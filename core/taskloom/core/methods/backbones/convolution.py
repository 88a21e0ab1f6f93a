"""Convolution and pooling of `[T, N, H, W, C]` images, with cheap derivatives of any order.

Torch's own second derivatives of convolution, normalisation and pooling are generic, and several
times slower than the first-order kernels from which these are made.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

VALUES_IN_CACHE = 2**19


def convolve(images: Tensor, kernels: Tensor) -> Tensor:
    """Each task's images under its own `[filters, 3, 3, C]` kernel, or all under one."""
    grouped = images.flatten(0, 1).unflatten(0, (len(kernels), -1))
    return _convolution(grouped, kernels, None).view(*images.shape[:-1], -1)


def pool(images: Tensor) -> Tensor:
    """The largest value of each 2 x 2 square."""
    if images.requires_grad:
        return pool_and_measure(images)[0]
    # Much quicker than `max_pool2d`, which also finds where each maximum lies.
    height, width = (side // 2 * 2 for side in images.shape[2:4])
    rows = torch.maximum(images[:, :, 0:height:2], images[:, :, 1:height:2])
    return torch.maximum(rows[:, :, :, 0:width:2], rows[:, :, :, 1:width:2])


def pool_and_measure(images: Tensor) -> tuple[Tensor, Tensor]:
    """`pool(images)`, and `[2, T, N, C]`: each channel's mean and mean square before pooling."""
    if not images.requires_grad:
        return pool(images), _moments(images)
    return _pool_and_measure(images)


class _Convolution(torch.autograd.Function):
    """`sum(convolve(images, kernels) * outputs)` is linear in each of the three.

    This is its gradient for the one given as None, so its own gradients are the same function.
    """

    @staticmethod
    def forward(ctx: Any, *parts: Tensor | None) -> Tensor:
        ctx.save_for_backward(*parts)
        tasks = len(next(part for part in parts if part is not None))
        each = [[None] * tasks if part is None else part.permute(0, 1, 4, 2, 3) for part in parts]
        # On a CPU, one convolution a task is quicker than a grouped one.
        found = [_missing(*task).permute(0, 2, 3, 1) for task in zip(*each, strict=True)]
        return torch.stack(found) if tasks > 1 else found[0].contiguous().unsqueeze(0)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        parts = [gradient if part is None else part for part in ctx.saved_tensors]
        return tuple(
            _convolution(*parts[:index], None, *parts[index + 1 :]) if needed else None
            for index, needed in enumerate(ctx.needs_input_grad)
        )


_convolution: Callable[..., Tensor] = _Convolution.apply


def _missing(images: Any, kernel: Any, outputs: Any) -> Tensor:
    """For one task, with channels on the second axis."""
    if outputs is None:
        return functional.conv2d(images, kernel, padding=1)
    wanted = [images is None, kernel is None, False]
    if images is None:
        images = outputs.new_empty(len(outputs), *outputs.shape[2:], kernel.shape[1])
        images = images.permute(0, 3, 1, 2)
    else:
        kernel = outputs.new_empty(outputs.shape[1], 3, 3, images.shape[1]).permute(0, 3, 1, 2)
    ones, zeros = [1, 1], [0, 0]
    gradients: list[Tensor] = torch.ops.aten.convolution_backward.default(
        outputs, images, kernel, None, ones, ones, ones, False, zeros, 1, wanted
    )
    return gradients[wanted.index(True)]


class _PoolAndMeasure(torch.autograd.Function):
    """Together, both gradients fill one full-size tensor in two passes."""

    @staticmethod
    def forward(ctx: Any, images: Tensor) -> tuple[Tensor, Tensor]:
        planes = images.flatten(0, 1).permute(0, 3, 1, 2)
        found = functional.max_pool2d_with_indices(planes, (2, 2))
        pooled, places = (each.permute(0, 2, 3, 1).unflatten(0, images.shape[:2]) for each in found)
        ctx.save_for_backward(images, places.flatten(2, 3))
        return pooled, _moments(images)

    @staticmethod
    def backward(ctx: Any, of_pooled: Tensor, of_moments: Tensor) -> Tensor:
        images, places = ctx.saved_tensors
        pixels = images.flatten(2, 3)
        of_mean, of_square = (of_moments / pixels.shape[2]).unsqueeze(3)
        gradient = torch.addcmul(of_mean, pixels, 2 * of_square)
        return gradient.scatter_add_(2, places, of_pooled.flatten(2, 3)).view_as(images)


_pool_and_measure: Callable[[Tensor], tuple[Tensor, Tensor]] = _PoolAndMeasure.apply


def _moments(images: Tensor) -> Tensor:
    pixels = images.flatten(0, 1).flatten(1, 2)
    at_once = max(1, VALUES_IN_CACHE // pixels[0].numel()) if images.is_cpu else len(pixels)
    sums = [torch.stack([part.sum(1), (part * part).sum(1)]) for part in pixels.split(at_once)]
    return torch.cat(sums, 1).view(2, *images.shape[:2], -1) / pixels.shape[1]
