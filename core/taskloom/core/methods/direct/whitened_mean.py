"""The nearest class mean by cosine, after undoing the variation within the training classes."""

import math

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.methods.direct.direct import DirectLearner
from taskloom.core.methods.learners.protonet import class_means, closeness
from taskloom.core.methods.whitening import Spread, whitened
from taskloom.core.tensors.batch import gather
from taskloom.core.tensors.predictive import Predictive, Questions
from taskloom.core.tensors.weights import Weights
from taskloom.spec import methods


class WhitenedMean(DirectLearner[methods.WhitenedMean]):
    def learn(self, known: KnownTasks) -> Weights:
        spread = Spread.of(known.train, math.prod(known.shape.inputs), known.random("whitening"))
        return spread.whitening(self.spec.shrinkage)

    def predict(self, weights: Weights, questions: Questions) -> Predictive:
        return nearest_whitened(weights, questions)


def nearest_whitened(whitening: Weights, questions: Questions) -> Predictive:
    def nearest(tasks: Questions) -> Predictive:
        means = class_means(gather(tasks.x, tasks.support), tasks.y)
        return Predictive(closeness(gather(tasks.x, tasks.query), means, "cosine"))

    white = questions.encoded(lambda x: whitened(whitening, x.flatten(1)), questions.row_size)
    return Predictive.join([nearest(tasks) for tasks in white.pieces()])
