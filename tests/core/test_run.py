from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pytest
import safetensors.numpy
import torch

from taskloom.core.episodes.splits import Splits
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.spec.errors import DivergedError
from tests.core.samples import blobs, lines, pictures, quick_run

NO_AUGMENT = {"kind": "none"}


@pytest.mark.parametrize(
    ("dataset", "sections"),
    [
        (lines(), {}),
        (None, {"augment": {"upsampler": "pointset", "warmup": 5}}),
        (blobs(), {"learner": {"kind": "anil"}, "regularizers": [{"kind": "drop_grad"}]}),
        (pictures(), {"episode": {"shots": 1, "queries": 2}}),
    ],
)
def test_a_resumed_run_ends_exactly_as_an_undisturbed_one(dataset, sections):
    whole, checkpoints = quick_run(dataset, **sections), {}
    for progress in whole.train():
        checkpoints[progress.phase, progress.step] = whole.checkpoint()
    expected = whole.outcome()
    for moment in (("preparing", 0), ("training", 20)):
        resumed = quick_run(dataset, **sections)
        resumed.restore(checkpoints[moment])
        outcome = resumed.outcome()
        assert outcome.result == expected.result
        assert outcome.model.to_bytes() == expected.model.to_bytes()
        assert outcome.upsampler.to_bytes() == expected.upsampler.to_bytes()


def test_a_run_leaves_global_randomness_alone():
    before = torch.get_rng_state()
    quick_run(lines()).outcome()
    assert torch.equal(before, torch.get_rng_state())


def test_methods_under_one_seed_meet_the_same_test_episodes():
    first = quick_run(lines()).outcome().result
    second = quick_run(lines(), learner={"kind": "maml"}, augment=NO_AUGMENT).outcome().result
    assert first.baselines == second.baselines
    assert first.mean != second.mean


def test_the_error_is_in_the_users_units():
    dataset = lines()
    plain, scaled = (
        quick_run(each, augment=NO_AUGMENT).outcome().result
        for each in (dataset, replace(dataset, y=dataset.y * 10))
    )
    assert scaled.mean == pytest.approx(100 * plain.mean, rel=0.02)


def test_nothing_stored_depends_on_the_test_tasks():
    dataset = lines()
    run = quick_run(dataset)
    tested = np.isin(np.array(dataset.unit_names)[dataset.unit], run.spec.data.split.test)
    other = quick_run(replace(dataset, y=np.where(tested, dataset.y[::-1], dataset.y)))
    first, second = run.outcome(), other.outcome()
    assert first.result.mean != second.result.mean
    assert first.model.to_bytes() == second.model.to_bytes()
    np.testing.assert_equal(
        *(safetensors.numpy.load(o.upsampler.to_bytes()) for o in (first, second))
    )


def test_training_stops_early_and_keeps_the_best_check():
    train = {"steps": 5000, "patience": 2, "lr": 0.03}
    result = quick_run(blobs(), augment=NO_AUGMENT, train=train).outcome().result
    assert result.steps == result.best_step + 20 < 5000
    assert result.best_step == max(result.curve, key=lambda point: point.validation).step
    rerun = quick_run(blobs(), augment=NO_AUGMENT, train=train | {"steps": result.best_step})
    assert rerun.outcome().result.mean == result.mean


@pytest.mark.parametrize(
    ("sections", "remedy"),
    [
        ({"train": {"lr": 1000}, "learner": {"kind": "maml"}}, "train.lr"),
        ({"learner": {"kind": "maml", "inner_lr": 1000, "inner_steps": 5}}, "learner.inner_lr"),
    ],
)
def test_a_diverged_run_says_what_to_change(sections, remedy):
    with pytest.raises(DivergedError, match=remedy):
        quick_run(None, augment=NO_AUGMENT, **sections).outcome()


def test_meta_training_beats_the_baselines_where_tasks_share_structure():
    sections = {"train": {"steps": 200, "validate_every": 50}, "evaluate": {"episodes": 200}}
    result = quick_run(blobs([20] * 40), episode={"shots": 1}, **sections).outcome().result
    learning = result.baselines.pop("whitened_mean")
    assert result.mean > max(score.mean for score in result.baselines.values()) + 0.03
    assert result.mean > learning.mean


def test_evaluation_at_other_shots_and_on_other_data():
    def result(**evaluate):
        return quick_run(None, augment=NO_AUGMENT, evaluate=evaluate).outcome().result

    usual = result(more_shots=[30])
    assert usual.by_shots[30].mean < usual.mean
    taller = result(data={"builtin": "sine", "amplitude": [5, 6]})
    assert taller.baselines["support_mean"].mean > 3 * usual.baselines["support_mean"].mean
    other = blobs([20] * 7, seed=1)
    run = quick_run(blobs(), other, evaluate={"data": {"path": "other"}})
    assert list(run.outcome().result.held_out) == other.unit_names
    assert run.spec.data.split.test == []


def test_the_result_names_what_was_left_out():
    notes = quick_run(blobs([20] * 12 + [3])).outcome().result.notes
    assert any("u12" in note for note in notes)
    assert any("3-way" in note for note in notes)


def test_a_pretrained_backbone_trains_and_predicts_from_pixels(tmp_path):
    dataset = pictures(classes=6, each=4)
    run = quick_run(dataset, cache=tmp_path, backbone={"kind": "pretrained", "size": 28})
    prediction = run.outcome().model.predict(dataset.x[[0, 4]], ["a", "b"], dataset.x[[4, 0]])
    assert prediction.y.tolist() == ["b", "a"]


def test_divergence_is_caught_on_unscaled_data_too():
    run = quick_run(lines(), data={"scale": False}, learner={"kind": "maml"})
    with pytest.raises(DivergedError):
        run.outcome()


def test_a_test_side_with_few_shared_domains_is_assessed_at_its_own_ways():
    dataset = blobs([20] * 25, domains=3)
    dataset.domain[dataset.unit >= 22] = 0
    data = {"split": {"test": dataset.unit_names[20:]}}
    run = quick_run(dataset, data=data, episode={"domain_shift": True}, evaluate={"ways": 2})
    assert run.outcome().result.quality


def test_a_result_records_its_version_its_data_and_further_figures():
    dataset = lines()
    run = quick_run(dataset, name="plate 7")
    outcome, changed = run.outcome(), quick_run(replace(dataset, y=dataset.y + 1)).outcome().result
    result = outcome.result
    assert outcome.model.info.name == outcome.upsampler.info.name == "plate 7"
    assert result.version == version("taskloom")
    assert lines().digest() == result.data_hash != changed.data_hash
    assert result.metrics["rmse"] ** 2 == pytest.approx(result.mean)
    assert 0.8 < result.metrics["r2"] < 1 and 0.8 < result.metrics["spearman"] < 1


def test_the_score_is_that_of_the_answers_that_users_get():
    dataset = lines()
    run = quick_run(dataset, evaluate={"queries": 20})
    outcome, errors = run.outcome(), []
    draw = Splits(run.spec, dataset).test.draw(40, Size(1, 10, 20), Random(0, "test episodes"))
    for support_x, support_y, x, y in zip(*(t.numpy() for t in draw.batch().tensors), strict=True):
        errors.append((outcome.model.predict(support_x, support_y, x).y - y[:, 0]) ** 2)
    assert outcome.result.mean == pytest.approx(np.mean(errors), rel=1e-4)
