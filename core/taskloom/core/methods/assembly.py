"""From a resolved spec to the objects that it names."""

from taskloom.core.episodes.known import TaskShape
from taskloom.core.methods.backbones import build_backbone
from taskloom.core.methods.learners import LEARNERS
from taskloom.core.methods.learners.learner import Learner, Parts
from taskloom.core.methods.regularizers import REGULARIZERS
from taskloom.core.tensors.randomness import Random
from taskloom.spec.methods import Network


def build_learner(spec: Network, shape: TaskShape, noise: Random | None = None) -> Learner:
    """With `noise`, for meta-training; without, a deterministic learner on the same weights."""
    backbone = build_backbone(spec.backbone, shape.inputs)
    hooks = [REGULARIZERS[each.kind](each, backbone, noise) for each in spec.regularizers]
    return LEARNERS[spec.learner.kind](spec.learner, Parts(shape, backbone, hooks))
