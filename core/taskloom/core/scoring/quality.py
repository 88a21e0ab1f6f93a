"""The quality report: generated tasks beside held-out real ones. It needs no learner."""

from dataclasses import replace

import torch
from torch import Tensor

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.augmenters.upsampling import Upsampling
from taskloom.core.problems import Problem
from taskloom.core.scoring.baselines.simple import FAMILIES, Baseline, Geometry, tune
from taskloom.core.tensors.batch import ExampleBatch, TaskBatch
from taskloom.core.tensors.predictive import Answers, Predictive
from taskloom.core.tensors.size import Size
from taskloom.spec.errors import DivergedError
from taskloom.spec.results import Quality

JUDGES = {"regression": "gaussian_process", "classification": "nearest_mean"}
JUDGES["shared_labels"] = JUDGES["regression"]
ASSESSED_EXAMPLES = 4000
ANCHORS = 32
NEIGHBOURS = 5
MOST_POINTS = 1500
USUAL = 0.95
FLOOR = 0.01
"""Errors below a hundredth, of the variance or of the examples, are all alike."""


def judge_for(known: KnownTasks) -> Baseline:
    problem = known.problem.name
    settings = FAMILIES[problem][JUDGES[problem]]
    return tune(settings, known.validation_draw, known.shape.slots).baseline


@torch.no_grad()
def quality_of(augmenter: Upsampling, known: KnownTasks, unseen: Episodes) -> Quality:
    """`unseen` are tasks that the up-sampler did not learn from, scaled as the known ones are."""
    random, size, spec = known.random("quality"), known.shape.size, known.spec
    tested = unseen.scored_size(spec.evaluate)
    # Planning checked the domains at the evaluation's size alone.
    shots = min(size.shots, tested.shots) if spec.episode.domain_shift else size.shots
    size = Size(min(size.ways, tested.ways), shots, size.queries)
    count = max(8, min(200, ASSESSED_EXAMPLES // (1 + 3 * known.shape.is_image) // size.examples))
    training, held_out = (side.sample(count, size, random) for side in (known.train, unseen))
    weights = augmenter.optimizer.weights
    generated = augmenter.generator.generate(weights, training, count, size, 1.0, random)
    if not all(tensor.isfinite().all() for tensor in generated.tensors):
        raise DivergedError("the up-sampler diverged; lower its adversarial weights", "augment")
    generated, training, held_out = (
        each.expanded(known.shape.slots) for each in (generated, training, held_out)
    )
    return assess(generated, training, held_out, known.problem, judge_for(known))


def assess(
    generated: TaskBatch,
    training: TaskBatch,
    held_out: TaskBatch,
    problem: Problem,
    baseline: Baseline,
) -> Quality:
    """`training` includes the patch. All three have one size; `baseline` is a tuned one."""
    batches = generated, training, held_out
    anchors = training.query.x[:ANCHORS, 0]
    new, seen, real = (_descriptions(batch, anchors, problem, baseline) for batch in batches)
    new_gap, real_gap = _nearest(new, seen), _nearest(real, seen)
    new_points, seen_points, real_points = (_points(batch, problem) for batch in batches)
    error, skill = _error_and_skill(generated, problem, baseline)
    real_error, real_skill = _error_and_skill(held_out, problem, baseline)
    return Quality(
        fidelity=min(
            _within_usual(new_gap, real_gap),
            _within_usual(_nearest(new_points, seen_points), _nearest(real_points, seen_points)),
            1 - max(0.0, _piled(generated, problem) - _piled(training, problem)),
        ),
        agreement=min(1.0, (max(0.0, skill) + FLOOR) / (max(0.0, real_skill) + FLOOR)),
        novelty=min(1.0, float(new_gap.median() / real_gap.median().clamp_min(1e-9))),
        coverage=_recall(real, new),
        difficulty=(error + FLOOR) / (real_error + FLOOR),
    )


def _descriptions(
    batch: TaskBatch, anchors: Tensor, problem: Problem, baseline: Baseline
) -> Tensor:
    """A row for each task (its fitted values at `anchors`) or each class (its mean)."""
    if problem.new_classes:
        return batch.by_class().mean(2).flatten(0, 1).flatten(1)
    at_anchors = ExampleBatch(anchors.expand(len(batch), -1, -1), anchors.new_empty(0))
    return baseline(Geometry.of(TaskBatch(batch.pooled(), at_anchors))).flatten(1)


def _points(batch: TaskBatch, problem: Problem) -> Tensor:
    """Some examples of every task, with their targets in regression."""
    pooled = batch.pooled()
    points = pooled.x.flatten(2) if problem.new_classes else torch.cat([pooled.x, pooled.y], -1)
    points = points.flatten(0, 1)
    picks = torch.randperm(len(points), generator=torch.Generator().manual_seed(0))
    return points[picks[:MOST_POINTS]]


def _piled(batch: TaskBatch, problem: Problem) -> float:
    """The share of the targets that users would get at the lowest or the highest value of all."""
    y = problem.bounded(problem.user_targets(batch.pooled().y).cpu().numpy(), None)
    return float(((y == y.min()) | (y == y.max())).mean())


def _distances(first: Tensor, second: Tensor) -> Tensor:
    return torch.cdist(first.double(), second.double())


def _nearest(points: Tensor, others: Tensor) -> Tensor:
    return _distances(points, others).amin(1)


def _within_usual(gaps: Tensor, real_gaps: Tensor) -> float:
    return min(1.0, float((gaps <= real_gaps.quantile(USUAL)).float().mean()) / USUAL)


def _recall(real: Tensor, generated: Tensor) -> float:
    """The share of real rows inside some generated row's neighbourhood (Kynkaanniemi 2019)."""
    rank = min(NEIGHBOURS + 1, len(generated))
    radii = _distances(generated, generated).kthvalue(rank, 1).values
    return float((_distances(real, generated) <= radii).any(1).float().mean())


def _error_and_skill(batch: TaskBatch, problem: Problem, baseline: Baseline) -> tuple[float, float]:
    """The baseline's error, and the share of error it avoids by using the task's own support."""
    size = problem.size_of(batch)
    counted = batch.query.y.new_ones(len(batch), size.ways, size.queries, dtype=torch.bool)
    strangers = replace(batch, support=batch.support[torch.arange(len(batch)).roll(1)])
    own, other = (
        problem.error(Answers(Predictive(baseline(Geometry.of(tasks))), batch.query.y, counted))
        for tasks in (batch, strangers)
    )
    return own, 1 - own / max(other, 1e-9)
