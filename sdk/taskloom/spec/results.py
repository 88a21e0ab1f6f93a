"""What a run reports while it trains and once it is done."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from taskloom.spec.data import Schema

Metric = Literal["mse", "accuracy", "auroc"]
Goal = Literal["maximize", "minimize", "learn"]
Phase = Literal["preparing", "upsampler", "training", "folds", "evaluating"]


class Report(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Progress(Report):
    phase: Phase
    step: int = 0
    steps: int = 0
    """Most steps of this phase; early stopping may end it sooner. In `folds`, it counts fits."""
    loss: float | None = None
    """Mean training loss since the last report."""
    validation: float | None = None
    """The validation score, in the result's metric, on steps that measured it."""
    seconds_left: float | None = None


class Score(Report):
    mean: float
    ci95: float | None
    """Half the width of `interval`."""
    interval: tuple[float, float] | None = None
    """At 95%, over held-out tasks, groups or classes. Null if there are too few of them."""


class MemberScore(Score):
    """A candidate's score, on tasks that it did not learn from."""

    weight: float
    """Its share in the model's predictions."""


class HeldOut(Report):
    """The learner's score on one held-out task, group or class."""

    mean: float
    weight: float


class CurvePoint(Report):
    step: int
    loss: float | None
    validation: float


class Quality(Report):
    """How generated tasks compare with held-out real ones."""

    fidelity: float
    """Share of generated tasks that lie as near to real tasks as real tasks do. Best: 1."""
    agreement: float
    """How well the support predicts the query, relative to real tasks. Best: 1; unrelated: 0."""
    novelty: float
    """Distance from the training tasks, relative to held-out real ones. Copies: 0. Best: 1."""
    coverage: float
    """Share of held-out tasks that have a generated task nearby. Best: 1."""
    difficulty: float
    """A baseline's error on generated tasks over its error on real ones. Harder: above 1."""


class Result(Report):
    metric: Metric | None = None
    """`mse` in the user's units, `accuracy` from 0 to 1 or, with two shared labels, `auroc`. Null
    without a learner."""
    mean: float | None = None
    """On the test tasks or, from `auto` with none, across its folds. Null if there is neither."""
    ci95: float | None = None
    """Half the width of `interval`."""
    interval: tuple[float, float] | None = None
    """For `mean` at 95%, inside the metric's range. Null with too few held-out tasks or classes."""
    metrics: dict[str, float] = Field(default_factory=dict)
    """Regression: `rmse`, `r2` and `spearman`. Classes: `auroc` and `delta_auprc`."""
    baselines: dict[str, Score] = Field(default_factory=dict)
    """Ordinary methods, on the same episodes."""
    members: dict[str, MemberScore] = Field(default_factory=dict)
    """The learners that `auto` combined."""
    upsampling_gain: Score | None = None
    """From `auto`: how much better its network was with generated tasks than without, on the same
    folds. It is the error saved or the accuracy gained, so it is negative where they did harm."""
    lead: Score | None = None
    """`mean` less that of the best baseline, with the interval that the verdict rests on."""
    validation: float | None = None
    """The score on validation tasks, by which a comparison chooses."""
    verdict: str
    """The result in words, beside the best baseline."""
    notes: list[str] = Field(default_factory=list)
    by_shots: dict[int, Score] = Field(default_factory=dict)
    transductive: bool = False
    """Whether a query's prediction depended on the other queries."""
    interval_coverage: float | None = None
    """Regression: the share of test targets inside the model's 90% intervals."""
    quality: Quality | None = None
    held_out: dict[str, HeldOut] = Field(default_factory=dict)
    """Scores that comparisons pair up. More than 100 are pooled into blocks."""
    held_out_meet: bool = False
    """Whether those are classes that shared episodes, so that their scores depend on each other."""
    curve: list[CurvePoint] = Field(default_factory=list)
    steps: int = 0
    best_step: int = 0
    device: str = "cpu"
    version: str | None = None
    """Of the Taskloom that ran it."""
    data_hash: str | None = None
    """SHA-256 of the examples as they were read. Null for built-in data."""
    test_data_hash: str | None = None
    """The same for `evaluate.data`."""


class ModelInfo(Report):
    """What a stored model takes and gives."""

    name: str | None = None
    learner: str
    backbone: str
    featuriser: str | None = None
    """How it turns molecules or text into numbers."""
    example: Schema
    shots: int
    ways: int | None = None
    """As in training. It predicts from any number of examples and classes."""


class UpsamplerInfo(Report):
    """What a stored up-sampler takes and gives."""

    name: str | None = None
    kind: str
    example: Schema
    photos: Schema | None = None
    """Over a pretrained backbone, a patch holds these, and generated tasks hold their features."""
    ways: int | None = None
    shots: int
    queries: int
    fixed_size: bool
    """Whether tasks must have exactly these shots and queries."""
    needs_patch: bool
    holds_examples: bool
    """Whether the file contains real training examples."""
    description: str
    quality: Quality | None = None

    @property
    def patch_example(self) -> Schema:
        return self.photos or self.example


class Prediction(Report):
    y: list[float] | list[str] | list[int]
    """One value or class for each row of `x`."""
    lower: list[float] | None = None
    upper: list[float] | None = None
    level: float | None = None
    """Regression: the share of true values expected between `lower` and `upper`."""
    std: list[float] | None = None
    """Regression: the standard deviation of each true value around `y`, noise included."""
    classes: list[str] | list[int] | None = None
    probabilities: list[list[float]] | None = None
    """Classification: a row for each row of `x`, in the order of `classes`."""


class Suggestion(Report):
    rows: list[int]
    """Which rows of `x` to measure next, counted from 0, the best first."""
