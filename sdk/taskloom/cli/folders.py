"""What `--out` writes."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from taskloom.cli.terminal import note
from taskloom.core import plots
from taskloom.core.data import Dataset
from taskloom.core.run import Outcome
from taskloom.sdk.spec_files import local_sources
from taskloom.spec.comparisons import ComparisonResult
from taskloom.spec.experiment import Experiment

OPTIONAL = (
    "model.safetensors",
    "upsampler.safetensors",
    "learning.png",
    "tasks.png",
    "map.png",
    "fit.png",
)


def write_run(folder: Path, spec: Experiment, dataset: Dataset | None, outcome: Outcome) -> None:
    write_outcome(folder, spec, outcome)
    subject = plots.Subject(spec, dataset, outcome.result, outcome.model, outcome.upsampler)
    _write(folder, {f"{name}.png": plots.draw(name, subject) for name in plots.available(subject)})


def write_outcome(folder: Path, spec: Experiment, outcome: Outcome) -> None:
    stored = {"model": outcome.model, "upsampler": outcome.upsampler}
    files = {f"{name}.safetensors": item.to_bytes() for name, item in stored.items() if item}
    files["result.json"] = outcome.result.model_dump_json(indent=2).encode()
    files["spec.json"] = _with_full_paths(spec).model_dump_json(indent=2).encode()
    folder.mkdir(parents=True, exist_ok=True)
    for name in OPTIONAL:  # An earlier run's would pass for this one's.
        (folder / name).unlink(missing_ok=True)
    _write(folder, files)


def variant_folders(folder: Path, names: Iterable[str]) -> dict[str, Path]:
    """Numbered, since a variant's name may be any text."""
    return {
        name: folder / f"{number}-{re.sub(r'\W+', '-', name)[:40]}".rstrip("-")
        for number, name in enumerate(names, start=1)
    }


def _with_full_paths(spec: Experiment) -> Experiment:
    """So that it runs again from any folder."""
    given = spec.given()
    for source in local_sources(given).values():
        source["path"] = str(Path(source["path"]).expanduser().resolve())
    if spec.train.init:
        given["train"]["init"] = str(Path(spec.train.init).expanduser().resolve())
    return Experiment.parse(given)


def write_comparison(folder: Path, result: ComparisonResult) -> None:
    _write(folder, {"comparison.json": result.model_dump_json(indent=2).encode()})
    _write(folder, {"differences.png": plots.comparison_picture(result)})


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).write_bytes(content)
    note(f"Wrote {', '.join(files)} in {folder}")
