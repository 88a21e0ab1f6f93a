"""A result in words."""

from collections.abc import Mapping

from taskloom.core.scoring.intervals import Evidence
from taskloom.spec.results import Metric, Score

NAMES: dict[Metric, str] = {"mse": "MSE", "accuracy": "accuracy", "auroc": "AUROC"}
FORMATS: dict[Metric, str] = {"mse": ".4g", "accuracy": ".1%", "auroc": ".3f"}


def shown(metric: Metric, value: float) -> str:
    return format(value, FORMATS[metric])


def gain(metric: Metric, difference: float) -> float:
    """Positive where the difference is an improvement."""
    return -difference if metric == "mse" else difference


def improvement(new: Evidence, old: Evidence) -> Score:
    """Their paired difference, with the sign that makes an improvement positive."""
    return (new.minus(old) if gain(new.metric, 1) > 0 else old.minus(new)).difference()


def side_of(metric: Metric, difference: Score) -> int:
    """1 if its whole interval is an improvement, -1 if all of it is a loss, and else 0."""
    if difference.ci95 is None or abs(difference.mean) <= difference.ci95:
        return 0
    return 1 if gain(metric, difference.mean) > 0 else -1


def best_of(methods: Mapping[str, Evidence]) -> str:
    return max(methods, key=lambda name: gain(methods[name].metric, methods[name].mean))


def too_few(evidence: Evidence) -> str:
    count, needed = len(evidence.held_out), evidence.least_units
    units = "classes" if evidence.units_meet else "task or group"
    return f"the test has only {count} {units}, and an interval needs {needed}"


def verdict(model: Evidence, baselines: Mapping[str, Evidence]) -> str:
    """One sentence, which claims a lead only where the interval of the difference shows one."""
    metric, best = model.metric, best_of(baselines)
    own = f"model ({NAMES[metric]} {shown(metric, model.mean)})"
    rival = f"{best.replace('_', ' ')} ({shown(metric, baselines[best].mean)})"
    if not model.is_enough:
        return f"The {own} cannot be compared with the best baseline, {rival}: {too_few(model)}."
    return {
        1: f"The {own} is ahead of the best baseline, {rival}.",
        0: f"The test cannot tell the {own} from the best baseline, {rival}.",
        -1: f"A baseline wins: {rival} is ahead of the {own}.",
    }[side_of(metric, model.minus(baselines[best]).difference())]


def on_generated_tasks(metric: Metric, improved: Score) -> str:
    """`improved` is from `improvement`."""
    score = NAMES[metric]
    moved = "raised" if gain(metric, improved.mean) > 0 else "lowered"
    is_clear = side_of(metric, improved) != 0
    return (
        f"Generated tasks {moved} the network's {score} by {shown(metric, abs(improved.mean))}, "
        f"which is {'more than' if is_clear else 'within'} the noise."
    )
