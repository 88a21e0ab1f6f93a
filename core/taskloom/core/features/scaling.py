"""Inputs between the user's units and the networks'. Fitted on training rows alone."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from taskloom.core.data.outliers import is_far
from taskloom.spec.data import Schema
from taskloom.spec.tasks import Array

SKEWED = 1.5
FITTED_VALUES = 4_000_000
FARTHEST = 1e4
UNDER_LOWEST_DOSE = 9
"""With the knee this many times below the lowest dose, zero lies one decade under it."""


@dataclass(frozen=True)
class Scaling:
    """Standardises numbers, some on a log scale, one-hots categories and fills gaps.

    Each array has an entry for each number or date column. Images need none: they stay bytes
    until `network_input`. Packed counts pass through.
    """

    schema: Schema
    knee: Array
    """Where the log scale sets in; 0 for a linear column."""
    centre: Array
    spread: Array
    """0 for a column that is constant in training: the networks never see it."""
    whole: Array
    lowest: Array
    """Generated values stay above this."""
    binary: Array
    origin: Array
    """From where the log scale counts: 0, or the median of a column with far values."""

    @classmethod
    def fit(cls, schema: Schema, x: Array, *, scale: bool = True) -> Scaling:
        numbers = _numbers(schema)
        stride = 1 + len(x) * len(numbers) // FITTED_VALUES
        columns = [_fit_column(x[:, at], schema.columns[at].scale, stride, scale) for at in numbers]
        knee, centre, spread, whole, lowest, binary, origin = np.reshape(columns, (-1, 7)).T
        return cls(schema, knee, centre, spread, whole > 0, lowest, binary > 0, origin)

    @classmethod
    def restored(cls, schema: Schema, tensors: dict[str, Tensor]) -> Scaling:
        tensors = {"origin": torch.zeros_like(tensors["knee"])} | tensors  # Older files have none.
        return cls(schema, *(tensors[field.name].numpy() for field in fields(cls)[1:]))

    def state(self) -> dict[str, Tensor]:
        return {field.name: torch.tensor(getattr(self, field.name)) for field in fields(self)[1:]}

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Of one scaled example."""
        if self.schema.is_image:
            return tuple(self.schema.shape)
        return (len(self._numbers) + sum(map(len, self._categories.values())) + self.schema.slots,)

    def place_of(self, name: str) -> int:
        """Of a number or date column, among the scaled inputs."""
        return [self.schema.columns[index].name for index in self._numbers].index(name)

    def inputs(self, x: Array) -> Tensor:
        """`[..., inputs]` to float32 `[..., features]`; images stay bytes."""
        if self.schema.is_image:
            return torch.from_numpy(np.require(x, np.uint8, ["C", "W"]))
        numbers = x[..., self._numbers].astype(np.float64) - self.origin
        numbers[..., self._logged] = _log(numbers[..., self._logged], self.knee[self._logged])
        numbers = (numbers - self.centre) / np.where(self.spread > 0, self.spread, np.inf)
        parts = [np.where(np.isnan(numbers), 0.0, numbers.clip(-FARTHEST, FARTHEST))]
        parts += [x[..., [index]] == codes for index, codes in self._categories.items()]
        if self.schema.slots:
            parts.append(x[..., -self.schema.slots :])
        return torch.from_numpy(np.concatenate(parts, -1, dtype=np.float32))

    def user_inputs(self, x: Tensor) -> Array:
        """The inverse of `inputs` and `network_input`, rounded to values the column can hold."""
        if self.schema.is_image:
            return (x * 127.5 + 127.5).round().clamp(0, 255).byte().cpu().numpy()
        scaled, start = x.cpu().numpy(), len(self._numbers)
        numbers = scaled[..., :start].astype(np.float64)
        if self.binary.any():
            numbers[..., self.binary] = numbers[..., self.binary] > 0.5
        numbers = numbers * self.spread + self.centre
        if len(self._logged):
            numbers[..., self._logged] = _exp(numbers[..., self._logged], self.knee[self._logged])
        numbers += self.origin
        numbers = np.maximum(np.where(self.whole, numbers.round(), numbers), self.lowest)
        if not self._categories:
            return np.asarray(numbers)
        rows = np.empty((*scaled.shape[:-1], *self.schema.shape))
        rows[..., self._numbers] = numbers
        for index, codes in self._categories.items():
            rows[..., index] = codes[scaled[..., start : start + len(codes)].argmax(-1)]
            start += len(codes)
        return rows

    def admitting(self, x: Tensor) -> Scaling:
        """With no rounding or bound that would change the scaled inputs `x[N, features]`."""
        if not (self.whole | self.binary | np.isfinite(self.lowest)).any():
            return self
        never = np.zeros_like(self.whole)
        free = replace(self, whole=never, binary=never, lowest=np.full(len(never), -np.inf))
        kept = np.isclose(self.user_inputs(x), free.user_inputs(x), rtol=1e-4, atol=1e-3)
        fits = kept[:, self._numbers].all(0)
        lowest = np.where(fits, self.lowest, -np.inf)
        return replace(self, whole=self.whole & fits, binary=self.binary & fits, lowest=lowest)

    def user_change(self, x: Array, change: Tensor) -> Tensor:
        """How far the user's `x` moves for a small `change` of its scaled form, differentiably."""
        if self.schema.is_image:
            return change * 127.5
        distance = np.abs(x[..., self._numbers] - self.origin)
        slope = np.where(self.knee > 0, distance + self.knee, 1) * self.spread
        moved = change.new_zeros(x.shape)
        moved[..., self._numbers] = (
            change[..., : len(self._numbers)] * torch.from_numpy(slope).float()
        )
        return moved

    @cached_property
    def _numbers(self) -> list[int]:
        return _numbers(self.schema)

    @cached_property
    def _logged(self) -> Array:
        return np.flatnonzero(self.knee)

    @cached_property
    def _categories(self) -> dict[int, Array]:
        columns = enumerate(self.schema.columns)
        return {index: np.array(c.codes) for index, c in columns if c.kind == "category"}


def _numbers(schema: Schema) -> list[int]:
    return [index for index, column in enumerate(schema.columns) if column.kind != "category"]


def _log(x: Array, knee: Array | float) -> Array:
    return np.asarray(np.sign(x) * np.log1p(np.abs(x) / knee))


def _exp(x: Array, knee: Array) -> Array:
    return np.asarray(np.sign(x) * np.expm1(np.minimum(np.abs(x), 300)) * knee)


def _skew(x: Array) -> float:
    return float(np.mean(((x - x.mean()) / (x.std() or 1.0)) ** 3))


def _fit_column(values: Array, how: str, stride: int, scale: bool) -> tuple[float, ...]:
    """A column's entries in `Scaling`, from `knee` to `origin`."""
    if not scale:
        return 0, 0, 1, False, -np.inf, False, 0
    values = values[~np.isnan(values)].astype(np.float64)
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    whole = bool((values == values.round()).all())
    lowest = 0.0 if low >= 0 else -np.inf
    # Standardising a rare flag would turn it into an outlier.
    if ((values == low) | (values == high)).all():
        return 0, low, high - low, whole, lowest, True, 0
    knee = origin = 0.0
    if how == "log":
        knee = values[values > 0].min() / UNDER_LOWEST_DOSE
    elif how == "robust":
        usual = values[~is_far(values)]
        knee, origin = np.ptp(usual), float(np.median(usual))
    elif how == "auto" and low >= 0 and _skew(values[::stride]) > SKEWED:
        knee = 1.0 if whole else float(np.median(values[values > 0]))
    values = _log(values - origin, knee) if knee else values
    return knee, values.mean(), values.std(), whole, lowest, False, origin
