"""The Earth Mover's Distance between sets of one size (ATU, eq. 2), solved exactly."""

import numpy as np
import torch
from torch import Tensor
lazy from scipy.optimize import linear_sum_assignment

from taskloom.core.tensors.weights import safe_norm


def emd(first: Tensor, second: Tensor) -> Tensor:
    """`[..., N, D]` twice to `[...]`: the mean distance under the best one-to-one matching."""

    with torch.no_grad():
        # A diverged network must surface as a NaN distance, not as an error in the solver.
        costs = torch.cdist(first.double(), second.double()).nan_to_num(0.0, 0.0).cpu().numpy()
    size = costs.shape[-1]
    matches = np.stack([linear_sum_assignment(cost)[1] for cost in costs.reshape(-1, size, size)])
    order = torch.from_numpy(matches).to(second.device).view(*second.shape[:-1], 1)
    return safe_norm((first - second.take_along_dim(order, -2)).square().sum(-1)).mean(-1)
