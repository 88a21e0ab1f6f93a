"""Learners: `adapt` to a task's support, then `predict` its query."""

from collections.abc import Callable
from typing import Any

from taskloom.core.methods.learners.anil import Anil
from taskloom.core.methods.learners.attention import Attention
from taskloom.core.methods.learners.deep_kernel import DeepKernel
from taskloom.core.methods.learners.learner import Learner, Parts
from taskloom.core.methods.learners.maml import Maml
from taskloom.core.methods.learners.meta_sgd import MetaSgd
from taskloom.core.methods.learners.protonet import ProtoNet
from taskloom.core.methods.learners.r2d2 import R2d2
from taskloom.core.methods.learners.svm import Svm

LEARNERS: dict[str, Callable[[Any, Parts], Learner]] = {
    "attention": Attention,
    "deep_kernel": DeepKernel,
    "maml": Maml,
    "meta_sgd": MetaSgd,
    "anil": Anil,
    "r2d2": R2d2,
    "svm": Svm,
    "protonet": ProtoNet,
}
