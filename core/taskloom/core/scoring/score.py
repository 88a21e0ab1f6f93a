"""A model's result on held-out episodes, beside the baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from taskloom.core.episodes.source import Episodes
from taskloom.core.model import Model
from taskloom.core.scoring.exam import Exam
from taskloom.core.scoring.verdict import best_of, verdict
from taskloom.core.tensors.predictive import Answers, Predictor
from taskloom.spec.experiment import Experiment
from taskloom.spec.results import Result, Score


@dataclass(frozen=True)
class Trial:
    """A model and its baselines, with tasks that none of them has seen."""

    model: Model
    baselines: Mapping[str, Predictor]
    test: Episodes


def result_of(trials: Sequence[Trial], spec: Experiment) -> Result:
    """Of one trial, or of one for each fold."""
    problem, tests = trials[0].model.problem, [trial.test for trial in trials]
    models, exam = [trial.model.predictive for trial in trials], Exam.of(tests, spec)
    answers = exam.answered_by(models)
    own = exam.evidence(answers)
    rivals = {
        name: exam.evidence(exam.answered_by(trial.baselines[name] for trial in trials))
        for name in trials[0].baselines
        if all(name in trial.baselines for trial in trials)
    }

    def with_shots(shots: int) -> Score:
        other = Exam.of(tests, spec, shots)
        return other.evidence(other.answered_by(models)).score()

    return Result(
        metric=problem.metric,
        **dict(own.score()),
        metrics=problem.metrics(Answers.join(answers)),
        baselines={name: each.score() for name, each in rivals.items()},
        lead=own.minus(rivals[best_of(rivals)]).difference(),
        verdict=verdict(own, rivals),
        by_shots={shots: with_shots(shots) for shots in spec.evaluate.more_shots},
        interval_coverage=_coverage(trials, answers, exam.draws[0].shots),
        held_out=dict(own.held_out),
        held_out_meet=own.units_meet,
    )


def _coverage(trials: Sequence[Trial], answers: Sequence[Answers], shots: int) -> float | None:
    covered = [
        (share, len(own.y))
        for trial, own in zip(trials, answers, strict=True)
        if (share := trial.model.problem.coverage(own, trial.model.calibration, shots)) is not None
    ]
    if not covered:
        return None
    shares, episodes = np.transpose(covered)
    return float(np.average(shares, weights=episodes))
