"""Real tasks beside generated ones, and a map of both."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from taskloom.core.plots import marks
from taskloom.core.plots.projection import (
    Plane,
    Space,
    by_class,
    most_varied,
    outlines,
    pooled,
    smoothed,
    trend,
)
from taskloom.core.plots.style import CLASSES, GENERATED, MUTED, REAL, figure, picture
from taskloom.core.problems import problem_of
from taskloom.spec.data import Schema
from taskloom.spec.tasks import Array, Examples, Task

CURVES, CANDIDATES, PANELS = 8, 24, 4
ZIGZAGS = 5
SHOWN_CLASSES, SHOWN_IMAGES = 5, 5
ROWS = (("Real tasks", REAL), ("Generated tasks", GENERATED))
SHADES = (("#0f2c55", REAL, "#86b8ea"), ("#a34d08", GENERATED, "#f8c47c"))


@picture
def tasks_picture(real: Sequence[Task], generated: Sequence[Task], schema: Schema) -> Figure:
    """Curves for one input, image grids, or a projection for other tables."""
    if marks.is_curve(schema):
        return _curves(real[:CANDIDATES], generated[:CANDIDATES], schema)
    sets = real[:PANELS], generated[:PANELS]
    if schema.is_image:
        return _images(sets)
    space = Space(pooled(sets[0]).x, schema)
    if not problem_of(schema).categorical:
        return _trends(sets, space, schema)
    return _clusters(sets, space)


def _curves(real: Sequence[Task], generated: Sequence[Task], schema: Schema) -> Figure:
    # Judged on the real tasks alone, so that a generator's own noise is never smoothed away.
    noisy = np.median([_zigzags(task) for task in real]) > ZIGZAGS
    kind = "smoothed through its points" if noisy else "drawn through its points"
    page = figure(
        4.2, f"Each line is one task, picked for variety and {kind}. Large dots are the support."
    )
    panels = page.subplots(1, 2, sharex=True, sharey=True)
    for axes, given, (title, colour), ends in zip(
        panels, (real, generated), ROWS, SHADES, strict=True
    ):
        tasks = most_varied(given, schema, PANELS if noisy else CURVES)
        shades = LinearSegmentedColormap.from_list("", ends)(np.linspace(0, 1, len(tasks)))
        for task, shade in zip(tasks, shades, strict=True):
            points = line = _in_order(task)
            if noisy:
                line = smoothed(task, schema)
                axes.plot(marks.on_axis(points.x, schema), points.y, ".", c=shade, ms=4, alpha=0.6)
            axes.plot(marks.on_axis(line.x, schema), line.y, c=shade, lw=1.6)
            support = marks.on_axis(task.support.x, schema), task.support.y
            axes.plot(*support, "o", c=shade, ms=5.5, mec="white", mew=0.7, zorder=3)
        axes.set_title(title, color=colour)
        axes.set_xlabel(marks.input_name(schema))
    panels[0].set_ylabel(marks.target_name(schema))
    return page


def _in_order(task: Task) -> Examples:
    examples = pooled([task])
    order = examples.x[:, 0].argsort()
    return Examples(examples.x[order], examples.y[order])


def _zigzags(task: Task) -> float:
    """How many times over the line through the points covers their range."""
    y = _in_order(task).y
    return float(np.abs(np.diff(y)).sum() / (np.ptp(y) or 1))


def _panels(
    page: Figure, sets: Sequence[Sequence[Task]], share: bool
) -> list[tuple[Axes, Task, str]]:
    """A row of panels for each set, with each panel's task and its set's colour."""
    grid = page.subplots(2, max(map(len, sets)), sharex=share, sharey=share, squeeze=False)
    panels = []
    for row, tasks, (title, colour) in zip(grid, sets, ROWS, strict=True):
        row[0].set_title(title, color=colour)
        panels += [(axes, task, colour) for axes, task in zip(row, tasks, strict=False)]
        for unused in row[len(tasks) :]:
            unused.set_axis_off()
    return panels


def _images(sets: Sequence[Sequence[Task]]) -> Figure:
    def shown(task: Task) -> list[Array]:
        return [images[:SHOWN_IMAGES] for images in by_class(pooled([task]))[:SHOWN_CLASSES]]

    first = shown(sets[0][0])
    height = 1.2 + 4.7 * min(1.2, len(first) / len(first[0]))
    page = figure(height, "Each block is one task, with a row for each class.")
    for axes, task, _ in _panels(page, sets, share=False):
        marks.mosaic(axes, shown(task))
    return page


def _trends(sets: Sequence[Sequence[Task]], space: Space, schema: Schema) -> Figure:
    page = figure(
        5.2,
        "Each panel is one task. Across: the inputs, projected on the direction in which the real "
        "target rises most. Filled dots are the support.",
    )
    real = pooled(sets[0])
    direction = trend(space(real.x), real.y)
    for axes, task, colour in _panels(page, sets, share=True):
        _dots(axes, (space(task.query.x) @ direction, task.query.y), colour, is_support=False)
        _dots(axes, (space(task.support.x) @ direction, task.support.y), colour, is_support=True)
        axes.set_ylabel(marks.target_name(schema))
        axes.label_outer()
    return page


def _clusters(sets: Sequence[Sequence[Task]], space: Space) -> Figure:
    page = figure(
        5.2,
        "Each panel is one task on its own two principal components, with a colour for each "
        "class. Filled dots are the support.",
    )
    for axes, task, _ in _panels(page, sets, share=False):
        draw_classes(axes, task, space)
    return page


def draw_classes(axes: Axes, task: Task, space: Space) -> Plane:
    examples = pooled([task])
    plane = Plane(space(examples.x))
    for label, colour in zip(np.unique(examples.y), cycle(CLASSES)):
        for side in (task.query, task.support):
            points = plane(space(side.x))[:, side.y == label]
            _dots(axes, tuple(points), colour, is_support=side is task.support)
    marks.bare(axes)
    return plane


def _dots(axes: Axes, points: Sequence[Array], colour: str, is_support: bool) -> None:
    if is_support:
        axes.plot(*points, "o", color=colour, ms=7.5, mec="white", mew=0.8, zorder=3)
    else:
        axes.plot(*points, "o", mfc="none", mec=colour, ms=4.5, mew=1, alpha=0.75)


@picture
def map_picture(
    training: Sequence[Task], held_out: Sequence[Task], generated: Sequence[Task], schema: Schema
) -> Figure:
    real = pooled([*training, *held_out]).x
    space = Space(real, schema)
    if not problem_of(schema).categorical:
        sets = [outlines(tasks, space, real) for tasks in (generated, training, held_out)]
        point = "one task, placed by the shape of its function"
    else:
        sets = [
            np.array([space(x).mean(0) for task in tasks for x in by_class(pooled([task]))])
            for tasks in (generated, training, held_out)
        ]
        point = "one class of a task, placed by its mean example"
    plane = Plane(np.concatenate(sets[1:]))
    page = figure(5.2, f"Each point is {point}, on the real ones' two principal components.")
    axes = page.subplots()
    made, trained, unseen = map(plane, sets)
    axes.plot(*trained, "o", c=REAL, ms=6, mec="white", mew=0.6, zorder=3, label="real, training")
    axes.plot(*unseen, "D", mfc="none", mec=MUTED, ms=5, mew=1, label="real, held out")
    axes.plot(*made, "o", c=GENERATED, ms=6, mew=0, alpha=0.55, zorder=1, label="generated")
    marks.bare(axes)
    axes.set_title("Map of tasks")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0, handletextpad=0)
    return page
