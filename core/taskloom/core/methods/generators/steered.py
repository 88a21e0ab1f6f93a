"""Generators that decode a random code, which a small adversarial network may shift."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.generators.generator import TaskGenerator
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.emd import emd
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.core.tensors.weights import Weights, network, new_network

WIDTH = 32
Steer = Callable[[Tensor, Tensor], Tensor]


class Steered(TaskGenerator):
    """The EMD is taken between shifted and unshifted codes.

    An EMD to a dozen real tasks is smallest for copies of them. The unshifted codes stand for the
    whole fitted distribution, so staying near them costs no variety.
    """

    learns_from_emd = False
    lr = 1e-2
    proposals: int
    """Tasks that the learner judges for each update."""

    @property
    @abstractmethod
    def steering_widths(self) -> tuple[int, int]:
        """Of a code, and of the description of the task or class that it will change."""

    @abstractmethod
    def decode(
        self,
        steer: Steer,
        patch: TaskBatch | None,
        count: int,
        size: Size,
        stray: float,
        random: Random,
    ) -> TaskBatch:
        """Generate, passing standard normal codes once through `steer(codes, descriptions)`."""

    def initial(self, random: Random) -> Weights:
        code, description = self.steering_widths
        return new_network("steer", [code + description, WIDTH, code], random, gain=0.0)

    def generate(
        self,
        weights: Weights,
        patch: TaskBatch | None,
        count: int,
        size: Size,
        stray: float,
        random: Random,
    ) -> TaskBatch:
        return self.decode(partial(_shifted, weights), patch, count, size, stray, random)

    def propose(
        self, weights: Weights, train: Episodes, random: Random
    ) -> tuple[TaskBatch, Tensor]:
        distances = []

        def steer(codes: Tensor, descriptions: Tensor) -> Tensor:
            shifted = _shifted(weights, codes, descriptions)
            distances.append(emd(shifted.flatten(0, -2), codes.flatten(0, -2)))
            return shifted

        size = self.shape.size
        patch = train.sample(self.proposals, size, random)
        tasks = self.decode(steer, patch, self.proposals, size, self.spec.stray, random)
        # Squared, so that the shift grows with the adversarial weights and does not jump.
        return tasks, distances[0].square()


def _shifted(weights: Weights, codes: Tensor, descriptions: Tensor) -> Tensor:
    return codes + network(weights, "steer", torch.cat([codes, descriptions], -1)).tanh()


def parents(patch: TaskBatch, count: int, random: Random) -> Tensor:
    """`[count]`: the patch task behind each generated one, all used equally."""
    return random.permutations(max(count, len(patch)))[:count] % len(patch)


def strayed(parent: Tensor, fresh: Tensor, stray: float) -> Tensor:
    """The parent at 0, `fresh` at 2, and half the variance from each at 1."""
    angle = stray * math.pi / 4
    return math.cos(angle) * parent + math.sin(angle) * fresh
