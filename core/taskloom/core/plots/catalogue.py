"""The pictures of a job by name, and the tasks that go into each."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from taskloom.core.data.dataset import Dataset
from taskloom.core.plots import marks
from taskloom.core.plots.fit import fit_picture
from taskloom.core.plots.scores import learning_picture
from taskloom.core.plots.tasks import CANDIDATES, PANELS, SHOWN_IMAGES, map_picture, tasks_picture
from taskloom.core.problems import Problem, problem_of
from taskloom.spec.data import SINE
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment
from taskloom.spec.results import Result
from taskloom.spec.tasks import Tasks
lazy from taskloom.core.episodes.real_tasks import needs_test_dataset, sample_tasks

if TYPE_CHECKING:  # A dataclass reads its annotations, which would run a lazy import.
    from taskloom.core.model import Model
    from taskloom.core.upsampler import Upsampler

DENSE_ROWS = 60
MAP_POINTS, FEWEST_POINTS = 100, 10
MAP_VALUES = 2_000_000
"""Of the real tasks on a map. A wide table gets fewer tasks, to spare memory."""
FIT_EPISODES = 20
FIT_CLASSES, FIT_IMAGES = 10, 5


@dataclass(frozen=True)
class Subject:
    """What a job has to show. `spec` is resolved; `dataset` is None for built-in data."""

    spec: Experiment
    dataset: Dataset | None = None
    result: Result | None = None
    model: Model | None = None
    upsampler: Upsampler | None = None

    @property
    def problem(self) -> Problem:
        return problem_of(self.dataset.schema if self.dataset else SINE)


def available(subject: Subject) -> list[str]:
    return [name for name, obstacle in _obstacles(subject).items() if not obstacle]


def draw(name: str, subject: Subject, seed: int = 0, stray: float = 1.0) -> bytes:
    """`seed` picks the tasks that are shown; `stray` is as in `Upsampler.upsample`."""
    obstacles = _obstacles(subject)
    if obstacle := obstacles.get(name, f"the pictures are {', '.join(obstacles)}"):
        raise InputError(f"there is no picture {name!r}: {obstacle}", "name")
    result, model, upsampler = subject.result, subject.model, subject.upsampler
    if name == "learning":
        assert result and result.metric
        return learning_picture(result.curve, result.metric, result.best_step)
    if name == "fit":
        assert model
        return _fit(subject, model, seed)
    assert upsampler
    return (_tasks if name == "tasks" else _map)(subject, upsampler, seed, stray)


def _obstacles(subject: Subject) -> dict[str, str | None]:
    no_upsampler = None if subject.upsampler else "the job has no up-sampler"
    featurises = subject.upsampler and subject.upsampler.info.photos
    too_slow = "it would need the features of hundreds of images"
    no_model = None if subject.model else "the job has no model"
    if subject.dataset and subject.dataset.schema.string_places:
        no_upsampler = "molecules and text have no axes to draw them on"
        no_model = no_upsampler if subject.problem.categorical else no_model
    return {
        "learning": None if subject.result and subject.result.curve else "no learner was trained",
        "tasks": no_upsampler,
        "map": too_slow if featurises else no_upsampler,
        "fit": no_model,
    }


def _tasks(subject: Subject, upsampler: Upsampler, seed: int, stray: float) -> bytes:
    schema = upsampler.info.example
    count = CANDIDATES if marks.is_curve(schema) else PANELS
    if upsampler.info.photos:
        photos = _real(subject, "train", 2, seed, _brief(subject))
        real, upsampler = Tasks.stack(upsampler.as_generated(photos)), upsampler.on_features()
    else:
        real = _real(subject, "train", count, seed, _size_for(subject, upsampler))
    return tasks_picture(real, _generated(upsampler, real, len(real), seed, stray), schema)


def _map(subject: Subject, upsampler: Upsampler, seed: int, stray: float) -> bytes:
    count, size = max(2, MAP_POINTS // (upsampler.info.ways or 1)), _size_for(subject, upsampler)
    if not subject.problem.categorical:
        inputs = upsampler.info.example.shape[0]
        count = min(count, max(FEWEST_POINTS, MAP_VALUES // (DENSE_ROWS * inputs)))
    training = _real(subject, "train", count, seed, size)
    held_out = _real(subject, "test", count, seed, size)
    generated = _generated(upsampler, training, 2 * count, seed, stray)
    return map_picture(training, held_out, generated, upsampler.info.example)


def _fit(subject: Subject, model: Model, seed: int) -> bytes:
    schema, size = model.info.example, _dense(subject)
    if subject.problem.new_classes:
        size["ways"] = min(model.info.ways or 1, FIT_CLASSES)
    if schema.is_image:
        size["queries"] = min(size["queries"], FIT_IMAGES)
    count = 1 if subject.problem.categorical else FIT_EPISODES
    return fit_picture(_real(subject, "test", count, seed, size), model.answer, schema)


def _size_for(subject: Subject, upsampler: Upsampler) -> dict[str, int]:
    return {} if upsampler.info.fixed_size else _dense(subject)


def _dense(subject: Subject) -> dict[str, int]:
    """As many queries as draw a regression task well, and as most tasks have."""
    episode, rows = subject.spec.episode, DENSE_ROWS
    if subject.problem.new_classes:
        return {"queries": episode.queries}
    if subject.dataset is not None:
        rows = min(rows, int(np.median(np.bincount(subject.dataset.unit))))
    return {"queries": max(episode.queries, rows - episode.shots)}


def _brief(subject: Subject) -> dict[str, int]:
    return {"shots": 1, "queries": min(subject.spec.episode.queries, SHOWN_IMAGES - 2)}


def _real(
    subject: Subject, side: Literal["train", "test"], count: int, seed: int, size: dict[str, int]
) -> Tasks:
    episode = subject.spec.episode.model_copy(update=size)
    spec = subject.spec.model_copy(update={"episode": episode})
    # Validation tasks are held out too.
    if side == "test" and (needs_test_dataset(spec) or not spec.has_test):
        return sample_tasks(spec, subject.dataset, "validation", count, seed)
    return sample_tasks(spec, subject.dataset, side, count, seed)


def _generated(upsampler: Upsampler, real: Tasks, count: int, seed: int, stray: float) -> Tasks:
    queries = None if problem_of(upsampler.info.example).new_classes else real.query_y.shape[1]
    return upsampler.upsample(real, count, seed, queries=queries, stray=stray)
