"""Rows that a model learned from must not score it, whatever they are called."""

from dataclasses import replace

import numpy as np
import pytest

from taskloom.core.data import from_tasks
from taskloom.core.planning import resolve
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Examples, Task
from tests.core.samples import blobs, lines, pictures, resolved, spec_for

ELSEWHERE = {"data": {"path": "other"}}


@pytest.mark.parametrize("dataset", [lines(), blobs(), pictures()])
def test_the_training_data_under_other_names_cannot_be_the_test(dataset):
    order = np.random.default_rng(0).permutation(len(dataset.x))
    other = replace(
        dataset,
        x=dataset.x[order],
        y=None if dataset.y is None else dataset.y[order],
        unit=dataset.unit[order],
        unit_names=[f"new {name}" for name in dataset.unit_names],
    )
    with pytest.raises(InputError, match="has the same rows as") as refused:
        resolve(spec_for(dataset, evaluate=ELSEWHERE), dataset, other)
    assert refused.value.field == "evaluate.data"


def test_tasks_measured_at_the_same_inputs_are_not_copies():
    dataset = lines()
    dataset = replace(dataset, x=np.tile(dataset.x[:30], (30, 1)))
    other = replace(dataset, y=lines(seed=1).y)
    assert resolve(spec_for(dataset, evaluate=ELSEWHERE), dataset, other).has_test
    assert not dataset.has_copies


def test_a_task_that_was_pasted_twice_stays_on_one_side():
    dataset = lines()
    dataset = replace(dataset, x=np.tile(dataset.x[:450], (2, 1)), y=np.tile(dataset.y[:450], 2))
    for side in resolved(dataset).data.split.model_dump().values():
        numbers = {int(name[1:]) for name in side}
        assert numbers == {(number + 15) % 30 for number in numbers}


def test_ready_made_tasks_from_one_pool_are_refused():
    pool, rng, tasks = blobs([10] * 8), np.random.default_rng(0), []
    for _ in range(60):
        rows = [10 * unit + rng.permutation(10)[:6] for unit in rng.permutation(8)[:3]]
        sides = (np.array(rows)[:, part].ravel() for part in (slice(3), slice(3, 6)))
        tasks.append(Task(*(Examples(pool.x[each], np.arange(3).repeat(3)) for each in sides)))
    with pytest.raises(InputError, match="hold the same rows"):
        resolved(from_tasks(tasks, "classification"))
