"""Second-order MAML in three PyTorch libraries, each in the form that its own docs show."""

import torch
from torch import func
lazy import higher
lazy import torchopt

from benchmarks.peers.problems import INNER_LR, problem


def with_torchopt(batch, size=None, device="cpu"):
    work = problem(batch, size, device)
    network = work.network

    def backward(*tasks):
        inner = torchopt.MetaSGD(network, lr=INNER_LR)
        start = torchopt.extract_state_dict(network, by="reference", detach_buffers=True)
        inner_start = torchopt.extract_state_dict(inner, by="reference")
        losses = []
        for support_x, support_y, x, y in zip(*tasks, strict=True):
            for _ in range(work.inner_steps):
                inner.step(work.loss(network(support_x), support_y))
            losses.append(work.loss(network(x), y))
            torchopt.recover_state_dict(network, start)
            torchopt.recover_state_dict(inner, inner_start)
        torch.stack(losses).mean().backward()

    return work.train(backward)


def with_higher(batch, device="cpu"):
    work = problem(batch, device=device)
    network, sgd = work.network, torch.optim.SGD(work.network.parameters(), INNER_LR)

    def backward(*tasks):
        for support_x, support_y, x, y in zip(*tasks, strict=True):
            with higher.innerloop_ctx(network, sgd, copy_initial_weights=False) as (own, inner):
                for _ in range(work.inner_steps):
                    inner.step(work.loss(own(support_x), support_y))
                (work.loss(own(x), y) / batch).backward()

    return work.train(backward)


def with_func(batch, device="cpu"):
    work = problem(batch, device=device)

    def loss(weights, x, y):
        return work.loss(func.functional_call(work.network, weights, x), y)

    def query_loss(support_x, support_y, x, y):
        weights = dict(work.network.named_parameters())
        for _ in range(work.inner_steps):
            gradients = func.grad(loss)(weights, support_x, support_y)
            weights = {name: weights[name] - INNER_LR * gradients[name] for name in weights}
        return loss(weights, x, y)

    return work.train(lambda *tasks: func.vmap(query_loss)(*tasks).mean().backward())
