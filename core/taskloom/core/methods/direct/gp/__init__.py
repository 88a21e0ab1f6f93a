"""A multi-level Gaussian process: a shared mean, and a kernel learned from the known tasks."""

import torch
from torch import Tensor

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.episodes.source import Episodes, WholeUnits
from taskloom.core.methods.direct.direct import DirectLearner
from taskloom.core.methods.direct.gp.new_task import NewTask, Posterior, learn_prior
from taskloom.core.methods.direct.gp.padded import Padded
from taskloom.core.methods.direct.gp.population import POINTS, Population, learn_kernels, outlook
from taskloom.core.methods.direct.gp.projection import projected, projection
from taskloom.core.tensors.batch import VALUES_AT_ONCE
from taskloom.core.tensors.predictive import Predictive, Questions
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights
from taskloom.spec import methods

MOST_TASKS, MOST_ROWS, MOST_IN_ALL = 128, 128, 5120
STEPS = 96
"""Of the two searches together."""
MOST_SUPPORT = 2000
"""The cost grows with the cube of the support."""


def sampled(train: Episodes, random: Random) -> WholeUnits:
    tasks = min(MOST_TASKS, len(train.clusters))
    return train.whole(MOST_TASKS, min(MOST_ROWS, MOST_IN_ALL // tasks), random)


def fit_process(
    seen: WholeUnits, places: Tensor, random: Random, points: int = POINTS, steps: int = STEPS
) -> Weights:
    """The result holds up to `points` of the inputs `places[N, D]`."""
    axes = projection(seen)
    tasks = Padded.of(seen, projected(axes, seen.x))
    kernels = learn_kernels(tasks, steps // 2, random)
    population = Population.spanning(kernels, tasks, projected(axes, places), points)
    unseen = population.as_if_unseen(random.tensor(seen.group))
    prior = learn_prior(unseen, tasks, kernels["noise"], steps // 2, random)
    return axes | population.summary() | prior


class Gp(DirectLearner[methods.Gp]):
    def learn(self, known: KnownTasks) -> Weights:
        random = known.random("gp")
        seen = sampled(known.train, random)
        return fit_process(seen, seen.x, random)

    def predict(self, weights: Weights, questions: Questions) -> Predictive:
        stride = max(1, -(-questions.support.shape[1] // MOST_SUPPORT))
        support, y = questions.support[:, ::stride], questions.y[:, ::stride]
        known = outlook(weights, projected(weights, questions.x))
        prior = NewTask(weights)
        rows, width = prior.rows(known), known.departures.shape[1] + known.x.shape[1]

        def answer(tasks: Questions) -> Predictive:
            used = torch.ones_like(tasks.support, dtype=torch.bool)
            posterior = Posterior(prior, rows.at(tasks.support), tasks.y.double(), used)
            pieces = tasks.query.split(max(1, VALUES_AT_ONCE // (width + y.shape[1])), 1)
            return Predictive.join([posterior.predict(rows.at(each)) for each in pieces], 1)

        thinned = Questions(questions.x, support, y, questions.query)
        return Predictive.join([answer(each) for each in thinned.pieces(width + y.shape[1])])
