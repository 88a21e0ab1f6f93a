"""What the PyTorch peers train: `torch.nn` networks, with torch's quickest Adam."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import nn
from torch.nn import functional

from benchmarks.peers.tasks import WAYS, image_tasks, images, sine_tasks

FILTERS = 32
INNER_LR = 0.01


@dataclass(frozen=True)
class Problem:
    network: nn.Sequential
    arrays: Iterator
    loss: Callable
    inner_steps: int
    place: Callable
    """From an array to a tensor on the device."""

    def train(self, backward):
        """Yields after each step. `backward` takes a batch of tasks and fills the gradients."""
        optimizer = torch.optim.Adam(self.network.parameters(), 1e-3, fused=True)
        for batch in self.arrays:
            optimizer.zero_grad()
            backward(*map(self.place, batch))
            optimizer.step()
            yield 1


def problem(batch, size=None, device="cpu"):
    """Sine regression, or classes of images with `size` pixels a side."""
    place = partial(torch.as_tensor, device=device)
    if size is None:
        layers = nn.Linear(1, 40), nn.ReLU(), nn.Linear(40, 40), nn.ReLU(), nn.Linear(40, 1)
        return Problem(
            nn.Sequential(*layers).to(device), sine_tasks(batch), functional.mse_loss, 1, place
        )
    layers = []
    for inputs in (images(size).shape[-1], FILTERS, FILTERS, FILTERS):
        layers += [
            nn.Conv2d(inputs, FILTERS, 3, padding=1, bias=False),
            nn.BatchNorm2d(FILTERS, track_running_stats=False),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
        ]
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(FILTERS * (size // 16) ** 2, WAYS))
    return Problem(
        network.to(device), image_tasks(size, batch, place), functional.cross_entropy, 5, place
    )
