"""Fit one learner to the known tasks, and calibrate it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.member import Member
from taskloom.core.methods.assembly import build_predictor
from taskloom.core.methods.augmenters import AUGMENTERS
from taskloom.core.methods.augmenters.augmenter import Setting
from taskloom.core.methods.backbones import build_backbone
from taskloom.core.methods.direct import DIRECT_LEARNERS
from taskloom.core.model import Model
from taskloom.core.tensors.files import Sections
from taskloom.core.tensors.predictive import Answers
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.size import Size
from taskloom.core.training.compiling import compiled
from taskloom.core.training.pace import Pace, reported
from taskloom.core.training.trainer import Trainer
from taskloom.spec.results import CurvePoint, Progress

CALIBRATION_EPISODES, CALIBRATION_QUERIES = 400, 20


class Fit:
    """Iterate over `steps()`. Then, if the spec has a learner, take `member` or `model()`."""

    member: Member

    def __init__(self, known: KnownTasks, cache: Path) -> None:
        spec, self.known, self._cache = known.spec, known, cache
        stages = len(build_backbone(spec.backbone, known.shape.inputs).channels)
        setting = Setting(known.shape, known.train, stages)
        self.augmenter = AUGMENTERS[spec.augment.kind](spec.augment, setting)
        is_stepped = spec.learner and spec.learner.takes_steps
        self.trainer = Trainer(known, self.augmenter) if is_stepped else None
        self.compiling_failed = False
        self._is_prepared = False

    def steps(self) -> Iterator[Progress]:
        known, trainer = self.known, self.trainer
        if not self._is_prepared:
            work = self.augmenter.prepare(known.validation, known.random("up-sampler"))
            yield from reported((step for step in work), "upsampler", self.augmenter.warmup)
            self._is_prepared = True
        if (learner := known.spec.learner) is None:
            return
        if trainer:
            yield from self._meta_train(trainer)
            weights = trainer.best
        else:
            yield Progress(phase="training")
            weights = DIRECT_LEARNERS[learner.kind](learner, known.shape).learn(known)
        self.member = Member(known.spec.network(), known.coding, known.shape.size, weights)

    def model(self) -> Model:
        known = self.known
        calibration = known.problem.calibrate(partial(self.answers, known.random("calibration")))
        return Model(known.featuriser, [self.member], [1.0], calibration, known.spec.name)

    def answers(self, random: Random, shots: int | None = None) -> Answers | None:
        """On validation episodes, in the user's units."""
        known, draw = self.known, self.known.validation_draw
        if shots is not None:
            if shots > known.validation.most_shots:
                return None
            size = Size(1, shots, CALIBRATION_QUERIES)
            draw = known.validation.draw(CALIBRATION_EPISODES, size, random)
        predictor = build_predictor(self.member.network, known.shape, self.member.weights)
        return known.problem.unscaled_answers(draw.answered_by(predictor))

    def validation(self) -> float:
        answers = self.answers(self.known.random(""))
        assert answers
        problem = self.known.problem
        scores = problem.scores(answers)[problem.scorable(answers)]
        return float(scores.mean()) if len(scores) else problem.in_metric(problem.error(answers))

    def curve(self) -> list[CurvePoint]:
        checks = self.trainer.history.checks if self.trainer else []
        return [
            CurvePoint(step=step, loss=loss, validation=self.known.problem.in_metric(error))
            for step, loss, error in checks
        ]

    def save(self) -> tuple[Sections, dict[str, Any]]:
        """Both optimisers, the up-sampler and all random state. A warm-up starts over."""
        if self.trainer is None or not self._is_prepared:
            return {}, {"trainer": None}
        sections, saved = self.trainer.save()
        return sections | self.augmenter.state(), {"trainer": saved}

    def restore(self, sections: Sections, saved: dict[str, Any]) -> None:
        if self.trainer and saved["trainer"]:
            self.trainer.restore(sections, saved["trainer"])
            self.augmenter.restore(sections)
            self._is_prepared = True

    def _meta_train(self, trainer: Trainer) -> Iterator[Progress]:
        known, history = self.known, trainer.history
        if known.spec.train.compile == "always":
            batch = known.train.sample(known.spec.train.batch, known.shape.size, known.random(""))
            batch = trainer.viewed(batch, known.random(""))
            step = compiled(trainer.step, trainer.state, batch, self._cache)
            trainer.step, self.compiling_failed = step or trainer.step, step is None
        pace = Pace(history.step, known.spec.train.steps)
        while not trainer.is_done:
            checks = len(history.checks)
            loss = trainer.advance()
            validation = None
            if len(history.checks) > checks:
                validation = known.problem.in_metric(history.checks[-1][2])
            if pace.is_due() or validation is not None:
                yield pace.progress("training", history.step, loss, validation)
