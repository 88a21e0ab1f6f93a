"""The `whitened_mean` learner, with its shrinkage tuned."""

import math
from functools import partial

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.episodes.source import Episodes
from taskloom.core.methods.direct.whitened_mean import nearest_whitened
from taskloom.core.methods.whitening import Spread
from taskloom.core.tensors.predictive import Predictor

SHRINKAGES = (0.1, 0.4, 0.7, 0.9)


def whitened_mean(known: KnownTasks, taught: Episodes) -> Predictor:
    def spread_of(classes: Episodes) -> Spread:
        return Spread.of(classes, math.prod(known.shape.inputs), known.random("whitening"))

    spread = spread_of(known.train)
    tried = {each: partial(nearest_whitened, spread.whitening(each)) for each in SHRINKAGES}
    best = known.validation_draw.best_of(tried)
    if taught is known.train:
        return tried[best]
    return partial(nearest_whitened, spread_of(taught).whitening(best))
