"""Random forests: on a task's support alone, and on the rows of all training tasks.

Labels are one-hot targets of a regression forest, whose splits are then those of Gini's rule.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
lazy from scipy import sparse
lazy from sklearn.ensemble import RandomForestRegressor

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.episodes.source import Episodes
from taskloom.core.scoring.baselines import simple
from taskloom.core.scoring.baselines.boosting import MOST_TASKS, PROCESS, corrected
from taskloom.core.tensors.counts import apart, unpacked
from taskloom.core.tensors.predictive import Predictive, Predictor, Questions

TREES = 50
MOST_ROWS, MOST_VALUES = 20_000, 2_000_000
LEAF = 3
ROWS_AT_ONCE = 2048


def random_forest(known: KnownTasks, taught: Episodes) -> Predictor:
    """A forest for each episode is too slow to tune."""
    return partial(_on_each_support, known.shape.slots)


def pooled_forest(known: KnownTasks, taught: Episodes) -> Predictor:
    """With a Gaussian process on what it misses in the support."""
    shared, draw = _pooled(known, known.train), known.validation_draw
    settings = [*PROCESS, lambda tasks: 0 * simple.support_mean(tasks)]
    process = simple.tune(settings, draw, known.shape.slots, shared(draw.questions.x))
    if taught is not known.train:
        shared = _pooled(known, taught)
    return lambda questions: corrected(shared(questions.x), process, questions)


def _on_each_support(slots: int, questions: Questions) -> Predictive:
    outputs = []
    for support, y, query in zip(questions.support, questions.y, questions.query, strict=True):
        x, asked = (_columns(questions.x[rows], slots) for rows in (support, query))
        varies = np.ptp(x, axis=0) > 0
        varies[0] = True
        forest = _forest(1).fit(x[:, varies], _targets(y))
        outputs.append(forest.predict(asked[:, varies]).reshape(len(query), -1))
    return Predictive(questions.y.new_tensor(np.stack(outputs)))


def _pooled(known: KnownTasks, taught: Episodes) -> Callable[[Tensor], Tensor]:
    tasks, slots = min(MOST_TASKS, len(taught.clusters)), known.shape.slots
    rows = min(MOST_ROWS, MOST_VALUES // known.shape.inputs[0])
    seen = taught.whole(tasks, max(2, rows // tasks), known.random("forest"))
    forest = _forest(LEAF).fit(_table(seen.x, slots), _targets(seen.y))
    return lambda x: x.new_tensor(forest.predict(_table(x, slots)).reshape(len(x), -1))


def _forest(leaf: int) -> RandomForestRegressor:
    return RandomForestRegressor(TREES, max_features="sqrt", min_samples_leaf=leaf, random_state=0)


def _columns(x: Tensor, slots: int) -> Any:
    plain, own = apart(x, slots)
    return (torch.cat([plain, unpacked(own)], -1) if slots else x).cpu().numpy()


def _table(x: Tensor, slots: int) -> Any:
    if not slots:
        return _columns(x, slots)
    return sparse.vstack([sparse.csr_array(_columns(p, slots)) for p in x.split(ROWS_AT_ONCE)])


def _targets(y: Tensor) -> Any:
    return y.squeeze(-1).cpu().numpy()
