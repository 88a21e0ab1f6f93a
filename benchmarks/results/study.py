"""A study is one comparison on one data set. Finished runs are kept, so it resumes."""

import functools
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from taskloom.core.data import read_dataset
from taskloom.core.planning import resolve
from taskloom.core.run import Run
from taskloom.core.scoring.comparison import compare
from taskloom.spec.base import overlay
from taskloom.spec.data import Roles
from taskloom.spec.experiment import Experiment
from taskloom.spec.results import Result, Score

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared" / "data"
RUNS = ROOT / "benchmarks" / "runs"
SEEDS = (0, 1, 2)
TEST_POOLS = json.loads(Path(__file__).with_name("test_pools.json").read_text())
ROLES = {
    "plant_leaves": {"label": "species"},
    "mouse_cortex_cells": {"label": "cell_type"},
    "omniglot": {"image_size": 28},
}


def data(name, train, validation):
    """The named test pool, with the other two sides drawn from the rest by the seed."""
    split = {"train": train, "validation": validation}
    if name == "sine":
        return {"builtin": "sine", "split": split}
    return {"path": name, **ROLES.get(name, {}), "split": split | {"test": TEST_POOLS[name]}}


@dataclass(frozen=True)
class Study:
    title: str
    base: dict
    variants: dict
    seeds: tuple = SEEDS

    def experiments(self):
        return {
            name: [Experiment.parse(overlay(self.base, own) | {"seed": s}) for s in self.seeds]
            for name, own in self.variants.items()
        }

    def results(self):
        return {name: [run(each) for each in specs] for name, specs in self.experiments().items()}

    def compared(self, reference=None):
        return compare(self.results(), reference or next(iter(self.variants)))


@dataclass(frozen=True)
class Table:
    studies: list
    rows_of: Callable
    """Yields the rows for one study."""

    def work(self):
        """A function, and each argument that it has yet to be called on."""
        specs = {
            kept_at(spec): spec
            for study in self.studies
            for own in study.experiments().values()
            for spec in own
        }
        return run, [spec for path, spec in specs.items() if not path.exists()]

    def rows(self):
        return [row for study in self.studies for row in self.rows_of(study)]


def shown(metric, score):
    """A mean, or a `Score` with its interval. Accuracy is in per cent."""
    if isinstance(score, Score):
        return f"{shown(metric, score.mean)} ± {_digits(metric, score.ci95, 2)}"
    return _digits(metric, score, 3)


def gain(compared, variant):
    """Over the reference: points of accuracy, or the change of the error in per cent."""
    difference = compared.differences[variant]
    is_error = compared.metric == "mse"
    unit = 100 / compared.variants[compared.reference].mean if is_error else 100
    return Score(mean=unit * difference.mean, ci95=unit * difference.ci95)


def shown_gain(compared, variant):
    change = gain(compared, variant)
    return f"{change.mean:+.1f} ± {change.ci95:.1f}{'%' if compared.metric == 'mse' else ''}"


def _digits(metric, value, significant):
    if metric == "accuracy":
        return f"{100 * value:.1f}"
    return f"{float(f'{value:.{significant}g}'):g}"


@functools.cache
def _read(name, roles):
    (path,) = (DATA / name).glob(f"{name}.*")
    return read_dataset(path, Roles.model_validate_json(roles)).dataset


def dataset_of(spec: Experiment):
    return spec.data.path and _read(spec.data.path, spec.roles(spec.data).model_dump_json())


def kept_at(spec: Experiment):
    """Keyed by the resolved spec. Delete the folder after a change to the mathematics."""
    resolved = resolve(spec, dataset_of(spec)).model_dump_json()
    return RUNS / f"{hashlib.sha256(resolved.encode()).hexdigest()[:20]}.json"


def run(spec: Experiment):
    path = kept_at(spec)
    if not path.exists():
        result = Run(spec, dataset_of(spec)).outcome().result
        RUNS.mkdir(exist_ok=True)
        path.with_suffix(".part").write_text(result.model_dump_json())
        path.with_suffix(".part").replace(path)
    return Result.model_validate_json(path.read_text())
