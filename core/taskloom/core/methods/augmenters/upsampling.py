"""Task Up-sampling and its adversarial form (Wu et al. 2022)."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.augmenters.augmenter import Augmenter, Setting
from taskloom.core.methods.generators import build_generator
from taskloom.core.methods.generators.singles import single_picture_tasks
from taskloom.core.methods.probe import Probe, hardness
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.files import Sections
from taskloom.core.tensors.optimizer import Adam, Optimizer
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights
from taskloom.spec import methods


class Upsampling(Augmenter[methods.Upsampling]):
    optimizer: Optimizer

    def __init__(self, spec: methods.Upsampling, setting: Setting) -> None:
        super().__init__(spec, setting)
        self.generator = build_generator(spec, setting.shape)
        self.period, self.warmup = spec.every, spec.warmup

    def prepare(self, validation: Episodes, random: Random) -> Iterator[int]:
        yield from self.generator.fit(self.setting.train, validation, random)
        self.optimizer = Optimizer(self.generator.initial(random))
        for step in range(self.warmup if self.generator.learns_from_emd else 0):
            self.update(None, random)
            yield step + 1

    def learn(self, probe: Probe, random: Random) -> None:
        if isinstance(self.spec, methods.Atu) or self.generator.learns_from_emd:
            self.update(probe, random)

    def __call__(self, batch: TaskBatch, probe: Probe, random: Random) -> TaskBatch:
        count = int(self.spec.fraction * len(batch) + random.numpy.random())
        if count == 0:
            return batch
        patch = batch[:count][: self.generator.most_parents]
        size = self.setting.shape.problem.size_of(batch)
        with torch.no_grad():
            generated = self.generator.generate(
                self.optimizer.weights, patch, count, size, self.spec.stray, random
            )
        return TaskBatch.join([generated, batch[count:]])[random.permutations(len(batch))]

    def steps(
        self, tasks: TaskBatch, each: int, done: int, probe: Probe, random: Random
    ) -> list[TaskBatch]:
        spec, chance = self.spec, random.numpy.random
        if spec.ramp:
            # Changed classes only distract a learner that has yet to learn the real ones.
            passes = done * each * tasks.size.examples / self.setting.train.examples
            share = (passes / spec.ramp) ** 2
            batches = [self(b, probe, random) if chance() < share else b for b in tasks.split(each)]
        else:
            batches = super().steps(tasks, each, done, probe, random)
        if not spec.singles:
            return batches
        return [single_picture_tasks(b, random) if chance() < spec.singles else b for b in batches]

    def update(self, probe: Probe | None, random: Random) -> None:
        self.optimizer.step(partial(self.loss, probe=probe, random=random), self.generator.lr)

    def loss(self, weights: Weights, probe: Probe | None, random: Random) -> Tensor:
        """Eq. 5 and 6. The probe holds the learner's weights as constants."""
        tasks, mismatch = self.generator.propose(weights, self.setting.train, random)
        if probe is None or not isinstance(self.spec, methods.Atu):
            return mismatch
        return mismatch - hardness(self.spec, probe, tasks, self.generator.unavoidable_loss(tasks))

    def state(self) -> Sections:
        return {
            "upsampler": self.optimizer.weights,
            "upsampler_adam": self.optimizer.adam._asdict(),
            "upsampler_fit": self.generator.fitted,
        }

    def restore(self, state: Sections) -> None:
        self.generator.fitted = state.get("upsampler_fit", {})
        self.optimizer = Optimizer(self.generator.initial(Random(0)))
        self.optimizer.adam = Adam(**state["upsampler_adam"])
