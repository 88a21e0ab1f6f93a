"""One experiment: fit on the known tasks, then score on the others."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from taskloom.core.data.dataset import Dataset
from taskloom.core.episodes.splits import Splits
from taskloom.core.features import featuriser_for
from taskloom.core.methods.augmenters.upsampling import Upsampling
from taskloom.core.model import Model
from taskloom.core.planning import resolve
from taskloom.core.scoring.baselines import fit_baselines
from taskloom.core.scoring.notes import notes_on
from taskloom.core.scoring.quality import quality_of
from taskloom.core.scoring.score import result_of
from taskloom.core.tensors import files
from taskloom.core.training.fit import Fit
from taskloom.core.training.machine import choose_device, default_cache, tuned_for
from taskloom.core.training.pace import reported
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
    `cache` holds compiled steps and featurised examples.
    """

    def __init__(
        self,
        spec: Experiment,
        dataset: Dataset | None = None,
        test_dataset: Dataset | None = None,
        *,
        device: str = "auto",
        cache: Path | None = None,
    ) -> None:
        self.spec = resolve(spec, dataset, test_dataset)
        self.device = choose_device(self.spec.train.device if device == "auto" else device)
        self._datasets, self._cache = (dataset, test_dataset), cache or default_cache()
        self._featuriser = featuriser_for(dataset.schema if dataset else SINE, self.spec.backbone)
        self._resumed: bytes | None = None
        self._fit: Fit | None = None
        self._outcome: Outcome | None = None

    def train(self) -> Iterator[Progress]:
        yield Progress(phase="preparing")
        dataset, other = self._datasets
        split = self.spec.data.split.model_dump().values() if dataset else ()
        features = yield from self._featurised(dataset, [name for side in split for name in side])
        other = yield from self._featurised(other, other.unit_names if other else ())
        with tuned_for(self.spec):
            splits = Splits(self.spec, features, other, self.device, self._featuriser)
            fit = Fit(splits.known, self._cache)
            if self._resumed:
                with files.unpack("checkpoint", self._resumed, self.device) as saved:
                    fit.restore(*saved)
            self._fit = fit
            model = yield from fit.steps()
            yield Progress(phase="evaluating")
            self._outcome = self._scored(splits, fit, model)

    def outcome(self) -> Outcome:
        """Trains first, if `train()` has not been run."""
        if self._outcome is None:
            for _ in self.train():
                pass
        assert self._outcome is not None
        return self._outcome

    def checkpoint(self) -> bytes:
        if self._fit is None:
            return self._resumed or files.pack("checkpoint", {}, {"trainer": None})
        return files.pack("checkpoint", *self._fit.save())

    def restore(self, checkpoint: bytes) -> None:
        """Call before `train()`."""
        self._resumed = checkpoint

    def _featurised(
        self, dataset: Dataset | None, names: Iterable[str]
    ) -> Generator[Progress, None, Dataset | None]:
        if dataset is None or not self._featuriser.changes_examples:
            return dataset
        used = dataset.only(names)
        work = self._featuriser.dataset(used, self._cache, str(self.device))
        return (yield from reported(work, "preparing", len(used.x)))

    def _scored(self, splits: Splits, fit: Fit, model: Model | None) -> Outcome:
        known, upsampler = splits.known, None
        result = Result(verdict="The up-sampler was fitted alone, so there is no learner to score.")
        if model and fit.trainer:
            test = splits.test if self.spec.has_test else None
            result = result_of(model, fit_baselines(known) if test else {}, test, self.spec)
            history, result.curve = fit.trainer.history, fit.curve()
            best = result.curve[history.best]
            result.steps, result.best_step = history.step, best.step
            result.validation = best.validation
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
