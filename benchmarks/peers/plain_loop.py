"""ANIL, R2-D2 and ProtoNet in plain PyTorch: one pass of the backbone, then a head a task."""

import torch
from torch.nn import functional

from benchmarks.peers.problems import INNER_LR, problem
from benchmarks.peers.tasks import WAYS


def anil(work, support, labels, query):
    head = list(work.network[-1].parameters())
    for _ in range(work.inner_steps):
        loss = work.loss(functional.linear(support, *head), labels)
        gradients = torch.autograd.grad(loss, head, create_graph=True)
        head = [part - INNER_LR * gradient for part, gradient in zip(head, gradients, strict=True)]
    return functional.linear(query, *head)


def r2d2(work, support, labels, query):
    gram = support @ support.T + torch.eye(len(support), device=support.device)
    return query @ (support.T @ torch.linalg.solve(gram, functional.one_hot(labels).float()))


def protonet(work, support, labels, query):
    return -torch.cdist(query, support.unflatten(0, (WAYS, -1)).mean(1)).square()


def train(learner, batch, size, device="cpu"):
    work = problem(batch, size, device)
    backbone, head = work.network[:-1], {"anil": anil, "r2d2": r2d2, "protonet": protonet}[learner]

    def backward(support_x, support_y, x, y):
        features = backbone(torch.cat([support_x, x], 1).flatten(0, 1)).unflatten(0, (batch, -1))
        support, query = features.split([support_y.shape[1], y.shape[1]], 1)
        logits = [head(work, *task) for task in zip(support, support_y, query, strict=True)]
        work.loss(torch.cat(logits), y.flatten()).backward()

    return work.train(backward)
