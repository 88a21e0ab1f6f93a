"""A new task: it starts part of the way towards one known task, and nobody says which.

From there it departs as the known tasks do, and by a smooth function of its own. The size of those
departures is unknown too, which makes each part of the mixture a Student-t process.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from taskloom.core.methods.direct.gp.kernel import (
    JITTER,
    Kernel,
    log_size,
    minimised,
    positive,
    root,
    squared_distances,
    whitened,
)
from taskloom.core.methods.direct.gp.padded import Padded, ignoring_padding
from taskloom.core.methods.direct.gp.population import Outlook
from taskloom.core.tensors.predictive import Predictive
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights

LESSONS = ((144, 9, 1.5), (24, 32, 0.5))
"""So many subsets of so many rows, and their weight. Small ones are most like a few-shot task."""
CLUES = 4
USUAL_PULL, USUAL_FREEDOM = 0.6, 2.0
TEMPERING = 0.7
"""A few rows overstate the evidence for one known task, since none of them fits exactly."""


class Rows(NamedTuple):
    """The prior at some inputs. Each part has the leading axes `[tasks, rows]`."""

    x: Tensor
    size: Tensor
    """Of the task's own function."""
    basis: Tensor
    noise: Tensor
    means: Tensor
    """One for each known task."""

    def at(self, places: Tensor) -> Rows:
        return Rows(*(each[places] for each in self))


class NewTask:
    def __init__(self, weights: Weights) -> None:
        self.weights, self.kernel = weights, Kernel(weights, "new")
        self.contrast = positive(weights["contrast"]) / weights["typical"]
        self.scales, self.shares = (weights["powers"][:, None] * weights["oddness"]).exp()
        """For each known task: the variance of tasks that start near it, and its basis weight."""

    @staticmethod
    def initial(inputs: int, typical: Tensor, noise: Tensor) -> Weights:
        """`typical` is the mean square of the known tasks' departures, and `noise` a log."""
        return Kernel.initial("new", inputs + 1, float(typical.log()) - 1.5, typical) | {
            "levels": typical.new_tensor([-1.3, max(-9.0, float(noise)), -1.0]),
            "slopes": typical.new_zeros(CLUES, 2),
            "contrast": typical.new_zeros(()),
            "powers": typical.new_zeros(2),
            "pull": typical.new_tensor(USUAL_PULL),
            "freedom": typical.new_tensor(USUAL_FREEDOM),
        }

    def penalty(self, start: Weights) -> Tensor:
        """Less the log prior, which is centred on `start`."""
        moved = {name: (self.weights[name] - start[name]).square() for name in start}
        levels = moved["levels"] @ moved["levels"].new_tensor([0.1, 0.02, 0.1])
        others = 2 * moved["slopes"].sum() + 2 * moved["pull"] + moved["freedom"] / 2
        others = others + moved["contrast"] / 4 + moved["powers"] @ levels.new_tensor([0.25, 2.25])
        return self.kernel.penalty() + levels + others

    def rows(self, known: Outlook) -> Rows:
        """Signal and noise vary with the mean, the known tasks' spread and the distance to them."""
        weights, mean, departures = self.weights, known.mean, known.departures
        spread, doubt = departures.square().mean(-1), known.doubt
        typical = weights["typical"]
        clues = [
            mean,
            mean.square().clamp_max(9) / 2,
            (spread / typical + 0.01).log(),
            (doubt / typical).log1p(),
        ]
        size, noisiness = (torch.stack(clues, -1) @ weights["slopes"]).clamp(-8, 8).exp().unbind(-1)
        basis, noise, unsure = positive(weights["levels"])
        return Rows(
            torch.cat([known.x, mean[..., None]], -1),
            size,
            departures * self.shares * (basis / departures.shape[-1]).sqrt(),
            noise * noisiness + unsure * doubt + JITTER,
            mean[..., None] + weights["pull"] * departures,
        )

    def covariance(self, a: Rows, b: Rows) -> Tensor:
        """Without the noise."""
        shared = a.basis @ b.basis.mT
        # Two rows are also far apart if the known tasks behave differently there.
        apart = squared_distances(a.basis, b.basis, shared) * self.contrast
        return shared + a.size[..., None] * self.kernel(a.x, b.x, apart) * b.size[..., None, :]

    def own_waves(self, rows: Rows, count: int, random: Random) -> Tensor:
        """`[N, F]`: weighted by standard normal numbers, they sum to a task's own function."""
        waves = self.kernel.waves(rows.x, rows.basis * self.contrast.sqrt(), count, random)
        return waves * rows.size[:, None].float()

    def variance(self, rows: Rows) -> Tensor:
        return rows.basis.square().sum(-1) + rows.size.square() * self.kernel.diagonal(rows.x)


class Posterior:
    """After the targets `y[T, S, 1]`, of which those in `used[T, S]` are real."""

    def __init__(self, prior: NewTask, support: Rows, y: Tensor, used: Tensor) -> None:
        self.prior, self.support = prior, support
        covariance = prior.covariance(support, support) + support.noise.diag_embed()
        self.factor = root(ignoring_padding(covariance, used))
        self.residuals = whitened(self.factor, (y - support.means) * used[..., None])
        misfit, count = self.residuals.square().sum(1) / prior.scales, used.sum(1, keepdim=True)
        excess = positive(prior.weights["freedom"])  # Over the 2 that a variance needs.
        self.inflation = prior.scales * (excess + misfit) / (excess + count)
        before, after = 1 + excess / 2, 1 + (excess + count) / 2
        constant = after.lgamma() - before.lgamma() - count / 2 * (excess * prior.scales).log()
        self.evidence = (
            constant - after * (misfit / excess).log1p() - log_size(self.factor)[:, None]
        )
        """`[T, known tasks]`: the log likelihood of each start, up to a constant."""

    def predict(self, query: Rows) -> Predictive:
        """The mixture's mean and variance."""
        prior = self.prior
        near = whitened(self.factor, prior.covariance(self.support, query))
        means = query.means + near.mT @ self.residuals
        left = (prior.variance(query) - near.square().sum(1)).clamp_min(0) + query.noise
        shares = (TEMPERING * self.evidence).softmax(1)[..., None]
        mean = means @ shares
        within = left[..., None] * (self.inflation[:, None] @ shares) + JITTER**2
        return Predictive(mean, within + (means - mean).square() @ shares)


def learn_prior(
    unseen: Outlook, tasks: Padded, noise: Tensor, steps: int, random: Random
) -> Weights:
    """By the likelihood of each known task, given what the others say of it in `unseen`."""
    sizes = unseen.departures[tasks.used].square().mean(0)
    typical = sizes.mean().clamp_min(JITTER)
    start = NewTask.initial(tasks.x.shape[2], typical, noise)
    fixed = {"typical": typical, "oddness": (sizes / typical + 0.1).log()}
    lessons = []
    for count, rows, weight in LESSONS:
        places = tasks.subsets(count, rows, random)
        lessons.append((unseen.at(places), tasks.at(places), weight * len(tasks) / count))

    def loss(weights: Weights) -> Tensor:
        prior = NewTask(weights | fixed)
        total = prior.penalty(start)
        for known, own, weight in lessons:
            evidence = Posterior(prior, prior.rows(known), own.y, own.used).evidence
            total = total - weight * evidence.logsumexp(1).sum()
        return total

    return minimised(loss, start, steps) | fixed
