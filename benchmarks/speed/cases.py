"""The product's side of each comparison, and the work that it shares with a peer."""

import pkgutil

import numpy as np
import torch

from benchmarks.peers import literal_residual, tasks
from benchmarks.speed.measuring import repeated
from taskloom.core.data import Dataset
from taskloom.core.episodes.splits import Splits
from taskloom.core.methods.augmenters.augmenter import Setting
from taskloom.core.methods.augmenters.upsampling import Upsampling
from taskloom.core.planning import resolve
from taskloom.core.run import Run
from taskloom.core.tensors.randomness import Random
from taskloom.core.training.machine import tuned_for
from taskloom.spec.base import overlay
from taskloom.spec.data import Column, Schema
from taskloom.spec.experiment import Experiment

ENDLESS = {"steps": 10_000_000, "validate_every": 10_000_000, "patience": None}
TABLE_COLUMNS = 200


def classes(size):
    """The peers' images, or with `"table"` rows of numbers."""
    if size == "table":
        x = np.random.default_rng(0).normal(size=(tasks.CLASSES * tasks.EACH, TABLE_COLUMNS))
        columns = [Column(name=f"x{index}") for index in range(TABLE_COLUMNS)]
    else:
        x, columns = np.concatenate(tasks.images(size)), []
    schema = Schema(problem="classification", shape=x.shape[1:], columns=columns)
    units = np.arange(tasks.CLASSES)
    return Dataset(schema, x, None, units.repeat(tasks.EACH), [str(unit) for unit in units])


def curves():
    """A small table of values: 30 tasks of 30 rows, with 4 inputs."""
    random, units = np.random.default_rng(0), np.arange(30)
    unit, x = units.repeat(30), random.normal(size=(900, 4))
    level, height, slope = random.normal(size=(3, 30))[:, unit]
    y = level + height * np.sin(2 * x[:, 0]) + slope * x[:, 1] + random.normal(0, 0.1, 900)
    columns = [Column(name=f"x{index}") for index in range(4)]
    schema = Schema(problem="regression", shape=[4], columns=columns)
    return Dataset(schema, x, y, unit, [str(unit) for unit in units])


def given(spec, size):
    if size is None:
        return Experiment.parse(spec), None
    dataset = curves() if size == "curves" else classes(size)
    return Experiment.parse(overlay(spec, {"data": {"dataset": "made up"}})), dataset


def prepared(spec, size):
    return given(overlay({"evaluate": {"episodes": 10}}, spec), size)


def job(spec, size, device):
    """A whole run, with the set-up of the device, as a worker's fresh process meets it."""
    experiment = given(spec, size)
    return repeated(lambda: Run(*experiment, device=device).outcome())


def training(spec, size=None, device="cpu"):
    """Steps of a real run, with its sampling, bookkeeping and progress reports."""
    # Whether to compile is decided for the run's usual length.
    asked = resolve(*prepared(spec, size)).train.compile
    endless = overlay(spec, {"train": ENDLESS | {"compile": asked}})
    run, done = Run(*prepared(endless, size), device=device), 0
    for progress in run.train():
        assert run.spec.train.compile == asked, "compiling failed; a CPU needs a C++ compiler"
        step = progress.step if progress.phase == "training" else 0
        yield step - done
        done = step


def evaluating(spec, episodes, size=None):
    """The learner and every baseline, on the test episodes."""
    spec |= {"augment": {"kind": "none"}, "train": {"steps": 1}, "evaluate": {"episodes": episodes}}
    while True:
        for _ in Run(*prepared(spec, size), device="cpu").train():
            yield 0
        yield 1


def svm_head(solver, device="cpu"):
    """Eight 5-way 5-shot tasks, with as many features as conv4 gives at 84 px."""
    dual_variables = pkgutil.resolve_name(f"{solver}:dual_variables")
    random = Random(0, device=torch.device(device))
    y = torch.eye(5, device=device).repeat_interleave(5, 0).repeat(8, 1, 1)
    means = y @ random.normal(8, 5, 800) / 2
    support, query = ((means + random.normal(8, 25, 800)).relu().requires_grad_() for _ in "sq")

    def step():
        logits = query @ (support.mT @ dual_variables(support, y, 0.1))
        torch.nn.functional.cross_entropy(logits.flatten(0, 1), y.flatten(0, 1)).backward()
        float(support.grad[0, 0, 0])  # Waits for the device.

    return repeated(step)


def upsampling(work, spec, size):
    """One update on the EMD, or two tasks generated from one."""
    experiment, dataset = prepared(spec, size)
    known, random = Splits(resolve(experiment, dataset), dataset).known, Random(0)
    augmenter = Upsampling(known.spec.augment, Setting(known.shape, known.train, 4))
    with tuned_for(known.spec):
        list(augmenter.prepare(known.validation, random))
        if work == "update":
            yield from repeated(augmenter.update, None, random)
        patch, weights = (
            known.train.sample(1, known.shape.size, random),
            augmenter.optimizer.weights,
        )
        generate = torch.no_grad(augmenter.generator.generate)
        yield from repeated(generate, weights, patch, 2, patch.size, 1.0, random)


def literal_upsampling(work, size):
    pool = torch.from_numpy(tasks.images(size)).movedim(-1, 2).contiguous() / 127.5 - 1
    x, memory = pool[: tasks.WAYS, : tasks.SHOTS + tasks.QUERIES], pool[-tasks.WAYS :, :3]
    network = literal_residual.LiteralResidual(pool.shape[2])
    if work == "update":
        optimizer = torch.optim.Adam(network.parameters())
        return repeated(literal_residual.update, network, optimizer, x, memory)
    return repeated(torch.no_grad(network.forward), x, memory, torch.tensor([-0.5, 0.5]))
