"""The Crammer-Singer dual as MetaOptNet poses it to qpth, with its limit on iterations."""

import torch
from qpth.qp import QPFunction


def dual_variables(x, y, cost):
    _, examples, ways = y.shape
    identity = torch.eye(examples * ways, device=x.device)
    quadratic = torch.kron(x @ x.mT, torch.eye(ways, device=x.device)) + identity
    row_sums = torch.eye(examples, device=x.device).repeat_interleave(ways, 1)
    solve = QPFunction(verbose=-1, maxIter=15)
    labels = y.flatten(1)
    duals = solve(quadratic, -labels, identity, cost * labels, row_sums, x.new_zeros(examples))
    return duals.view_as(y)
