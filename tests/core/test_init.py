from dataclasses import replace

import numpy as np
import pytest

from taskloom.core.data import read_dataset
from taskloom.spec.data import Roles
from taskloom.spec.errors import InputError
from tests.assays import HIT, write_screens
from tests.core.samples import curves, default_run, lines

pytestmark = pytest.mark.usefixtures("one_core")
ALONE = {"augment": {"kind": "none"}}


def screens(folder, **options):
    return read_dataset(write_screens(folder / "screens.csv", **options), Roles(**HIT)).dataset


@pytest.fixture(scope="module")
def stored(tmp_path_factory, one_core):
    folder = tmp_path_factory.mktemp("init")
    network = {"learner": {"kind": "deep_kernel"}, "backbone": {"kind": "mlp", "hidden": [24]}}
    settings = {"train": {"steps": 100, "lr": 0.01}, "data": {"split": {"test": []}}}
    run = default_run(screens(folder, tasks=40), **network, **settings, **ALONE)
    (folder / "model").write_bytes(run.outcome().model.to_bytes())
    return str(folder / "model")


def test_a_few_tasks_gain_from_a_stored_network_beside_an_untrained_member(stored, tmp_path):
    few = screens(tmp_path, tasks=6, labels=("no", "yes"), seed=5)
    run = default_run(few, train={"init": stored, "steps": 2, "folds": 2}, **ALONE)
    result = run.outcome().result
    assert run.spec.backbone.hidden == [24] and run.spec.is_cross_validated
    assert result.members["deep_kernel"].mean > result.members["fixed_kernel"].mean + 0.05
    assert any("stored model" in note for note in result.notes)


def test_the_start_is_the_stored_function_whatever_the_new_inputs_span(tmp_path):
    def height(x, offset, rng):
        return np.sin(x) + offset

    settings = {"learner": {"kind": "anil"}, "data": {"split": {"test": []}}} | ALONE
    first = default_run(curves(height), **settings).outcome().model
    (tmp_path / "model").write_bytes(first.to_bytes())
    shifted = curves(height)
    train = {"init": str(tmp_path / "model"), "steps": 1, "lr": 1e-12}
    del settings["learner"]
    second = default_run(replace(shifted, x=shifted.x + 2), train=train, **settings).outcome().model
    assert second.info.learner == "anil"
    asked = [[1.0]], [0.5], [[0.0], [3.0]]
    assert second.predict(*asked).y == pytest.approx(first.predict(*asked).y, abs=1e-4)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"learner": {"kind": "r2d2"}}, "network is deep_kernel"),
        ({"learner": None}, "network is deep_kernel"),
        ({"backbone": {"kind": "mlp", "hidden": [8]}}, r"backbone is .*\[24\]"),
        ({"labels": (1, 2, 3)}, "has the labels '0', '1', but the data has '1', '2', '3'"),
        ({"dataset": lines()}, "is for shared_labels, but the data is for regression"),
        ({"rename": "dose"}, r"takes 'x1 \(number\)'.*the data has 'dose \(number\)'"),
        ({"train": {"init": "absent"}}, "there is no file absent"),
        ({"train": {"init": __file__}}, "not a whole Taskloom model"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_with_the_reason(stored, tmp_path, change, reason):
    change = {"train": {"init": stored}} | change
    dataset = change.pop("dataset", None) or screens(tmp_path, labels=change.pop("labels", (0, 1)))
    dataset.schema.columns[0].name = change.pop("rename", dataset.schema.columns[0].name)
    with pytest.raises(InputError, match=f"train.init: .*{reason}"):
        default_run(dataset, **change)


def test_a_model_with_no_network_is_refused(tmp_path):
    outcome = default_run(lines(), learner={"kind": "fixed_kernel"}, **ALONE).outcome()
    (tmp_path / "model").write_bytes(outcome.model.to_bytes())
    with pytest.raises(InputError, match="no network to train further"):
        default_run(lines(), train={"init": str(tmp_path / "model")})
