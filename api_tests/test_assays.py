"""Molecules, active or inactive, from an upload to what to measure next."""

import csv
import io
import json

import numpy as np
import pytest

from api_tests.stack import TINY, ok, refused
from api_tests.test_cli import taskloom  # noqa: F401
from api_tests.test_examples import example, scratch  # noqa: F401
from taskloom.core.model import Model
from taskloom.core.upsampler import Upsampler
from taskloom.sdk import Client
from tests.assays import OUTCOME, SMILES, potency, write_molecules, write_table

BRIEF = {
    "learner": {"kind": "deep_kernel"},
    "train": {"steps": 60, "validate_every": 30},
    "evaluate": {"episodes": 10},
}
IS_ACTIVE = potency(99) > np.quantile(potency(99), 0.75)
SUPPORT = SMILES[::7], np.where(IS_ACTIVE[::7], "active", "inactive").tolist()


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as own:
        yield own


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_molecules(tmp_path_factory.mktemp("molecules") / "assays.csv")


@pytest.fixture(scope="module")
def job(client, table):
    return client.submit(BRIEF | {"data": {"path": table, **OUTCOME}}).wait(timeout=200)


def test_every_way_in_suggests_the_same_actives(server, client, job, taskloom, tmp_path):  # noqa: F811
    support = {"x": SUPPORT[0], "y": SUPPORT[1]}
    request = {"model": job.model, "support": support, "x": SMILES, "count": 8}
    rows = ok(server.http.post("/suggest", json=request))["rows"]
    assert job.result.metric == "auroc" and IS_ACTIVE[rows].mean() >= 0.5
    assert not set(rows) & set(range(0, 120, 7))
    assert client.suggest(job.model, *SUPPORT, SMILES, count=8).rows == rows
    file = client.models.get(job.model).download(tmp_path / "model.safetensors")
    assert Model.load(file).suggest(*SUPPORT, SMILES, count=8).rows == rows

    write_table(tmp_path / "known.csv", ["smiles", "outcome"], zip(*SUPPORT, strict=True))
    write_table(tmp_path / "library.csv", ["id", "SMILES"], enumerate(SMILES))
    printed = taskloom(f"suggest {job.model} known.csv library.csv --count 8")
    assert list(csv.reader(io.StringIO(printed)))[1:] == [[str(r + 2), SMILES[r]] for r in rows]
    assert "p(active)" in taskloom(f"predict {file} known.csv library.csv")


def test_a_bad_candidate_is_named_by_its_row(server, job):
    request = {"model": job.model, "support": {"x": [], "y": []}, "x": [*SMILES * 40, "C1CC"]}
    problem = refused(server.http.post("/suggest", json=request), 422)
    assert problem["field"] == "x" and "row 4801, column 'smiles'" in problem["detail"]
    assert refused(server.http.post("/suggest", json=request | {"count": 385}), 413)


def test_numbers_are_suggested_from_tensors(client, sine_job):
    x, model = np.linspace(-5, 5, 50)[:, None], client.models.get(sine_job["model"])
    y = 3 * np.sin(x[:, 0])
    rows = model.suggest(x[::7], y[::7], x, goal="minimize").rows
    assert rows == model.suggest(x[::7].tolist(), y[::7], x.tolist(), goal="minimize").rows
    assert y[rows] < 0


def test_generated_tasks_hold_the_smiles_of_the_patch(server, client, job, tmp_path):
    patch = job.tasks(count=2)
    tasks = client.upsample(job.upsampler, patch, count=5, seed=1)
    assert set(tasks.query_x.flat) <= {*patch.support_x.flat, *patch.query_x.flat} <= set(SMILES)
    assert set(tasks.query_y.flat) == {"active", "inactive"}
    given = server.get(f"/jobs/{job.id}/tasks", count=2)["tasks"]
    request = {"upsampler": job.upsampler, "tasks": given, "count": 5, "seed": 1}
    first = ok(server.http.post("/upsample", json=request))["tasks"][0]["query"]
    assert first == {"x": tasks.query_x[0].tolist(), "y": tasks.query_y[0].tolist()}
    file = client.upsamplers.get(job.upsampler).download(tmp_path / "upsampler")
    assert np.array_equal(Upsampler.load(file).upsample(patch, 5, 1).query_x, tasks.query_x)


def test_a_job_starts_from_a_stored_model(server, client, job, table):
    spec = BRIEF | {"data": job.spec.data.given(), "augment": {"kind": "none"}}
    again = client.submit(spec | {"train": {"init": job.model, "steps": 1}}).wait(timeout=200)
    assert again.result.curve[0].validation == pytest.approx(job.result.validation, abs=1e-3)
    for init, status, reason in (
        (job.model, 422, "is for shared_labels"),
        ("model_0", 404, "model_0"),
        (str(table), 422, "opens no paths"),
    ):
        problem = refused(server.http.post("/jobs", json=TINY | {"train": {"init": init}}), status)
        assert problem["field"] == "train.init" and reason in problem["detail"]


def test_only_a_listed_encoder_reads_text(server, table):
    data = {"dataset": server.upload(table, **OUTCOME)["id"], "types": {"smiles": "text"}}
    response = server.http.post("/jobs", json={"data": data | {"encoder": "someone/else"}})
    assert refused(response, 422)["field"] == "data.encoder"


def test_the_example_ranks_compounds(example, table, tmp_path):  # noqa: F811
    (tmp_path / "assays.csv").write_text(table.read_text().replace("outcome", "active"))
    known = dict(zip(*SUPPORT, strict=True))
    write_table(tmp_path / "new.csv", ["smiles", "active"], [(s, known.get(s)) for s in SMILES])
    printed = example("molecules.py", "assays.csv", "new.csv", "--spec", json.dumps(BRIEF))
    ranked = [SMILES.index(line.split()[1]) for line in printed.splitlines()[1:]]
    assert len(ranked) == 10 and IS_ACTIVE[ranked].mean() >= 0.5
