"""Small synthetic experiments, taken apart so that tests can drive each piece."""

from functools import cache

import numpy as np
import torch

from taskloom.core.data.dataset import Dataset
from taskloom.core.episodes.splits import Splits
from taskloom.core.methods.assembly import build_learner
from taskloom.core.methods.augmenters import AUGMENTERS
from taskloom.core.methods.augmenters.augmenter import Setting
from taskloom.core.methods.backbones import build_backbone
from taskloom.core.methods.learners import LEARNERS
from taskloom.core.methods.probe import LearnerProbe
from taskloom.core.planning import resolve
from taskloom.core.tensors.batch import TaskBatch
from taskloom.core.tensors.randomness import Random
from taskloom.core.training.trainer import Trainer
from taskloom.spec.base import overlay
from taskloom.spec.data import Column, Schema
from taskloom.spec.experiment import Experiment
from taskloom.spec.methods import LearnerSpec, by_kind

FITTING = [kind for kind in LEARNERS if by_kind(LearnerSpec)[kind].fits_weights]
"""The learners whose adaptation gives weights. All of them take classes."""
CLASSES = {
    "data": {"dataset": "synthetic", "split": {"train": 6, "validation": 3}},
    "episode": {"ways": 3, "shots": 2, "queries": 2},
}
SPECS = {
    "regression": {
        "data": {"builtin": "sine", "tasks": 8},
        "episode": {"shots": 5, "queries": 4},
        "backbone": {"kind": "mlp", "hidden": [8, 8], "activation": "silu"},
    },
    "table": CLASSES
    | {"backbone": {"kind": "mlp", "hidden": [8, 8], "activation": "silu", "identity": False}},
    "images": CLASSES | {"backbone": {"kind": "conv4", "filters": 8}},
}


@cache
def classes(shape, count=12, each=8, domains=0):
    """Well-separated classes: images if `shape` has three axes, else a table."""
    rng = np.random.default_rng(0)
    unit = np.arange(count).repeat(each)
    x = rng.normal(size=(count, *shape))[unit] + 0.3 * rng.normal(size=(len(unit), *shape))
    is_image = len(shape) == 3
    columns = [] if is_image else [Column(name=f"x{index}") for index in range(shape[0])]
    return Dataset(
        Schema(problem="classification", shape=list(shape), columns=columns),
        (128 + 50 * x).clip(0, 255).astype(np.uint8) if is_image else x,
        None,
        unit,
        [f"class{index}" for index in range(count)],
        domain=np.arange(len(unit)) % domains if domains else None,
        domain_names=[f"domain{index}" for index in range(domains)],
    )


def dataset_of(form):
    return None if form == "regression" else classes((6,) if form == "table" else (16, 16, 3))


def spec_of(form, learner="r2d2", augment="none", regularizer=None, **changes):
    """A method is its section of the spec, or its kind; `atu:residual` names an up-sampler too."""

    def section(method):
        if not isinstance(method, str):
            return method
        kind, _, upsampler = method.partition(":")
        return {"kind": kind} | ({"upsampler": upsampler, "warmup": 2} if upsampler else {})

    chosen = {
        "learner": section(learner),
        "augment": section(augment),
        "regularizers": [section(regularizer)] if regularizer else [],
        "train": {"batch": 2, "compile": "never"},
        "evaluate": {"episodes": 10},
    }
    return resolve(Experiment.parse(overlay(SPECS[form] | chosen, changes)), dataset_of(form))


class Small:
    def __init__(self, form, *methods, **changes):
        self.spec = spec = spec_of(form, *methods, **changes)
        self.known = known = Splits(spec, dataset_of(form)).known
        self.learner = build_learner(spec.network(), known.shape)
        stages = len(build_backbone(spec.backbone, known.shape.inputs).channels)
        setting = Setting(known.shape, known.train, stages)
        self.augmenter = AUGMENTERS[spec.augment.kind](spec.augment, setting)
        list(self.augmenter.prepare(known.validation, Random(0)))
        self.weights = self.learner.initial(Random(0))
        self.probe = LearnerProbe(self.learner, self.weights)

    def tasks(self, count=2, seed=0):
        return self.known.train.sample(count, self.known.shape.size, Random(seed))

    def trainer(self):
        return Trainer(self.known, self.augmenter)

    def in_float64(self):
        """Weights, moved off their zeros, and tasks."""
        random = Random(1)
        weights = {
            name: (weight + 0.02 * random.normal(*weight.shape)).double()
            for name, weight in self.weights.items()
        }
        return weights, TaskBatch.of(*(tensor.double() for tensor in self.tasks().tensors))


def gradients(loss_of, weights):
    leaves = {name: weight.detach().requires_grad_() for name, weight in weights.items()}
    found = torch.autograd.grad(loss_of(leaves), list(leaves.values()), materialize_grads=True)
    return dict(zip(leaves, found, strict=True))
