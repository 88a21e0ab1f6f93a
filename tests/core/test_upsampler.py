from dataclasses import astuple, replace

import numpy as np
import pytest
import torch

from taskloom.core.adversary import Adversary
from taskloom.core.episodes.real_tasks import sample_tasks
from taskloom.core.episodes.splits import Splits
from taskloom.core.methods.generators import build_generator
from taskloom.core.methods.generators.inputs import draw_inputs, fit_inputs
from taskloom.core.tensors.randomness import Random
from taskloom.core.upsampler import Upsampler
from taskloom.spec.errors import InputError
from taskloom.spec.tasks import Examples, Task
from tests.core.samples import blobs, lines, pictures, quick_run, resolved

KINDS = {
    "process": (lines(), {}),
    "function": (lines(), {"upsampler": "function", "warmup": 600}),
    "pointset": (lines(), {"upsampler": "pointset", "warmup": 20}),
    "table": (blobs(), {}),
    "images": (pictures(), {}),
    "residual": (blobs(), {"upsampler": "residual", "warmup": 5}),
}


@pytest.fixture(scope="module")
def fitted():
    """For each kind, an up-sampler fitted with no learner, and some real tasks."""

    def fit(dataset, augment):
        run = quick_run(dataset, learner=None, augment={"kind": "tu"} | augment)
        return run.outcome().upsampler, sample_tasks(run.spec, dataset, "train", 20, seed=0)

    return {kind: fit(*settings) for kind, settings in KINDS.items()}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("patch", "count"), [(1, 1), (3, 131), (20, 7)])
def test_exactly_count_tasks_and_the_same_for_a_seed(fitted, kind, patch, count):
    upsampler, real = fitted[kind]
    tasks = upsampler.upsample(real[:patch], count, seed=1)
    assert [part.shape for part in astuple(tasks)] == [(count, *r.shape[1:]) for r in astuple(real)]
    again = Upsampler.load(upsampler.to_bytes()).upsample(list(real[:patch]), count, seed=1)
    np.testing.assert_equal(astuple(again), astuple(tasks))
    assert not np.array_equal(
        upsampler.upsample(real[:patch], count, seed=2).query_x, tasks.query_x
    )


@pytest.mark.parametrize("kind", ["process", "function"])
@pytest.mark.parametrize("with_patch", [True, False])
def test_functions_come_in_the_users_units_and_support_agrees_with_query(fitted, kind, with_patch):
    upsampler, real = fitted[kind]
    tasks = upsampler.upsample(real if with_patch else None, 200, 0, shots=40, queries=7)
    assert tasks.query_x.shape == (200, 7, 2)
    np.testing.assert_allclose(tasks.support_x.mean((0, 1)), [500, -3], rtol=0.02)
    assert tasks.support_y.mean() == pytest.approx(1000, abs=40)
    assert 25 < tasks.support_y.mean(1).std() < 100
    errors = [
        np.polyval(np.polyfit(t.support.x[:, 0], t.support.y, 1), t.query.x[:, 0]) - t.query.y
        for t in tasks
    ]
    assert np.std(errors) < 0.15 * tasks.query_y.std()


@pytest.mark.parametrize("kind", ["process", "function", "table", "images"])
def test_tasks_resemble_their_patch_and_stray_as_far_as_asked(fitted, kind):
    upsampler, real = fitted[kind]

    def look(tasks):
        """Each task's level, or each class's mean."""
        if kind in ("process", "function"):
            return tasks.query_y.mean(1, keepdims=True)
        return tasks.query_x.reshape(len(tasks), 5, 5, -1).mean(2).reshape(len(tasks), -1)

    def distance(source, target, **options):
        generated = upsampler.upsample(real[source : source + 1], 200, 0, **options)
        return np.square(look(generated) - look(real)[target]).mean()

    first, second = look(real)[:, 0].argmin(), look(real)[:, 0].argmax()
    assert distance(first, first) + distance(second, second) < distance(first, second) + distance(
        second, first
    )
    assert (
        distance(first, first, stray=0.1)
        < distance(first, first, stray=0.5)
        < distance(first, first)
    )


def test_a_patch_may_be_ragged_or_have_named_classes(fitted):
    upsampler, real = fitted["process"]
    short = Task(Examples(real[0].support.x[:2], real[0].support.y[:2]), Examples([], []))
    assert len(upsampler.upsample([short, real[1]], 9, 0)) == 9
    upsampler, real = fitted["table"]
    named = Task(
        *(Examples(s.x, np.array(list("vwxyz"))[s.y]) for s in (real[0].support, real[0].query))
    )
    tasks = upsampler.upsample([named], 3, 0, shots=2, queries=1)
    assert tasks.support_y[0].tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


@pytest.mark.parametrize(
    ("kind", "change", "options", "field"),
    [
        ("function", lambda t: replace(t, query_y=t.query_y * np.nan), {}, "tasks.query.y"),
        ("function", lambda t: replace(t, query_x=t.query_x * np.nan), {}, "tasks.query.x"),
        ("function", lambda t: replace(t, support_x=t.support_x[..., :1]), {}, "tasks.support.x"),
        ("function", lambda t: replace(t, query_y=t.query_y * 1e300), {}, "tasks"),
        ("process", lambda t: replace(t, query_y=t.query_y * 1e300), {}, "tasks"),
        ("function", lambda t: t, {"stray": 3}, "stray"),
        ("pointset", lambda t: t, {"shots": 3}, "shots"),
        ("pointset", lambda t: None, {}, "tasks"),
        ("table", lambda t: t, {"shots": 50}, "tasks"),
        ("images", lambda t: replace(t, query_x=t.query_x - 300.0), {}, "tasks.0.query.x"),
    ],
)
def test_a_bad_request_names_its_field(fitted, kind, change, options, field):
    upsampler, real = fitted[kind]
    with pytest.raises(InputError) as refused:
        upsampler.upsample(change(real), 4, 0, **options)
    assert refused.value.field == field


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_mirror_varies_examples_only_where_it_keeps_the_class(mirrored):
    dataset = pictures(classes=20, each=40, mirrored=mirrored)
    spec = resolved(dataset)
    known = Splits(spec, dataset).known
    generator = build_generator(spec.augment, known.shape)
    list(generator.fit(known.train, known.validation, Random(0)))
    assert generator.fitted["symmetries"].tolist() == [0, mirrored]


def test_drawn_inputs_keep_each_of_many_categories_as_common():
    drawn = draw_inputs(fit_inputs(torch.eye(90).repeat(10, 1)), 5000, Random(0))
    assert (drawn.sum(1) == 1).all() and drawn.mean(0).max() < 0.03


def test_drawn_inputs_keep_correlations_and_one_hot_columns():
    random = Random(0)
    base, category = random.normal(2000, 1), torch.eye(3)[random.integers(3, 2000)]
    x = torch.cat([base, base + 0.3 * random.normal(2000, 1), category], 1)
    drawn = draw_inputs(fit_inputs(x), 2000, random)
    assert (drawn[:, 2:].sum(1) == 1).all()
    torch.testing.assert_close(drawn.T.corrcoef(), x.T.corrcoef(), atol=0.08, rtol=0)


@pytest.mark.parametrize("settings", [{"upsampler": "function"}, {"loss_weight": 3}])
def test_an_adversary_finds_what_your_own_learner_is_bad_at_and_leaves_it_alone(settings):
    guess = torch.tensor(900.0, requires_grad=True)

    def loss(tasks):
        return (tasks.query_y - guess).square().mean()

    def late_loss(kind):
        augment = {"kind": kind, "warmup": 200, "every": 1, "fraction": 0.8}
        augment |= {key: settings[key] for key in settings if kind == "atu" or key == "upsampler"}
        adversary = Adversary(lines(), augment=augment)
        return np.mean([loss(adversary.sample(32, loss)).item() for _ in range(60)][30:])

    assert late_loss("atu") > 1.15 * late_loss("tu")
    assert guess.grad is None


def test_an_adversary_heeds_the_similarity_of_your_gradients():
    line = torch.tensor([1000.0, 2.0], requires_grad=True)

    def loss(tasks):
        guess = line[0] + line[1] * (tasks.query_x[..., 0] - 500)
        return (guess - tasks.query_y).square().mean()

    def drawn(weight):
        augment = {"warmup": 50, "every": 1, "loss_weight": 0, "similarity_weight": weight}
        adversary = Adversary(lines(), augment=augment)
        return [adversary.sample(8, loss).query_y for _ in range(4)][-1]

    assert (drawn(10) - drawn(0)).abs().max() > 0.1
    assert line.grad is None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("patch", [1, 20])
def test_a_large_request_is_generated_in_pieces(fitted, kind, patch, monkeypatch):
    upsampler, real = fitted[kind]
    generate, sizes = upsampler._generator.generate, []

    def watched(weights, patch, count, *rest):
        sizes.append(max(len(patch), count))
        return generate(weights, patch, count, *rest)

    monkeypatch.setattr(upsampler._generator, "generate", watched)
    if kind == "function":
        upsampler.upsample(real, 512, 0, shots=10, queries=30)
        assert sizes.pop() == 512 and not sizes
    monkeypatch.setattr("taskloom.core.upsampler.VALUES_AT_ONCE", 10_000)
    tasks = upsampler.upsample(real[:patch], 25, 0)
    assert len(np.unique(tasks.query_x, axis=0)) == len(tasks) == 25
    assert max(sizes) < 10


def test_a_patch_keeps_inputs_that_training_never_had():
    dataset = lines()
    dataset.x[:, 1] = 10 * (np.arange(len(dataset.x)) % 2)
    run = quick_run(dataset, learner=None, augment={"kind": "tu", "warmup": 50})
    upsampler, real = run.outcome().upsampler, sample_tasks(run.spec, dataset, "train", 1, seed=0)
    assert set(upsampler.upsample(real, 4, 0).query_x[..., 1].ravel()) == {0, 10}
    real.support_x[..., 1] = real.query_x[..., 1] = 2.5
    assert upsampler.upsample(real, 4, 0).query_x[..., 1] == pytest.approx(2.5)
