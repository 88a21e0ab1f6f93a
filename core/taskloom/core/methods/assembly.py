"""From a resolved spec to the objects that it names."""

from functools import partial

from taskloom.core.episodes.known import TaskShape
from taskloom.core.methods.backbones import build_backbone
from taskloom.core.methods.direct import DIRECT_LEARNERS
from taskloom.core.methods.learners import LEARNERS
from taskloom.core.methods.learners.learner import Learner, Parts
from taskloom.core.methods.regularizers import REGULARIZERS
from taskloom.core.methods.trained import Trained
from taskloom.core.tensors.predictive import Predictor
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights
from taskloom.spec.methods import Network


def build_learner(spec: Network, shape: TaskShape, noise: Random | None = None) -> Learner:
    """With `noise`, for meta-training; without, a deterministic learner on the same weights."""
    backbone = build_backbone(spec.backbone, shape.inputs, shape.slots)
    hooks = [REGULARIZERS[each.kind](each, backbone, noise) for each in spec.regularizers]
    return LEARNERS[spec.learner.kind](spec.learner, Parts(shape, backbone, hooks, noise))


def build_predictor(spec: Network, shape: TaskShape, weights: Weights) -> Predictor:
    """A fitted learner, in scaled units."""
    if spec.learner.takes_steps:
        return Trained(build_learner(spec, shape), weights)
    return partial(DIRECT_LEARNERS[spec.learner.kind](spec.learner, shape).predict, weights)
