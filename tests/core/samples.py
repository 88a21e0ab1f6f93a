"""Small synthetic data sets, and quick runs on them."""

import numpy as np
import psutil

from taskloom.core.data import Dataset
from taskloom.core.planning import resolve
from taskloom.core.run import Run
from taskloom.core.training.crew import HELPER
from taskloom.spec.base import overlay
from taskloom.spec.data import Column, Schema
from taskloom.spec.experiment import Experiment

QUICK = {"train": {"steps": 40, "validate_every": 10}, "evaluate": {"episodes": 40}}


def _table(problem, inputs):
    columns = [Column(name=f"x{index}") for index in range(inputs)]
    return Schema(problem=problem, shape=[inputs], columns=columns)


def _units(sizes):
    return np.repeat(np.arange(len(sizes)), sizes), [f"u{index}" for index in range(len(sizes))]


def lines(sizes=(30,) * 30, groups=None, noise=2.0, seed=0):
    """Noisy planes over two inputs, far from the origin so that units matter."""
    rng, (unit, names) = np.random.default_rng(seed), _units(sizes)
    x = rng.normal([500, -3], [20, 0.1], (len(unit), 2))
    offset, slope = rng.normal([1000, 2], [50, 1], (len(sizes), 2))[unit].T
    y = offset + slope * (x[:, 0] - 500) + rng.normal(0, noise, len(unit))
    return Dataset(_table("regression", 2), x, y, unit, names, groups)


def curves(height, tasks=12, rows=20, reach=(0, 4), seed=0):
    """`height(x, offset, rng)` over one input, with an offset from 0 to 1 for each task."""
    rng, (unit, names) = np.random.default_rng(seed), _units([rows] * tasks)
    x = rng.uniform(*reach, len(unit))
    y = height(x, rng.random(tasks)[unit], rng)
    return Dataset(_table("regression", 1), x[:, None], y, unit, names)


def blobs(sizes=(20,) * 20, domains=0, seed=0):
    """Classes that differ in eight inputs, beside four of pure noise."""
    rng, (unit, names) = np.random.default_rng(seed), _units(sizes)
    means = rng.normal(0, 1, (len(sizes), 12)) * (np.arange(12) < 8)
    x = means[unit] + rng.normal(0, 0.6, (len(unit), 12))
    domain = np.arange(len(unit)) % domains if domains else None
    domain_names = [f"d{index}" for index in range(domains)]
    return Dataset(_table("classification", 12), x, None, unit, names, None, domain, domain_names)


def pictures(classes=12, each=12, mirrored=False, seed=0):
    """A coarse pattern for each class; with `mirrored`, half its examples face the other way."""
    rng, (unit, names) = np.random.default_rng(seed), _units([each] * classes)
    patterns = rng.uniform(40, 215, (classes, 4, 4, 3)).repeat(4, 1).repeat(4, 2)
    x = (patterns[unit] + rng.normal(0, 15, (len(unit), 16, 16, 3))).clip(0, 255).astype(np.uint8)
    if mirrored:
        x[::2] = x[::2, :, ::-1]
    return Dataset(Schema(problem="classification", shape=[16, 16, 3]), x, None, unit, names)


def spec_for(dataset, **sections):
    data = {"builtin": "sine"} if dataset is None else {"path": "sample"}
    return Experiment.parse(overlay({"data": data}, sections))


def one_network(dataset):
    """What `auto` has as a member."""
    is_regression = dataset is None or dataset.y is not None
    return {"learner": {"kind": "r2d2" if is_regression else "protonet"}}


def resolved(dataset, **sections):
    return resolve(spec_for(dataset, **one_network(dataset) | sections), dataset)


def quick_run(dataset, other=None, cache=None, **sections):
    return default_run(dataset, other, cache, **one_network(dataset) | sections)


def default_run(dataset, other=None, cache=None, **sections):
    quick = QUICK | {"augment": {"kind": "atu", "warmup": 50, "every": 5}}
    return Run(
        spec_for(dataset, **overlay(quick, sections)), dataset, other, device="cpu", cache=cache
    )


def helpers():
    """The helper processes that this process has running."""
    alive = (each for each in psutil.Process().children() if each.status() != psutil.STATUS_ZOMBIE)
    return [each for each in alive if HELPER[-1] in each.cmdline()]
