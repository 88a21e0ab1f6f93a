"""Stand-ins that loader workers can import and unpickle."""

import numpy as np
from torch.utils.data import IterableDataset

from taskloom.sdk import Tasks
from taskloom.spec.data import Schema
from taskloom.spec.results import UpsamplerInfo


class Negative:
    """Generates inputs below zero, where real ones are above."""

    def __init__(self, ways=None, needs_patch=False):
        self.info = UpsamplerInfo(
            kind="function",
            example=Schema(problem="classification" if ways else "regression", shape=[1]),
            ways=ways,
            shots=2,
            queries=3,
            fixed_size=False,
            needs_patch=needs_patch,
            holds_examples=False,
            description="",
        )

    def upsample(self, patch, count, seed, *, shots=None, queries=None, stray=1.0):
        random, arrays = np.random.default_rng(seed), []
        for size in (shots or self.info.shots, queries or self.info.queries):
            y = np.tile(np.arange(self.info.ways or 1).repeat(size), (count, 1))
            arrays += [-1 - random.random((*y.shape, 1)), y]
        return Tasks(*arrays)


class Wrapped(IterableDataset):
    def __init__(self, stream):
        self.stream = stream

    def __iter__(self):
        return iter(self.stream)
