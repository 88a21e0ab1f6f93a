"""Whole runs of the default learner: what it reports, what it serves, and what it may not see."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import safetensors.numpy
import torch

from taskloom.core.auto import cross_validation
from taskloom.core.auto.out_of_fold import OutOfFold
from taskloom.core.auto.shares import best_shares, blends
from taskloom.core.episodes.splits import Splits
from taskloom.core.model import Model
from taskloom.core.planning.folds import folds_of
from taskloom.core.run import Run
from taskloom.core.scoring.score import Trial, result_of
from taskloom.core.tensors import files
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.core.training import helper, pace
from taskloom.core.training.crew import Crew
from taskloom.spec.results import Progress
from tests.core.samples import blobs, default_run, helpers, lines, quick_run

pytestmark = pytest.mark.usefixtures("one_core")
DATASET = lines([14] * 8)
BRIEF = {"train": {"folds": 2, "steps": 20}, "augment": {"warmup": 20}}


def brief_run(dataset=DATASET, **sections):
    return default_run(dataset, **BRIEF | sections)


@dataclass
class Watched:
    run: Run
    trials: list[Trial]
    checkpoints: list[tuple[Progress, bytes]]
    found: OutOfFold | None = None


def watched(run):
    """It reports, and saves the fit that is under way, at every chance."""
    seen = Watched(run, [], [])

    def scoring(trials, spec):
        seen.trials += trials
        return result_of(trials, spec)

    def answering(*arguments):
        seen.found = OutOfFold(*arguments)
        return seen.found

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cross_validation, "OutOfFold", answering)
        patch.setattr(cross_validation, "result_of", scoring)
        patch.setattr(pace, "REPORT_SECONDS", 0)
        patch.setattr(helper, "CHECKPOINT_SECONDS", 0)
        seen.checkpoints = [(progress, run.checkpoint()) for progress in run.train()]
    return seen


@pytest.fixture(scope="module")
def usual(one_core):
    return watched(brief_run())


def scrambled(dataset, names):
    chosen = np.isin(np.array(dataset.unit_names)[dataset.unit], names)
    noise = np.random.default_rng(0).normal(0, 100, len(chosen))
    return replace(dataset, y=dataset.y + chosen * noise)


def same(first, second):
    return first.keys() == second.keys() and all(first[key].equal(second[key]) for key in first)


def assert_same_outcome(found, expected):
    assert found.result == expected.result
    assert found.model.to_bytes() == expected.model.to_bytes()
    assert found.upsampler.to_bytes() == expected.upsampler.to_bytes()


def test_the_result_lists_members_and_scores_every_task(usual):
    result = usual.run.outcome().result
    assert {"gp", "attention", "r2d2"} <= set(result.members)
    assert sum(member.weight for member in result.members.values()) == pytest.approx(1)
    for member in result.members.values():
        assert member.interval[0] < member.mean < member.interval[1]
    assert result.mean < max(member.mean for member in result.members.values())
    assert result.mean < result.baselines["support_mean"].mean
    assert sorted(result.held_out) == DATASET.unit_names
    assert any("2 folds" in note for note in result.notes)


def test_the_served_model_is_the_reported_blend_and_survives_storage(usual):
    outcome = usual.run.outcome()
    model, question = outcome.model, (DATASET.x[:5], DATASET.y[:5], DATASET.x[5:14])
    kinds = np.array([member.network.learner.kind for member in model.members])
    assert model.info.learner == "auto"
    for name, member in outcome.result.members.items():
        shares = np.array(model.shares)[kinds == name.removesuffix("_on_real_tasks")]
        assert member.weight in (0, pytest.approx(shares.sum()))
    loaded = Model.load(model.to_bytes())
    np.testing.assert_equal(vars(loaded.predict(*question)), vars(model.predict(*question)))


def test_the_served_model_learned_from_every_task(usual):
    """A member centres the target on the rows that it learned from, which tells which they were."""
    members = usual.run.outcome().model.members
    [gp] = [member for member in members if member.network.learner.kind == "gp"]
    assert gp.coding.problem.target.centre == pytest.approx(DATASET.y.mean(), rel=1e-9)
    for trial in usual.trials:
        for member in trial.model.members:
            assert member.coding.problem.target.centre != pytest.approx(DATASET.y.mean(), rel=1e-4)


def test_a_default_job_stores_an_up_sampler_that_works(usual):
    outcome = usual.run.outcome()
    assert outcome.result.quality == outcome.upsampler.info.quality is not None
    tasks = outcome.upsampler.upsample(count=7, seed=0)
    assert len(tasks) == 7 and DATASET.y.min() < np.median(tasks.query_y) < DATASET.y.max()


def test_no_task_is_scored_by_a_fit_or_a_baseline_that_saw_it(usual):
    held_out = folds_of(usual.run.spec, DATASET)[0].held_out
    changed = watched(brief_run(scrambled(DATASET, held_out)))
    own, own_changed = usual.trials[0], changed.trials[0]
    assert sorted(own.test.clusters) == sorted(held_out)
    for kind, (before, other) in usual.found.members.items():
        after, other_changed = changed.found.members[kind]
        assert same(before.weights, after.weights)
        assert same(before.coding.state(), after.coding.state())
        assert not same(other.weights, other_changed.weights)
    fits = {id(own[0]) for own in usual.found.members.values()}
    assert {id(member) for member in own.model.members} <= fits
    questions = own.test.draw(5, Size(1, 5, 5), Random(0)).questions
    for name, baseline in own.baselines.items():
        assert baseline(questions).outputs.equal(own_changed.baselines[name](questions).outputs)


def test_a_fold_s_shares_and_calibration_ignore_its_own_answers(usual):
    spec, models = usual.run.spec, [trial.model for trial in usual.trials]
    folds, own = folds_of(spec, DATASET), usual.found
    splits = Splits(spec, scrambled(DATASET, folds[0].held_out))
    held_out = [splits.among(fold.held_out, None) for fold in folds]
    found = OutOfFold(own.members, held_out, spec, own.twins)
    assert [share for share in found.shares(without=0) if share] == models[0].shares
    assert same(found.calibration(own.shares(0), without=0), models[0].calibration)
    assert not same(found.calibration(own.shares(1), without=1), models[1].calibration)


def test_the_gain_from_generated_tasks_is_the_gap_between_twins_of_which_one_is_kept(usual):
    result = usual.run.outcome().result
    generated, real = result.members["r2d2"], result.members["r2d2_on_real_tasks"]
    assert result.upsampling_gain.mean == pytest.approx(real.mean - generated.mean)
    assert (generated.weight == 0) != (real.weight == 0)
    assert any(note.startswith("Generated tasks") for note in result.notes)


@pytest.mark.parametrize("twins", [("r2d2", "gp"), ("gp", "r2d2")])
def test_the_worse_twin_gets_no_share(usual, twins):
    """After 20 steps, the network is far behind the Gaussian process."""
    members = {kind: usual.found.members[kind] for kind in ("gp", "r2d2")}
    found = OutOfFold(members, usual.found.held_out, usual.run.spec, twins)
    assert found.shares() == pytest.approx([1, 0])
    assert (found.upsampling_gain().mean > 0) == (twins[0] == "gp")


def test_nothing_stored_depends_on_a_given_test_side():
    tested = ["u1", "u6"]
    first, second = (
        brief_run(dataset, data={"split": {"test": tested}}).outcome()
        for dataset in (DATASET, scrambled(DATASET, tested))
    )
    assert sorted(first.result.held_out) == tested
    assert first.result.mean < second.result.mean
    assert first.result.members == second.result.members
    assert first.model.to_bytes() == second.model.to_bytes()
    np.testing.assert_equal(
        *(safetensors.numpy.load(each.upsampler.to_bytes()) for each in (first, second))
    )


def test_the_validation_score_is_that_of_the_tasks_a_named_learner_would_validate_on(usual):
    result = usual.run.outcome().result
    own = [result.held_out[name] for name in usual.run.spec.data.split.validation]
    expected = np.average([each.mean for each in own], weights=[each.weight for each in own])
    assert result.validation == pytest.approx(expected, rel=1e-4) != result.mean


def test_a_named_learner_has_no_members_and_no_folds():
    run = quick_run(DATASET)
    assert "folds" not in {progress.phase for progress in run.train()}
    assert run.outcome().result.members == {}
    assert len(run.outcome().model.members) == 1


def test_on_classes_the_whitened_mean_is_a_member():
    dataset, new = blobs(), blobs([6] * 4, seed=1)
    outcome = default_run(dataset).outcome()
    result = outcome.result
    assert {"whitened_mean", "protonet"} <= set(result.members)
    assert sorted(result.held_out) == sorted(dataset.unit_names)
    assert 0.8 < result.mean <= 1 and outcome.upsampler
    labels = np.array(new.unit_names)[new.unit]
    predicted = Model.load(outcome.model.to_bytes()).predict(new.x[::2], labels[::2], new.x[1::2])
    assert np.mean(predicted.y == labels[1::2]) > 0.7
    np.testing.assert_allclose(predicted.probabilities.sum(1), 1, rtol=1e-5)


def test_progress_counts_the_fits_of_the_folds(usual):
    reports = [progress for progress, _ in usual.checkpoints]
    counted = [each for each in reports if each.phase == "folds"]
    steps, [total] = [each.step for each in counted], {each.steps for each in counted}
    assert steps == sorted(steps) and set(steps) == set(range(total + 1))
    assert total > 2 * len(usual.run.outcome().result.members)
    assert counted[-1].seconds_left == 0 and reports[-1].phase == "evaluating"


def fits_under_way(checkpoint):
    with files.unpack("checkpoint", checkpoint, torch.device("cpu")) as (sections, _):
        return len(sections.get("under_way", {}))


def test_a_run_resumed_amid_a_fold_repeats_no_finished_fit_and_ends_the_same(usual):
    amid = [(at, saved) for at, saved in usual.checkpoints if at.step and fits_under_way(saved)]
    progress, checkpoint = amid[len(amid) // 2]
    resumed = brief_run()
    resumed.restore(checkpoint)
    counted = [each.step for each in resumed.train() if each.phase == "folds"]
    assert counted[0] == progress.step < progress.steps
    assert_same_outcome(resumed.outcome(), usual.run.outcome())


def test_a_helper_process_gives_the_same_outcome_and_is_gone_afterwards(usual, monkeypatch):
    def only_watch(crew):
        while crew.counts[0] < crew.counts[1]:
            assert helpers()
            yield crew.collect(0.1)

    monkeypatch.setattr(Crew, "finish", only_watch)
    torch.set_num_threads(2)
    try:
        outcome = brief_run().outcome()
    finally:
        torch.set_num_threads(1)
    assert_same_outcome(outcome, usual.run.outcome())
    assert not helpers()


@pytest.mark.parametrize("truth", [(0.5, 0.5), (0.2, 0.8), (1, 0)])
def test_shares_are_near_those_of_the_best_blend(truth):
    answers = np.random.default_rng(0).normal(size=(200, 20, 2))
    y = answers @ truth + np.random.default_rng(1).normal(0, 0.3, (200, 20))
    errors = np.square(answers @ blends(2).T - y[..., None]).mean(1)
    assert best_shares(errors, 2) == pytest.approx(truth, abs=0.05)


def test_a_hopeless_member_gets_no_share_at_all():
    answers = np.random.default_rng(0).normal(size=(50, 20, 3)) * [0.001, 1, 1]
    errors = np.square(answers @ blends(3).T).mean(1)
    assert best_shares(errors, 3).tolist() == pytest.approx([1, 0, 0], abs=1e-9)
