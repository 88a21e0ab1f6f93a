"""Boosted trees on the rows of all training tasks, then a Gaussian process on what they miss."""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor
lazy from sklearn.ensemble import HistGradientBoostingRegressor

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.episodes.source import Episodes
from taskloom.core.scoring.baselines import simple
from taskloom.core.tensors.batch import gather
from taskloom.core.tensors.predictive import Predictive, Predictor, Questions

MOST_TASKS, MOST_VALUES, MOST_ROWS = 1000, 5_000_000, 50_000
ROUNDS = (5, 10, 20, 40, 80)
RATE = 0.15
PROCESS = simple.FAMILIES["regression"]["gaussian_process"]


def boosting(known: KnownTasks, taught: Episodes) -> Predictor:
    # One setting at a time: the process for middling trees, and then the trees for that process.
    trees, draw = _trees(known, known.train, ROUNDS[-1]), known.validation_draw
    process = simple.tune(PROCESS, replace(draw, y=draw.y - _shared(trees, ROUNDS[2], draw.x)))
    rounds = draw.best_of({each: partial(_predict, trees, each, process) for each in ROUNDS})
    if taught is not known.train:
        trees = _trees(known, taught, rounds)
    return partial(_predict, trees, rounds, process)


def _trees(known: KnownTasks, taught: Episodes, rounds: int) -> HistGradientBoostingRegressor:
    tasks = min(MOST_TASKS, len(taught.clusters))
    rows = min(MOST_ROWS, MOST_VALUES // known.shape.inputs[0])
    seen = taught.whole(tasks, max(2, rows // tasks), known.random("boosting"))
    return HistGradientBoostingRegressor(
        learning_rate=RATE,
        max_iter=rounds,
        max_leaf_nodes=15,
        min_samples_leaf=5,
        early_stopping=False,
        random_state=0,
    ).fit(seen.x.cpu().numpy(), seen.y.cpu().numpy().ravel())


def _shared(trees: HistGradientBoostingRegressor, rounds: int, x: Tensor) -> Tensor:
    predicted = next(islice(trees.staged_predict(x.cpu().numpy()), rounds - 1, None))
    return torch.from_numpy(predicted.astype(np.float32))[:, None].to(x.device)


def _predict(
    trees: HistGradientBoostingRegressor, rounds: int, process: Predictor, questions: Questions
) -> Predictive:
    return corrected(_shared(trees, rounds, questions.x), process, questions)


def corrected(mean: Tensor, process: Predictor, questions: Questions) -> Predictive:
    """The `mean` of each row, plus what `process` makes of its errors on the support."""
    return Predictive(process(questions.less(mean)).outputs + gather(mean, questions.query))
