"""The attention network of `residual`, without the work that its literal form repeats.

A residual `memory - x` is encoded. The decoder reads that feature, the set feature (the largest
over the class's examples) and a noise channel, and gives an attention logit for each value.
"""

from functools import partial
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights

ENCODER = (32, 64)
DECODER = (2 * ENCODER[-1] + 1, 64, 32)
PIXELS_AT_ONCE = 2**17
PIXELS_KEPT = 2**21
"""Past this, about a gigabyte, the backward pass recomputes activations class by class."""


def new_attention(colours: int, side: int, bias: float, random: Random) -> Weights:
    """Convolutions of `side x side`, drawn as `torch.nn.Conv2d` draws them."""
    weights: Weights = {}
    for name, widths in (("encoder", (colours, *ENCODER)), ("decoder", (*DECODER, colours))):
        for index, (inputs, outputs) in enumerate(pairwise(widths)):
            bound = (inputs * side**2) ** -0.5
            kernel = random.uniform(outputs, inputs, side, side, low=-bound, high=bound)
            weights[f"{name}{index}.weight"] = kernel
            if name == "encoder":
                weights[f"{name}{index}.bias"] = random.uniform(outputs, low=-bound, high=bound)
    return weights | {"decoder.bias": torch.full((colours,), bias, device=random.device)}


class Attention:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        # The decoder has no nonlinearity, so it is one wide convolution, and one for each part
        # of its input.
        kernel = weights["decoder2.weight"]
        for name in ("decoder1.weight", "decoder0.weight"):
            kernel = functional.conv_transpose2d(kernel, weights[name])
        self.own, self.pooled, self.noise = kernel.split(ENCODER[-1], 1)

    def __call__(self, x: Tensor, memory: Tensor, noise: Tensor) -> Tensor:
        """What to add to `x[classes, N, H, W, C]`: `[classes, R, N, H, W, C]`.

        `memory` is `[classes, K, H, W, C]` and `noise` is `[classes, R]`.
        """
        examples = max(1, PIXELS_AT_ONCE // memory[0, ..., 0].numel())
        classes = max(1, examples // x.shape[1])
        groups = zip(x.split(classes), memory.split(classes), noise.split(classes), strict=True)
        residuals = self._residuals
        if torch.is_grad_enabled() and x.shape[1] * memory[..., 0].numel() > PIXELS_KEPT:
            residuals = partial(checkpoint, residuals, use_reentrant=False)
        return torch.cat([residuals(*group, examples) for group in groups])

    def _residuals(self, x: Tensor, memory: Tensor, noise: Tensor, examples: int) -> Tensor:
        weights = self.weights
        first, second = weights["encoder0.weight"], weights["encoder1.weight"]
        # conv(memory - x) is conv(memory) - conv(x).
        remembered = _convolve(memory, first, weights["encoder0.bias"])[:, None]
        own, pooled = [], None
        for piece in x.split(examples, 1):
            hidden = (remembered - _convolve(piece, first)[:, :, None]).relu_()
            features = _convolve(hidden, second, weights["encoder1.bias"]).relu()
            own.append(_narrow(features, self.own))
            largest = features.amax(1, keepdim=True)
            pooled = largest if pooled is None else pooled.maximum(largest)
        assert pooled is not None
        logits = torch.cat(own, 1) + _narrow(pooled, self.pooled) + weights["decoder.bias"]
        unit = _convolve(torch.ones_like(x[0, :1, ..., :1]), self.noise)
        # The noise moves all K logits alike, so it only sets how much of `x` is kept.
        towards = (logits.softmax(2) * memory[:, None]).sum(2) - x
        share = logits.logsumexp(2)[:, None] + noise[..., None, None, None, None] * unit
        return share.sigmoid() * towards[:, None]


def _convolve(x: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
    """Over `[..., H, W, C]`, keeping the size."""
    padding = [side // 2 for side in kernel.shape[2:]]
    images = functional.conv2d(x.flatten(0, -4).permute(0, 3, 1, 2), kernel, bias, padding=padding)
    return torch.unflatten(images.permute(0, 2, 3, 1), 0, x.shape[:-3])


def _narrow(x: Tensor, kernel: Tensor) -> Tensor:
    """`_convolve` to a few channels. They would not fill a vector, so rows count as channels."""
    outputs, _, side, _ = kernel.shape
    rows = _convolve(x, kernel.permute(2, 0, 1, 3).flatten(0, 1)[:, :, None])
    rows = functional.pad(rows, (0, 0, 0, 0, side // 2, side // 2))
    height = x.shape[-3]
    parts = enumerate(rows.split(outputs, -1))
    return torch.stack([part.narrow(-3, row, height) for row, part in parts]).sum(0)
