import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

from taskloom.core import plots
from taskloom.core.data import Dataset
from taskloom.core.plots import fit, scores, style, tasks
from taskloom.core.plots.projection import Space, most_varied, outlines, pooled, trend
from taskloom.core.run import Run
from taskloom.spec.comparisons import ComparisonResult, Difference
from taskloom.spec.data import Column, Schema
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment
from taskloom.spec.results import CurvePoint, Prediction
from taskloom.spec.tasks import Tasks

AWKWARD = r"$\frac{$ 毫克 <b>" + "\n\x00"
LINE = Schema(problem="regression", shape=[1], columns=[Column(name=AWKWARD)], target=AWKWARD)
UNIT = np.arange(300) // 20
NAMES = [f"u{unit}" for unit in range(15)]


def lines(slopes):
    x = np.tile(np.linspace(-1, 1, 12)[:, None], (len(slopes), 1, 1))
    y = np.array(slopes)[:, None] * x[..., 0]
    return Tasks(x[:, ::2], y[:, ::2], x[:, 1::2], y[:, 1::2])


def has_colour(png, colour):
    pixels = np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), int)
    return (abs(pixels - 255 * np.array(to_rgb(colour))).max(-1) < 2).any()


def dataset_of(kind):
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 3)) + UNIT[:, None] % 4
    if kind == "images":
        example = Schema(problem="classification", shape=[16, 16, 1])
        return Dataset(
            example, random.integers(0, 256, (300, 16, 16, 1), np.uint8), None, UNIT, NAMES
        )
    if kind == "dates":
        example = Schema(problem="regression", shape=[1], columns=[Column(name="on", kind="date")])
        return Dataset(example, 19_000 + 30 * x[:, :1], x[:, 0] + x[:, 1], UNIT, NAMES)
    x[:, 1], x[::7, 2] = random.integers(0, 2, 300), np.nan
    columns = [
        Column(name="a"),
        Column(name="b", kind="category", categories=["p", "q"]),
        Column(name="c", missing=43),
    ]
    example = Schema(problem=kind, shape=[3], columns=columns)
    return Dataset(example, x, x[:, 0] * UNIT if kind == "regression" else None, UNIT, NAMES)


def trained(dataset, **changes):
    spec = {
        "data": {"dataset": "given"} if dataset else {"builtin": "sine", "tasks": 6},
        "augment": {"kind": "atu", "warmup": 5},
        "train": {"steps": 4, "batch": 2, "validate_every": 2, "compile": "never"},
        "evaluate": {"episodes": 10},
    }
    run = Run(Experiment.parse(spec | changes), dataset)
    outcome = run.outcome()
    return plots.Subject(run.spec, dataset, outcome.result, outcome.model, outcome.upsampler)


@pytest.mark.parametrize("kind", ["dates", "regression", "classification", "images"])
def test_every_picture_of_a_job_is_drawn(kind):
    named = {"learner": {"kind": "r2d2"}} if kind == "dates" else {}
    subject = trained(dataset_of(kind), **named)
    assert plots.available(subject) == ["learning", "tasks", "map", "fit"]
    for name in plots.available(subject):
        png = plots.draw(name, subject)
        assert has_colour(png, style.BAD if (kind, name) == ("images", "fit") else style.REAL)


def test_an_upsampler_alone_shows_what_it_can_and_follows_the_seed():
    subject = trained(
        None, learner=None, augment={"kind": "tu", "upsampler": "pointset", "warmup": 5}
    )
    assert plots.available(subject) == ["tasks", "map"]
    first, again, other = (plots.draw("tasks", subject, seed) for seed in (1, 1, 2))
    assert first == again != other
    with pytest.raises(InputError, match="has no model"):
        plots.draw("fit", subject)
    with pytest.raises(InputError, match="the pictures are learning, tasks, map, fit"):
        plots.draw("pie", subject)


def test_curves_show_each_set_in_its_own_panel():
    real, generated = tasks.tasks_picture.__wrapped__(lines([1]), lines([-3]), LINE).axes
    for axes, slope in ((real, 1), (generated, -3)):
        x, y = axes.lines[0].get_data()
        np.testing.assert_allclose([x, y], [np.linspace(-1, 1, 12), slope * x])


def test_the_fit_is_drawn_without_and_with_the_support():
    def predict(support_x, support_y, x):
        y = [float(len(support_y))] * len(x)
        return Prediction(y=y, lower=y, upper=y, level=0.9)

    drawn = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            fit, "_curves", lambda *a, build=fit._curves.__wrapped__: drawn.append(build(*a))
        )
        fit.fit_picture(lines([1]), predict, LINE)
    levels = {line.get_label(): set(line.get_ydata()) for line in drawn[0].axes[0].lines}
    assert (levels["before adapting"], levels["after adapting"]) == ({0}, {6})


@pytest.mark.parametrize(
    ("metric", "mean", "colour"),
    [("mse", -0.3, style.GOOD), ("accuracy", -0.3, style.BAD), ("mse", 0.05, style.MUTED)],
)
def test_a_difference_is_coloured_by_its_interval(metric, mean, colour):
    result = ComparisonResult(
        metric=metric,
        reference=AWKWARD,
        variants={},
        differences={AWKWARD: Difference(mean=mean, ci95=0.1, by_seed=[mean])},
        baselines={},
        verdict="",
    )
    bar = scores.comparison_picture.__wrapped__(result).axes[0].lines[0]
    scale = 100 if metric == "accuracy" else 1
    assert bar.get_xdata() == pytest.approx([scale * (mean - 0.1), scale * (mean + 0.1)])
    assert bar.get_color() == colour
    assert has_colour(plots.comparison_picture(result), colour)


def test_a_curve_of_one_check_is_drawn():
    assert has_colour(
        plots.learning_picture([CurvePoint(step=0, loss=None, validation=0)], "mse", 0),
        style.GENERATED,
    )


def test_threads_and_the_users_settings_change_nothing():
    def draw(_):
        return plots.tasks_picture(lines([1, 2]), lines([3]), LINE)

    alone = draw(0)
    with matplotlib.rc_context({"text.usetex": True}), ThreadPoolExecutor(3) as pool:
        assert set(pool.map(draw, range(3))) == {alone}
        assert matplotlib.rcParams["text.usetex"]


def test_similar_tasks_lie_together_and_repeats_are_passed_over():
    given = lines([1, 1.01, 1.02, -2, 4])
    x = pooled(given).x
    shapes = outlines(given, Space(x, LINE), x)
    assert np.linalg.norm(shapes - shapes[0], axis=1).argsort().tolist()[:3] == [0, 1, 2]
    assert sorted(task.query.y[-1] for task in most_varied(given, LINE, 3)) == [-2, 1, 4]


def test_the_projection_finds_the_input_that_matters():
    x = np.random.default_rng(0).normal(size=(200, 5))
    assert np.corrcoef(x @ trend(x, 3 * x[:, 2]), x[:, 2])[0, 1] > 0.99


def test_plots_load_neither_torch_nor_pyplot():
    code = (
        "import sys, taskloom.core.plots; print({'torch', 'matplotlib.pyplot'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
