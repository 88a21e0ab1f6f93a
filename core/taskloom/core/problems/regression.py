"""Regression: each task is a function from the inputs to one number."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, Self

import numpy as np
lazy import torch
lazy from scipy.stats import rankdata
lazy from torch import Tensor

from taskloom.core.data.dataset import Dataset
from taskloom.core.problems.problem import SIGNS, Ask, Problem
from taskloom.core.problems.target import Target, spans_decades
from taskloom.spec.data import TargetScale
from taskloom.spec.errors import InputError
from taskloom.spec.results import Goal, Prediction
from taskloom.spec.tasks import Array
lazy from taskloom.core.tensors.batch import gather
lazy from taskloom.core.tensors.improvement import log_expected_improvement
lazy from taskloom.core.tensors.predictive import Answers, Predictive
lazy from taskloom.core.tensors.weights import Weights

CALIBRATED_SHOTS = (1, 2, 3, 5, 7, 10, 14, 20, 30, 50)
LEVELS = np.linspace(0, 1, 201)
REPORTED_LEVEL = 0.9
SURE = 2.0
"""Standard deviations."""
FARTHEST_FACTOR = 10.0


@dataclass(frozen=True)
class Regression(Problem):
    name = "regression"
    metric = "mse"
    units = "tasks"
    categorical = new_classes = False
    most_queries, test_queries = 15, 30

    target: Target = field(default_factory=Target)

    def usual_shots(self, rows: int) -> int:
        return 10 if rows >= 30 else min(5, rows // 2)

    def values(self, dataset: Dataset, rows: Array) -> Tensor:
        assert dataset.y is not None
        return torch.from_numpy(dataset.y[rows])[:, None]

    def episode_targets(self, values: Tensor, rows: Tensor) -> Tensor:
        return gather(values, rows).squeeze(1)

    def target_scale(self, dataset: Dataset, asked: TargetScale) -> TargetScale:
        assert dataset.y is not None
        if asked == "log" and (lowest := dataset.y.min()) < 0:
            reason = f"a log scale needs targets of 0 or more, but one is {lowest:g}; use linear"
            raise InputError(reason, "data.target_scale")
        return "linear" if asked == "auto" and not spans_decades(dataset.y) else asked

    def fitted(self, values: Tensor, target_scale: TargetScale, *, scale: bool) -> Self:
        return type(self)(Target.fit(values, target_scale, scale=scale))

    def state(self) -> Weights:
        return {"target": torch.tensor(astuple(self.target), dtype=torch.double)}

    def restored(self, state: Weights) -> Self:
        return type(self)(Target(*state["target"].tolist()))

    def scaled(self, y: Tensor) -> Tensor:
        return self.target.scaled(y).float()

    def restrained(self, predicted: Predictive, support_y: Tensor) -> Predictive:
        """On a log scale, it passes the highest target yet seen only as far as it is sure to.

        Nor does it pass it by more than `FARTHEST_FACTOR`. What that cuts off becomes doubt.
        """
        mean, variance = predicted
        if not self.target.knee or variance is None:
            return predicted
        known = self.scaled(torch.full_like(mean[:, :1].double(), self.target.largest))
        highest = torch.cat([known, support_y], 1).amax(1, keepdim=True)
        mean = mean.minimum(highest.maximum(mean - SURE * variance.sqrt()))
        cut = (mean - highest - math.log(FARTHEST_FACTOR) / self.target.spread).clamp_min(0)
        return Predictive(mean - cut, variance + cut.square())

    def unscaled(self, predicted: Predictive) -> Predictive:
        """From a log scale: the median, and the variance to first order."""
        target = self.target
        mean = target.unscaled(predicted.outputs).clamp_min(target.floor)
        if predicted.variance is None:
            return Predictive(mean)
        return Predictive(mean, predicted.variance * (target.spread * target.slope(mean)).square())

    def unscaled_answers(self, answers: Answers) -> Answers:
        return Answers(
            self.unscaled(answers.predicted), self.target.unscaled(answers.y), answers.mask
        )

    def target_coding(self) -> Target:
        return self.target

    def user_targets(self, y: Tensor) -> Tensor:
        return self.target.unscaled(y.squeeze(-1))

    def bounded(self, y: Array, patch_y: Tensor | None) -> Array:
        target = self.target
        return (target if patch_y is None else target.admitting(target.unscaled(patch_y))).bounded(
            y
        )

    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        return (outputs - y).square().mean((1, 2))

    def slope_at_zero(self, y: Tensor) -> Tensor:
        return -2 * y

    def scores(self, answers: Answers) -> Tensor:
        return answers.mean_by_way((answers.predicted.outputs - answers.y).square())

    def error(self, answers: Answers) -> float:
        return float(self.scores(answers).mean())

    def in_metric(self, error: float) -> float:
        return error * self.target.spread**2

    def metrics(self, answers: Answers) -> dict[str, float]:
        """R² and Spearman look within episodes, so that levels which differ earn no credit."""
        error, counts = self.error(answers), answers.mask.squeeze(1).numpy()
        predicted, y = (
            np.where(counts, each.squeeze(2).numpy(), np.nan)[counts.sum(1) > 1]
            for each in (answers.predicted.outputs, answers.y)
        )
        metrics = {"rmse": math.sqrt(error)}
        if len(y) and (varies := np.nanmax(y, 1) > np.nanmin(y, 1)).any():
            metrics["r2"] = 1 - error / float(np.nanvar(y, 1, ddof=1).mean())
            agreement = np.nansum(_unit_ranks(predicted[varies]) * _unit_ranks(y[varies]), 1)
            metrics["spearman"] = float(agreement.mean())
        return metrics

    def blended(self, members: Sequence[Predictive], shares: Sequence[float]) -> Predictive:
        """The variance is that of the members which give one, plus their disagreement."""
        mean, pairs = super().blended(members, shares).outputs, [*zip(members, shares, strict=True)]
        own = [(each.variance, share) for each, share in pairs if each.variance is not None]
        if not own:
            return Predictive(mean)
        total = sum(share for _, share in own)
        parts = [variance * (share / total) for variance, share in own]
        parts += [(each.outputs - mean).square() * share for each, share in pairs]
        return Predictive(mean, sum(parts[1:], parts[0]))

    def calibrate(self, ask: Ask) -> Weights:
        """Quantiles of the error in standard deviations, for each number of labelled rows."""
        quantiles = {
            shots: np.quantile(self._surprises(answers).cpu().numpy(), LEVELS)
            for shots in CALIBRATED_SHOTS
            if (answers := ask(shots))
        }
        errors = np.stack(list(quantiles.values()))
        return {"shots": torch.tensor(list(quantiles)), "errors": torch.from_numpy(errors)}

    def calibrated(self, predicted: Predictive, calibration: Weights, shots: int) -> Predictive:
        variance = self._variance(predicted) * _usual_error(calibration, shots) ** 2
        return Predictive(predicted.outputs, variance)

    def coverage(self, answers: Answers, calibration: Weights, shots: int) -> float:
        lower, upper = self._interval(answers.predicted, calibration, shots, REPORTED_LEVEL)
        return float(((lower <= answers.y) & (answers.y <= upper)).double().mean())

    def read_targets(self, given: Any, field: str, axes: int = 1) -> tuple[Tensor, list[Any]]:
        try:
            y = np.array(given, np.float64)
        except TypeError, ValueError, OverflowError:
            raise InputError("this is a regression: give one number for each row", field) from None
        if y.ndim == axes + 1 and y.shape[-1] == 1:
            y = y[..., 0]
        if y.ndim != axes:
            raise InputError(
                f"give one number for each row, not an array of shape {y.shape}", field
            )
        if not np.isfinite(y).all():
            raise InputError("it holds NaN, null or infinity; leave out rows with no target", field)
        return torch.from_numpy(y[..., None]), []

    def numbers_an_answer(self, support_y: list[Any]) -> int:
        return 4

    def prediction(
        self,
        predicted: Predictive,
        calibration: Weights,
        shots: int,
        level: float,
        classes: list[Any],
    ) -> Prediction:
        y = predicted.outputs.flatten().tolist()
        if not shots:
            return Prediction(y=y)
        bounds = self._interval(predicted, calibration, shots, level)
        spread = self._variance(predicted).sqrt()
        lower, upper, std = (each.flatten().tolist() for each in (*bounds, spread))
        return Prediction(y=y, lower=lower, upper=upper, level=level, std=std)

    def promise(self, predicted: Predictive, support_y: Tensor, goal: Goal) -> Tensor:
        """On the warped scale: the doubt, or the expected improvement on the best so far."""
        std = self._warped_std(predicted).squeeze(-1)
        if goal == "learn":
            return std.log()
        mean = SIGNS[goal] * self.target.warped(predicted.outputs).squeeze(-1)
        if not len(support_y):
            return mean / self.target.spread
        best = (SIGNS[goal] * self.target.warped(support_y)).max()
        return log_expected_improvement(mean - best, std)

    def _interval(
        self, predicted: Predictive, calibration: Weights, shots: int, level: float
    ) -> tuple[Tensor, Tensor]:
        """Symmetric on the warped scale."""
        target, quantile = self.target, np.interp(level, LEVELS, _quantiles(calibration, shots))
        width = self._warped_std(predicted) * float(quantile / _usual_error(calibration, shots))
        middle = target.warped(predicted.outputs)
        lower, upper = target.unwarped(middle - width), target.unwarped(middle + width)
        return lower.clamp_min(target.floor), upper

    def _variance(self, predicted: Predictive) -> Tensor:
        """A learner that gives none counts as having that of all the training targets."""
        if predicted.variance is None:
            return (self.target.spread * self.target.slope(predicted.outputs)).square()
        return predicted.variance

    def _warped_std(self, predicted: Predictive) -> Tensor:
        return self._variance(predicted).sqrt() / self.target.slope(predicted.outputs)

    def _surprises(self, answers: Answers) -> Tensor:
        """Repeated queries count too, so that every task weighs the same."""
        errors = self.target.warped(answers.predicted.outputs) - self.target.warped(answers.y)
        return (errors.abs() / self._warped_std(answers.predicted)).flatten()


def _quantiles(calibration: Weights, shots: int) -> Array:
    """At each of `LEVELS`. Past the most rows that were calibrated, they stop changing."""
    counts, errors = calibration["shots"].numpy(), calibration["errors"].numpy()
    place = float(np.interp(shots, counts, np.arange(len(counts))))
    return np.asarray(
        errors[math.floor(place)] * (1 - place % 1) + errors[math.ceil(place)] * (place % 1)
    )


def _usual_error(calibration: Weights, shots: int) -> float:
    """The root mean square, less the single largest error."""
    return math.sqrt(np.square(_quantiles(calibration, shots)[:-1]).mean()) or 1.0


def _unit_ranks(values: Array) -> Array:
    """Each row's ranks, centred and of length 1, so that a product of two is their correlation."""
    ranks = rankdata(values, axis=1, nan_policy="omit")
    ranks -= np.nanmean(ranks, 1, keepdims=True)
    return np.asarray(ranks / np.sqrt(np.nansum(ranks**2, 1, keepdims=True)).clip(1e-9))
