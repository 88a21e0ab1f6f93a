"""One experiment: fit on the known tasks, then score on the others."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from taskloom.core.auto.cross_validation import CrossValidation
from taskloom.core.data.dataset import Dataset
from taskloom.core.episodes.known import KnownTasks
from taskloom.core.episodes.splits import Splits
from taskloom.core.features import featuriser_for
from taskloom.core.methods.augmenters.upsampling import Upsampling
from taskloom.core.model import Model
from taskloom.core.planning import resolve
from taskloom.core.planning.candidates import network_spec
from taskloom.core.scoring.baselines import fit_baselines
from taskloom.core.scoring.notes import notes_on
from taskloom.core.scoring.quality import quality_of
from taskloom.core.scoring.score import Trial, result_of
from taskloom.core.tensors import files
from taskloom.core.tensors.files import Sections
from taskloom.core.training.fit import Fit
from taskloom.core.training.machine import choose_device, default_cache, tuned_for
from taskloom.core.training.pace import reported
from taskloom.core.training.start import initial_model, start_of, starting_from
from taskloom.core.upsampler import Upsampler
from taskloom.spec.base import overlay
from taskloom.spec.data import SINE
from taskloom.spec.experiment import Experiment
from taskloom.spec.results import Progress, Result


@dataclass(frozen=True)
class Outcome:
    result: Result
    model: Model | None
    upsampler: Upsampler | None


class Run:
    """Iterate over `train()`, then take `outcome()`.

    `dataset` is None for built-in data, and `test_dataset` is the one that `evaluate.data` names.
    `cache` holds compiled steps and featurised examples. `init` is the content of the model that
    `train.init` names, where that is no file.
    """

    def __init__(
        self,
        spec: Experiment,
        dataset: Dataset | None = None,
        test_dataset: Dataset | None = None,
        *,
        device: str = "auto",
        cache: Path | None = None,
        init: bytes | None = None,
    ) -> None:
        schema, initial = dataset.schema if dataset else SINE, initial_model(spec, init)
        self.spec = resolve(starting_from(initial, spec, schema), dataset, test_dataset)
        self._start = start_of(initial)
        self.device = choose_device(self.spec.train.device if device == "auto" else device)
        self._datasets, self._cache = (dataset, test_dataset), cache or default_cache()
        self._featuriser = featuriser_for(schema, self.spec.backbone, self.spec.data.encoder)
        self._resumed: tuple[Sections, dict[str, Any]] = {}, {"trainer": None}
        self._folds: CrossValidation | None = None
        self._fit: Fit | None = None
        self._outcome: Outcome | None = None

    def train(self) -> Iterator[Progress]:
        yield Progress(phase="preparing")
        dataset, other = self._datasets
        split = self.spec.data.split.model_dump().values() if dataset else ()
        features = yield from self._featurised(dataset, [name for side in split for name in side])
        other = yield from self._featurised(other, other.unit_names if other else ())
        cores = torch.get_num_threads() if self.device.type == "cpu" else 1
        with tuned_for(self.spec):
            splits = Splits(self.spec, features, other, self.device, self._featuriser, self._start)
            if self.spec.is_cross_validated:
                self._outcome = yield from self._cross_validated(splits, cores)
            else:
                self._outcome = yield from self._alone(splits)

    def outcome(self) -> Outcome:
        """Trains first, if `train()` has not been run."""
        if self._outcome is None:
            for _ in self.train():
                pass
        assert self._outcome is not None
        return self._outcome

    def checkpoint(self) -> bytes:
        sections, saved = self._fit.save() if self._fit else self._resumed
        if self._folds:
            own_sections, own = self._folds.save()
            sections, saved = sections | own_sections, saved | own
        return files.pack("checkpoint", sections, saved)

    def restore(self, checkpoint: bytes) -> None:
        """Call before `train()`."""
        with files.unpack("checkpoint", checkpoint, self.device) as (sections, described):
            self._resumed = sections, described

    def _featurised(
        self, dataset: Dataset | None, names: Iterable[str]
    ) -> Generator[Progress, None, Dataset | None]:
        if dataset is None or not self._featuriser.changes_examples:
            return dataset
        used = dataset.only(names)
        work = self._featuriser.dataset(used, self._cache, str(self.device))
        return (yield from reported(work, "preparing", len(used.x)))

    def _alone(self, splits: Splits) -> Generator[Progress, None, Outcome]:
        fit = self._started(splits.known)
        yield from fit.steps()
        yield Progress(phase="evaluating")
        if self.spec.learner is None:
            words = "The up-sampler was fitted alone, so there is no learner to score."
            return self._completed(splits, fit, None, Result(verdict=words))
        model, problem = fit.model(), splits.problem
        if self.spec.has_test:
            result = result_of([Trial(model, fit_baselines(fit.known), splits.test)], self.spec)
        else:
            words = f"There is no score, since no {problem.units} were kept back for a test."
            result = Result(metric=problem.metric, verdict=words)
        result.validation = fit.validation()
        return self._completed(splits, fit, model, result)

    def _cross_validated(self, splits: Splits, cores: int) -> Generator[Progress, None, Outcome]:
        """Beside the folds, one network trains as it would alone, and gives the up-sampler."""
        folds = CrossValidation(splits, cores, self._cache)
        folds.restore(*self._resumed)
        self._folds = folds
        with folds.crew:
            spec = yield from folds.start()
            sources = splits.dataset, splits.other
            splits = Splits(spec, *sources, self.device, self._featuriser, self._start)
            network = network_spec(spec, self._featuriser.schema)
            fit = self._started(replace(splits.known, spec=network))
            for progress in fit.steps():
                folds.crew.collect()
                yield progress
            model, result = yield from folds.finish(fit.member)
        return self._completed(splits, fit, model, result)

    def _started(self, known: KnownTasks) -> Fit:
        fit = Fit(known, self._cache)
        fit.restore(*self._resumed)
        self._fit = fit
        return fit

    def _completed(self, splits: Splits, fit: Fit, model: Model | None, result: Result) -> Outcome:
        known, upsampler = fit.known, None
        if fit.trainer:
            history, result.curve = fit.trainer.history, fit.curve()
            result.steps, result.best_step = history.step, result.curve[history.best].step
            result.transductive = fit.trainer.learner.backbone.transductive
        if isinstance(fit.augmenter, Upsampling):
            unseen = splits.episodes("test", known.coding) if self.spec.has_test else None
            result.quality = quality_of(fit.augmenter, known, unseen or known.validation)
            upsampler = Upsampler.of(fit.augmenter, known, result.quality)
        result.notes += notes_on(splits, self._datasets[0], result)
        if fit.compiling_failed:
            result.notes.append("Compiling failed, so the step ran uncompiled.")
            self.spec = Experiment.parse(
                overlay(self.spec.given(), {"train": {"compile": "never"}})
            )
        result.device, result.version = self.device.type, version("taskloom")
        result.data_hash, result.test_data_hash = (
            each.digest() if each else None for each in self._datasets
        )
        return Outcome(result, model, upsampler)
