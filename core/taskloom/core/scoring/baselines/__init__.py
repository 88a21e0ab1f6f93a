"""Ordinary methods that the model must beat. Each takes its settings from the validation tasks."""

from collections.abc import Callable

import torch

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.episodes.source import Episodes
from taskloom.core.scoring.baselines import simple
from taskloom.core.scoring.baselines.boosting import boosting
from taskloom.core.scoring.baselines.forests import pooled_forest, random_forest
from taskloom.core.scoring.baselines.mixed_model import mixed_model
from taskloom.core.scoring.baselines.neighbours import tanimoto_neighbours
from taskloom.core.scoring.baselines.whitened_mean import whitened_mean
from taskloom.core.tensors.predictive import Predictor

type Learning = Callable[[KnownTasks, Episodes], Predictor | None]
"""Is tuned on known tasks, and then learns from the episodes' own. None if they are too few."""

LEARNING: dict[str, dict[str, Learning]] = {
    "regression": {"mixed_model": mixed_model, "boosting": boosting},
    "classification": {"whitened_mean": whitened_mean},
    "shared_labels": {"pooled_forest": pooled_forest},
}
FOR_MOLECULES = {"random_forest": random_forest, "tanimoto_neighbours": tanimoto_neighbours}


@torch.no_grad()
def fit_baselines(known: KnownTasks, everything: Episodes | None = None) -> dict[str, Predictor]:
    """They take and give the user's units, as a model does.

    Beside a model that learned from the validation tasks too, they learn from `everything`.
    """
    draw, problem, slots = known.validation_draw, known.problem.name, known.shape.slots
    learning = LEARNING[problem]
    if slots:
        pooled = {} if known.problem.new_classes else {"pooled_forest": pooled_forest}
        learning = {**FOR_MOLECULES, **pooled}
    fitted: dict[str, Predictor | None] = {
        name: simple.tune(settings, draw, slots)
        for name, settings in simple.FAMILIES[problem].items()
    }
    fitted |= {name: learn(known, everything or known.train) for name, learn in learning.items()}
    return {name: known.coding.around(each, known.device) for name, each in fitted.items() if each}
