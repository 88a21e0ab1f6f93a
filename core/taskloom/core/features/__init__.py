"""From a user's values to numbers: a frozen `Featuriser`, then a `Scaling` fitted in training."""

from taskloom.core.features.featuriser import Featuriser
from taskloom.core.features.pretrained import PretrainedImages
from taskloom.spec import methods
from taskloom.spec.data import Schema

__all__ = ["Featuriser", "featuriser_for", "stored_featuriser"]


def featuriser_for(schema: Schema, backbone: methods.BackboneSpec) -> Featuriser:
    if isinstance(backbone, methods.Pretrained):
        return PretrainedImages(schema, backbone)
    return Featuriser(schema)


def stored_featuriser(described: dict[str, object] | None, output: Schema) -> Featuriser:
    """The inverse of `Featuriser.described`."""
    return PretrainedImages.of_description(described) if described else Featuriser(output)
