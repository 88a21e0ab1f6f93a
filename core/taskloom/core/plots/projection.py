"""Examples and whole tasks as a few numbers that can be drawn."""

from collections.abc import Sequence

import numpy as np

from taskloom.core.problems import problem_of
from taskloom.spec.data import Schema
from taskloom.spec.tasks import Array, Examples, Task

THUMBNAIL = 16
ANCHORS = 48
FITTED_ROWS = 200


def pooled(tasks: Sequence[Task]) -> Examples:
    """The support and query of all `tasks` together."""
    sides = [side for task in tasks for side in (task.support, task.query)]
    return Examples(*(np.concatenate([getattr(side, part) for side in sides]) for part in "xy"))


def by_class(examples: Examples) -> list[Array]:
    return [examples.x[examples.y == label] for label in np.unique(examples.y)]


class Space:
    """Examples as vectors of comparable size, scaled by the `real` ones."""

    def __init__(self, real: Array, schema: Schema) -> None:
        self._schema = schema
        flat = np.ma.masked_invalid(self._flat(real))
        self._knee = None
        if problem_of(schema).categorical and not schema.is_image:
            # Counts tell classes apart on a log scale.
            self._knee = np.exp(np.ma.log(abs(flat)).mean(0).filled(0)) / 2
            flat = np.ma.arcsinh(flat / self._knee)
        self._centre = flat.mean(0).filled(0)
        spread = flat.std(0).filled(0)
        self._spread = 128 if schema.is_image else np.where(spread > 1e-12, spread, np.inf)

    def __call__(self, x: Array) -> Array:
        flat = self._flat(x) if self._knee is None else np.arcsinh(self._flat(x) / self._knee)
        # A few far values must not take over the picture.
        return np.asarray(np.arcsinh(np.nan_to_num((flat - self._centre) / self._spread)))

    def _flat(self, x: Array) -> Array:
        if self._schema.is_image:
            step = max(1, x.shape[1] // THUMBNAIL)
            return x[:, ::step, ::step].reshape(len(x), -1).astype(float)
        columns = self._schema.columns
        coded = {at: column.codes for at, column in enumerate(columns) if column.categories}
        flags = [x[:, [at]] == codes for at, codes in coded.items()]
        return np.hstack([np.delete(x, list(coded), 1), *flags], dtype=float)


class Plane:
    """The two principal components of `points`."""

    def __init__(self, points: Array) -> None:
        self._centre = points.mean(0)
        axes = np.linalg.svd(points - self._centre, full_matrices=False)[2][:2]
        self._axes = np.pad(axes, ((0, 2 - len(axes)), (0, 0)))

    def __call__(self, points: Array) -> Array:
        """`[2, points]`"""
        return np.asarray(self._axes @ (points - self._centre).T)


def trend(points: Array, y: Array) -> Array:
    """The direction along which `y` rises most, scaled to give `points` unit spread."""
    direction = _ridge(points @ points.T / points.shape[1], y - y.mean(), 1.0) @ points
    return np.asarray(direction / ((points @ direction).std() or 1))


def outlines(tasks: Sequence[Task], space: Space, real: Array) -> Array:
    """Each regression task as the values of its smoothed function at shared inputs."""
    anchors = space(real[:: max(1, len(real) // ANCHORS)])
    reach = np.median(_distances(anchors, anchors)) or 1.0
    reach /= 4 if anchors.shape[1] == 1 else 1
    rows = []
    for task in tasks:
        examples = pooled([task])
        points, y = space(examples.x[-FITTED_ROWS:]), examples.y[-FITTED_ROWS:]
        level = y.mean()
        weights = _ridge(np.exp(-_distances(points, points) / reach), y - level, 0.3)
        rows.append(level + np.exp(-_distances(anchors, points) / reach) @ weights)
    return np.array(rows)


def smoothed(task: Task, schema: Schema) -> Examples:
    """A line through the points of a task with one input."""
    x = pooled([task]).x
    line = np.linspace(np.nanmin(x, 0), np.nanmax(x, 0), ANCHORS)
    return Examples(line, outlines([task], Space(x, schema), line)[0])


def most_varied(tasks: Sequence[Task], schema: Schema, count: int) -> list[Task]:
    """Of these regression tasks. Episodes of one real task would be drawn over each other."""
    x = pooled(tasks).x
    shapes = outlines(tasks, Space(x, schema), x)
    apart, chosen = _distances(shapes, shapes), [0]
    while len(chosen) < min(count, len(tasks)):
        chosen.append(int(apart[chosen].min(0).argmax()))
    return [tasks[index] for index in chosen]


def _ridge(kernel: Array, y: Array, penalty: float) -> Array:
    return np.linalg.solve(kernel + penalty * np.eye(len(y)), y)


def _distances(a: Array, b: Array) -> Array:
    """Squared."""
    return np.asarray((a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T).clip(0)
