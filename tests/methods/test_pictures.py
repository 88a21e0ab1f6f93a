"""What ProtoNet on conv4 does by default: crops, single pictures, pairs and a pooled readout."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from taskloom.core.episodes.splits import Splits
from taskloom.core.methods.backbones import readout
from taskloom.core.methods.generators.singles import single_picture_tasks
from taskloom.core.methods.generators.symmetries import symmetries
from taskloom.core.methods.generators.views import relit
from taskloom.core.methods.whitening import whitened
from taskloom.core.model import Model
from taskloom.core.planning import resolve
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.core.training.compiling import compiled
from taskloom.core.training.cropping import Cropping
from taskloom.spec.errors import InputError
from tests.core.samples import pictures, quick_run, resolved, spec_for
from tests.methods.small import Small, classes, spec_of


def default_for(side, **sections):
    dataset = classes((side, side, 3))
    return resolve(spec_for(dataset, **sections), dataset)


@pytest.mark.parametrize(("side", "crop"), [(16, 16), (84, 32), (160, 64)])
def test_every_augmenter_gets_the_same_training(side, crop):
    atu, *others = (default_for(side, augment={"kind": kind}) for kind in ("atu", "none", "mlti"))
    assert (atu.train.crop, atu.backbone.readout, atu.learner.pairs) == (crop, "pooled", True)
    assert all((each.network(), each.train) == (atu.network(), atu.train) for each in others)


def test_a_stated_network_gets_nothing_that_it_does_not_name():
    spec = default_for(16, backbone={"kind": "conv4", "filters": 32, "norm": "batch"})
    assert (spec.backbone.channels, spec.backbone.readout) == ([32] * 4, "last")
    assert not (spec.train.crop or spec.learner.pairs or spec.augment.singles or spec.augment.ramp)
    assert default_for(16).backbone.channels == [16, 32, 64, 128]
    assert default_for(16, backbone={"kind": "conv4", "filters": 64}).backbone.channels == [64] * 4


@pytest.mark.parametrize(
    ("form", "learner", "changes", "field"),
    [
        ("table", "protonet", {"train": {"crop": 16}}, "train.crop"),
        ("table", "protonet", {"augment": {"kind": "atu", "ramp": 5}}, "augment.ramp"),
        ("images", "anil", {"augment": {"kind": "atu", "singles": 0.5}}, "augment.singles"),
        ("images", "r2d2", {"backbone": {"readout": "pooled"}}, "backbone.readout"),
        ("table", {"kind": "protonet", "pairs": True}, {"regularizer": "meta_dropout"}, "regul"),
    ],
)
def test_settings_that_could_not_work_are_refused(form, learner, changes, field):
    with pytest.raises(InputError) as refusal:
        spec_of(form, learner, **changes)
    assert refusal.value.field.startswith(field)


def test_a_trained_head_cannot_take_smaller_crops():
    with pytest.raises(InputError, match="own 32 pixels"):
        default_for(32, learner={"kind": "anil"}, train={"crop": 16})


@pytest.mark.parametrize("mirrored", [False, True])
def test_crops_are_mirrored_only_where_the_classes_are(mirrored):
    dataset = pictures(classes=20, mirrored=mirrored)
    cropping = Cropping(Splits(resolved(dataset), dataset).known, 16)
    rising = torch.linspace(-0.5, 0.5, 16).view(16, 1).expand(1, 2, 50, 16, 16, 3)
    seen = cropping(TaskBatch.of_classes(rising, shots=1), Random(0)).query.x
    falling = (seen[..., 0, :] > seen[..., -1, :]).float().mean()
    assert falling == pytest.approx(0.5 * mirrored, abs=0.15)


def test_crops_keep_the_labels_and_the_shape_of_a_wide_picture():
    dataset = classes((32, 64, 1))
    known = Splits(resolved(dataset), dataset).known
    tasks = known.train.sample(2, known.shape.size, Random(0))
    seen = Cropping(known, 32)(tasks, Random(0))
    assert seen.query.x.shape[2:] == (16, 32, 1) and seen.query.y.equal(tasks.query.y)


def test_relighting_by_nothing_changes_nothing_but_the_grey_share():
    images = Random(0).uniform(200, 4, 4, 3, low=-1)
    seen = relit(images, 0.0, Random(1), grey=0.3)
    is_grey = seen.std(3).amax((1, 2)) < 1e-5
    assert 0.2 < is_grey.float().mean() < 0.4
    torch.testing.assert_close(seen[~is_grey], images[~is_grey])


def test_each_single_picture_class_is_two_views_of_a_picture_of_its_own():
    coarse = Random(0).uniform(150, 1, 4, 4, low=-0.5, high=0.5)
    x = torch.nn.functional.interpolate(coarse, 16, mode="bicubic").view(5, 3, 10, 16, 16, 1)
    tasks = single_picture_tasks(TaskBatch.of_classes(x, shots=5), Random(1))
    assert tasks.support.y.shape == tasks.query.y.shape == (2, 37, 37)
    views = torch.cat([tasks.support.x[0], tasks.query.x[0]]).flatten(1)
    alike = views.corrcoef()[:37, 37:]
    assert alike.mean() < 0.1 and 0.4 < alike.diagonal().mean() < 0.95


def test_changed_classes_come_in_as_the_real_ones_are_used_up():
    augment = {"kind": "tu", "fraction": 1.0, "ramp": 100, "singles": 0.0}
    small = Small("images", "protonet", augment)
    tasks = small.tasks(100)

    def changed(done):
        steps = small.augmenter.steps(tasks, 1, done, small.probe, Random(0))
        return (TaskBatch.join(steps).query.x != tasks.query.x).flatten(1).any(1).float().mean()

    # A step of 12 pictures is a quarter of a pass over the 48.
    assert changed(0) == 0 and 0.15 < changed(200) < 0.35 and changed(400) == 1


def test_singles_take_their_share_of_the_steps():
    small = Small("images", "protonet", {"kind": "tu", "singles": 0.4})
    ways = [
        each.size.ways
        for each in small.augmenter.steps(small.tasks(200), 2, 0, small.probe, Random(0))
    ]
    assert set(ways) == {3, 12} and 30 < ways.count(12) < 50


def test_a_compiled_step_leaves_other_shapes_to_the_plain_one(monkeypatch, tmp_path):
    small = Small("images", "protonet")
    trainer, tasks, runs = small.trainer(), small.tasks(), []
    monkeypatch.setattr(
        "taskloom.core.training.compiling._built",
        lambda flat, *_: lambda tensors: runs.append(1) or flat(tensors),
    )
    step = compiled(trainer.step, trainer.state, tasks, tmp_path)
    for batch in (tasks, single_picture_tasks(tasks, Random(0))):
        torch.testing.assert_close(step(trainer.state, batch), trainer.step(trainer.state, batch))
    assert len(runs) == 1


def test_the_loss_on_pairs_is_as_if_by_hand():
    small = Small("table", {"kind": "protonet", "metric": "cosine", "pairs": True})
    tasks = small.tasks(1)
    examples = small.learner.encode(small.weights, tasks).pooled()
    features, labels, losses = examples.x[0], examples.y[0].argmax(1), []
    features = features - features.mean(0)
    for row in range(len(features)):
        others = torch.arange(len(features)) != row
        logs = (10 * torch.cosine_similarity(features[row], features[others])).log_softmax(0)
        losses.append(-logs[labels[others] == labels[row]].mean())
    torch.testing.assert_close(small.learner.loss(small.weights, tasks), torch.stack(losses).mean())


def test_the_pooled_readout_sees_earlier_blocks_and_each_picture_alone():
    small = Small("images", "protonet")
    backbone, examples = small.learner.backbone, small.tasks(4).pooled()
    trained = small.weights | backbone.statistics(small.weights, examples)
    features = backbone(trained, examples)
    assert backbone(small.weights, examples).shape[2] == 8 and features.shape[2] == 8 + 3 * 8
    torch.testing.assert_close(backbone(trained, examples[:1]), features[:1])
    torch.testing.assert_close(features.mean((0, 1)), torch.zeros(32))


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_model_reads_a_mirror_image_as_the_same_only_where_the_classes_do(mirrored):
    dataset = pictures(classes=20, mirrored=mirrored)
    run = quick_run(dataset, train={"steps": 2}, evaluate={"episodes": 10})
    model, x = Model.load(run.outcome().model.to_bytes()), dataset.x[::12]
    seen, flipped = (
        model.predict(x[:3], [0, 1, 2], each).probabilities for each in (x[3:], x[3:, :, ::-1])
    )
    assert np.allclose(seen, flipped, atol=1e-4) == mirrored


@pytest.mark.parametrize("seed", range(5))
def test_symmetries_are_found_under_heavy_noise(seed):
    """As in photos, where a class's shared layout is a small part of each picture."""
    dataset = pictures(classes=20, each=128, mirrored=True, seed=seed)
    noise = np.random.default_rng(seed).uniform(0, 255, (len(dataset.x), 4, 4, 3))
    x = 0.25 * dataset.x + 0.75 * noise.repeat(4, 1).repeat(4, 2)
    dataset = replace(dataset, x=x.astype(np.uint8))
    known = Splits(resolved(dataset), dataset).known
    assert symmetries(known.train, Random(seed)).tolist() == [0, 1]


def test_the_readout_mutes_what_varies_within_classes():
    y = torch.eye(2).repeat_interleave(50, 0)[None]
    features = Random(0).normal(1, 100, 2) * torch.tensor([5.0, 0.05]) + y[..., :1]
    white = whitened(readout.whitening_in(readout.measure(features, y)), features)[0]
    assert white[:, 1].std() > 0.7 * white[:, 0].std() and features[0].std(0).argmax() == 0
