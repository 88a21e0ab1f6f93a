"""How much of each candidate to blend, from their answers on held-out tasks."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from taskloom.core.problems import Problem
from taskloom.core.scoring.verdict import gain
from taskloom.core.tensors.predictive import Answers, Predictive
from taskloom.spec.tasks import Array

STEPS = 10
RESAMPLES = 200
PULL = 0.05
"""Towards equal shares. Moving all of the way from them must cut the error by about this share."""
LEAST_SHARE = 0.01
"""So that a blend always has a member that gives a variance, which the first one does."""
HOPELESS = 100
"""With so many times the best blend's error, even that share of another would show."""


def blends(candidates: int) -> Array:
    """`[blends, candidates]`: every way to share out tenths."""
    tenths = product(range(STEPS + 1), repeat=candidates)
    return np.array([np.divide(each, STEPS) for each in tenths if sum(each) == STEPS])


def errors_by_unit(problem: Problem, answers: Sequence[Answers], units: Array) -> Array:
    """`[units, blends]`, from each candidate's `answers` to episodes of `units[T, ways]`."""
    means = [Predictive(each.predicted.outputs) for each in answers]
    index = np.unique(units.ravel(), return_inverse=True)[1]

    def scored(shares: Array) -> Array:
        blend = replace(answers[0], predicted=problem.blended(means, shares.tolist()))
        return np.bincount(index, problem.scores(blend).numpy().ravel()) / np.bincount(index)

    scores = np.stack([scored(shares) for shares in blends(len(answers))], 1)
    if gain(problem.metric, 1) > 0:
        return np.asarray(1 - scores)
    # A few tasks hold most of a squared error. Relative to its own usual one, each has one vote.
    return np.asarray(scores / scores.mean(1, keepdims=True).clip(np.finfo(float).tiny))


def best_shares(errors: Array, candidates: int) -> Array:
    """The best blend, averaged over resamples of the units (bagging)."""
    tried = blends(candidates)
    weights = np.random.default_rng(0).dirichlet(np.ones(len(errors)), RESAMPLES)
    totals = weights @ np.nan_to_num(errors, nan=np.inf) / 2
    distance = np.square(tried - 1 / candidates).sum(1)
    best = tried[((totals + np.finfo(float).tiny) * (1 + PULL * distance)).argmin(1)].mean(0)
    usual = totals.mean(0)
    least = LEAST_SHARE * (usual[tried.argmax(0)] <= HOPELESS * usual.min())
    least[0] = LEAST_SHARE
    return np.asarray(least + best * (1 - least.sum()))
