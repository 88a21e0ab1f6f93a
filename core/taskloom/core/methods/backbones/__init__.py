"""Feature extractors, as staged functions of explicit weights."""

from taskloom.core.methods.backbones.backbone import Backbone
from taskloom.core.methods.backbones.conv4 import Conv4
from taskloom.core.methods.backbones.counts_mlp import CountsMlp
from taskloom.core.methods.backbones.mlp import IdentityMlp, Mlp
from taskloom.spec import methods

__all__ = ["Backbone", "build_backbone"]


def build_backbone(spec: methods.BackboneSpec, inputs: tuple[int, ...], slots: int = 0) -> Backbone:
    trained = spec.trained()
    if isinstance(trained, methods.Conv4):
        return Conv4(trained, inputs)
    if slots:
        return CountsMlp(trained, inputs[0], slots)
    return (IdentityMlp if trained.identity else Mlp)(trained, inputs[0])
