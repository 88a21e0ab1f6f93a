"""The stream's own logic, over a source whose tasks can be told from real ones."""

import threading

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from taskloom.sdk import Examples, InputError, Task, TaskStream
from tests.clients.sources import Negative, Wrapped


class Counted(Negative):
    def __init__(self):
        super().__init__()
        self.calls = threading.Semaphore(0)

    def upsample(self, *arguments, **options):
        self.calls.release()
        return super().upsample(*arguments, **options)


def regression_task(number, shots, queries):
    x = 100.0 * number + np.arange(1, 1 + shots + queries)[:, None]
    return Task(Examples(x[:shots], 2 * x[:shots, 0]), Examples(x[shots:], 2 * x[shots:, 0]))


REAL = [regression_task(0, 6, 4), regression_task(1, 4, 9), regression_task(2, 5, 5)]


def inputs(batches):
    return np.stack([np.asarray(batch.support_x) for batch in batches])


@pytest.mark.parametrize("fraction", [0, 0.1, 0.7, 1])
def test_the_share_of_generated_tasks_is_exact(fraction):
    batches = list(TaskStream(Negative(), REAL, steps=10, batch=3, fraction=fraction))
    flags = np.stack([batch.generated for batch in batches])
    assert flags.sum() == round(30 * fraction)
    assert np.array_equal(flags, inputs(batches)[:, :, 0, 0] < 0)


def test_real_tasks_are_cut_to_one_size_and_keep_their_pairs_and_sides():
    batch = TaskStream(Negative(), REAL, steps=1, batch=30, fraction=0)[0]
    assert batch.support_x.shape == batch.query_x.shape == (30, 4, 1)
    assert np.array_equal(batch.query_y, 2 * batch.query_x[..., 0])
    for support, query in zip(batch.support_x[..., 0], batch.query_x[..., 0], strict=True):
        task = REAL[int(support[0] // 100)]
        assert len(set(support) & set(task.support.x.flat)) == 4
        assert len(set(query) & set(task.query.x.flat)) == 4


def test_real_classes_are_numbered_alike_in_support_and_query():
    names = np.array(["cat", "dog", "emu"])
    support, query = np.array([0, 1, 2, 2, 1, 0]), np.array([2, 0, 1])
    task = Task(Examples(support[:, None], names[support]), Examples(query[:, None], names[query]))
    batch = TaskStream(Negative(ways=2), [task], steps=1, fraction=0)[0]
    assert batch.support_y.tolist() == [[0, 0, 1, 1]] * 16
    assert np.array_equal(batch.support_x, batch.query_x.repeat(2, axis=1))
    assert set(batch.query_x.flat) == {0, 1, 2}


def test_the_seed_decides_the_stream():
    first, again, other = (inputs(TaskStream(Negative(), REAL, steps=5, seed=s)) for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert len(np.unique(first, axis=0)) == 5


@pytest.mark.parametrize("wrap", [lambda stream: stream, Wrapped], ids=["plain", "wrapped"])
def test_loader_workers_share_out_the_same_batches(wrap):
    stream = TaskStream(Negative(), REAL, steps=7)
    loaded = list(DataLoader(wrap(stream), batch_size=None, num_workers=2))
    assert loaded[0].support_x.dtype == loaded[0].query_y.dtype == torch.float32
    assert np.array_equal(inputs(loaded), inputs(stream))


def test_later_batches_are_fetched_before_they_are_asked_for():
    source = Counted()
    batches = iter(TaskStream(source, steps=100, prefetch=3, dtype=np.float32))
    next(batches)
    assert all(source.calls.acquire(timeout=60) for _ in range(4))
    assert not source.calls.acquire(timeout=0.05)


@pytest.mark.parametrize(
    ("source", "real", "options", "field"),
    [
        (Negative(), None, {"fraction": 0.5}, "real"),
        (Negative(needs_patch=True), None, {}, "real"),
        (Negative(), REAL, {"fraction": 80}, "fraction"),
        (Negative(), REAL, {"shots": 5}, "shots"),
        (Negative(ways=2), REAL, {}, "real.0"),
        (Negative(), [Task(*[Examples(np.ones((3, 2)), np.ones(3))] * 2)], {}, "real.0.support.x"),
    ],
)
def test_a_stream_that_cannot_work_is_refused_at_once(source, real, options, field):
    with pytest.raises(InputError) as caught:
        TaskStream(source, real, steps=1, **options)
    assert caught.value.field == field


def test_unix_times_stay_apart():
    times = 1.7e9 + np.arange(22.0)[:, None]
    real = [Task(Examples(times[:11], np.zeros(11)), Examples(times[11:], np.zeros(11)))]
    batch = TaskStream(Negative(), real, steps=1, batch=1, fraction=0)[0]
    assert len(np.unique([batch.support_x, batch.query_x])) == 22
