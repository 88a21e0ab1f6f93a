"""Variants of one spec, run over the same seeds, splits and test episodes."""

from typing import Any, Self

from pydantic import Field, model_validator

from taskloom.spec.base import Strict, overlay
from taskloom.spec.errors import InputError
from taskloom.spec.experiment import Experiment, Seed
from taskloom.spec.results import Metric, Report, Score

VARIABLE = ("learner", "backbone", "augment", "regularizers", "train")
WITH_TEST_TASKS: dict[str, Any] = {"data": {"split": {}}}
"""With no split at all, `auto` would keep none back."""


class ComparisonSpec(Strict):
    base: dict[str, Any]
    """An experiment spec, without `seed`."""
    variants: dict[str, dict[str, Any]] = Field(min_length=2, max_length=16)
    """Changes to `base`, by name."""
    reference: str | None = None
    """The variant that the others are measured against. Default: the first."""
    seeds: list[Seed] = Field([0, 1, 2], min_length=1, max_length=20)

    @model_validator(mode="after")
    def _can_be_paired(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds must all differ")
        if self.reference is not None and self.reference not in self.variants:
            raise ValueError(f"reference must be one of {', '.join(self.variants)}")
        for name, changes in self.variants.items():
            if fixed := [key for key in changes if key not in VARIABLE]:
                raise ValueError(
                    f"variant {name!r} sets {fixed[0]}, but variants must meet the same test "
                    f"episodes and may set only {', '.join(VARIABLE)}"
                )
        return self

    @property
    def reference_name(self) -> str:
        return self.reference or next(iter(self.variants))

    def experiments(self) -> dict[str, list[Experiment]]:
        """For each variant, its spec under each seed."""
        if "seed" in self.base:
            raise InputError("a comparison runs over `seeds`; give it there", "base.seed")
        return {
            name: [self._experiment(name, seed) for seed in self.seeds] for name in self.variants
        }

    def _experiment(self, name: str, seed: int) -> Experiment:
        try:
            given = overlay(overlay(WITH_TEST_TASKS, self.base), self.variants[name])
            spec = Experiment.parse(given | {"seed": seed})
            if spec.learner is None:
                raise InputError("a comparison needs a learner to score", "learner")
            if not spec.has_test or (
                isinstance(train := spec.data.split.train, float)
                and train == 1
                and not spec.evaluate.data
            ):
                raise InputError("a comparison needs test tasks", "data.split")
        except InputError as error:
            raise InputError(str(error), f"variants.{name}") from None
        return spec


class Difference(Score):
    """A variant's score minus the reference's. The interval counts held-out tasks and seeds."""

    by_seed: list[float]


class ComparisonResult(Report):
    metric: Metric
    reference: str
    chosen: str | None = None
    """The variant with the best `validation` score. Test scores play no part in the choice."""
    validation: dict[str, float] = Field(default_factory=dict)
    variants: dict[str, Score]
    """On test tasks, as `differences` and `baselines` are."""
    differences: dict[str, Difference]
    baselines: dict[str, float]
    verdict: str
