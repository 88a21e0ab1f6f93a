"""A numeric target between the user's units and a learner's."""

import math
from dataclasses import dataclass, replace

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
ROUNDING = 5e-7
PILE, LEAST_PILE = 0.02, 5
"""So large a share of the values, and so many, at their extreme show a bound."""
SHARES = (1.0, 100.0)
NEARLY = 0.9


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
    highest: float = math.inf
    """Generated targets stay under this."""
    whole: bool = False
    natural_knee: float = 0.0
    """The `knee` that suits the values, whichever scale was asked for."""

    @classmethod
    def fit(cls, y: Tensor, target_scale: TargetScale, *, scale: bool) -> Target:
        """`auto` is linear, for a target that is known never to be negative."""
        values, is_log = y.numpy(), target_scale == "log"
        smallest = float(y[y > 0].min()) if y.max() > 0 else 1.0
        knee = smallest / BELOW_SMALLEST if y.min() > 0 else smallest
        target = cls(
            lowest=_lowest(values),
            knee=knee if is_log else 0.0,
            floor=-math.inf if target_scale == "linear" else 0.0,
            largest=float(y.max()),
            highest=_highest(values),
            whole=bool((values == values.round()).all()),
            natural_knee=knee if is_log else _natural_knee(values, knee),
        )
        return target._standardising(y) if scale else target

    def natural(self, y: Tensor) -> Target:
        """The scale on which the training targets `y` are most like a Gaussian's."""
        return replace(self, knee=self.natural_knee)._standardising(y)

    def admitting(self, y: Tensor) -> Target:
        """With no bound or rounding that would change `y`, which has been through float32."""
        slack = ROUNDING * ((self.warped(y) - self.centre).abs() * self.slope(y) + y.abs())
        breaks = torch.stack([y + slack < self.lowest, y - slack > self.highest])
        is_under, is_over = breaks.flatten(1).any(1).tolist()
        return replace(
            self,
            lowest=-math.inf if is_under else self.lowest,
            highest=math.inf if is_over else self.highest,
            whole=self.whole and bool(((y - y.round()).abs() <= slack).all()),
        )

    def bounded(self, y: Array) -> Array:
        return np.asarray(np.clip(y.round() if self.whole else y, self.lowest, self.highest))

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

    def _standardising(self, y: Tensor) -> Target:
        warped = self.warped(y).cpu().numpy()
        spread = float(warped.std()) if np.ptp(warped) else 1.0
        return replace(self, centre=float(warped.mean()), spread=spread)


def _natural_knee(y: Array, knee: float) -> float:
    if y.max() <= 0:
        return float(-y[y < 0].max()) if spans_decades(-y) else 0.0
    if y.min() < 0:  # A signal less its background dips just under zero.
        return float(-y.min()) if y.max() >= -WIDE_RATIO * y.min() else 0.0
    return knee if spans_decades(y) and math.isinf(_highest(y)) else 0.0


def _lowest(y: Array) -> float:
    if _is_piled(y, least := float(y.min())):
        return least
    if least > 0:
        return 1.0 if (y == y.round()).all() else least / BELOW_SMALLEST
    return 0.0 if least == 0 else -math.inf


def _highest(y: Array) -> float:
    """Values that reach nearly 1, or nearly 100, from under half of that are taken for shares."""
    if _is_piled(y, most := float(y.max())):
        return most
    if most <= 0:
        return 0.0
    is_wide = 0 <= y.min() < most / 2
    return next((top for top in SHARES if is_wide and NEARLY * top <= most <= top), math.inf)


def _is_piled(y: Array, extreme: float) -> bool:
    return bool(max(LEAST_PILE, PILE * y.size) <= (y == extreme).sum() < y.size)
