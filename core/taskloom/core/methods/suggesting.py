"""Which candidates to measure next.

The problem says how much a row promises. In a batch, a row keeps only the share of that which its
likeness to the rows already chosen leaves open (local penalisation: González et al. 2016).
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from taskloom.core.data.overlap import row_hashes
from taskloom.core.episodes.coding import Coding
from taskloom.core.methods.kernel_head import Inputs, input_kernels, thinned
from taskloom.core.tensors.batch import network_input
from taskloom.core.tensors.predictive import Predictor, Questions
from taskloom.core.tensors.randomness import Random
from taskloom.spec.errors import InputError
from taskloom.spec.results import Goal
from taskloom.spec.tasks import Array

BEST, OTHERS = 512, 1024
"""The shortlist. The best rows may all be alike, so a batch also draws on a sample of the rest."""


class Shortlist(NamedTuple):
    rows: Array
    x: Array
    promise: Array
    lot: Array
    """Random, so that the lowest are an even sample of all the candidates."""


@dataclass(frozen=True)
class Adviser:
    """A calibrated predictor, with what has been measured: `x[S, ...]` and `y[S, C]`."""

    predictor: Predictor
    coding: Coding
    goal: Goal
    x: Tensor
    y: Tensor
    avoids_support: bool
    """For a predictor whose doubt is the same near the support as far from it."""

    def choose(self, candidates: Iterable[Array], count: int) -> list[int]:
        """Best first. Only the shortlist and one piece of `candidates` are held at a time."""
        short, chosen = self._shortlist(candidates, count), list[int]()
        inputs, is_repeat = self._inputs(short.x), self._repeats(short.x)
        kept, turn = np.zeros(len(short.x)), is_repeat.astype(int)
        for _ in range(count):
            chosen.append(pick := np.lexsort((-short.promise - kept, turn))[0])
            kept = np.minimum(kept, _unlikeness(inputs, self._inputs(short.x[[pick]])))
            turn[pick] = 2  # After even the repeats.
        return list(short.rows[chosen].tolist())

    def _shortlist(self, candidates: Iterable[Array], count: int) -> Shortlist:
        random, seen, short = Random(0, "shortlist").numpy, 0, list[Shortlist]()
        for x in candidates:
            piece = Shortlist(seen + np.arange(len(x)), x, self._promise(x), random.random(len(x)))
            both = Shortlist(*map(np.concatenate, zip(*short, piece, strict=True)))
            best = np.lexsort((-both.promise, self._repeats(both.x)))[: BEST + count]
            kept = np.union1d(best, both.lot.argsort()[:OTHERS])
            seen, short = seen + len(x), [Shortlist(*(each[kept] for each in both))]
        return short[0]

    def _repeats(self, x: Array) -> Array:
        """Whether each row is measured already, or is the same as an earlier one."""
        hashes = row_hashes(np.concatenate([self.x.numpy(), x]))
        is_repeat = np.ones(len(hashes), bool)
        is_repeat[np.unique(hashes, return_index=True)[1]] = False
        return is_repeat[len(self.x) :]

    def _promise(self, x: Array) -> Array:
        predicted = self.predictor(Questions.of_one_task(self.x, self.y, torch.tensor(x)))
        promise = self.coding.problem.promise(predicted, self.y, self.goal)[0].numpy()
        if np.isnan(promise).any():
            raise InputError("its values are too far from the training data to adapt to", "support")
        if self.avoids_support and len(self.x):
            promise += _unlikeness(self._inputs(x), self._inputs(thinned(self.x[None])[0].numpy()))
        return promise

    def _inputs(self, x: Array) -> Inputs:
        scaling = self.coding.scaling
        return Inputs.of(network_input(scaling.inputs(x)).flatten(1)[None], scaling.schema.slots)


def _unlikeness(rows: Inputs, others: Inputs) -> Array:
    """`[N]`: the log of the share of a row's variance that the likest of `others` leaves."""
    likeness = input_kernels(rows, others)[0, ..., -1].amax(1)
    return (1 - likeness.square()).clamp_min(1e-9).log().numpy()
