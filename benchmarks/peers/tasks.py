"""Batches of tasks for the peers, as arrays: support x and y, then query x and y."""

import numpy as np

WAYS, SHOTS, QUERIES = 5, 1, 15
CLASSES, EACH = 30, 20
SINE_POINTS = 10
ROUND = 100


def sine_rounds(batch):
    """The ATU paper's sine tasks, for `ROUND` steps at once, as the product samples them."""
    random = np.random.default_rng(0)
    while True:
        curves = random.uniform((0.1, 0.8, 0), (5, 1.2, np.pi), (ROUND, batch, 1, 1, 3))
        amplitude, frequency, phase = np.moveaxis(curves.astype(np.float32), -1, 0)
        x = random.uniform(-5, 5, (2, ROUND, batch, SINE_POINTS, 1)).astype(np.float32)
        y = amplitude * np.sin(frequency * x + phase)
        yield x[0], y[0], x[1], y[1]


def sine_tasks(batch):
    for steps in sine_rounds(batch):
        yield from zip(*steps, strict=True)


def images(size):
    """`[CLASSES, EACH, size, size, colours]`: grey at Omniglot's size, and colour above it."""
    shape = (size, size, 1 if size <= 28 else 3)
    random = np.random.default_rng(0)
    patterns = random.integers(128, size=(CLASSES, 1, *shape), dtype=np.uint8)
    return patterns + random.integers(128, size=(CLASSES, EACH, *shape), dtype=np.uint8)


def image_tasks(size, batch, place):
    """Channels first, from scaled images that `place` puts on the device once."""
    pool = place(np.ascontiguousarray(np.moveaxis(images(size), -1, 2), np.float32) / 127.5 - 1)
    random = np.random.default_rng(0)
    while True:
        classes = random.random((batch, CLASSES)).argsort()[:, :WAYS, None]
        rows = random.random((batch, WAYS, EACH)).argsort()
        task = []
        for side in (rows[..., :SHOTS], rows[..., SHOTS : SHOTS + QUERIES]):
            labels = np.tile(np.arange(WAYS).repeat(side.shape[-1]), (batch, 1))
            task += [pool[classes, side].reshape(batch, -1, *pool.shape[2:]), labels]
        yield tuple(task)
