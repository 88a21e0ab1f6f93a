"""Learners that are fitted to whole tasks at once, with no network and no episodes."""

from collections.abc import Callable
from typing import Any

from taskloom.core.methods.direct.direct import DirectLearner
from taskloom.core.methods.direct.gp import Gp
from taskloom.core.methods.direct.whitened_mean import WhitenedMean

DIRECT_LEARNERS: dict[str, Callable[[Any], DirectLearner[Any]]] = {
    "gp": Gp,
    "whitened_mean": WhitenedMean,
}
