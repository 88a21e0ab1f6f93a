"""A linear mixed model: shared coefficients, and a random intercept and slopes for each task."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from torch import Tensor
lazy from statsmodels.regression.mixed_linear_model import MixedLM

from taskloom.core.episodes.known import KnownTasks
from taskloom.core.episodes.source import Episodes, WholeUnits
from taskloom.core.tensors.batch import gather
from taskloom.core.tensors.linear_algebra import ridge, solve_penalised
from taskloom.core.tensors.predictive import Predictive, Predictor, Questions

MOST_TASKS, MOST_ROWS, MOST_AXES = 60, 100, 50
SLOPES = (0, 1, 3)
"""How many axes get a random slope. A few dozen tasks cannot pin down more covariances."""
MOST_STEPS = 30


def mixed_model(known: KnownTasks, taught: Episodes) -> Predictor | None:
    tried = _fitted(known, known.train, [1 + slopes for slopes in SLOPES])
    if not tried:
        return None
    best = known.validation_draw.best_of(tried)
    return (tried if taught is known.train else tried | _fitted(known, taught, [best]))[best]


def _fitted(known: KnownTasks, taught: Episodes, counts: Iterable[int]) -> dict[int, Predictor]:
    """By the number of random effects, for those that can be fitted."""
    seen = taught.whole(MOST_TASKS, MOST_ROWS, known.random("mixed model"))
    basis = _basis(seen)
    design, y = (each.cpu().numpy() for each in (_design(seen.x, basis), seen.y.double().ravel()))
    fitted: dict[int, Predictor] = {}
    for effects in sorted({min(count, design.shape[1]) for count in counts}):
        # Outside the block below: the first use imports statsmodels, which turns its warnings on.
        model = MixedLM(y, design, seen.unit, design[:, :effects])
        # It warns of variances that end at zero, and fails on exact fits; validation judges both.
        with warnings.catch_warnings(action="ignore"), suppress(np.linalg.LinAlgError, ValueError):
            fit = model.fit(method="bfgs", maxiter=MOST_STEPS)
            parts = (fit.fe_params[:, None], np.asarray(fit.cov_re) / fit.scale)
            if all(np.isfinite(part).all() for part in parts):
                shared, covariance = map(basis.new_tensor, parts)
                fitted[effects] = partial(_predict, basis, shared, covariance)
    return fitted


def _basis(seen: WholeUnits) -> Tensor:
    """`[D + 1, axes]`: centred, uncorrelated axes, of which the first is the overall trend."""
    x = seen.x.double()
    centred = x - (centre := x.mean(0, keepdim=True))
    _, strengths, axes = torch.linalg.svd(centred, full_matrices=False)
    kept = int((strengths > 1e-3 * strengths[0]).sum().clamp_max(min(MOST_AXES, len(x) // 3)))
    whitening = axes[:kept].T / strengths[:kept] * len(x) ** 0.5
    trend = ridge((centred @ whitening)[None], seen.y.double()[None], 1.0)[0]
    turned = whitening @ torch.linalg.qr(torch.cat([trend, torch.eye(kept).to(x)], 1)).Q
    return torch.cat([turned, -centre @ turned])


def _design(x: Tensor, basis: Tensor) -> Tensor:
    """An intercept, then the axes."""
    return torch.nn.functional.pad(x.double() @ basis[:-1] + basis[-1], (1, 0), value=1.0)


def _predict(basis: Tensor, shared: Tensor, covariance: Tensor, questions: Questions) -> Predictive:
    """The best linear unbiased prediction. `covariance` is in units of the noise."""
    design = _design(questions.x, basis)
    mean, varying = design @ shared, design[:, : len(covariance)]
    support, query = (gather(varying, rows) for rows in (questions.support, questions.query))
    residuals = questions.y - gather(mean, questions.support)
    spread = covariance @ support.mT
    effects = spread @ solve_penalised(support @ spread, residuals, 1.0)
    return Predictive((gather(mean, questions.query) + query @ effects).float())
