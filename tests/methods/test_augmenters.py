import numpy as np
import pytest
import torch

from taskloom.core.methods.augmenters import meta_maxup
from taskloom.core.methods.augmenters.mlti import pair_classes
from taskloom.core.tensors.batch import ExampleBatch, TaskBatch
from taskloom.core.tensors.randomness import Random
from tests.methods.small import Small


def augmented(small, count=8, seed=0):
    tasks = small.tasks(count)
    return tasks, small.augmenter(tasks, small.probe, Random(seed))


def look_up(small, x):
    """The row of the training side that each example is."""
    return torch.cdist(x, small.known.train.x).argmin(-1)


def test_meta_aug_shifts_support_and_query_alike():
    real, shifted = augmented(Small("regression", "maml", {"kind": "meta_aug", "shift": 2}), 100)
    shifts = shifted.pooled().y - real.pooled().y
    assert shifted.pooled().x.equal(real.pooled().x)
    assert shifts.std(1).max() < 1e-5 and 1.8 < shifts.abs().max() <= 2


def test_stretch_moves_each_task_as_a_whole_and_keeps_flags_and_the_order_of_rows():
    small, random = Small("regression", "maml", {"kind": "stretch", "fraction": 0.5}), Random(1)
    x, y = random.normal(200, 9, 2), random.normal(200, 9, 1)
    x[..., 1] = x[..., 1].sign()
    moved = small.augmenter(TaskBatch.of_points(x, y, 5), small.probe, random).pooled()
    assert moved.x[..., 1].equal(x[..., 1])
    for before, after in ((x[..., 0], moved.x[..., 0]), (y[..., 0], moved.y[..., 0])):
        assert 0.4 < (before != after).any(1).float().mean() < 0.6
        assert np.corrcoef(before, after).diagonal(200) == pytest.approx(1)


def test_meta_aug_renames_classes_in_support_and_query_alike():
    real, renamed = augmented(Small("table", "maml", "meta_aug"))
    before, after = real.pooled().y, renamed.pooled().y
    assert (after @ after.mT).equal(before @ before.mT) and not after.equal(before)


@pytest.mark.parametrize("form", ["regression", "table"])
def test_meta_mix_moves_each_query_and_its_label_towards_one_support_example(form):
    real, mixed = augmented(Small(form, "maml", "meta_mix"))
    blend = mixed.query.blend
    partners = (blend.partner[:, :, None] == real.support.x[:, None]).all(-1).float()
    weight = blend.weight[..., None]
    assert mixed.support is real.support
    expected = (1 - weight) * real.query.y + weight * (partners @ real.support.y)
    torch.testing.assert_close(mixed.query.y, expected)


def test_meta_mix_has_one_weight_for_a_task_of_classes():
    weight = augmented(Small("table", "maml", "meta_mix"))[1].query.blend.weight
    assert (weight == weight[:, :1]).all() and weight[:, 0].std() > 0


@pytest.mark.parametrize(
    ("form", "kind", "places"),
    [("table", "mlti", {1}), ("table", "meta_mix", {0, 1, 2}), ("regression", "mlti", {0, 1})],
)
def test_hidden_layers_are_mixed_as_if_by_hand(form, kind, places):
    small = Small(form, "r2d2", kind)
    backbone, weights, stages = small.learner.backbone, small.weights, set()

    def by_hand(examples):
        blend, hidden = examples.blend, examples.x
        other = blend and blend.partner
        for stage in range(3):
            if blend and stage == blend.stage:
                hidden = hidden + blend.weight[..., None] * (other - hidden)
                stages.add(stage)
            if stage < 2:
                hidden = backbone.stage(stage, weights, hidden)
                other = blend and backbone.stage(stage, weights, other)
        return hidden

    for seed in range(12):
        mixed = augmented(small, seed=seed)[1]
        encoded = small.learner.encode(weights, mixed)
        torch.testing.assert_close(encoded.support.x, by_hand(mixed.support))
        torch.testing.assert_close(encoded.query.x, by_hand(mixed.query))
    assert stages == places


def test_mlti_makes_each_new_class_from_its_own_pair_of_classes():
    small = Small("table", "protonet", "mlti")
    mixed = augmented(small, 200)[1]
    support, query = mixed.support, mixed.query
    partners = TaskBatch.of(support.blend.partner, support.y, query.blend.partner, query.y)
    own, other = (look_up(small, each.by_class()) // 8 for each in (mixed, partners))
    assert (own == own[..., :1]).all() and (other == other[..., :1]).all()
    assert (support.blend.weight == query.blend.weight[:, :1]).all()
    assert support.y.equal(small.tasks(200).support.y)
    pairs = torch.stack([own[..., 0], other[..., 0]], -1).tolist()
    assert all(len({frozenset(pair) for pair in task}) == 3 for task in pairs)
    assert len({tuple(pair) for task in pairs for pair in task}) == 6 * 6


def test_two_classes_alone_pair_with_themselves():
    own, other = np.tile([0, 1], (20, 1)), np.tile([1, 0], (20, 1))
    assert (pair_classes(own, other, np.random.default_rng(0)) == [1, 0]).all()


def test_mlti_mixes_targets_as_it_mixes_inputs():
    data = {"amplitude": (1, 1), "frequency": (1e-3, 1e-3), "phase": (0, 0), "scale": False}
    mixed = augmented(Small("regression", "maml", "mlti", data=data))[1]
    for side in (mixed.support, mixed.query):
        x = side.x.lerp(side.blend.partner, side.blend.weight[..., None])
        torch.testing.assert_close(1e3 * side.y, x, atol=1e-3, rtol=0)
        assert not x.allclose(side.x)


def test_mlti_pastes_one_box_of_the_partner_on_a_whole_side():
    pasted, blended = (
        augmented(Small("images", "protonet", {"kind": "mlti", "cutmix": share}))[1].query
        for share in (1.0, 0.0)
    )
    box = (pasted.x != blended.x).any(-1).any(1)
    assert box.any() and box.equal(box.any(2, keepdim=True) & box.any(1, keepdim=True))
    assert pasted.x.equal(blended.blend.partner.where(box[:, None, :, :, None], blended.x))


@pytest.mark.parametrize("form", ["regression", "table", "images"])
def test_meta_maxup_keeps_each_tasks_hardest_candidate(form):
    small, losses = Small(form, "maml", "meta_maxup"), []

    class Recording:
        def loss(self, batch):
            losses.append(small.probe.loss(batch))
            return losses[-1]

    chosen = small.augmenter(small.tasks(6), Recording(), Random(0))
    candidates = torch.stack(losses)
    assert candidates.shape == (4, 6) and (candidates.std(0) > 0).all()
    torch.testing.assert_close(small.probe.loss(chosen), candidates.amax(0))


@pytest.mark.parametrize("inputs", [(5,), (16, 24, 1)])
def test_a_mixed_label_is_each_classs_share_of_the_example(inputs):
    values = torch.arange(6.0)
    x = values.view(1, 6, *[1] * len(inputs)).expand(4, 6, *inputs)
    mixed = meta_maxup.mix(ExampleBatch(x, torch.eye(6).expand(4, 6, 6)), Random(0))
    assert not mixed.x.equal(x)
    torch.testing.assert_close(mixed.x.flatten(2).mean(2), mixed.y @ values)


@pytest.mark.parametrize("width", [16, 20])
def test_every_change_in_the_pool_alters_images_and_keeps_their_form(width):
    tasks = TaskBatch.of_classes(Random(0).normal(2, 3, 4, 16, width, 3), shots=1)
    for change in (change for changes in meta_maxup.IMAGES for change in changes):
        changed = change(tasks, Random(0)).pooled()
        assert changed.x.shape == tasks.pooled().x.shape and not changed.x.equal(tasks.pooled().x)
        torch.testing.assert_close(changed.y.sum(2), torch.ones(2, 12))


def test_a_class_is_turned_as_a_whole():
    x = Random(0).normal(4, 3, 1, 16, 16, 1).expand(-1, -1, 4, -1, -1, -1)
    turned = meta_maxup.rotate_classes(TaskBatch.of_classes(x, shots=1), Random(0)).by_class()
    assert (turned == turned[:, :, :1]).all() and not turned.equal(x)
