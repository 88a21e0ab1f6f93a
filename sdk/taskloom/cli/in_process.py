"""Experiments and comparisons run in this process."""

from pathlib import Path

from taskloom.cli import folders
from taskloom.cli.progress import Bar, progress_bar
from taskloom.cli.terminal import note
from taskloom.core.data import Dataset, read_dataset
from taskloom.core.run import Outcome, Run
from taskloom.core.scoring import comparison
from taskloom.spec.comparisons import ComparisonResult, ComparisonSpec
from taskloom.spec.data import Roles, Source
from taskloom.spec.errors import InputError, roles_needed
from taskloom.spec.experiment import Experiment
from taskloom.spec.results import Result

Datasets = tuple[Dataset | None, Dataset | None]


class Files:
    """Reads each file once, however many runs use it."""

    def __init__(self) -> None:
        self._read: dict[tuple[str, str], Dataset] = {}

    def of(self, spec: Experiment) -> Datasets:
        """What `data` and `evaluate.data` name."""
        test = spec.evaluate.data
        return (
            self._dataset(spec.data, spec.roles(spec.data), "data"),
            self._dataset(test, spec.roles(test), "evaluate.data") if test else None,
        )

    def _dataset(self, source: Source, roles: Roles, field: str) -> Dataset | None:
        if source.dataset:
            remedy = "is on a server: use `taskloom submit`, or give `path`"
            raise InputError(remedy, f"{field}.dataset")
        if source.path is None:
            return None
        if (key := (source.path, roles.model_dump_json())) not in self._read:
            if not (path := Path(source.path).expanduser()).is_file():
                raise InputError(f"there is no file {path}", f"{field}.path")
            upload = read_dataset(path, roles)
            for warning in upload.warnings:
                note(f"warning: {warning}")
            if upload.dataset is None:
                raise roles_needed(field, upload.summary.header)
            self._read[key] = upload.dataset
        return self._read[key]


def run(spec: Experiment, out: Path | None) -> Result:
    if out:
        out.mkdir(parents=True, exist_ok=True)  # Fail before training, not after.
    datasets = Files().of(spec)
    with progress_bar() as bar:
        resolved, outcome = _train(spec, datasets, bar)
    if out:
        folders.write_run(out, resolved, datasets[0], outcome)
    return outcome.result


def compare(spec: ComparisonSpec, out: Path | None) -> ComparisonResult:
    files = Files()
    runs = [(name, each) for name, seeds in spec.experiments().items() for each in seeds]
    for name, experiment in runs:  # Refuse a bad variant before training the others.
        datasets = files.of(experiment)
        try:
            Run(experiment, *datasets)
        except InputError as error:
            raise InputError(str(error), f"variants.{name}") from None
    results: dict[str, list[Result]] = {name: [] for name in spec.variants}
    with progress_bar() as bar:
        for number, (name, experiment) in enumerate(runs, start=1):
            prefix = f"{number}/{len(runs)} {name}: "
            resolved, outcome = _train(experiment, files.of(experiment), bar, prefix)
            results[name].append(outcome.result)
            if out:
                variant = folders.variant_folders(out, spec.variants)[name]
                folders.write_outcome(variant / f"seed-{experiment.seed}", resolved, outcome)
    return comparison.compare(results, spec.reference_name)


def _train(
    spec: Experiment, datasets: Datasets, bar: Bar, prefix: str = ""
) -> tuple[Experiment, Outcome]:
    training = Run(spec, *datasets)
    for progress in training.train():
        bar.run(progress, prefix)
    return training.spec, training.outcome()
