"""Pictures of scores: learning curves, and a comparison's paired differences."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from taskloom.core.plots.style import BAD, GENERATED, GOOD, INK, MUTED, REAL, figure, label, picture
from taskloom.core.scoring.verdict import NAMES, shown, side_of
from taskloom.spec.comparisons import ComparisonResult
from taskloom.spec.results import CurvePoint, Metric

LOG_SCALE_RATIO = 20


@picture
def learning_picture(
    curve: Sequence[CurvePoint], metric: Metric, best_step: int | None = None
) -> Figure:
    page = figure(3.6)
    score, loss = page.subplots(1, 2, sharex=True)
    score.set_title("Validation error (MSE)" if metric == "mse" else f"Validation {NAMES[metric]}")
    _line(score, {point.step: point.validation for point in curve}, REAL, metric == "mse")
    if metric == "accuracy":
        score.yaxis.set_major_formatter(PercentFormatter(1))
    for best in (point for point in curve if point.step == best_step):
        score.plot(best.step, best.validation, "o", ms=8, color=GENERATED, mec="white")
        kept = f"kept: {shown(metric, best.validation)} at step {best.step:,}"
        score.set_title(kept, loc="right", color=GENERATED, fontsize=9.5)
    loss.set_title("Training loss")
    _line(loss, {p.step: p.loss for p in curve if p.loss is not None}, MUTED, True)
    return page


def _line(axes: Axes, values: dict[int, float], colour: str, may_be_log: bool) -> None:
    axes.plot(*zip(*values.items(), strict=True), color=colour, marker="." * (len(values) < 30))
    axes.set_xlabel("step")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    low, high = min(values.values(), default=0), max(values.values(), default=0)
    if may_be_log and 0 < low * LOG_SCALE_RATIO < high:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 1e4 * low else (1,)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())


@picture
def comparison_picture(result: ComparisonResult) -> Figure:
    is_accuracy = result.metric == "accuracy"
    scale = 100 if is_accuracy else 1
    page = figure(
        1.6 + 0.5 * len(result.differences),
        "Bars are 95% intervals over held-out tasks and seeds; ticks are single seeds. "
        "Green is better, red worse, grey undecided.",
    )
    axes = page.subplots()
    summaries = []
    for row, difference in enumerate(result.differences.values()):
        mean, ci95 = scale * difference.mean, scale * (difference.ci95 or 0)
        colour = {1: GOOD, 0: MUTED, -1: BAD}[side_of(result.metric, difference)]
        seeds = [scale * value for value in difference.by_seed]
        axes.plot([mean - ci95, mean + ci95], [row, row], color=colour, lw=7, alpha=0.3)
        axes.plot(seeds, [row] * len(seeds), "|", color=colour, ms=12, mew=1.2)
        axes.plot(mean, row, "o", color=colour, ms=9, mec="white")
        digits = ".1f" if is_accuracy else ".3g"
        summaries.append(
            f"{mean:+{digits}}" + f" ± {ci95:{digits}}" * (difference.ci95 is not None)
        )
    rows = range(len(summaries))
    axes.axvline(0, color=INK, lw=1)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_yticks(rows, [label(name) for name in result.differences], color=INK, fontsize=10)
    margin = axes.secondary_yaxis("right")
    margin.set_yticks(rows, summaries, color=INK, fontsize=10)
    margin.spines["right"].set_visible(False)
    axes.spines["left"].set_visible(False)
    axes.grid(False, axis="y")
    axes.set_title(f"Difference from {label(result.reference, 50)}")
    axes.set_xlabel(
        "MSE (lower is better)"
        if result.metric == "mse"
        else f"{NAMES[result.metric]}{' points' * is_accuracy} (higher is better)"
    )
    return page
