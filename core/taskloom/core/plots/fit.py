"""A model on held-out tasks, before and after it adapts to their support."""

from collections.abc import Callable, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter

from taskloom.core.plots import marks
from taskloom.core.plots.projection import Space, by_class, pooled
from taskloom.core.plots.style import BAD, CLASSES, GENERATED, INK, MUTED, REAL, figure, picture
from taskloom.core.plots.tasks import draw_classes
from taskloom.core.problems import problem_of
from taskloom.core.scoring.verdict import shown
from taskloom.spec.data import Schema
from taskloom.spec.results import Prediction
from taskloom.spec.tasks import Array, Task

Predict = Callable[[Array, Array, Array], Prediction]
"""From support inputs, support targets and the inputs to predict."""
CURVES, CURVE_POINTS = 3, 200


def fit_picture(tasks: Sequence[Task], predict: Predict, schema: Schema) -> bytes:
    # Predictions come first, so that other pictures do not wait for the model.
    if problem_of(schema).categorical:
        task = tasks[0]
        return _classes(task, predict(task.support.x, task.support.y, task.query.x), schema)
    if marks.is_curve(schema):
        tasks = tasks[:CURVES]
        seen = [pooled([task]).x for task in tasks]
        inputs = [np.linspace(np.nanmin(x, 0), np.nanmax(x, 0), CURVE_POINTS) for x in seen]
    else:
        inputs = [task.query.x for task in tasks]
    before = [predict(x[:0], np.empty(0), x) for x in inputs]
    after = [predict(t.support.x, t.support.y, x) for t, x in zip(tasks, inputs, strict=True)]
    if marks.is_curve(schema):
        return _curves(tasks, inputs, before, after, schema)
    return _against_truth(tasks, before, after, schema)


@picture
def _curves(
    tasks: Sequence[Task],
    inputs: list[Array],
    before: list[Prediction],
    after: list[Prediction],
    schema: Schema,
) -> Figure:
    page = figure(3.9)
    panels = page.subplots(1, len(tasks), sharey=True, squeeze=False)[0]
    for index, (axes, task) in enumerate(zip(panels, tasks, strict=True)):
        x, fit = marks.on_axis(inputs[index], schema), after[index]
        support, query = ((marks.on_axis(s.x, schema), s.y) for s in (task.support, task.query))
        axes.plot(*support, "o", c=INK, ms=6.5, mec="white", zorder=4, label="support")
        axes.plot(*query, "o", mfc="none", mec=MUTED, ms=4, mew=0.8, label="unseen points")
        axes.plot(x, before[index].y, "--", c=GENERATED, label="before adapting")
        axes.plot(x, fit.y, c=REAL, label="after adapting")
        axes.fill_between(
            x, fit.lower, fit.upper, color=REAL, alpha=0.12, lw=0, label=f"{fit.level:.0%} interval"
        )
        axes.set_title(f"Held-out task {index + 1}")
        axes.set_xlabel(marks.input_name(schema))
    panels[0].set_ylabel(marks.target_name(schema))
    page.legend(*panels[0].get_legend_handles_labels(), loc="outside lower left", ncols=5)
    return page


@picture
def _against_truth(
    tasks: Sequence[Task], before: list[Prediction], after: list[Prediction], schema: Schema
) -> Figure:
    page = figure(
        4.6,
        f"Each dot is an unseen row of one of {len(tasks)} held-out episodes. "
        "The dotted line is a perfect fit.",
    )
    truth = np.concatenate([task.query.y for task in tasks])
    panels = page.subplots(1, 2, sharex=True, sharey=True)
    stages = ("Before adapting", before, GENERATED), ("After adapting", after, REAL)
    for axes, (title, predictions, colour) in zip(panels, stages, strict=True):
        y = np.concatenate([prediction.y for prediction in predictions])
        axes.axline((truth[0], truth[0]), slope=1, color=MUTED, lw=1, ls=":")
        axes.plot(truth, y, "o", c=colour, ms=4.5, mew=0, alpha=0.45)
        axes.update_datalim(np.column_stack([truth, truth]))
        error = shown("mse", float(np.mean((y - truth) ** 2)))
        axes.set_title(f"{title}: MSE {error}", color=colour)
        axes.set_xlabel(f"true {marks.target_name(schema)}")
    panels[0].set_ylabel("predicted")
    return page


@picture
def _classes(task: Task, prediction: Prediction, schema: Schema) -> Figure:
    assert prediction.classes is not None and prediction.probabilities is not None
    classes, truth = np.unique(task.query.y, return_inverse=True)
    own = [list(map(str, prediction.classes)).index(str(label)) for label in task.query.y]
    belief = np.array(prediction.probabilities)[np.arange(len(truth)), own]
    wrong = np.array(prediction.y) != task.query.y
    how = (
        "Each row is a class: one support image, then unseen ones. Red marks a mistake."
        if schema.is_image
        else "Left: two principal components; filled dots are the support. Crosses are mistakes."
    )
    page = figure(min(7, 2.2 + 0.55 * len(classes)), how)
    left, right = page.subplots(1, 2)
    left.set_title(f"A held-out task: {(~wrong).sum()} of {len(wrong)} right")
    if schema.is_image:
        _judged_images(left, task, [wrong[truth == row] for row in range(len(classes))])
    else:
        space = Space(pooled([task]).x, schema)
        plane = draw_classes(left, task, space)
        left.plot(*plane(space(task.query.x))[:, wrong], "x", c=BAD, ms=6, mew=1.2)

    for row, colour in zip(range(len(classes)), cycle([REAL] if schema.is_image else CLASSES)):
        values, missed = belief[truth == row], wrong[truth == row]
        places = row + np.linspace(-0.25, 0.25, len(values) + 2)[1:-1]
        right.plot(values[~missed], places[~missed], "o", c=colour, ms=6.5, mec="white", mew=0.6)
        right.plot(values[missed], places[missed], "x", c=BAD, ms=6, mew=1.4)
    right.axvline(1 / len(classes), c=MUTED, ls="--", label="before adapting: a guess")
    right.set(xlim=(-0.03, 1.03), ylim=(len(classes) - 0.5, -0.5), title="After adapting")
    right.set(yticks=np.arange(len(classes) - 1) + 0.5, yticklabels=[])
    right.set_xlabel("probability given to the true class")
    right.xaxis.set_major_formatter(PercentFormatter(1))
    right.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    return page


def _judged_images(axes: Axes, task: Task, wrong: list[Array]) -> None:
    pairs = zip(by_class(task.support), by_class(task.query), strict=True)
    marks.mosaic(axes, [np.concatenate([support[:1], query]) for support, query in pairs])
    axes.axvline(0.5, c=INK, lw=2.5)
    for row, missed in enumerate(wrong):
        for column in np.flatnonzero(missed):
            frame = Rectangle((column + 0.56, row - 0.44), 0.88, 0.88, fill=False, ec=BAD, lw=2.2)
            axes.add_patch(frame)
