"""What a run will cost: how many tasks to compute at once, and whether compiling repays."""

from itertools import pairwise
from typing import Any

from taskloom.core.features import featuriser_for
from taskloom.core.planning.defaults import has_molecules
from taskloom.core.tensors.counts import PLACES
from taskloom.spec import methods
from taskloom.spec.data import Schema
from taskloom.spec.errors import InputError, LimitError
from taskloom.spec.experiment import Experiment

BYTES_AT_ONCE = 2**30
BYTES_A_TASK = 16 * 2**30
MOST_WEIGHTS = 20_000_000
# A first compile takes about half a minute, and saves about a millisecond a step.
STEPS_THAT_REPAY = 20_000


def plan_resources(spec: Experiment, schema: Schema) -> dict[str, Any]:
    task_bytes = _task_bytes(spec, featuriser_for(schema, spec.backbone).planned_output())
    if task_bytes > BYTES_A_TASK:
        raise LimitError(
            f"one task would take about {task_bytes / 2**30:.0f} GB, and the limit is "
            f"{BYTES_A_TASK // 2**30} GB; use fewer examples or inner steps, or a smaller backbone",
            "episode",
        )
    fitting = max(1, BYTES_AT_ONCE // task_bytes)
    chunk = spec.train.chunk if "chunk" in spec.train.model_fields_set else fitting
    return {"train": {"chunk": min(chunk, spec.train.batch), "compile": _compile(spec, schema)}}


def _task_bytes(spec: Experiment, schema: Schema) -> int:
    """A rough upper estimate of what backpropagating through one task holds."""
    backbone, episode = spec.backbone.trained(), spec.episode
    if isinstance(backbone, methods.Conv4):
        activations = 4 * schema.shape[0] * schema.shape[1] * backbone.filters
        weights = 12 * sum(a * b for a, b in pairwise(backbone.channels))
    else:
        inputs = sum(len(c.categories) or 1 for c in schema.columns) or schema.shape[0]
        inputs += PLACES * bool(schema.slots)
        hidden = backbone.hidden
        skips = len(hidden) if backbone.identity else 0
        activations = 4 * (inputs * (1 + skips) + sum(hidden))
        weights = max(hidden) * (inputs * max(1, 2 * skips) + sum(hidden[1:]))
    if weights > MOST_WEIGHTS:
        raise LimitError(
            f"it would have about {weights:,} weights, and the limit is {MOST_WEIGHTS:,}; "
            "use fewer or narrower layers",
            "backbone",
        )
    ways = episode.ways or 1
    support, query = ways * episode.shots, ways * episode.queries
    learner = spec.learner
    if isinstance(learner, methods.GradientLearner) and learner.adapts_backbone:
        adapted = support + query * any(each.kind == "cm" for each in spec.regularizers)
        inner = 3 * learner.inner_steps * (adapted * activations + weights)
        return 4 * (inner + query * activations)
    system = ways * min(support + query, 128) ** 2 if isinstance(learner, methods.Svm) else 0
    return 4 * ((support + query) * activations + 8 * system)


def _compile(spec: Experiment, schema: Schema) -> str:
    train = spec.train
    parts = [spec.augment, *spec.regularizers, *([spec.learner] if spec.learner else [])]
    obstacles = [part.kind for part in parts if not part.compiles]
    if train.compile == "always" and obstacles:
        raise InputError(
            f"a step with {obstacles[0]} changes from one call to the next, so it cannot be "
            "compiled; use auto",
            "train.compile",
        )
    if train.compile != "auto":
        return train.compile
    certain = min(
        train.steps, train.patience * train.validate_every if train.patience else train.steps
    )
    # On a CPU, compiling makes conv4 slower.
    repays = certain >= STEPS_THAT_REPAY and not isinstance(spec.backbone, methods.Conv4)
    is_stepped = spec.learner and spec.learner.takes_steps and not has_molecules(schema)
    return "always" if repays and is_stepped and not obstacles else "never"
