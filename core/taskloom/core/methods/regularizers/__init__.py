"""Regularizers: hooks on a learner's weights, activations, inner gradient and outer loss."""

from typing import Any

from taskloom.core.methods.regularizers.cm import ConsistentMetaReg
from taskloom.core.methods.regularizers.drop_grad import DropGrad
from taskloom.core.methods.regularizers.meta_dropout import MetaDropout
from taskloom.core.methods.regularizers.meta_reg import MetaReg
from taskloom.core.methods.regularizers.regularizer import Regularizer
from taskloom.core.methods.regularizers.taml import Taml

REGULARIZERS: dict[str, type[Regularizer[Any]]] = {
    "cm": ConsistentMetaReg,
    "taml": Taml,
    "meta_dropout": MetaDropout,
    "meta_reg": MetaReg,
    "drop_grad": DropGrad,
}
