"""The mean target of a molecule's nearest neighbours in the support, by Tanimoto's similarity."""

from functools import partial
from itertools import product

import torch

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.episodes.source import Episodes
from taskloom.core.tensors.counts import PLACES, apart, tanimoto, unpacked
from taskloom.core.tensors.predictive import Predictive, Predictor, Questions

COUNTS, POWERS = (1, 3, 5, 15), (1, 4)


def tanimoto_neighbours(known: KnownTasks, taught: Episodes) -> Predictor:
    draw, slots = known.validation_draw, known.shape.slots
    alike = _similarities(draw.questions, slots)
    tried = {each: partial(_weighted, alike, *each) for each in product(COUNTS, POWERS)}
    best = draw.best_of(tried)
    return lambda questions: _weighted(_similarities(questions, slots), *best, questions)


def _similarities(questions: Questions, slots: int) -> torch.Tensor:
    """`[T, Q, S]`"""
    pairs = ((tasks.queries().x, tasks.supports().x) for tasks in questions.pieces(PLACES))
    return torch.cat([tanimoto(*(unpacked(apart(x, slots)[1]) for x in pair)) for pair in pairs])


def _weighted(alike: torch.Tensor, count: int, power: int, questions: Questions) -> Predictive:
    nearest = alike.topk(min(count, alike.shape[2]))
    weights = torch.zeros_like(alike).scatter(2, nearest.indices, nearest.values**power + 1e-12)
    return Predictive(weights / weights.sum(2, keepdim=True) @ questions.y)
