"""A model's result on held-out episodes, beside the baselines."""

from collections.abc import Mapping
from dataclasses import replace

from taskloom.core.episodes.source import Draw, Episodes
from taskloom.core.model import Model
from taskloom.core.scoring.intervals import Evidence, by_cluster
from taskloom.core.scoring.verdict import best_of, verdict
from taskloom.core.tensors.predictive import Answers, Predictor
from taskloom.core.tensors.randomness import Random
from taskloom.spec.errors import DivergedError
from taskloom.spec.experiment import Experiment
from taskloom.spec.results import Result


def evidence(answers: Answers, draw: Draw, episodes: Episodes) -> Evidence:
    scores = draw.problem.scores(answers).double()
    if not scores.isfinite().all():
        raise DivergedError(
            "predictions on test tasks are not finite; lower it", "learner.inner_lr"
        )
    held_out = by_cluster(scores.numpy(), draw.units, episodes.clusters)
    return Evidence(draw.problem.metric, held_out, episodes.clusters_meet)


def score(predictor: Predictor, draw: Draw, episodes: Episodes) -> Evidence:
    """`draw` comes from `episodes`, which are in the user's units."""
    return evidence(draw.answered_by(predictor), draw, episodes)


def result_of(
    model: Model, baselines: Mapping[str, Predictor], test: Episodes | None, spec: Experiment
) -> Result:
    problem = model.problem
    if test is None:
        words = f"There is no score, since no {problem.units} were kept back for a test."
        return Result(metric=problem.metric, verdict=words)
    size = test.scored_size(spec.evaluate)

    def episodes(shots: int) -> Draw:
        random = Random(spec.seed, "test episodes")
        return test.draw(spec.evaluate.episodes, replace(size, shots=shots), random)

    draw = episodes(size.shots)
    answers = draw.answered_by(model.predictive)
    own = evidence(answers, draw, test)
    rivals = {name: score(each, draw, test) for name, each in baselines.items()}
    return Result(
        metric=problem.metric,
        **dict(own.score()),
        metrics=problem.metrics(answers),
        baselines={name: each.score() for name, each in rivals.items()},
        lead=own.minus(rivals[best_of(rivals)]).difference(),
        verdict=verdict(own, rivals),
        by_shots={
            shots: score(model.predictive, episodes(shots), test).score()
            for shots in spec.evaluate.more_shots
        },
        interval_coverage=problem.coverage(answers, model.calibration, size.shots),
        held_out=dict(own.held_out),
        held_out_meet=own.units_meet,
    )
