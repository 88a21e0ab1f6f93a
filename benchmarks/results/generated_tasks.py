"""What generated tasks gain on the real regression sets, for our learners and an outside one."""

import json
import runpy
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import torch
from scipy import stats

from benchmarks.peers.own_attention import Attention, tested
from benchmarks.results.real_regression import SCORER, SETS
from benchmarks.results.study import RUNS
from taskloom.core.data import read_dataset
from taskloom.core.run import Run
from taskloom.sdk import Examples, Task, TaskStream
from taskloom.spec.experiment import Experiment

SPLIT, SHOTS = 0, 5
VARIANTS = {"r2d2": ("none", "tu", "atu"), "attention": ("none", "atu")}
OUTSIDE = {"none": {"fraction": 0}, "1": {"fraction": 0.75}, "2": {"fraction": 0.75, "stray": 2}}
OUTSIDE_STEPS = 1000
COLUMNS = {
    "R2-D2": ("r2d2 atu", "r2d2 none"),
    "R2-D2: ATU over TU": ("r2d2 atu", "r2d2 tu"),
    "`attention`": ("attention atu", "attention none"),
    "Outside learner": ("outside 1", "outside none"),
    "The same, `stray` 2": ("outside 2", "outside none"),
}


@cache
def scorer():
    return runpy.run_path(str(SCORER))


def index():
    return json.loads((SETS / "index.json").read_text())


def measure(name):
    """As the outside scorer does with `--spec`, but in one process. Kept, so that it resumes."""
    if (kept := RUNS / "generated" / f"{name}.json").exists():
        return json.loads(kept.read_text())
    case, found = scorer()["Case"](SETS, index()[name], SPLIT), {}
    base = {"data": {"path": name, **case.roles}, "episode": {"shots": SHOTS}, "seed": SPLIT}
    spec = Experiment.parse(base)
    with tempfile.TemporaryDirectory() as folder:
        known = case.table.filter(pl.col(case.roles["task"]).is_in(case.known))
        known.write_csv(path := Path(folder, "known.csv"))
        dataset = read_dataset(path, spec.roles(spec.data)).dataset
    for learner, augmenters in VARIANTS.items():
        for augment in augmenters:
            methods = {"learner": {"kind": learner}, "augment": {"kind": augment}}
            run = Run(Experiment.parse(base | methods), dataset)
            outcome = run.outcome()
            judged = scorer()["judge"](case, outcome.model, case.episodes)
            found[f"{learner} {augment}"] = judged["mse"]
            if (learner, augment) == ("r2d2", "atu"):
                found["quality"] = outcome.result.quality.model_dump()
                found |= outside(case, run.spec.data.split, outcome.upsampler)
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_text(json.dumps(found))
    return found


def outside(case, split, upsampler):
    columns = upsampler.info.example.columns
    inputs = case.table.select(column.name for column in columns)
    if not all(each.dtype.is_numeric() and not each.has_nulls() for each in inputs):
        return {}
    x = inputs.to_numpy().astype(float)

    def stream(names, **options):
        sides = [np.split(case.rows[name], [SHOTS]) for name in names]
        tasks = [Task(*(Examples(x[rows], case.y[rows]) for rows in own)) for own in sides]
        queries = min(15, min(map(len, case.rows.values())) - SHOTS)
        return TaskStream(upsampler, tasks, shots=SHOTS, queries=queries, **options)

    validation, test = (
        stream(names, steps=1, batch=2000, fraction=0)[0]
        for names in (split.validation, case.unseen)
    )
    rows, errors = np.concatenate([case.rows[name] for name in split.train]), {}
    for title, options in OUTSIDE.items():
        torch.manual_seed(SPLIT)
        learner = Attention(*(torch.tensor(each[rows]).float() for each in (x, case.y)))
        lessons = stream(split.train, steps=OUTSIDE_STEPS, batch=32, **options)
        errors[f"outside {title}"] = tested(learner, lessons, validation, test)
    return errors


def overall(ratios):
    logs = np.log(ratios)
    low, high = np.exp(stats.ttest_1samp(logs, 0).confidence_interval())
    return f"**{np.exp(logs.mean()):.3f}** ({low:.3f} to {high:.3f})"


class Gains:
    def work(self):
        return measure, list(index())

    def rows(self):
        found = {name: measure(name) for name in index()}
        ratios = {
            title: {name: own[new] / own[old] for name, own in found.items() if new in own}
            for title, (new, old) in COLUMNS.items()
        }
        yield {"Data": "**All**"} | {
            title: overall(list(own.values())) for title, own in ratios.items()
        }
        for name in found:
            yield {"Data": name} | {
                title: f"{own[name]:.2f}" if name in own else "" for title, own in ratios.items()
            }


class QualityAndGain(Gains):
    def rows(self):
        found = [measure(name) for name in index()]
        gains = {
            title: [own[COLUMNS[title][1]] / own[COLUMNS[title][0]] for own in found]
            for title in ("R2-D2", "`attention`")
        }
        for score in found[0]["quality"]:
            values = [own["quality"][score] for own in found]
            yield {
                "Score": f"`{score}`",
                "Lowest, median, highest": ", ".join(
                    f"{each:.2f}" for each in np.quantile(values, [0, 0.5, 1])
                ),
            } | {
                f"With the gain of {title}": f"{stats.spearmanr(values, own).statistic:+.2f}"
                for title, own in gains.items()
            }


TABLES = {"generated": Gains(), "quality_and_gain": QualityAndGain()}
