"""A multi-level Gaussian process: a shared mean, and a kernel learned from the known tasks."""

import torch

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.methods.direct.direct import DirectLearner
from taskloom.core.methods.direct.gp.new_task import NewTask, Posterior, learn_prior
from taskloom.core.methods.direct.gp.padded import Padded
from taskloom.core.methods.direct.gp.population import Population, learn_kernels, outlook
from taskloom.core.methods.direct.gp.projection import projected, projection
from taskloom.core.tensors.batch import VALUES_AT_ONCE
from taskloom.core.tensors.predictive import Predictive, Questions
from taskloom.core.tensors.weights import Weights
from taskloom.spec import methods

MOST_TASKS, MOST_ROWS = 128, 128
MOST_SUPPORT = 2000
"""The cost grows with the cube of the support."""


class Gp(DirectLearner[methods.Gp]):
    def learn(self, known: KnownTasks) -> Weights:
        random = known.random("gp")
        seen = known.train.whole(MOST_TASKS, MOST_ROWS, random)
        axes = projection(seen)
        tasks = Padded.of(seen, projected(axes, seen.x))
        population = Population.spanning(learn_kernels(tasks, random), tasks)
        unseen = population.as_if_unseen(random.tensor(seen.group))
        prior = learn_prior(unseen, tasks, population.kernels["noise"], random)
        return axes | population.summary() | prior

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
