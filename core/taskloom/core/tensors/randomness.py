"""Explicit, independent random streams. Nothing in the core touches a global generator."""

import zlib
from typing import Any

import numpy as np
import torch
from torch import Tensor

from taskloom.spec.tasks import Array

CPU = torch.device("cpu")


class Random:
    """The stream `name` of `seed`. It draws on the host, so every device sees the same numbers."""

    def __init__(self, seed: int, name: str = "", device: torch.device = CPU) -> None:
        self.numpy = np.random.default_rng([seed, zlib.crc32(name.encode())])
        self.device = device

    def normal(self, *shape: int) -> Tensor:
        return self.tensor(self.numpy.standard_normal(shape, dtype=np.float32))

    def uniform(self, *shape: int, low: float = 0.0, high: float = 1.0) -> Tensor:
        return self.tensor(self.numpy.random(shape, dtype=np.float32) * (high - low) + low)

    def beta(self, a: float, b: float, *shape: int) -> Tensor:
        return self.tensor(self.numpy.beta(a, b, shape).astype(np.float32))

    def integers(self, high: int, *shape: int) -> Tensor:
        return self.tensor(self.numpy.integers(high, size=shape))

    def permutations(self, size: int, *shape: int) -> Tensor:
        """`[*shape, size]`: independent orderings of `range(size)`."""
        ordered = np.broadcast_to(np.arange(size), (*shape, size))
        return self.tensor(self.numpy.permuted(ordered, axis=-1))

    def tensor(self, array: Array) -> Tensor:
        # A blocking copy would also wait for all the work that a GPU has queued.
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    @property
    def state(self) -> dict[str, Any]:
        return dict(self.numpy.bit_generator.state)

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        self.numpy.bit_generator.state = state
