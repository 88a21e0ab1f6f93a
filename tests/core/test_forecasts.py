"""`episode.order`: early rows in, later rows out."""

from dataclasses import replace

import numpy as np
import pytest

from taskloom.core.episodes.real_tasks import sample_tasks
from taskloom.core.episodes.splits import Splits
from taskloom.core.model import Model
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.spec.data import Column
from taskloom.spec.errors import InputError
from tests.core.samples import blobs, curves, default_run, lines, quick_run, resolved


def timed(times, tasks=10):
    """`x1` is the time, in shuffled rows, and `x0` names the row."""
    dataset, rng = lines([len(times)] * tasks), np.random.default_rng(0)
    when = np.concatenate([rng.permutation(times) for _ in range(tasks)])
    return replace(dataset, x=np.c_[np.arange(len(when)), when].astype(float))


def episodes(dataset, shots, side="test"):
    """The inputs `[episodes, rows, 2]` of the support and of the query."""
    spec = resolved(dataset, episode={"order": "x1", "shots": shots})
    draw = Splits(spec, dataset).episodes(side, None).draw(300, Size(1, shots, 30), Random(0))
    return (draw.x[rows[:, 0]].numpy() for rows in (draw.support, draw.query))


@pytest.mark.parametrize("side", ["train", "validation", "test"])
@pytest.mark.parametrize("shots", [1, 4, 11])
@pytest.mark.parametrize(
    "times",
    [np.arange(20), np.arange(8).repeat(3), np.repeat([0, 1, 2], [13, 1, 2])],
    ids=["distinct", "triplicates", "a long tie"],
)
def test_the_support_lies_before_the_query_and_parts_no_equal_times(times, shots, side):
    dataset = timed(times)
    support, query = episodes(dataset, shots, side)
    assert (support[..., 1].max(1) < query[..., 1].min(1)).all()
    assert (query[..., 1].max(1) == times.max()).all()
    rows = np.concatenate([support, query], 1)[..., 0].astype(int)
    assert (np.ptp(dataset.unit[rows], axis=1) == 0).all()
    assert {len(set(own)) for own in rows[:, :shots]} == {shots}


@pytest.mark.parametrize("times", [np.zeros(12), np.repeat([0, 1], [2, 10])])
def test_a_tie_that_must_be_parted_still_queries_no_support_row(times):
    for support, query in zip(*episodes(timed(times), 4), strict=True):
        assert not set(support[:, 0]) & set(query[:, 0])
        assert support[:, 1].max() <= query[:, 1].min()


def test_a_job_s_real_tasks_are_forecasts():
    dataset = timed(np.arange(20))
    spec = resolved(dataset, episode={"order": " X1"})
    assert spec.episode.order == "x1"
    tasks = sample_tasks(spec, dataset, "train", 50, seed=0)
    assert (tasks.support_x[..., 1].max(1) < tasks.query_x[..., 1].min(1)).all()


def with_first_column(dataset, column):
    columns = [column, *dataset.schema.columns[1:]]
    return replace(dataset, schema=dataset.schema.model_copy(update={"columns": columns}))


def with_blank(dataset):
    dataset.x[3, 0] = np.nan
    return dataset


@pytest.mark.parametrize(
    ("dataset", "order", "words"),
    [
        (lines(), "hours", "those are 'x0', 'x1'"),
        (lines(), "", "those are 'x0', 'x1'"),
        (with_first_column(lines(), Column(name="x0", kind="category")), "x0", "those are 'x1'"),
        (with_blank(lines()), "x0", "blank in 1 rows"),
        (blobs(), "x0", "regression alone"),
        (None, "x", "not for sine"),
    ],
)
def test_a_column_that_cannot_order_rows_is_refused(dataset, order, words):
    for run in (quick_run, default_run):
        with pytest.raises(InputError, match=words) as refused:
            run(dataset, episode={"order": order})
        assert refused.value.field == "episode.order"


def growth(x, offset, rng):
    return (1 + offset) * x + rng.normal(0, 0.2, x.shape)


@pytest.mark.usefixtures("one_core")
def test_the_default_model_is_scored_and_calibrated_on_forecasts():
    sections = {"episode": {"order": "x0", "shots": 5}, "evaluate": {"episodes": 200}}
    outcome = default_run(curves(growth, tasks=24), train={"folds": 2}, **sections).outcome()
    new, model = curves(growth, tasks=100, seed=1), Model.load(outcome.model.to_bytes())
    inside, errors, flat = [], [], []
    for x, y in zip(new.x.reshape(100, -1), new.y.reshape(100, -1), strict=True):
        early, late = np.split(x.argsort(), [5])
        predicted = model.predict(x[early, None], y[early], x[late, None])
        inside.append((predicted.lower <= y[late]) & (y[late] <= predicted.upper))
        errors.append((predicted.y - y[late]) ** 2)
        flat.append((y[early].mean() - y[late]) ** 2)
    assert np.mean(inside) > 0.75
    assert np.mean(errors) < np.mean(flat) / 10
    assert outcome.result.baselines["support_mean"].mean == pytest.approx(np.mean(flat), rel=0.3)
    generated = outcome.upsampler.upsample(count=20, seed=0)
    assert (generated.support_x.max(1) <= generated.query_x.min(1)).all()
