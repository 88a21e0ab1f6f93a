"""What candidates answer on the folds that they did not see, and all that follows from that."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from taskloom.core.auto.shares import best_shares, errors_by_unit
from taskloom.core.episodes.source import Episodes
from taskloom.core.member import Member
from taskloom.core.scoring.exam import Exam
from taskloom.core.scoring.intervals import Evidence
from taskloom.core.scoring.verdict import improvement
from taskloom.core.tensors.predictive import Answers
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.core.tensors.weights import Weights
from taskloom.core.training.fit import CALIBRATION_EPISODES, CALIBRATION_QUERIES
from taskloom.spec.experiment import Experiment
from taskloom.spec.results import Score
from taskloom.spec.tasks import Array

type ByFold = dict[int, list[Answers]]
"""Each candidate's answers, by the number of the fold."""


class OutOfFold:
    """`members` has each candidate's fit for each fold, and `held_out` each fold's own tasks.

    `twins` are a learner with generated tasks and the same without. A blend has the better one.
    """

    def __init__(
        self,
        members: Mapping[str, Sequence[Member]],
        held_out: Sequence[Episodes],
        spec: Experiment,
        twins: Sequence[str] = (),
    ) -> None:
        self.twins = twins
        self.members, self.held_out, self.spec = members, held_out, spec
        self.exam = Exam.of(held_out, spec)
        self.problem = next(iter(members.values()))[0].coding.problem
        self._asked: dict[int | None, ByFold] = {}
        self._blend_errors: dict[tuple[str, ...], list[Array]] = {}

    def evidence(self, kind: str) -> Evidence:
        place = list(self.members).index(kind)
        return self.exam.evidence([own[place] for own in self._answers(None).values()])

    def blend_evidence(self, among: Sequence[str]) -> Evidence:
        """With each fold's shares chosen on the others."""
        folds = self._answers(None).items()
        return self.exam.evidence([self._blend(own, self.shares(at)) for at, own in folds], among)

    def shares(self, without: int | None = None) -> list[float]:
        kinds = self._kept(without)
        errors = [each for fold, each in enumerate(self._errors(kinds)) if fold != without]
        found = dict(zip(kinds, best_shares(np.concatenate(errors), len(kinds)), strict=True))
        return [float(found.get(kind, 0)) for kind in self.members]

    def upsampling_gain(self) -> Score | None:
        if not self.twins:
            return None
        generated, real = map(self.evidence, self.twins)
        return improvement(generated, real)

    def calibration(self, shares: Sequence[float], without: int | None = None) -> Weights:
        return self.problem.calibrate(partial(self._ask, shares, without))

    def _kept(self, without: int | None) -> tuple[str, ...]:
        if not self.twins:
            return tuple(self.members)
        errors = [each for at, each in enumerate(self._errors(tuple(self.twins))) if at != without]
        only_second, *_, only_first = np.concatenate(errors).mean(0)
        worse = self.twins[int(only_first <= only_second)]
        return tuple(kind for kind in self.members if kind != worse)

    def _errors(self, kinds: tuple[str, ...]) -> list[Array]:
        """For each fold, of every blend of these candidates."""
        if kinds not in self._blend_errors:
            places = [list(self.members).index(kind) for kind in kinds]
            self._blend_errors[kinds] = [
                errors_by_unit(self.problem, [own[at] for at in places], draw.units)
                for own, draw in zip(self._answers(None).values(), self.exam.draws, strict=True)
            ]
        return self._blend_errors[kinds]

    def _ask(
        self, shares: Sequence[float], without: int | None, shots: int | None
    ) -> Answers | None:
        folds = self._answers(shots).items()
        parts = [self._blend(own, shares) for fold, own in folds if fold != without]
        return Answers.join(parts) if parts else None

    def _blend(self, answers: Sequence[Answers], shares: Sequence[float]) -> Answers:
        predicted = self.problem.blended([each.predicted for each in answers], shares)
        return replace(answers[0], predicted=predicted)

    def _answers(self, shots: int | None) -> ByFold:
        """On the exam, or with other `shots` on the folds whose tasks have that many rows."""
        if shots not in self._asked:
            folds = [at for at, own in enumerate(self.held_out) if own.most_shots >= (shots or 0)]
            exam = self.exam
            if shots is not None:
                size, random = (
                    Size(1, shots, CALIBRATION_QUERIES),
                    Random(self.spec.seed, "calibration"),
                )
                exam = Exam.draw(
                    [self.held_out[at] for at in folds], CALIBRATION_EPISODES, size, random
                )
            self._asked[shots] = {
                fold: [draw.answered_by(fits[fold].predictor) for fits in self.members.values()]
                for fold, draw in zip(folds, exam.draws, strict=True)
            }
        return self._asked[shots]
