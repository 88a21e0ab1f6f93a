"""A Gaussian process that learns nothing from other tasks, and so cannot be misled by them."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.methods import kernel_head
from taskloom.core.methods.direct.direct import DirectLearner
from taskloom.core.methods.kernel_head import USUAL_LEVELS, USUAL_NOISE, Inputs, usual_kernel
from taskloom.core.tensors.batch import gather
from taskloom.core.tensors.counts import PLACES
from taskloom.core.tensors.predictive import Predictive, Questions
from taskloom.core.tensors.weights import Weights
from taskloom.spec import methods

QUERIES_AT_ONCE = 512
SHARPNESS = 20


class FixedKernel(DirectLearner[methods.FixedKernel]):
    def learn(self, known: KnownTasks) -> Weights:
        return {"noise": torch.tensor(USUAL_NOISE, device=known.device)}

    def predict(self, weights: Weights, questions: Questions) -> Predictive:
        problem, slots, noise = self.shape.problem, self.shape.slots, weights["noise"]

        def answer(tasks: Questions) -> Predictive:
            y = kernel_head.thinned(tasks.y)
            support = Inputs.of(gather(tasks.x, kernel_head.thinned(tasks.support)), slots)
            gram, parts = usual_kernel(support, support), []
            fitted = kernel_head.conditioned(problem, gram, noise, torch.zeros_like(y), y)
            for rows in tasks.query.split(QUERIES_AT_ONCE, 1):
                cross = usual_kernel(support, Inputs.of(gather(tasks.x, rows), slots))
                mean, variance = y.new_zeros(*rows.shape, y.shape[2]), sum(USUAL_LEVELS) + noise
                parts.append(kernel_head.posterior(problem, fitted, cross, mean, variance))
            joined = Predictive.join(parts, 1)
            return _as_logits(joined.outputs) if problem.categorical else joined

        width = PLACES * bool(slots) + len(USUAL_LEVELS) * questions.support.shape[1]
        return Predictive.join([answer(tasks) for tasks in questions.pieces(width)])


def _as_logits(step: Tensor) -> Predictive:
    """With no prior but equal chances, one Newton step is too short to reach a rare label's odds.

    So take the logarithm of the regression's own estimate, kept smoothly above zero.
    """
    chances = (1 + step) / step.shape[-1]
    return Predictive(softplus(chances.double(), beta=SHARPNESS).log().float())
