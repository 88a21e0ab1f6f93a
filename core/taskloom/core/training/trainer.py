"""The one training loop: sample, augment, step, validate, and keep the best."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import torch

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.methods.assembly import build_learner
from taskloom.core.methods.augmenters.augmenter import Augmenter
from taskloom.core.methods.probe import LearnerProbe
from taskloom.core.methods.trained import Trained
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.files import Sections
from taskloom.core.tensors.optimizer import Layout
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights
from taskloom.core.training.cropping import Cropping
from taskloom.core.training.step import State, stepper
from taskloom.spec.errors import DivergedError

VALUES_A_ROUND = 4_000_000
STATISTICS_EXAMPLES = 256
EXPLOSION = 1e6
STREAMS = ("training episodes", "augmentation", "regularizer noise")


@dataclass
class History:
    step: int = 0
    checks: list[tuple[int, float | None, float]] = field(default_factory=list)
    """The step, the training loss since the check before, and the validation error."""
    loss_sum: float = 0.0

    @property
    def best(self) -> int:
        """An index into `checks`."""
        return min(range(len(self.checks)), key=lambda index: self.checks[index][2])


class Trainer:
    """Trains in rounds of several steps, whose tasks are sampled and augmented at once."""

    def __init__(self, known: KnownTasks, augmenter: Augmenter[Any]) -> None:
        self.known, self.spec, self.augmenter = known, known.spec.train, augmenter
        network = known.spec.network()
        self.streams = [known.random(name) for name in STREAMS]
        self.learner = build_learner(network, known.shape)
        weights = self.learner.initial(known.random("initial weights"))
        for name, stored in (known.start.weights if known.start else {}).items():
            # A regularizer's own weights, or a head for other ways, may not be there to take.
            if name in weights and weights[name].shape == stored.shape:
                weights[name] = stored.to(known.device)
        self.layout = Layout(weights)
        self.state = State.start(self.layout.flatten(weights))
        noisy = build_learner(network, known.shape, self.streams[2])
        self.step = stepper(noisy, self.layout, self.spec)
        # Unscaled or far-off targets give large errors from the start.
        self._target_size = 1 + float(known.validation_draw.questions.y.square().mean())
        self._cropping = Cropping(known, self.spec.crop) if self.spec.crop else None
        self.history = History()
        self.best: Weights = {}

    @property
    def is_done(self) -> bool:
        history, patience = self.history, self.spec.patience
        if not history.checks:
            return False
        stale = patience is not None and len(history.checks) - history.best > patience
        return stale or history.step >= self.spec.steps

    def advance(self) -> float | None:
        """Do the next round, and the check after it if one is due. Returns the mean loss."""
        history = self.history
        if not history.checks:
            self._validate()
            return None
        steps = self._round_length()
        self.train(steps)
        total = float(self.state.loss)
        self.state = self.state._replace(loss=torch.zeros_like(self.state.loss))
        history.loss_sum += total
        self._check_finite(total / steps)
        if history.step % self.spec.validate_every == 0 or history.step == self.spec.steps:
            self._validate()
        return total / steps

    def train(self, steps: int) -> None:
        episodes, augmentation, _ = self.streams
        probe = LearnerProbe(self.learner, self.layout.unflatten(self.state.weights))
        if self.history.step % self.augmenter.period == 0:
            self.augmenter.learn(probe, augmentation)
        tasks = self.known.train.sample(steps * self.spec.batch, self.known.shape.size, episodes)
        done = self.history.step
        for batch in self.augmenter.steps(tasks, self.spec.batch, done, probe, augmentation):
            self.state = self.step(self.state, self.viewed(batch, augmentation))
        self.history.step += steps

    def viewed(self, batch: TaskBatch, random: Random) -> TaskBatch:
        """As a step takes it."""
        return self._cropping(batch, random) if self._cropping else batch

    def save(self) -> tuple[Sections, dict[str, Any]]:
        streams = [stream.state for stream in self.streams]
        sections = {"state": self.state._asdict(), "best": self.best}
        return sections, {"history": asdict(self.history), "streams": streams}

    def restore(self, sections: Sections, saved: dict[str, Any]) -> None:
        self.best = sections.get("best", {})
        self.state = self._with_new_weights(State(**sections["state"]))
        self.history = History(**saved["history"])
        for stream, state in zip(self.streams, saved["streams"], strict=True):
            stream.state = state

    def _with_new_weights(self, saved: State) -> State:
        """A checkpoint of version 1 lacks Meta-Reg's gains on the skip, which then start afresh."""
        if len(saved.weights) == len(self.state.weights):
            return saved
        fresh = self.layout.unflatten(self.state.weights)
        is_saved = self.layout.flatten(
            {name: torch.full_like(fresh[name], name in self.best).bool() for name in fresh}
        )
        pairs = zip(self.state, saved, strict=True)
        return State(
            *(new.masked_scatter(is_saved, old) if old.ndim else old for new, old in pairs)
        )

    def _round_length(self) -> int:
        shape, done = self.known.shape, self.history.step
        values = self.spec.batch * shape.size.examples * math.prod(shape.inputs)
        boundaries = (
            every - done % every for every in (self.augmenter.period, self.spec.validate_every)
        )
        return min(*boundaries, self.spec.steps - done, max(1, VALUES_A_ROUND // values))

    @torch.no_grad()
    def _validate(self) -> None:
        history, size = self.history, self.known.shape.size
        weights = self.layout.unflatten(self.state.average)
        random = self.known.random("statistics")
        examples = self.known.train.sample(-(-STATISTICS_EXAMPLES // size.examples), size, random)
        mirrored = self._cropping is not None and self._cropping.mirrors
        weights |= self.learner.backbone.statistics(weights, examples.pooled(), mirrored=mirrored)
        answers = self.known.validation_draw.answered_by(Trained(self.learner, weights))
        self._check_finite(float(answers.predicted.outputs.abs().mean()) if history.step else 0.0)
        error = self.known.problem.error(answers)
        since = history.step - history.checks[-1][0] if history.checks else 0
        loss = history.loss_sum / since if since else None
        history.checks.append(
            (history.step, loss, min(EXPLOSION**5, error) if error >= 0 else EXPLOSION**5)
        )
        history.loss_sum = 0.0
        if history.best == len(history.checks) - 1:
            self.best = weights

    def _check_finite(self, value: float) -> None:
        if value < EXPLOSION * self._target_size:
            return
        remedy = f"lower train.lr (now {self.spec.lr:g})"
        if inner_lr := getattr(self.known.spec.learner, "inner_lr", None):
            remedy += f" or learner.inner_lr (now {inner_lr:g})"
        raise DivergedError(
            f"training diverged by step {self.history.step} (reaching {value:.3g}); "
            f"{remedy}, ten times for a start"
        )
