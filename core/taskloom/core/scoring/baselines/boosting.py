"""Boosted trees on the rows of all training tasks, then a Gaussian process on what they miss."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
lazy from sklearn.ensemble import HistGradientBoostingRegressor

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.scoring.baselines import simple
from taskloom.core.tensors.batch import gather
from taskloom.core.tensors.predictive import Predictive, Predictor, Questions

MOST_TASKS, MOST_VALUES, MOST_ROWS = 1000, 5_000_000, 50_000
ROUNDS = (5, 10, 20, 40, 80)
RATE = 0.15
PROCESS = simple.FAMILIES["regression"]["gaussian_process"]


def boosting(known: KnownTasks) -> Predictor:
    tasks = min(MOST_TASKS, len(known.train.clusters))
    rows = min(MOST_ROWS, MOST_VALUES // known.shape.inputs[0])
    seen = known.train.whole(tasks, max(2, rows // tasks), known.random("boosting"))
    trees = HistGradientBoostingRegressor(
        learning_rate=RATE,
        max_iter=ROUNDS[-1],
        max_leaf_nodes=15,
        min_samples_leaf=5,
        early_stopping=False,
        random_state=0,
    ).fit(seen.x.cpu().numpy(), seen.y.cpu().numpy().ravel())

    def shared(x: Tensor, rounds: int) -> Tensor:
        for done, predicted in enumerate(trees.staged_predict(x.cpu().numpy()), 1):  # noqa: B007
            if done == rounds:
                break
        return torch.from_numpy(predicted.astype(np.float32))[:, None].to(x.device)

    def predict(rounds: int, process: Predictor, questions: Questions) -> Predictive:
        mean = shared(questions.x, rounds)
        residuals = replace(questions, y=questions.y - gather(mean, questions.support))
        return Predictive(process(residuals).outputs + gather(mean, questions.query))

    # One setting at a time: the process for middling trees, and then the trees for that process.
    draw = known.validation_draw
    process = simple.tune(PROCESS, replace(draw, y=draw.y - shared(draw.x, ROUNDS[2])))
    return draw.best_of(partial(predict, rounds, process) for rounds in ROUNDS)
