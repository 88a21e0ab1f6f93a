"""An installation written in any stored format still works, and gives the answers that it gave."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from api_tests.stack import Stack, log_lines, ok
from taskloom.spec import wire
from tests.store.write_formats import FORMATS, TASK_FILE, todays_folder


def test_today_s_formats_have_a_fixture():
    assert todays_folder().is_dir(), "run: python -m tests.store.write_formats"


@pytest.fixture(scope="module", params=sorted(FORMATS.glob("*")), ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture(scope="module")
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture(scope="module")
def server(folder, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stored")) as stack:
        shutil.copytree(folder / "files", stack.home / "files")
        with closing(sqlite3.connect(stack.home / "taskloom.db")) as database:
            database.executescript((folder / "taskloom.sql").read_text())
        yield stack.serve()


def assert_holds(found, stored):
    """Later versions may add keys, and fill those that were null. Pixels may round either way."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(found[key], value)
    elif isinstance(stored, list):
        for own, value in zip(found, stored, strict=True):
            assert_holds(own, value)
    elif isinstance(stored, float):
        assert found == pytest.approx(stored, rel=1e-3, abs=1e-3)
    elif stored is not None:
        assert found == stored or (found > 20 and abs(found - stored) == 1)


def test_everything_is_listed(server, expected):
    for kind, count in expected["counts"].items():
        assert len(server.get(f"/{kind}")["items"]) == count
    for id, mean in expected["finished"].items():
        assert server.get(f"/jobs/{id}")["result"]["mean"] == mean
    for id, verdict in expected["verdicts"].items():
        assert server.get(f"/comparisons/{id}")["result"]["verdict"] == verdict
        assert server.http.get(f"/comparisons/{id}/plots/differences").is_success


def test_models_and_up_samplers_give_the_same_answers(server, expected):
    for call in expected["calls"]:
        assert_holds(ok(server.http.post(call["path"], json=call["request"])), call["answer"])


def test_the_task_file_holds_the_tasks_that_its_job_still_gives(server, expected, folder):
    tasks, _ = wire.from_safetensors((folder / TASK_FILE).read_bytes())
    np.testing.assert_allclose(tasks.query_y, [task["query"]["y"] for task in expected["tasks"]])
    first = next(iter(expected["finished"]))
    assert_holds(server.get(f"/jobs/{first}/tasks", count=2)["tasks"], expected["tasks"])


# Another processor rounds differently, and training magnifies that.
SAME_SCORE = {"rel": 0.03}


def test_checkpoints_resume(server, expected):
    for id, mean in expected["unfinished"].items():
        ok(server.http.post(f"/jobs/{id}/resume"))
        assert server.ended(id)["result"]["mean"] == pytest.approx(mean, **SAME_SCORE)
        assert any(line.get("resumed") and line["job_id"] == id for line in log_lines(server))


def test_each_stored_spec_scores_as_it_did(server, expected):
    for id, mean in expected["finished"].items():
        again = server.train(server.get(f"/jobs/{id}")["spec"])
        assert again["result"]["mean"] == pytest.approx(mean, **SAME_SCORE)
