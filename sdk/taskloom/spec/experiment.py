"""The experiment spec. Keys left out are filled in from the data when a job is accepted."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from taskloom.spec.base import Strict
from taskloom.spec.data import Data, Name, Roles, Source
from taskloom.spec.methods import (
    Atu,
    AugmentSpec,
    Auto,
    BackboneSpec,
    LearnerSpec,
    Mlp,
    Network,
    RegularizerSpec,
)
from taskloom.spec.presets import PresetName, with_preset

Shots = Annotated[int, Field(ge=1, le=500)]
Queries = Annotated[int, Field(ge=1, le=500)]
Ways = Annotated[int, Field(ge=2, le=100)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]


class Episode(Strict):
    """One training task. The defaults fit the data."""

    ways: Ways | None = None
    """Classes in a task. Null for regression."""
    shots: Shots = 5
    """Support examples: for each class, or for each regression task. Default: fits the data."""
    queries: Queries = 10
    """Query examples, counted like `shots`. Default: fits the data."""
    domain_shift: bool = False
    """Draw the query from one domain and the support from the others."""
    order: str | None = None
    """Forecasts: an input column, such as a time. Early rows are the support, later the query."""


class Train(Strict):
    """The outer loop. The defaults depend on the data."""

    steps: int = Field(3000, ge=1, le=10_000_000)
    """Most optimiser steps."""
    batch: int = Field(16, ge=1, le=1024)
    """Tasks in each step."""
    chunk: int = Field(1024, ge=1, le=1024)
    """Tasks computed at once. By default a batch too large for memory is split."""
    lr: float = Field(1e-3, gt=0, le=1e6)
    """Adam's learning rate."""
    clip: float | None = Field(0.01, gt=0, le=1e6)
    """A longer gradient is shortened to this, so that no odd batch outweighs the rest."""
    average: float = Field(0.98, ge=0, lt=1)
    """Decay of the moving average of weights that is validated and kept. 0 turns it off."""
    crop: int | None = Field(None, ge=16, le=224)
    """`conv4` trains on random views of pictures, this many pixels a side. Null: as they are."""
    validate_every: int = Field(100, ge=1, le=10_000_000)
    """Steps between checks on the validation tasks. The best check is the model that is kept."""
    patience: int | None = Field(10, ge=1, le=1_000_000)
    """Stop after this many checks without a better score. Null runs every step."""
    folds: int | None = Field(None, ge=2, le=20)
    """For `auto`: the parts of its cross-validation. Default: 4, or as many as the data allows."""
    init: str | None = Field(None, min_length=1, max_length=4096)
    """Start from a stored model's network: its id on a server, or its file in process."""
    compile: Literal["auto", "always", "never"] = "auto"
    """`auto` compiles the step where the run is long enough to repay it."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` runs on any worker, on its best device."""


class Evaluate(Strict):
    """How the trained learner is scored on held-out tasks."""

    episodes: int = Field(2000, ge=10, le=100_000)
    """Test episodes."""
    ways: Ways | None = None
    """Default: as in training, or as many as the test classes allow."""
    shots: Shots | None = None
    """Default: as in training."""
    queries: Queries | None = None
    """Capped at what each task or class has left."""
    more_shots: list[Shots] = Field(default_factory=list, max_length=8)
    """Other shot counts to report as well."""
    data: Source | None = None
    """Score on this data set, or these sine ranges, in place of the test split."""


def stated_roles(source: Source) -> dict[str, Any]:
    return source.model_dump(include=set(Roles.model_fields), exclude_defaults=True)


class Experiment(Strict):
    """What to learn from, and how. Only `data` is required."""

    name: Annotated[Name, Field(max_length=200)] | None = None
    """Shown wherever the job, its model or its up-sampler is listed."""
    preset: PresetName | None = None
    """A paper's protocol. Other keys override it."""
    data: Data
    episode: Episode = Episode()
    learner: LearnerSpec | None = Auto(kind="auto")
    """Default: `auto` for tables, `protonet` for images. Null fits an up-sampler alone."""
    backbone: BackboneSpec = Mlp(kind="mlp")
    """Default: `mlp` for tables, `conv4` for images."""
    augment: AugmentSpec = Atu(kind="atu")
    """Default: `atu`, or `tu` without a learner."""
    regularizers: list[RegularizerSpec] = Field(default_factory=list, max_length=5)
    train: Train = Train()
    evaluate: Evaluate = Evaluate()
    seed: Seed = 0
    """Decides the split, the episodes and the initial weights."""

    @model_validator(mode="before")
    @classmethod
    def _expand_preset(cls, given: Any) -> Any:
        return with_preset(given) if isinstance(given, Mapping) else given

    def roles(self, source: Source, uploaded: Roles | None = None) -> Roles:
        """How to read `source` (`data` or `evaluate.data`), over the roles given at upload."""
        roles = uploaded.model_dump() if uploaded else {}
        if isinstance(source, Data):
            # A null clears a role. Not so in `evaluate.data`, where a resolved spec has a null
            # for each role that was given at upload.
            roles |= source.model_dump(include=set(Roles.model_fields), exclude_unset=True)
        if self.data.image_size:
            roles["image_size"] = self.data.image_size
        roles["image_size"] = roles.get("image_size") or self.backbone.image_size
        return Roles(**roles | stated_roles(source))

    @property
    def has_test(self) -> bool:
        """Of a resolved spec: whether any tasks are kept from all fitting."""
        return self.data.split.test != [] or self.evaluate.data is not None

    @property
    def is_cross_validated(self) -> bool:
        return isinstance(self.learner, Auto)

    def network(self) -> Network:
        assert self.learner is not None
        return Network(learner=self.learner, backbone=self.backbone, regularizers=self.regularizers)
