"""New targets for real inputs, for data whose inputs cannot be made up, such as molecules."""

import math

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from taskloom.core.methods.generators.steered import Steer, Steered, parents
from taskloom.core.methods.kernel_head import Inputs, noisy_root, usual_kernel
from taskloom.core.tensors.batch import ExampleBatch, TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size

ROUGHNESS = 0.05
SHARPNESS = 4.0


class Relabel(Steered):
    """y' = cos(a) y + sin(a) g(x), where g is a draw from the `fixed_kernel` process."""

    description = (
        "Keeps the inputs of each task of the patch, and turns its targets towards a random "
        "function on which similar inputs agree. Each label stays as common as it was. It holds "
        "nothing of the training data but its scaling."
    )
    keeps_inputs = True
    proposals = 8
    steering_widths = (1, 1)

    def decode(
        self,
        steer: Steer,
        patch: TaskBatch | None,
        count: int,
        size: Size,
        stray: float,
        random: Random,
    ) -> TaskBatch:
        assert patch is not None
        real, problem = patch.pooled()[parents(patch, count, random)], self.shape.problem
        if not problem.new_classes:
            rows = random.permutations(real.y.shape[1], count)[:, : size.examples, None]
            real = ExampleBatch(real.x.take_along_dim(rows, 1), real.y.take_along_dim(rows, 1))
        level = real.y.mean(1, keepdim=True)
        spread = (real.y - level).square().mean((1, 2), keepdim=True).sqrt()
        turn = torch.special.ndtr(steer(random.normal(count, 1, 1), spread))
        angle = turn.clamp_min(1e-6).sqrt() * (stray * math.pi / 4)
        fresh = angle.sin() * self._function(real, random)
        if problem.categorical:
            x, y = _reassigned(real, angle.cos() * real.y + fresh)
        else:
            x, y = real.x, level + angle.cos() * (real.y - level) + spread * fresh
        return TaskBatch.of_points(x, y, size.ways * size.shots).in_order(self.shape.order)

    def _function(self, real: ExampleBatch, random: Random) -> Tensor:
        """Like `real.y`, with mean 0 and variance 1 in each task."""
        inputs = Inputs.of(real.x, self.shape.slots)
        root = noisy_root(usual_kernel(inputs, inputs), ROUGHNESS).to(real.y.dtype)
        drawn = root @ random.normal(*real.y.shape)
        drawn = drawn - drawn.mean(1, keepdim=True)
        return drawn / drawn.square().mean(1, keepdim=True).sqrt().clamp_min(1e-6)


def _reassigned(real: ExampleBatch, fit: Tensor) -> tuple[Tensor, Tensor]:
    """The labels stay in their places, and each takes the row that `fit[T, N, C]` suits to it."""
    suits = (real.y @ fit.detach().mT).cpu().numpy()
    chosen = np.stack([linear_sum_assignment(each, maximize=True)[1] for each in suits])
    rows = torch.from_numpy(chosen).to(fit.device)[..., None]
    # The labels are exact, and the adversary gets the gradient of soft ones.
    soft = (SHARPNESS * fit.take_along_dim(rows, 1)).softmax(-1)
    return real.x.take_along_dim(rows, 1), real.y + (soft - soft.detach())
