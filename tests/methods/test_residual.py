import numpy as np
import pytest
import torch

from benchmarks.peers.literal_residual import LiteralResidual, emd_loss
from taskloom.core.methods.generators import residual, residual_network
from taskloom.core.methods.generators.residual_network import Attention
from taskloom.core.tensors.batch import TaskBatch, network_input
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.core.upsampler import Upsampler
from taskloom.spec.tasks import Examples, Task
from tests.methods.small import Small, dataset_of, gradients

LITERAL_NAMES = {
    "encoder0.weight": "encoder.0.weight",
    "encoder0.bias": "encoder.0.bias",
    "encoder1.weight": "encoder.2.weight",
    "encoder1.bias": "encoder.2.bias",
    "decoder0.weight": "decoder.0.weight",
    "decoder1.weight": "decoder.1.weight",
    "decoder2.weight": "decoder.2.weight",
    "decoder.bias": "decoder.2.bias",
}


@pytest.fixture(scope="module", params=["table", "images"])
def form(request):
    return request.param


@pytest.fixture(scope="module")
def small(form):
    return Small(form, "protonet", "tu:residual")


@pytest.mark.parametrize("limits", [(), ("PIXELS_AT_ONCE", "PIXELS_KEPT")], ids=["whole", "pieces"])
def test_tasks_loss_and_gradients_agree_with_the_literal_network(small, limits, monkeypatch):
    for limit in limits:
        monkeypatch.setattr(residual_network, limit, 1)
    generator, random = small.augmenter.generator, Random(0)
    is_image = generator.shape.is_image
    weights = {name: 2 * each.double() for name, each in generator.initial(random).items()}
    x = small.tasks(1).by_class()
    x, memory = x.double(), generator.recall(x, random).double()
    noise, shares = random.uniform(1, 2).double(), random.uniform(2).double()

    def generate(weights):
        return generator.moved(Attention(weights), x, memory, noise)

    def loss(weights):
        return residual.mismatch(generate(weights), residual.mixed_target(x[0], memory[0], shares))

    def channels_first(tensor):
        return tensor.movedim(-1, -3) if is_image else tensor[..., None, None, :]

    literal = (LiteralResidual() if is_image else LiteralResidual(colours=1, side=1)).double()
    literal.load_state_dict({LITERAL_NAMES[name]: each for name, each in weights.items()})
    inputs = channels_first(x[0]), channels_first(memory[0])
    expected = literal(*inputs, noise[0])
    expected_loss = emd_loss(expected, *inputs, shares)
    expected_loss.backward()
    torch.testing.assert_close(channels_first(generate(weights)), expected)
    torch.testing.assert_close(loss(weights), expected_loss)
    for name, gradient in gradients(loss, weights).items():
        torch.testing.assert_close(gradient, literal.get_parameter(LITERAL_NAMES[name]).grad)


def classes_of(small, form, examples):
    """The class of each real example; an error for anything else."""
    dataset = dataset_of(form)
    rows = network_input(small.known.coding.scaling.inputs(dataset.x)).flatten(1)
    same = (examples.reshape(-1, 1, rows.shape[1]) == rows).all(2)
    assert same.any(1).all()
    return np.array(dataset.unit_names)[dataset.unit[same.int().argmax(1)]]


def test_the_bank_holds_the_training_classes_and_no_other(small, form):
    bank = network_input(small.augmenter.generator.fitted["bank"])
    assert set(classes_of(small, form, bank)) == set(small.spec.data.split.train)


def test_the_bank_is_bounded(monkeypatch):
    monkeypatch.setattr(residual, "BANK_CLASSES", 4)
    monkeypatch.setattr(residual, "BANK_VALUES", 120)
    assert (
        Small("table", "protonet", "tu:residual").augmenter.generator.fitted["bank"].numel() == 120
    )


def test_memories_come_from_classes_outside_the_task(small, form):
    for x in small.tasks(10).by_class():
        memory = small.augmenter.generator.recall(x[None], Random(0))
        assert not set(classes_of(small, form, memory)) & set(classes_of(small, form, x))


def test_a_task_of_every_class_still_remembers_other_ways():
    small = Small("table", "protonet", "tu:residual", episode={"ways": 6}, evaluate={"ways": 3})
    x = small.tasks(10).by_class()
    memory = small.augmenter.generator.recall(x, Random(0))
    own = classes_of(small, "table", x[:, :, 0])
    assert (classes_of(small, "table", memory).reshape(len(own), -1) != own[:, None]).all()


def test_stray_scales_the_residual_and_zero_returns_the_patch(small):
    augmenter, patch = small.augmenter, small.tasks(1)
    still, half, full = (
        augmenter.generator.generate(
            augmenter.optimizer.weights, patch, 3, patch.size, stray, Random(0)
        ).by_class()
        for stray in (0.0, 0.5, 1.0)
    )
    assert still.equal(patch.by_class().expand_as(still))
    torch.testing.assert_close(half, (still + full) / 2)
    assert torch.pdist(torch.cat([full, still[:1]]).flatten(1)).min() > 0


def test_generating_in_pieces_gives_every_task_a_parent_in_the_patch(small, monkeypatch):
    monkeypatch.setattr(residual, "VALUES_AT_ONCE", 1)
    augmenter = small.augmenter
    patch = TaskBatch.of_classes(Random(0).normal(3, 8, 3, *small.known.shape.inputs), shots=1)
    tasks = augmenter.generator.generate(
        augmenter.optimizer.weights, patch, 7, patch.size, 0.0, Random(0)
    )
    same = (tasks.by_class()[:, None] == patch.by_class()).flatten(2).all(2)
    assert tasks.size == Size(8, 1, 2) and same.sum(1).tolist() == [1] * 7 and same.any(0).all()


def test_a_stored_upsampler_serves_classes_that_it_has_never_seen(small, form):
    augmenter = small.augmenter
    original = Upsampler.of(augmenter, small.known, None)
    loaded = Upsampler.load(original.to_bytes())
    dataset = dataset_of(form)
    rows = np.isin(np.array(dataset.unit_names)[dataset.unit], small.spec.data.split.test[:2])
    x, y = dataset.x[rows], dataset.unit[rows]
    patch = [Task(Examples(x[::4], y[::4]), Examples(x[1::2], y[1::2]))]
    first, second = (each.upsample(patch, 5, seed=1) for each in (original, loaded))
    assert loaded.info.holds_examples
    assert first.query_x.shape == (5, 8, *dataset.schema.shape)
    np.testing.assert_array_equal(first.query_x, second.query_x)
