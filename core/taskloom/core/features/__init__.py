"""From a user's values to numbers: a frozen `Featuriser`, then a `Scaling` fitted in training."""

from taskloom.core.features.featuriser import Featuriser
from taskloom.core.features.pretrained import PretrainedImages
from taskloom.core.features.strings import Strings
from taskloom.spec import methods
from taskloom.spec.data import ENCODER, Schema

__all__ = ["Featuriser", "featuriser_for", "stored_featuriser"]


def featuriser_for(
    schema: Schema, backbone: methods.BackboneSpec, encoder: str = ENCODER
) -> Featuriser:
    if schema.string_places:
        return Strings(schema, encoder)
    if isinstance(backbone, methods.Pretrained):
        return PretrainedImages(schema, backbone)
    return Featuriser(schema)


def stored_featuriser(described: dict[str, object] | None, output: Schema) -> Featuriser:
    """The inverse of `Featuriser.described`."""
    if not described:
        return Featuriser(output)
    return (Strings if "encoder" in described else PretrainedImages).of_description(described)
