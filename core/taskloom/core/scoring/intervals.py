"""Means and 95% intervals that count held-out tasks, groups or classes, not episodes."""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from taskloom.spec.results import HeldOut, Metric, Score
from taskloom.spec.tasks import Array

MOST_CLUSTERS = 100
USUAL_SPREAD, USUAL_WEIGHT = 1.0, 2
"""Tasks' squared errors usually differ by about their mean. That counts as two more tasks."""
UPPER_REACH = 1.5
FOLD_DEPENDENCE = 2
"""Each task is scored in one fold and teaches in the others, so it moves the mean twice."""
SURE_EXAMPLES, SURE_WEIGHT = 10, 0.01
"""A class that is always right counts as this many right answers, and no more."""


def by_cluster(scores: Array, units: Array, clusters: Sequence[str]) -> dict[str, HeldOut]:
    """The mean of `scores` for each cluster of `units`."""
    if len(set(clusters)) > MOST_CLUSTERS:
        clusters = [f"block {zlib.crc32(name.encode()) % MOST_CLUSTERS}" for name in clusters]
    names, cluster_of = np.unique(clusters, return_inverse=True)
    members = cluster_of[units.ravel()]
    counts = np.bincount(members, minlength=len(names))
    sums = np.bincount(members, scores.ravel(), minlength=len(names))
    return {
        str(name): HeldOut(mean=total / count, weight=count / len(members))
        for name, total, count in zip(names, sums, counts, strict=True)
        if count
    }


@dataclass(frozen=True)
class Evidence:
    """A method's score on each held-out unit."""

    metric: Metric
    held_out: Mapping[str, HeldOut]
    units_meet: bool = False
    """Whether the units are classes that shared episodes."""
    across_folds: bool = False

    @property
    def mean(self) -> float:
        means, weights = self._columns()
        return float(np.average(means, weights=weights))

    @property
    def least_units(self) -> int:
        """For an interval. Two classes make one pair, which is as little to go on as one task."""
        return 2 + self.units_meet

    @property
    def is_enough(self) -> bool:
        return len(self.held_out) >= self.least_units

    @property
    def variance(self) -> float:
        """Of the mean, by the jackknife.

        A hard class lowers its own score and that of each class it is taken for. So it moves the
        mean twice as far as its own score shows, as in any statistic of pairs.
        """
        means, weights = self._columns()
        without = (weights @ means - weights * means) / (weights.sum() - weights)
        dependence = 4 if self.units_meet else FOLD_DEPENDENCE if self.across_folds else 1
        return float(without.var() * (len(means) - 1)) * dependence

    def minus(self, other: Evidence) -> Evidence:
        """Paired differences, for two methods that met the same episodes."""
        differences = {
            name: HeldOut(mean=own.mean - other.held_out[name].mean, weight=own.weight)
            for name, own in self.held_out.items()
        }
        return replace(self, held_out=differences)

    def score(self, more: Spread | None = None) -> Score:
        """With an interval inside the metric's range. `more` is any further doubt."""
        if not self.is_enough:
            return Score(mean=self.mean, ci95=None)
        interval = _positive if self.metric == "mse" else _proportion
        return _score(self.mean, *interval(self.mean, self._spread(more), len(self.held_out)))

    def difference(self, more: Spread | None = None) -> Score:
        """For the result of `minus`: Student's interval."""
        if not self.is_enough:
            return Score(mean=self.mean, ci95=None)
        variance, freedom = self._spread(more)
        half = _student(freedom) * math.sqrt(variance)
        return _score(self.mean, self.mean - half, self.mean + half)

    def _spread(self, more: Spread | None) -> Spread:
        """Variances add, with Satterthwaite's degrees of freedom."""
        parts = [(self.variance, len(self.held_out) - 1.0), *([more] if more else [])]
        variance = sum(part for part, _ in parts)
        shares = sum((part / variance) ** 2 / freedom for part, freedom in parts) if variance else 0
        return variance, 1 / shares if shares else parts[0][1]

    def _columns(self) -> Array:
        return np.array([(each.mean, each.weight) for each in self.held_out.values()]).T


type Spread = tuple[float, float]
"""The variance of a mean, and its degrees of freedom."""


def _score(mean: float, low: float, high: float) -> Score:
    return Score(mean=mean, ci95=(high - low) / 2, interval=(low, high))


def _student(freedom: float) -> float:
    return float(stdtrit(max(1.0, freedom), 0.975))


def _positive(mean: float, spread: Spread, units: int) -> tuple[float, float]:
    """Student's interval on a log scale.

    A few tasks hold most of the error, and a small sample often has none of those. It then looks
    both better and steadier than it is, so its spread is drawn towards the usual one, and
    the upper end reaches further.
    """
    variance, freedom = spread
    relative = variance / mean**2 if mean else 0.0
    usual = USUAL_SPREAD**2 / units
    blended = (freedom * relative + USUAL_WEIGHT * usual) / (freedom + USUAL_WEIGHT)
    factor = math.exp(_student(freedom + USUAL_WEIGHT) * math.sqrt(blended))
    return mean / factor, mean * factor**UPPER_REACH


def _proportion(mean: float, spread: Spread, units: int) -> tuple[float, float]:
    """Wilson's interval, for as many independent answers as would give this variance."""
    variance, freedom = spread
    answers = (mean * (1 - mean) + SURE_WEIGHT) / (variance + SURE_WEIGHT / (SURE_EXAMPLES * units))
    pull = _student(freedom) ** 2 / answers
    half = math.sqrt(max(0.0, pull * mean * (1 - mean) + pull**2 / 4))
    low, high = ((mean + pull / 2 + side * half) / (1 + pull) for side in (-1, 1))
    return max(0.0, min(low, mean)), min(1.0, max(high, mean))
