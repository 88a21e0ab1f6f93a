"""Nearest mean by cosine, after undoing the variation within the training classes."""

import math
from functools import partial

from torch import Tensor

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.methods.learners.whitening import Spread, whitened
from taskloom.core.scoring.baselines import simple
from taskloom.core.tensors.predictive import Predictive, Predictor, Questions
from taskloom.core.tensors.weights import Weights

SHRINKAGES = (0.1, 0.4, 0.7, 0.9)
NEAREST = simple.Simple(partial(simple.nearest_mean, cosine=True))


def whitened_mean(known: KnownTasks) -> Predictor:
    spread = Spread.of(known.train, math.prod(known.shape.inputs), known.random("whitening"))
    candidates = (partial(_predict, spread.whitening(each)) for each in SHRINKAGES)
    return known.validation_draw.best_of(candidates)


def _predict(whitening: Weights, questions: Questions) -> Predictive:
    def encode(x: Tensor) -> Tensor:
        return whitened(whitening, x.flatten(1))

    return NEAREST(questions.encoded(encode, questions.row_size))
