import json
import subprocess
from pathlib import Path

import pytest

from api_tests.stack import SINE, TASKLOOM, Stack, ok

FILE = Path(__file__).parents[1] / "openapi" / "openapi.json"
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory, assays_csv):
    """A gateway with one of each resource, and no worker to run what the fuzzer submits."""
    with Stack(tmp_path_factory.mktemp("stocked")) as stack:
        worker, gateway = stack.add_worker(), stack.serve("--no-worker")
        job = gateway.train(SINE)
        worker.kill_all()
        gateway.upload(assays_csv, task="assay", target="response")
        yield gateway, job


def test_the_file_is_what_the_gateway_serves(server):
    remedy = "run: python -m taskloom.service > openapi/openapi.json"
    assert json.loads(FILE.read_text()) == server.get("/openapi.json"), remedy


def test_every_example_works(stocked):
    gateway, job = stocked
    paths = json.loads(FILE.read_text())["paths"]
    for path, status in {
        "/jobs": 202,
        "/comparisons": 202,
        "/upsample": 200,
        "/predict": 200,
        "/suggest": 200,
    }.items():
        example = paths[path]["post"]["requestBody"]["content"]["application/json"]["example"]
        example |= {kind: job[kind] for kind in ("model", "upsampler") if kind in example}
        ok(gateway.http.post(path, json=example), status)


def test_schemathesis_finds_no_server_error_and_no_mismatch(stocked, tmp_path):
    gateway, job = stocked
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n"body.upsampler" = "{job["upsampler"]}"\n"body.model" = "{job["model"]}"\n'
    )
    command = [TASKLOOM.with_name("schemathesis"), "run", FILE, "--url", gateway.url]
    command += ["--checks", ",".join(CHECKS), "--phases", "examples,fuzzing"]
    command += ["--seed", "0", "--max-examples", "15", "--generation-database", "none"]
    # A queued job's stream never ends.
    command += ["--exclude-operation-id", "follow_job", "--suppress-health-check", "all"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
