"""Learners that are fitted to whole tasks at once, with no network and no episodes."""

from collections.abc import Callable
from typing import Any

from taskloom.core.episodes.known import TaskShape
from taskloom.core.methods.direct.direct import DirectLearner
from taskloom.core.methods.direct.fixed_kernel import FixedKernel
from taskloom.core.methods.direct.gp import Gp
from taskloom.core.methods.direct.whitened_mean import WhitenedMean

DIRECT_LEARNERS: dict[str, Callable[[Any, TaskShape], DirectLearner[Any]]] = {
    "fixed_kernel": FixedKernel,
    "gp": Gp,
    "whitened_mean": WhitenedMean,
}
