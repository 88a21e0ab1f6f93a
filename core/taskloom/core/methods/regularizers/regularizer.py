from taskloom.core.methods.backbones import Backbone
from taskloom.core.methods.learners.learner import Hooks
from taskloom.core.tensors.randomness import Random


class Regularizer[Spec](Hooks):
    """`noise` is None outside meta-training, where every hook must be deterministic."""

    def __init__(self, spec: Spec, backbone: Backbone, noise: Random | None) -> None:
        self.spec, self.backbone, self.noise = spec, backbone, noise
