from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from taskloom.core.tensors.batch import Blend, ExampleBatch
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights


class Backbone(ABC):
    """Stage `i` reads the weights named `stage<i>...` and gives channels on the last axis."""

    channels: list[int]
    """Of each stage's output."""
    features: int
    """Of the last stage's output, flattened."""
    widest: int
    """Values that one example takes at its largest."""
    transductive = False
    """Whether an example's features depend on the others in its task, even once trained."""

    @abstractmethod
    def initial(self, random: Random) -> Weights: ...

    @abstractmethod
    def stage(self, index: int, weights: Weights, hidden: Tensor) -> Tensor:
        """`[T, N, ...]` to `[T, N, ...]`."""

    def skip_gains(self, layer: str, random: Random) -> Weights:
        """Optional weights of that layer, starting at 1, on whatever passes it by."""
        return {}

    def statistics(
        self, weights: Weights, examples: ExampleBatch, *, mirrored: bool = False
    ) -> Weights:
        """Further weights for use after training, measured on examples of training tasks.

        `mirrored` says that a picture's mirror image is of the same class.
        """
        return {}

    def __call__(
        self,
        weights: Weights,
        examples: ExampleBatch,
        after_stage: Callable[[int, Tensor], Tensor] | None = None,
    ) -> Tensor:
        """Features `[T, N, F]`."""
        blend = examples.blend
        hidden = examples.x if blend is None else torch.cat([examples.x, blend.partner], 1)
        for index in range(len(self.channels)):
            hidden = self.stage(index, weights, _blended(hidden, blend, index))
            if after_stage is not None:
                hidden = after_stage(index, hidden)
        return _blended(hidden, blend, len(self.channels)).flatten(2)


def _blended(hidden: Tensor, blend: Blend | None, stage: int) -> Tensor:
    """Until the blend's stage, `hidden` holds the examples and then their partners."""
    if blend is None or stage != blend.stage:
        return hidden
    own, partner = hidden.chunk(2, 1)
    return own.lerp(partner, blend.weight.view(*own.shape[:2], *[1] * (own.ndim - 2)))
