from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from taskloom.core.data import from_tasks
from taskloom.core.episodes.real_tasks import sample_tasks
from taskloom.core.episodes.rows import distinct
from taskloom.core.episodes.splits import Splits
from taskloom.core.features.scaling import Scaling
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.spec.data import Column, Schema
from taskloom.spec.tasks import Examples, Task
from tests.core.samples import blobs, lines, resolved


def test_every_ordered_choice_is_equally_likely():
    picks = distinct(np.full(12_000, 5), 3, np.random.default_rng(0))
    _, counts = np.unique(picks, axis=0, return_counts=True)
    assert len(counts) == 5 * 4 * 3
    assert chisquare(counts).pvalue > 0.01


@given(st.lists(st.integers(4, 40), min_size=10, max_size=14))
def test_unequal_tasks_never_query_their_support(sizes):
    dataset = lines(sizes)
    train = Splits(resolved(dataset, episode={"shots": 3}), dataset).known.train
    draw = train.draw(30, Size(1, 3, 12), Random(0))
    for support, query, mask, unit in zip(
        draw.support[:, 0], draw.query[:, 0], draw.mask[:, 0], draw.units[:, 0], strict=True
    ):
        used = [*support.tolist(), *query[mask].tolist()]
        assert len(set(used)) == len(used) == min(15, train.sizes[unit])
        assert set(query.tolist()) == set(query[mask].tolist())
        assert all(0 <= row - train.starts[unit] < train.sizes[unit] for row in used)


def test_domain_shift_draws_the_query_from_a_domain_that_the_support_lacks():
    dataset = blobs(domains=3)
    dataset.x[:, 0], dataset.x[:, 1] = dataset.domain, dataset.unit
    spec = resolved(dataset, episode={"domain_shift": True})
    tasks = sample_tasks(spec, dataset, "train", 40, seed=0)
    assert set(tasks.query_x[..., 0].ravel()) == {0, 1, 2}
    for task in tasks:
        (domain,) = set(task.query.x[:, 0])
        assert domain not in task.support.x[:, 0]
        labels = {
            (y, x[1])
            for side in (task.support, task.query)
            for x, y in zip(side.x, side.y, strict=True)
        }
        assert len(labels) == len({unit for _, unit in labels}) == 5


def test_without_validation_classes_no_example_is_on_both_sides():
    dataset = blobs([30] * 4)
    known = Splits(resolved(dataset), dataset).known
    train, validation = (
        {tuple(row.tolist()) for row in s.x} for s in (known.train, known.validation)
    )
    assert len(train) + len(validation) == len(train | validation) == 60


def test_scaling_ignores_held_out_tasks():
    dataset = lines()
    spec = resolved(dataset)
    held_out = ~np.isin(np.array(dataset.unit_names)[dataset.unit], spec.data.split.train)
    moved = replace(dataset, x=dataset.x + 1e6 * held_out[:, None], y=dataset.y + 1e6 * held_out)
    first, second = (Splits(spec, each).coding.state() for each in (dataset, moved))
    assert all(torch.equal(first[name], second[name]) for name in first)


def test_scaling_returns_every_kind_of_column_to_the_users_units():
    rng = np.random.default_rng(0)
    counts, flags = rng.lognormal(1, 1.5, 300).round(), rng.random(300) < 0.05
    x = np.stack(
        [rng.normal(1e9, 1, 300), rng.integers(3, size=300), counts, flags, np.full(300, 7)], 1
    )
    columns = [Column(name=name) for name in "abcde"]
    columns[1] = Column(name="b", kind="category", categories=["p", "q", "r"])
    scaling = Scaling.fit(
        Schema(problem="classification", shape=[5], columns=columns), x, scale=True
    )
    scaled = scaling.inputs(x)
    assert scaled.shape == (300, 7)
    assert scaled.abs().max() < 5
    np.testing.assert_allclose(scaling.user_inputs(scaled), x, rtol=0, atol=1e-5)
    assert not scaling.inputs(np.full((1, 5), np.nan)).any()


@pytest.mark.parametrize("pool", [3, None])
def test_sine_tasks_follow_the_papers_ranges_and_the_pool(pool):
    spec = resolved(None, data={"tasks": pool, "frequency": [1, 1]})
    amplitudes = set()
    for task in sample_tasks(spec, None, "train", 40, seed=0):
        x, y = task.query.x[:, 0], task.query.y
        (along_sin, along_cos), residual, *_ = np.linalg.lstsq(
            np.stack([np.sin(x), np.cos(x)], 1), y
        )
        assert residual < 1e-8
        assert along_cos >= 0
        amplitudes.add(round(float(np.hypot(along_sin, along_cos)), 3))
    assert 0.1 <= min(amplitudes) < max(amplitudes) <= 5
    assert len(amplitudes) == (pool or 40)


def test_uploaded_tasks_keep_their_own_classes():
    labels = np.arange(20) % 2
    sides_of = (Examples(np.full((20, 1), float(task)), labels) for task in range(40))
    dataset = from_tasks([Task(side, side) for side in sides_of], "classification")
    known = Splits(resolved(dataset), dataset).known
    assert known.shape.size.ways == 2
    x = known.train.sample(200, known.shape.size, Random(0)).pooled().x
    assert (x == x[:, :1]).all()
    assert len(x.unique()) == 24
