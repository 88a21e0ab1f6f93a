"""Where examples come from, what each column means, and what an upload turned out to hold."""

import json
import math
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from taskloom.spec.base import Strict

ProblemName = Literal["regression", "classification", "shared_labels"]
TargetScale = Literal["auto", "linear", "log"]
ColumnType = Literal["number", "log", "category", "date", "duration", "molecule", "text"]
STRING_KINDS = ("molecule", "text")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DecimalMark = Literal[".", ","]
Colon = Literal["h:mm", "m:ss", "ratio"]
InputScale = Literal["auto", "linear", "log", "robust"]
# YAML reads `split: {test: [1, 2]}` as numbers, but names are text.
Name = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
Cell = Annotated[str, BeforeValidator(lambda c: str(c) if type(c) in (int, float) else c)]
Share = Annotated[int, Field(ge=1)] | Annotated[float, Field(gt=0, le=1)] | list[Name]


class Roles(Strict):
    """How to read a file."""

    task: str | list[str] | None = None
    """The column that names each row's task, or several that together do."""
    target: str | None = None
    """Regression: the column to predict. With `wide`, a name for what the cells hold."""
    label: str | None = None
    """The column that names each row's class. Beside `task` or `wide`, every task has the same."""
    positive: Cell | None = None
    """Which of two shared labels is sought. Default: the one like `1` or `yes`, or the rarer."""
    group: str | None = None
    """Tasks or classes that share this column's value stay on one side of the split."""
    domain: str | None = None
    """Classification table: the column that names each row's domain."""
    features: list[str] | None = None
    """The input columns. Default: every column without another role."""
    ignore: list[str] = Field(default_factory=list)
    """Columns, or folders of a zip, to leave out."""
    wide: bool = False
    """`features` are the inputs, and each other column is a task."""
    types: dict[Name, ColumnType] = Field(default_factory=dict)
    """`number`, `log`, `category`, `date`, `duration`, `molecule` or `text` by column. JSON in a
    form or a query."""
    missing: list[Cell] = Field(default_factory=list)
    """More ways to spell a missing cell, such as `BLQ` or `-1`."""
    decimal: DecimalMark | None = None
    """The decimal mark, for a table whose numbers leave it open."""
    day_first: bool | None = None
    """Whether `01/02/2024` is in February, for a table whose dates leave it open."""
    sheet: Name | None = None
    """Of a workbook. Default: the one that has the columns which the roles name."""
    class_level: int | None = Field(None, ge=1)
    """Which folder level of a zip names the class, from 1 at the top."""
    image_size: int | None = Field(None, ge=16, le=224)
    """Images are resized to this many pixels a side. Default: 32, or 112 for `pretrained`."""
    encoding: str | None = Field(None, max_length=40)
    """Of a CSV file or of the names in a zip, such as `windows-1252`. Default: UTF-8."""

    @field_validator("task")
    @classmethod
    def _one_column_is_text(cls, task: str | list[str] | None) -> str | list[str] | None:
        """A form gives every `task` as a list, and equal roles must find one stored reading."""
        return next(iter(task), None) if isinstance(task, list) and len(task) < 2 else task

    @field_validator("types", mode="before")
    @classmethod
    def _may_be_json(cls, types: Any) -> Any:
        with suppress(TypeError, ValueError, RecursionError):
            return json.loads(types)
        return types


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
    encoder: str = Field(ENCODER, max_length=200)
    """The Hugging Face model that reads `text` columns. The operator lists those allowed."""
    split: Split = Split()
    """Follows `seed` unless it gives names. If it is left out, `auto` keeps no test tasks back."""


class Notation(BaseModel):
    """How the upload wrote a column, so that later rows are read in the same way."""

    missing: list[str] = Field(default_factory=list)
    """More ways to spell a missing cell."""
    codes_beyond: tuple[float, float] | None = None
    """Below the first or above the second, `-999`, `9999` and their like are missing."""
    unit: str | None = None
    """What a bare number is in. Null: not known, so `%`, currencies and clock times pass."""
    colon: Colon = "h:mm"
    """What `1:20` is."""
    decimal: DecimalMark = "."
    day_first: bool | None = None
    is_stated: bool = False
    """Whether `types` gave the column's type."""


class Column(BaseModel):
    """One column of a table. As a number, a date is days since 1970 and a category has a code."""

    name: str
    kind: Literal["number", "category", "date", "molecule", "text"] = "number"
    categories: list[str] = Field(default_factory=list)
    missing: int = 0
    scale: InputScale = "auto"
    """`robust` draws far values in. `auto` is a log scale for skewed numbers, and else linear."""
    notation: Notation | None = None
    """Null for arrays, and for what version 0.1.0 stored."""

    @property
    def codes(self) -> list[float]:
        """Each category's index, or its own number if all are numbers."""
        with suppress(ValueError):
            own = [float(name) for name in self.categories]
            if len(set(filter(math.isfinite, own))) == len(own):
                return own
        return list(range(len(self.categories)))


class Tones(BaseModel):
    """How a data set's images become 8-bit pixels."""

    scale: tuple[float, float] | None = None
    """Black and white in 16-bit and floating-point images. Null if the set had none."""
    background: int = 255
    """The grey behind transparent pixels."""


class Schema(BaseModel):
    """The form of one example, in the user's units."""

    problem: ProblemName
    shape: list[int]
    """`[inputs]` for a table, `[height, width, channels]` for an image."""
    columns: list[Column] = Field(default_factory=list)
    """One for each input of a table."""
    target: str | None = None
    target_column: Column | None = None
    """How a table's target or label is read. Of two shared labels, the positive one is last."""
    tones: Tones | None = None
    """Of a zip of images. Null for arrays, and for what version 0.1.0 stored."""
    slots: int = Field(0, exclude_if=lambda slots: not slots)
    """Inside a model alone: how many inputs after the columns hold packed fingerprints."""

    @property
    def string_places(self) -> list[int]:
        """Of the columns of molecules or text. Arrays of such examples hold Python objects."""
        return [at for at, column in enumerate(self.columns) if column.kind in STRING_KINDS]

    @property
    def is_plain(self) -> bool:
        """Whether arrays of examples hold just what the user would write."""
        is_rescaled = self.tones and self.tones.scale
        return not is_rescaled and all(column.kind == "number" for column in self.columns)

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
