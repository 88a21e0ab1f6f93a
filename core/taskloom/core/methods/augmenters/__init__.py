"""Augmenters: turn a batch of real tasks into the batch that the learner trains on."""

from typing import Any

from taskloom.core.methods.augmenters.augmenter import Augmenter
from taskloom.core.methods.augmenters.meta_aug import MetaAug
from taskloom.core.methods.augmenters.meta_maxup import MetaMaxUp
from taskloom.core.methods.augmenters.meta_mix import MetaMix
from taskloom.core.methods.augmenters.mlti import Mlti
from taskloom.core.methods.augmenters.stretch import Stretch
from taskloom.core.methods.augmenters.upsampling import Upsampling

AUGMENTERS: dict[str, type[Augmenter[Any]]] = {
    "none": Augmenter,
    "tu": Upsampling,
    "atu": Upsampling,
    "stretch": Stretch,
    "meta_aug": MetaAug,
    "meta_mix": MetaMix,
    "meta_maxup": MetaMaxUp,
    "mlti": Mlti,
}
