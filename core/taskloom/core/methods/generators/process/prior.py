"""The `gp` learner's prior for a new task, with nothing left in it of any one task or row."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from taskloom.core.episodes.source import WholeUnits
from taskloom.core.methods.direct.gp import fit_process
from taskloom.core.methods.direct.gp.new_task import NewTask, Posterior, Rows
from taskloom.core.methods.direct.gp.population import outlook
from taskloom.core.methods.direct.gp.projection import projected
from taskloom.core.methods.generators.inputs import draw_inputs, fit_inputs
from taskloom.core.tensors.randomness import Random
from taskloom.core.tensors.weights import Weights

RANK = 16
"""Principal axes that are kept of the known tasks' departures."""
WAVES = 48
POINTS = 128
SHARED_BY = 3
"""Inputs that so many tasks have in common are a design, and no task's secret."""
MOST_DRAWN = 2000
MOST_KNOWN = 128
EXACT = 0.1
"""If the known tasks leave less of a new one unexplained, they nearly span a family of functions.

Warps and soft bounds would lead out of it, so they fade with `looseness`.
"""
WIDEST = 2.0
"""Fresh tasks have from once to so many times the variance of the known ones."""


def fit_prior(seen: WholeUnits, steps: int, random: Random) -> Weights:
    inputs = fit_inputs(seen.x)
    inputs["fixed"] = _fixed_within_tasks(seen, inputs["inputs.column"])
    first, place = _distinct(seen.x)
    pairs = torch.stack([place, random.tensor(seen.unit)]).unique(dim=1)
    is_shared = pairs[0].bincount() >= SHARED_BY
    drawn = draw_inputs(inputs, min(MOST_DRAWN, int((~is_shared[place]).sum())), random)
    places = torch.cat([seen.x[first[is_shared]], drawn])
    fitted = fit_process(seen, places, random, POINTS, steps)

    departures = outlook(fitted, fitted["points"]).departures
    axes = torch.linalg.svd(departures, full_matrices=False)[2][:RANK].T
    axes = functional.pad(axes, (0, RANK - axes.shape[1]))
    fitted |= {
        "departures": fitted["departures"] @ axes * (RANK / len(axes)) ** 0.5,
        "oddness": axes.new_zeros(RANK),
        "average": axes.sum(0) / len(axes) ** 0.5,
        "gain": axes.new_ones(()),
        "looseness": axes.new_ones(()),
    }
    family = Family.at(fitted, seen.x[None], random)
    explained = family.basis[..., :RANK].square().sum(2).mean() / family.variance
    fitted["looseness"] = ((1 - explained) / EXACT).clamp(0, 1)

    # With heavy tails, the likelihood leaves the prior's variance all but free.
    if fitted["looseness"] < 1:
        family = Family.at(fitted, seen.x[None], random)
    variance, real = family.variance, (seen.y.T - family.mean).square().mean()
    return inputs | fitted | {"gain": (variance.clamp(real, WIDEST * real) / variance).sqrt()}


class Family(NamedTuple):
    """At some inputs `[T, N, D]`, a new task is mean + basis z + noise e, for standard z and e."""

    mean: Tensor
    noise: Tensor
    basis: Tensor
    """`[T, N, F]`. The first `RANK` are the known tasks' ways to depart, and the rest are new."""

    @property
    def variance(self) -> Tensor:
        return (self.basis.square().sum(2) + self.noise.square()).mean()

    @classmethod
    def at(cls, fitted: Weights, x: Tensor, random: Random) -> Family:
        first, place = _distinct(x.flatten(0, 1))
        prior, known = NewTask(fitted), outlook(fitted, projected(fitted, x.flatten(0, 1)[first]))
        # The fit may leave the mean outside an exact family. The tasks' own average is inside.
        rows, average = prior.rows(known), fitted["average"]
        offset = (1 - fitted["looseness"]) * (known.departures @ average)[:, None]
        mean, departures = (
            known.mean[:, None] + offset / RANK**0.5,
            known.departures - offset * average,
        )
        # The start near a known task becomes a Gaussian step of the same variance.
        level = (fitted["pull"].square() + fitted["levels"][0].exp()) / RANK
        parts = [mean, rows.noise.sqrt()[:, None], departures * level.sqrt()]
        table = torch.cat([torch.cat(parts, 1).float(), prior.own_waves(rows, WAVES, random)], 1)
        table[:, 1:] *= fitted["gain"]
        table = functional.embedding(place.view(x.shape[:2]), table)
        return cls(table[..., 0], table[..., 1], table[..., 2:])


def expected(fitted: Weights, x: Tensor, y: Tensor, *, at_any_level: bool = False) -> Tensor:
    """`[T, N - S]`: the best guess for the other rows of `x[T, N, D]`, from the first `y[T, S]`.

    With `at_any_level`, a task far from the known ones is not drawn back towards them.
    """
    prior, known = NewTask(fitted), outlook(fitted, projected(fitted, x.flatten(0, 1)))
    rows = Rows(*(each.unflatten(0, x.shape[:2]) for each in prior.rows(known)))
    query = Rows(*(each[:, y.shape[1] :] for each in rows))
    y = y[:, :MOST_KNOWN]
    support = Rows(*(each[:, : y.shape[1]] for each in rows))
    level = (y - known.mean.view(x.shape[:2])[:, : y.shape[1]]).mean(1, True) * at_any_level
    posterior = Posterior(prior, support, (y - level)[..., None], torch.ones_like(y).bool())
    return (posterior.predict(query).outputs.squeeze(2) + level).to(y.dtype)


def _fixed_within_tasks(seen: WholeUnits, column: Tensor) -> Tensor:
    """`[D]`. The flags of one category share a `column`, and are fixed all together or not."""
    same_task = torch.from_numpy(seen.unit[1:] == seen.unit[:-1]).to(seen.x.device)
    varies = (seen.x.diff(dim=0)[same_task] != 0).any(0)
    return ~torch.isin(column, column[varies])


def _distinct(x: Tensor) -> tuple[Tensor, Tensor]:
    """Where each different row of `x[N, D]` occurs, and for each row which of those it is."""
    # Sorting one number for each row is far quicker than sorting rows.
    blend = torch.arange(2, x.shape[1] + 2, dtype=torch.double, device=x.device).log().sin() + 2
    keys, place = (x * blend).sum(1).unique(return_inverse=True)
    rows = torch.arange(len(x), device=x.device)
    return place.new_zeros(len(keys)).scatter_reduce_(0, place, rows, "amax"), place
