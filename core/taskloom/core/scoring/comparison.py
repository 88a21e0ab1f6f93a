"""Variants over seeds: one is chosen on validation tasks, and all are reported on test tasks."""

from collections.abc import Mapping, Sequence

import numpy as np

from taskloom.core.scoring.intervals import Evidence, Spread
from taskloom.core.scoring.verdict import gain, shown, side_of, too_few
from taskloom.spec.comparisons import ComparisonResult, Difference
from taskloom.spec.errors import InputError
from taskloom.spec.results import HeldOut, Metric, Result

STANDINGS = {1: "is ahead of", 0: "cannot be told from", -1: "is behind"}


def compare(results: Mapping[str, Sequence[Result]], reference: str) -> ComparisonResult:
    """`results` holds each variant's results, in one order of seeds."""
    metric = results[reference][0].metric
    if metric is None or any(run.mean is None for runs in results.values() for run in runs):
        raise InputError("every variant needs a learner and test tasks", "variants")
    seeds = {
        name: [Evidence(metric, run.held_out, run.held_out_meet) for run in runs]
        for name, runs in results.items()
    }
    validation = {
        name: float(np.mean([_validation(run) for run in runs])) for name, runs in results.items()
    }
    base = results[reference]
    result = ComparisonResult(
        metric=metric,
        reference=reference,
        # The reference wins a tie.
        chosen=max([reference, *results], key=lambda name: gain(metric, validation[name])),
        validation=validation,
        variants={name: _pooled(each).score(_between(each)) for name, each in seeds.items()},
        differences={
            name: _difference([a.minus(b) for a, b in zip(each, seeds[reference], strict=True)])
            for name, each in seeds.items()
            if name != reference
        },
        baselines={
            name: float(np.mean([run.baselines[name].mean for run in base]))
            for name in base[0].baselines
            if all(name in run.baselines for run in base)
        },
        verdict="",
    )
    result.verdict = _verdict(result, metric, _pooled(seeds[reference]))
    return result


def _validation(run: Result) -> float:
    """A result from before that field has the same figure on its curve."""
    if run.validation is not None:
        return run.validation
    return next(point.validation for point in run.curve if point.step == run.best_step)


def _pooled(seeds: Sequence[Evidence]) -> Evidence:
    """Seeds may share held-out units, so each counts once."""
    shares: dict[str, list[HeldOut]] = {}
    for each in seeds:
        for name, score in each.held_out.items():
            shares.setdefault(name, []).append(score)
    pooled = {
        name: HeldOut(
            mean=np.average([s.mean for s in scores], weights=[s.weight for s in scores]),
            weight=sum(score.weight for score in scores),
        )
        for name, scores in shares.items()
    }
    return Evidence(seeds[0].metric, pooled, seeds[0].units_meet)


def _between(seeds: Sequence[Evidence]) -> Spread | None:
    """Where seeds have different units, this overlaps their spread, and errs on the wide side."""
    if len(seeds) < 2:
        return None
    return float(np.var([each.mean for each in seeds], ddof=1)) / len(seeds), len(seeds) - 1


def _difference(seeds: Sequence[Evidence]) -> Difference:
    score = _pooled(seeds).difference(_between(seeds))
    return Difference(**dict(score), by_seed=[each.mean for each in seeds])


def _verdict(result: ComparisonResult, metric: Metric, evidence: Evidence) -> str:
    def named(name: str) -> str:
        return f'"{name}" ({shown(metric, result.variants[name].mean)})'

    sentences = [f'"{result.chosen}" is the best on validation tasks.']
    if evidence.is_enough:
        standings = (
            f"{named(name)} {STANDINGS[side_of(metric, difference)]} {named(result.reference)}"
            for name, difference in result.differences.items()
        )
        sentences.append(f"On test tasks, {'; '.join(standings)}.")
    else:
        sentences.append(f"The variants cannot be compared further: {too_few(evidence)}.")
    rival, best = max(result.baselines.items(), key=lambda each: gain(metric, each[1]))
    if all(gain(metric, best - score.mean) > 0 for score in result.variants.values()):
        name = rival.replace("_", " ")
        sentences.append(f"The {name} baseline has a better mean ({shown(metric, best)}) than any.")
    return " ".join(sentences)
