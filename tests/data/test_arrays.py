"""Ready-made tasks, and the stored form of a data set."""

from dataclasses import asdict, replace

import numpy as np
import pytest
import safetensors.numpy

from taskloom.core.data import from_tasks, load_dataset, save_dataset
from taskloom.spec import wire
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Examples, Task


def task(support_y, query_y, shape=(2,), fill=1.0):
    sides = (np.array(support_y), np.array(query_y))
    return Task(*(Examples(np.full((len(y), *shape), fill), y) for y in sides))


def test_regression_tasks_of_unequal_size(read):
    upload = read(wire.to_safetensors([task([0.5], [1.5]), task([2.5, 3], [4])]), "t.safetensors")
    assert upload.dataset.y.tolist() == [0.5, 1.5, 2.5, 3, 4]
    assert upload.summary.sizes == {"0": 2, "1": 3}
    assert [column.name for column in upload.dataset.schema.columns] == ["x1", "x2"]


def test_a_stated_problem_overrides_the_type_of_y(read):
    tasks = [task([0, 1], [1, 0])] * 2
    assert read(wire.to_safetensors(tasks), "t.safetensors").summary.classes == 4
    stated = wire.to_safetensors(tasks, {"problem": "regression"})
    assert read(stated, "t.safetensors").summary.tasks == 2


def test_labels_that_restart_in_each_task_are_different_classes():
    dataset = from_tasks([task([0, 1], [1]), task([1, 2, 0], [0])], "classification")
    assert dataset.unit_names == ["0/0", "0/1", "1/0", "1/1", "1/2"]
    assert dataset.unit.tolist() == [0, 1, 1, 3, 4, 2, 2]
    assert dataset.unit_groups == ["0", "0", "1", "1", "1"]


@pytest.mark.parametrize("labels", [[3, 7, 12], ["ant", "bee", "cat"]])
def test_other_labels_name_one_class_throughout(labels):
    a, b, c = labels
    dataset = from_tasks(
        [task([a, b], [a], (16, 16), 9), task([b, c], [c], (16, 16), 9)], "classification"
    )
    assert dataset.unit_names == [str(label) for label in labels]
    assert dataset.unit.tolist() == [0, 1, 0, 1, 2, 2]
    assert (dataset.x.dtype, dataset.x.shape) == (np.uint8, (6, 16, 16, 1))


@pytest.mark.parametrize(
    ("tasks", "problem", "message"),
    [
        ([], "regression", "at least one task"),
        ([task([1], [1]), task([1], [np.nan])], "regression", "tasks.1.y: holds NaN"),
        ([task([1], [1]), task([1], [1], (3,))], "regression", "tasks.1.support.x"),
        ([task([1], [1], fill=np.inf)], "regression", "infinite"),
        ([task(["a"], ["a"])], "regression", "must be numbers"),
        ([task([0.5], [0.5])], "classification", "whole numbers"),
        ([task([0], [0], (3, 32, 32))], "classification", "height, width"),
    ],
)
def test_unusable_tasks_are_named(tasks, problem, message):
    with pytest.raises(InputError, match=message):
        from_tasks(tasks, problem)


def test_a_stored_data_set_comes_back_whole(tmp_path, read, zipped):
    table = read("task,lab,c,x,y\na,L,p,,1\na,L,q,2,2\nb,M,p,3,3", group="lab").dataset
    transposed = replace(table, x=np.asfortranarray(table.x))
    photos = read(
        zipped(["train/d/a/1.png", "test/d/b/1.png", "test/e/b/1.png"]), "p.zip", class_level=3
    ).dataset
    for dataset in (transposed, photos):
        save_dataset(dataset, path := tmp_path / "stored")
        load_dataset(path).x[:] = 0
        np.testing.assert_equal(asdict(load_dataset(path)), asdict(dataset))


def test_another_version_is_refused(tmp_path):
    metadata = {"format": "taskloom-dataset", "version": "0"}
    safetensors.numpy.save_file({"x": np.zeros(1)}, tmp_path / "stored", metadata)
    with pytest.raises(InputError, match="version 1"):
        load_dataset(tmp_path / "stored")
