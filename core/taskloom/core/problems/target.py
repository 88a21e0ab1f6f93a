"""A numeric target between the user's units and a learner's."""

import math
from dataclasses import dataclass

import numpy as np
lazy import torch
lazy from torch import Tensor

from taskloom.spec.data import TargetScale
from taskloom.spec.tasks import Array

WIDE_RATIO = 100
WIDE_QUANTILES = (0.01, 0.99)
BELOW_SMALLEST = 100
"""How far the log scale reaches under a target that was never zero."""
LARGEST_POWER = 200


def spans_decades(y: Array) -> bool:
    if y.min() < 0 or y.max() == 0:
        return False
    low, high = np.quantile(y[y > 0], WIDE_QUANTILES)
    return bool(high >= WIDE_RATIO * low)


@dataclass(frozen=True)
class Target:
    """Warped to a log scale if it has a `knee`, and then standardised."""

    centre: float = 0.0
    spread: float = 1.0
    lowest: float = -math.inf
    """Generated targets stay above this."""
    knee: float = 0.0
    """Around zero, the log scale gives way to a linear one within this distance."""
    floor: float = -math.inf
    """Predictions and their bounds stay above this."""
    largest: float = math.inf
    """Of the training targets."""

    @classmethod
    def fit(cls, y: Tensor, target_scale: TargetScale, *, scale: bool) -> Target:
        """`auto` is linear, for a target that is known never to be negative."""
        knee = 0.0
        if target_scale == "log":
            smallest = float(y[y > 0].min()) if y.max() > 0 else 1.0
            knee = smallest / BELOW_SMALLEST if y.min() > 0 else smallest
        warped = cls(knee=knee).warped(y).numpy()
        centre, spread = (warped.mean(), warped.std() if np.ptp(warped) else 1) if scale else (0, 1)
        lowest = 0.0 if y.min() >= 0 else -math.inf
        floor = -math.inf if target_scale == "linear" else 0.0
        return cls(float(centre), float(spread), lowest, knee, floor, float(y.max()))

    def warped(self, y: Tensor) -> Tensor:
        return torch.asinh(y / self.knee) if self.knee else y

    def unwarped(self, warped: Tensor) -> Tensor:
        return (
            warped.clamp(-LARGEST_POWER, LARGEST_POWER).sinh() * self.knee if self.knee else warped
        )

    def slope(self, y: Tensor) -> Tensor:
        """The user's units in one warped unit, at `y`."""
        return (y.square() + self.knee**2).sqrt() if self.knee else torch.ones_like(y)

    def scaled(self, y: Tensor) -> Tensor:
        return (self.warped(y) - self.centre) / self.spread

    def unscaled(self, scaled: Tensor) -> Tensor:
        return self.unwarped(scaled.double() * self.spread + self.centre)
