"""A small attention learner in plain PyTorch, as a user of `/upsample` might write it."""

import torch
from torch import nn

WIDTH, CHECK_EVERY = 32, 100


def _mlp(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 2 * WIDTH), nn.SiLU(), nn.Linear(2 * WIDTH, outputs))


class Attention(nn.Module):
    """Each query attends to the support twice. `x` and `y` set the units."""

    def __init__(self, x, y):
        super().__init__()
        self.x_mean, self.x_std = x.mean(0), x.std(0).clamp_min(1e-6)
        self.y_mean, self.y_std = y.mean(), y.std()
        self.row, self.question = _mlp(x.shape[1] + 1, WIDTH), _mlp(x.shape[1], WIDTH)
        self.looks = nn.ModuleList(nn.MultiheadAttention(WIDTH, 2, batch_first=True) for _ in "ab")
        self.thoughts = nn.ModuleList(_mlp(WIDTH, WIDTH) for _ in self.looks)
        self.answer = nn.Linear(WIDTH, 1)

    def error(self, batch):
        support_x, support_y, x, y = map(torch.as_tensor, batch[:4])
        support_x, x = ((each - self.x_mean) / self.x_std for each in (support_x, x))
        support_y, y = ((each[..., None] - self.y_mean) / self.y_std for each in (support_y, y))
        rows, hidden = self.row(torch.cat([support_x, support_y], 2)), self.question(x)
        for look, thought in zip(self.looks, self.thoughts, strict=True):
            hidden = hidden + look(hidden, rows, rows, need_weights=False)[0]
            hidden = hidden + thought(hidden)
        return (self.answer(hidden) - y).square().mean()


def tested(learner, stream, validation, test):
    """The error on `test`, at the step with the least on `validation`."""
    optimizer = torch.optim.Adam(learner.parameters(), lr=3e-3, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, len(stream))
    checks = []
    for step in range(len(stream)):
        optimizer.zero_grad()
        learner.error(stream[step]).backward()
        optimizer.step()
        schedule.step()
        if (step + 1) % CHECK_EVERY == 0:
            with torch.no_grad():
                checks.append((learner.error(validation).item(), learner.error(test).item()))
    return min(checks)[1]
