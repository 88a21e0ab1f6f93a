"""Fit one learner to the known tasks, and calibrate it."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.methods.augmenters import AUGMENTERS
from taskloom.core.methods.augmenters.augmenter import Setting
from taskloom.core.methods.backbones import build_backbone
from taskloom.core.methods.trained import Trained
from taskloom.core.model import Member, Model
from taskloom.core.tensors.files import Sections
from taskloom.core.tensors.predictive import Answers
from taskloom.core.tensors.size import Size
from taskloom.core.tensors.weights import Weights
from taskloom.core.training.compiling import compiled
from taskloom.core.training.pace import Pace, reported
from taskloom.core.training.trainer import Trainer
from taskloom.spec.results import CurvePoint, Progress

CALIBRATION_EPISODES, CALIBRATION_QUERIES = 400, 20


class Fit:
    """`steps()` yields progress and returns the model, or None if the spec has no learner."""

    def __init__(self, known: KnownTasks, cache: Path) -> None:
        spec, self.known, self._cache = known.spec, known, cache
        stages = len(build_backbone(spec.backbone, known.shape.inputs).channels)
        setting = Setting(known.shape, known.train, stages)
        self.augmenter = AUGMENTERS[spec.augment.kind](spec.augment, setting)
        self.trainer = Trainer(known, self.augmenter) if spec.learner else None
        self.compiling_failed = False
        self._is_prepared = False

    def steps(self) -> Generator[Progress, None, Model | None]:
        known, trainer = self.known, self.trainer
        if not self._is_prepared:
            work = self.augmenter.prepare(known.validation, known.random("up-sampler"))
            yield from reported((step for step in work), "upsampler", self.augmenter.warmup)
            self._is_prepared = True
        if trainer is None:
            return None
        yield from self._meta_train(trainer)
        member = Member(known.spec.network(), known.coding, known.shape.size, trainer.best)
        return Model(known.featuriser, member, self._calibration(trainer), known.spec.name)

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

    def _calibration(self, trainer: Trainer) -> Weights:
        known, predictor = self.known, Trained(trainer.learner, trainer.best)
        random = known.random("calibration")

        def ask(shots: int | None) -> Answers | None:
            if shots is None:
                return known.validation_draw.answered_by(predictor)
            if shots > known.validation.most_shots:
                return None
            size = Size(1, shots, CALIBRATION_QUERIES)
            return known.validation.draw(CALIBRATION_EPISODES, size, random).answered_by(predictor)

        return known.problem.calibrate(ask)
