"""Where examples come from, what each column means, and what an upload turned out to hold."""

import math
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from taskloom.spec.base import Strict

ProblemName = Literal["regression", "classification"]
TargetScale = Literal["auto", "linear", "log"]
# YAML reads `split: {test: [1, 2]}` as numbers, but names are text.
Name = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
Share = Annotated[int, Field(ge=1)] | Annotated[float, Field(gt=0, le=1)] | list[Name]


class Roles(Strict):
    """How to read a file."""

    task: str | None = None
    """Regression: the column that names each row's task."""
    target: str | None = None
    """Regression: the column to predict."""
    label: str | None = None
    """Classification table: the column that names each row's class."""
    group: str | None = None
    """Tasks or classes that share this column's value stay on one side of the split."""
    domain: str | None = None
    """Classification table: the column that names each row's domain."""
    features: list[str] | None = None
    """The input columns. Default: every column without another role."""
    ignore: list[str] = Field(default_factory=list)
    """Columns to leave out."""
    image_size: int | None = Field(None, ge=16, le=224)
    """Images are resized to this many pixels a side. Default: 32, or 112 for `pretrained`."""
    encoding: str | None = Field(None, max_length=40)
    """Of a CSV file, such as `windows-1252`. Default: UTF-8, or what a byte-order mark says."""


class Split(Strict):
    """Tasks or classes for each side, as counts, fractions or names. The rest is test."""

    train: Share | None = None
    """Default: about 60%. The fraction `1.0` takes all, and the count `1` takes one."""
    validation: Share | None = None
    """Default: about 20%. With `[]`, some examples of the training tasks or classes serve."""
    test: Share | None = None
    """Default: all that are left, or none without a learner. With `[]`, only `auto` has a score."""


class Source(Roles):
    """One data set: give exactly one of `path`, `dataset` and `builtin`."""

    path: str | None = None
    """A local file. The SDK and CLI upload it; the server never opens a path."""
    dataset: str | None = None
    """The id of an uploaded data set."""
    builtin: Literal["sine"] | None = None
    """`sine`: y = amplitude * sin(frequency * x + phase), x from -5 to 5."""
    amplitude: tuple[float, float] = (0.1, 5.0)
    """Sine: the range of amplitudes."""
    frequency: tuple[float, float] = (0.8, 1.2)
    """Sine: the range of frequencies."""
    phase: tuple[float, float] = (0.0, math.pi)
    """Sine: the range of phases."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.path, self.dataset, self.builtin)) != 1:
            raise ValueError("give exactly one of path, dataset and builtin")
        for name in ("amplitude", "frequency", "phase"):
            if (bounds := getattr(self, name))[0] > bounds[1]:
                raise ValueError(f"give the lower end of {name} first")
        return self


class Data(Source):
    """The data to learn from."""

    tasks: int | None = Field(None, ge=2, le=1_000_000)
    """Sine: fixes the pool of training tasks. Default: endless."""
    min_rows: int = Field(2, ge=2, le=1_000_000)
    """Tasks or classes with fewer rows are left out, and the result names them."""
    scale: bool = True
    """Standardise a table's inputs and target, by the training tasks' statistics."""
    target_scale: TargetScale = "auto"
    """Regression: `log` models a target that is never negative on a log scale. With `auto`, the
    `auto` learner tries that where the target spans decades. Answers are always in your units."""
    split: Split = Split()
    """Follows `seed` unless it gives names. If it is left out, `auto` keeps no test tasks back."""


class Column(BaseModel):
    """One input of a table. As a number, a category is its index and a date is days since 1970."""

    name: str
    kind: Literal["number", "category", "date"] = "number"
    categories: list[str] = Field(default_factory=list)
    missing: int = 0


class Schema(BaseModel):
    """The form of one example, in the user's units."""

    problem: ProblemName
    shape: list[int]
    """`[inputs]` for a table, `[height, width, channels]` for an image."""
    columns: list[Column] = Field(default_factory=list)
    """One for each input of a table."""
    target: str | None = None

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3


SINE = Schema(problem="regression", shape=[1], columns=[Column(name="x")], target="y")


class Summary(BaseModel):
    """What a file holds."""

    rows: int
    example: Schema | None = None
    """Null for a table whose roles are not given yet."""
    header: list[str] = Field(default_factory=list)
    """Every column of a table, whatever its role."""
    tasks: int | None = None
    classes: int | None = None
    groups: int | None = None
    domains: list[str] = Field(default_factory=list)
    sizes: dict[str, int] = Field(default_factory=dict)
    """Rows of each task or class, for the first 200."""
    smallest: int | None = None
    largest: int | None = None
    dropped: dict[str, int] = Field(default_factory=dict)
    """How many rows or files were left out, by reason."""
