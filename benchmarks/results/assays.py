"""The tables of docs/assays.md: molecules, shared labels and text. Finished models are kept."""

import functools
import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedShuffleSplit

from benchmarks.pages import verdict
from benchmarks.results.study import DATA, RUNS
from taskloom.core.data import load_dataset, read_dataset, save_dataset
from taskloom.core.data.cells import as_cells
from taskloom.core.model import Model
from taskloom.core.run import Run
from taskloom.core.scoring.verdict import gain, shown
from taskloom.core.tensors.predictive import Questions
from taskloom.spec.experiment import Experiment
from taskloom.spec.results import Result

FSMOL = {"path": "fsmol/fsmol.csv.gz", "task": "assay", "label": "active", "features": ["smiles"]}
SHOTS, DRAWS = (16, 32, 64, 128), 5
LEAST_ROWS = 24
LONG_RUN = {
    "learner": {"kind": "deep_kernel"},
    "augment": {"kind": "none"},
    "episode": {"shots": 16, "queries": 32},
    "train": {"steps": 4000, "batch": 16, "average": 0.997, "validate_every": 2000},
}
TABLE_SETS = {
    "moleculeace": {"task": "assay", "target": "value"},
    "tox21": {"wide": True, "features": ["smiles"], "label": "toxic", "ignore": ["mol_id"]},
    "landmine": {"task": "field", "label": "mine"},
    "verbal_aggression": {"task": "person", "label": "agrees"},
    "vowels_by_speaker": {"task": "speaker", "label": "vowel"},
    "banking77": {"label": "label", "types": {"text": "text"}},
}


def _kept(value, suffix):
    RUNS.mkdir(exist_ok=True)
    return RUNS / (hashlib.sha256(json.dumps(value).encode()).hexdigest()[:20] + suffix)


def dataset_of(data):
    spec = Experiment.parse({"data": data})
    roles = spec.roles(spec.data)
    if not (path := _kept([data["path"], roles.model_dump()], ".data")).exists():
        save_dataset(read_dataset(DATA / data["path"], roles).dataset, path)
    return load_dataset(path)


def trained(spec):
    """The result, the model's file, and the minutes of one core that the job took."""
    kept, file = _kept(spec, ".json"), _kept(spec, ".safetensors")
    if not kept.exists():
        dataset, start = dataset_of(spec["data"]), time.process_time()
        outcome = Run(Experiment.parse(spec), dataset).outcome()
        file.write_bytes(outcome.model.to_bytes())
        minutes = (time.process_time() - start) / 60
        kept.write_text(json.dumps([outcome.result.model_dump(mode="json"), minutes]))
    result, minutes = json.loads(kept.read_text())
    return Result.model_validate(result), file, minutes


@functools.cache
def fsmol_folds():
    """Less the few training assays that lose most of their rows, as RDKit refuses those."""
    dataset = dataset_of(FSMOL)
    usable = np.array(dataset.unit_names)[np.bincount(dataset.unit) >= LEAST_ROWS].tolist()
    assays = pl.read_csv(DATA / FSMOL["path"], columns=["fold", "assay"]).unique().sort("assay")
    assays = assays.filter(pl.col("assay").is_in(usable))
    return {fold: list(own["assay"]) for (fold,), own in assays.group_by("fold")}


def full_spec():
    split = {"train": fsmol_folds()["train"], "validation": fsmol_folds()["valid"], "test": []}
    return LONG_RUN | {"data": FSMOL | {"split": split, "min_rows": LEAST_ROWS}}


def few_spec(**train):
    """The defaults on 40 training assays, with FS-Mol's test assays as the test side."""
    folds = fsmol_folds()
    known = np.random.default_rng(0).choice(folds["train"], 40, replace=False).tolist()
    split = {"train": known[:32], "validation": known[32:], "test": folds["test"]}
    return {"data": FSMOL | {"split": split}, "train": train}


def fsmol_gains(model, assays, shots):
    """FS-Mol's protocol: stratified supports, all other molecules as the query, and ΔAUPRC."""
    dataset, gains = dataset_of(FSMOL), []
    for rows in (dataset.rows_of([name]) for name in assays):
        y = dataset.y[rows].astype(int)
        if len(rows) < shots + 2:
            continue
        draws = StratifiedShuffleSplit(DRAWS, train_size=shots, random_state=0).split(rows, y)
        support, query = (torch.tensor(np.array(side)) for side in zip(*draws, strict=True))
        x = model.featuriser(as_cells(dataset.x[rows], dataset.schema.columns, dataset.strings))
        asked = Questions(torch.tensor(x), support, torch.eye(2)[y][support], query)
        scores = model.predictive(asked).outputs.diff()[..., 0]
        pairs = zip(y[query], scores, strict=True)
        gains.append(np.mean([average_precision_score(own, s) - own.mean() for own, s in pairs]))
    return np.array(gains)


def _with_error(gains):
    return f"{gains.mean():.3f} ± {gains.std(ddof=1) / len(gains) ** 0.5:.3f}"


def fsmol_rows():
    _, file, minutes = trained(full_spec())
    published = json.loads((DATA / "fsmol" / "published.json").read_text())["delta_auprc"]
    gains = {n: fsmol_gains(Model.load(file), fsmol_folds()["test"], n) for n in SHOTS}
    own = {f"{n} molecules": f"{_with_error(each)} ({len(each)})" for n, each in gains.items()}
    yield {"Method": f"`deep_kernel`, in {minutes:.0f} minutes of one core", **own}
    for name, scores in published.items():
        theirs = {f"{n} molecules": str(scores.get(str(n), "")) for n in SHOTS}
        yield {"Method": f"Published: {name.replace('_', ' ')}", **theirs}


def _beside_the_best(result):
    best = max(result.baselines, key=lambda name: gain(result.metric, result.baselines[name].mean))
    ends = " to ".join(shown(result.metric, end) for end in result.lead.interval)
    return {
        "Model": shown(result.metric, result.mean),
        "Best baseline": f"{shown(result.metric, result.baselines[best].mean)} (`{best}`)",
        "Difference, at 95%": ends,
    }


def few_rows():
    for title, train in (
        ("Nothing", {}),
        ("The model above", {"init": str(trained(full_spec())[1])}),
    ):
        result, file, _ = trained(few_spec(**train))
        gains = fsmol_gains(Model.load(file), fsmol_folds()["test"], SHOTS[0])
        yield {"Starts from": title, **_beside_the_best(result), "ΔAUPRC": _with_error(gains)}


def table_rows(names=tuple(TABLE_SETS)):
    for name in names:
        spec = {"data": {"path": f"{name}/{name}.csv", **TABLE_SETS[name]}}
        is_potency = name == "moleculeace"
        result, _, minutes = trained(spec | ({"episode": {"shots": 16}} if is_potency else {}))
        lead = gain(result.metric, result.lead.mean)
        target = (
            ("10% less", lead >= 0.1 * (result.mean + lead)) if is_potency else ("Ahead", lead > 0)
        )
        row = {"Data": f"`{name}`", "Metric": result.metric, **_beside_the_best(result)}
        yield row | {"Minutes": f"{minutes:.1f}", "Target": verdict(*target)}


@dataclass(frozen=True)
class Measured:
    rows: Callable
    page = "assays.md"

    def work(self):
        torch.set_num_threads(1)  # So that the minutes are those of one process.
        return trained, []


TABLES = {
    "fsmol": Measured(fsmol_rows),
    "fsmol_few": Measured(few_rows),
    "assay_tables": Measured(table_rows),
}
