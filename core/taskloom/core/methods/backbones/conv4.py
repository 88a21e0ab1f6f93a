"""The four-block convolutional network of Vinyals et al. (2016), channels last.

A block is convolution, normalisation, ReLU and pooling. With the sign of the normalisation's gain
moved into the kernel, the middle two keep values in order, so they can follow the pooling and work
on a quarter of the values.
"""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional

from taskloom.core.methods.backbones import readout
from taskloom.core.methods.backbones.backbone import Backbone
from taskloom.core.methods.backbones.convolution import convolve, pool, pool_and_measure
from taskloom.core.methods.whitening import whitened
from taskloom.core.tensors.batch import ExampleBatch
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights
from taskloom.spec import methods

STAGES = 4
GROUPS = 4
EPSILON = 1e-5
PARTS = (".weight", "_norm.gain", "_norm.shift")
STATISTICS = "_norm.statistics"


class Conv4(Backbone):
    def __init__(self, spec: methods.Conv4, inputs: tuple[int, ...]) -> None:
        height, width, self.colours = inputs
        self.norm, self.readout, self.channels = spec.norm, spec.readout, spec.channels
        self.features = self.channels[-1] * (height // 2**STAGES) * (width // 2**STAGES)
        self.widest = height * width * spec.filters
        self.transductive = spec.norm == "transductive"

    def initial(self, random: Random) -> Weights:
        weights: Weights = {}
        for index, (inputs, filters) in enumerate(pairwise([self.colours, *self.channels])):
            bound = (9 * inputs) ** -0.5
            kernel = random.uniform(1, filters, 3, 3, inputs, low=-bound, high=bound)
            weights[f"stage{index}.weight"] = kernel
            weights[f"stage{index}_norm.gain"] = kernel.new_ones(1, filters)
            weights[f"stage{index}_norm.shift"] = kernel.new_zeros(1, filters)
        return weights

    def stage(self, index: int, weights: Weights, hidden: Tensor) -> Tensor:
        parts = [weights[f"stage{index}{part}"] for part in PARTS]
        is_shared = all(len(part) == 1 for part in parts)
        if self.norm == "batch" and is_shared and f"stage{index}{STATISTICS}" not in weights:
            return _batch_norm_block(hidden, *parts)
        return self._block(index, weights, hidden)[0]

    def statistics(
        self, weights: Weights, examples: ExampleBatch, *, mirrored: bool = False
    ) -> Weights:
        measured: Weights = {}
        x = examples.x
        for index in range(STAGES if self.norm == "batch" else 0):
            x, mean, variance = self._block(index, weights, x)
            measured[f"stage{index}{STATISTICS}"] = torch.cat([mean, variance]).flatten(1)
        if self.readout == "pooled":
            measured |= {readout.MIRRORED: x.new_ones(1)} if mirrored else {}
            measured |= readout.measure(self._pooled(weights | measured, examples.x), examples.y)
        return measured

    def __call__(
        self,
        weights: Weights,
        examples: ExampleBatch,
        after_stage: Callable[[int, Tensor], Tensor] | None = None,
    ) -> Tensor:
        if not (whitening := readout.whitening_in(weights)):
            return super().__call__(weights, examples, after_stage)
        return whitened(whitening, self._pooled(weights, examples.x))

    def _pooled(self, weights: Weights, x: Tensor) -> Tensor:
        def read(hidden: Tensor) -> Tensor:
            blocks = [hidden := self.stage(index, weights, hidden) for index in range(STAGES)]
            return readout.pooled(blocks)

        return read(x) + read(x.flip(3)) if readout.MIRRORED in weights else read(x)

    def _block(self, index: int, weights: Weights, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Also the mean and the variance by which it normalised."""
        kernels, gain, shift = (weights[f"stage{index}{part}"] for part in PARTS)
        gain, shift = gain[:, None], shift[:, None]
        sign = torch.ones_like(gain).copysign(gain.detach())
        convolved = convolve(x, kernels * sign.view(-1, self.channels[index], 1, 1, 1))
        if (fixed := weights.get(f"stage{index}{STATISTICS}")) is None:
            pooled, (means, squares) = pool_and_measure(convolved)
            mean = self._together(means * sign)
            variance = torch.addcmul(self._together(squares), mean, mean, value=-1).clamp_min(0)
        else:
            pooled, (mean, variance) = pool(convolved), fixed
        scale = gain * (variance + EPSILON).rsqrt()
        offset = torch.addcmul(shift, scale, mean, value=-1)
        offset, scale = (each[:, :, None, None] for each in (offset, scale * sign))
        return (pooled * scale).add_(offset).relu_(), mean, variance

    def _together(self, values: Tensor) -> Tensor:
        """Average `[T, N, C]` over whatever is normalised as one."""
        if self.norm != "group":
            return values.mean(1 if self.transductive else (0, 1), keepdim=True)
        groups: Tensor = values.unflatten(2, (GROUPS, -1))
        return groups.mean(3, keepdim=True).expand_as(groups).flatten(2)


def _batch_norm_block(x: Tensor, kernel: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    """Training shared weights needs one derivative, and for that torch's fused kernels win."""
    images = x.flatten(0, 1).permute(0, 3, 1, 2)
    hidden = functional.conv2d(images, kernel[0].permute(0, 3, 1, 2), padding=1)
    hidden = functional.batch_norm(hidden, None, None, gain[0], shift[0], True, eps=EPSILON)
    pooled: Tensor = functional.max_pool2d(hidden, 2).relu_().permute(0, 2, 3, 1)
    return pooled.view(*x.shape[:2], *pooled.shape[1:])
