"""Ordinary methods that the model must beat. Each takes its settings from the validation tasks."""

from collections.abc import Callable

import torch

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.scoring.baselines import simple
from taskloom.core.scoring.baselines.boosting import boosting
from taskloom.core.scoring.baselines.mixed_model import mixed_model
from taskloom.core.scoring.baselines.whitened_mean import whitened_mean
from taskloom.core.tensors.predictive import Predictor

type Learning = Callable[[KnownTasks], Predictor | None]
"""Learns from the training tasks, in scaled units. None if they are too few for it."""

LEARNING: dict[str, dict[str, Learning]] = {
    "regression": {"mixed_model": mixed_model, "boosting": boosting},
    "classification": {"whitened_mean": whitened_mean},
}


@torch.no_grad()
def fit_baselines(known: KnownTasks) -> dict[str, Predictor]:
    """They take and give the user's units, as a model does."""
    draw, problem = known.validation_draw, known.problem.name
    fitted: dict[str, Predictor | None] = {
        name: simple.tune(settings, draw) for name, settings in simple.FAMILIES[problem].items()
    }
    fitted |= {name: learn(known) for name, learn in LEARNING[problem].items()}
    return {name: known.coding.around(each, known.device) for name, each in fitted.items() if each}
