"""Writes a small installation in today's stored formats: `python -m tests.store.write_formats`.

Its folder is named after the versions, so raising one adds a folder and keeps the older ones.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from alembic.script import ScriptDirectory

import taskloom.store
from api_tests.processes import wait_for
from api_tests.samples import photo, write_assays, write_photos
from api_tests.stack import BRIEF, TINY, Stack, ok
from taskloom.core.data import storage
from taskloom.core.run import Run
from taskloom.core.tensors import files
from taskloom.core.training import helper, pace
from taskloom.service import readings
from taskloom.spec.base import overlay
from taskloom.spec.experiment import Experiment
from taskloom.spec.resources import SAFETENSORS
from taskloom.store import leases
from taskloom.store.settings import Settings
from taskloom.store.store import Store

FORMATS = Path(__file__).with_name("formats")
TASK_FILE = "tasks.safetensors"
SMALL = {"backbone": {"kind": "mlp", "hidden": [8]}}
PHOTOS = {"episode": {"ways": 2, "shots": 2, "queries": 2}, "train": {"steps": 10}}
CONV = PHOTOS | {"backbone": {"kind": "conv4", "filters": 4}}
LOG_FORECAST = {"data": {"target_scale": "log"}, "episode": {"order": "day"}}
NONE = {"augment": {"kind": "none"}}


def learner(kind, *regularizers):
    return {"learner": {"kind": kind}, "regularizers": [{"kind": each} for each in regularizers]}


# Every backbone and up-sampler, and every learner but gp and attention, whose weights may change.
JOBS = [
    ("assays", SMALL | learner("r2d2", "cm")),
    ("assays", SMALL | learner("maml", "meta_dropout") | NONE),
    ("assays", SMALL | learner("meta_sgd") | NONE),
    ("sine", SMALL | learner("anil") | {"augment": {"upsampler": "pointset"}}),
    ("cells", SMALL | learner("protonet")),
    ("cells", SMALL | learner("svm") | {"augment": {"upsampler": "residual"}}),
    ("cells", SMALL | learner("r2d2", "meta_reg") | NONE),
    ("photos", CONV | learner("protonet")),
    ("photos", CONV | learner("maml") | NONE),
    ("photos", PHOTOS | learner("protonet") | {"backbone": {"kind": "pretrained", "size": 28}}),
    ("assays", SMALL | learner("r2d2") | LOG_FORECAST),
    ("cells", SMALL | learner("auto") | {"train": {"folds": 2}}),
]
UNFINISHED = (0, 6, 11)
EXAMPLES = {
    "assays": {"x": [[1, "tris", "2024-02-01"], [8, "acetate", "2024-06-01"]], "y": [1090, 1080]},
    "sine": {"x": [[-2.0], [0.5]], "y": [-1.8, 1.0]},
    "cells": {"x": [[0, 1, 2], [1, 1, 2], [2, 0, -1], [2, -1, -1]], "y": list("aabb")},
    "photos": {"x": [photo(kind, 0).tolist() for kind in (20, 21)], "y": list("ab")},
}


def todays_folder():
    migrations = ScriptDirectory(Path(taskloom.store.__file__).with_name("migrations"))
    versions = {"db": migrations.get_current_head(), "dataset": storage.VERSION} | files.VERSIONS
    return FORMATS / "-".join(f"{name}{version}" for name, version in versions.items())


def upload_samples(server, folder):
    """The `data` section for each sample."""
    rng = np.random.default_rng(0)
    cells = rng.normal(0, 1, (14, 1, 3)) + rng.normal(0, 0.7, (14, 10, 3))
    lines = [f"c{k}," + ",".join(f"{v:.3f}" for v in row) for k in range(14) for row in cells[k]]
    (folder / "cells.csv").write_text("\n".join(["kind,a,b,c", *lines]))
    assays = write_assays(folder / "assays.csv", tasks=10, rows=16)
    uploads = {
        "assays": server.upload(assays, task="assay", target="response"),
        "cells": server.upload(folder / "cells.csv", label="kind"),
        "photos": server.upload(write_photos(folder / "photos.zip", 7, 5), image_size=16),
    }
    sine = {"sine": {"builtin": "sine", "tasks": 6}}
    return sine | {name: {"dataset": upload["id"]} for name, upload in uploads.items()}


def calls_to(server, job, examples):
    requests = {"/predict": {"model": job["model"], "support": examples, "x": examples["x"][:2]}}
    if job["upsampler"]:
        patch = [{"support": examples, "query": examples}]
        requests["/upsample"] = {
            "upsampler": job["upsampler"],
            "tasks": patch,
            "count": 1,
            "seed": 0,
        }
    return [
        {"path": path, "request": request, "answer": ok(server.http.post(path, json=request))}
        for path, request in requests.items()
    ]


def train_halfway(store):
    lease = leases.claim(store, "worker", ["auto"])
    run = Run(Experiment.parse(lease.spec), readings.load(store, lease.data_file))
    phase = "folds" if run.spec.is_cross_validated else "training"
    pace.REPORT_SECONDS = helper.CHECKPOINT_SECONDS = 0  # So that even short fits are caught.
    for progress in run.train():
        if progress.phase == phase and progress.step:
            lease.save_checkpoint(store.files.put("checkpoint.safetensors", run.checkpoint()))
            return


def fill(stack, folder):
    """Finished jobs, cancelled ones with a checkpoint, and a comparison. Gives what to expect."""
    worker, server = stack.add_worker(), stack.serve("--no-worker")
    data, calls = upload_samples(server, stack.folder), []
    sizes = {"sine": {"episode": {"shots": 2, "queries": 2}}}
    specs = [overlay(BRIEF | sizes.get(name, {}) | {"data": data[name]}, own) for name, own in JOBS]
    jobs = [server.train(spec) for spec in specs]
    for (name, _), job in zip(JOBS, jobs, strict=True):
        calls += calls_to(server, job, EXAMPLES[name])
    variants = {kind: learner(kind) for kind in ("r2d2", "anil")}
    comparing = {"base": TINY | SMALL, "variants": variants, "seeds": [0]}
    comparison = ok(server.http.post("/comparisons", json=comparing), 202)["id"]
    verdict = wait_for(lambda: server.get(f"/comparisons/{comparison}")["result"], "it")["verdict"]
    tasks = server.http.get(f"/jobs/{jobs[0]['id']}/tasks?count=2", headers={"Accept": SAFETENSORS})
    (folder / TASK_FILE).write_bytes(tasks.content)
    worker.stop()
    unfinished = {}
    for index in UNFINISHED:
        id = server.submit(specs[index])
        train_halfway(Store.open(Settings(home=stack.home)))
        unfinished[server.cancel(id)["id"]] = jobs[index]["result"]["mean"]
    kinds = ("datasets", "jobs", "comparisons", "models", "upsamplers")
    return {
        "counts": {kind: len(server.get(f"/{kind}")["items"]) for kind in kinds},
        "calls": calls,
        "finished": {job["id"]: job["result"]["mean"] for job in jobs},
        "unfinished": unfinished,
        "verdicts": {comparison: verdict},
        "tasks": server.get(f"/jobs/{jobs[0]['id']}/tasks", count=2)["tasks"],
    }


def main(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        with Stack(Path(scratch)) as stack:
            expected = fill(stack, folder)
        shutil.copytree(stack.home / "files", folder / "files", ignore=lambda *_: ["ready"])
        with closing(sqlite3.connect(stack.home / "taskloom.db")) as database:
            (folder / "taskloom.sql").write_text("\n".join(database.iterdump()) + "\n")
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
    print(f"wrote {folder}")


if __name__ == "__main__":
    main(todays_folder())
