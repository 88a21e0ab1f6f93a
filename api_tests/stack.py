"""Gateways and workers, started with the `taskloom` command and driven over plain HTTP."""

import json
import sys
from pathlib import Path

import httpx2

from api_tests.processes import PATIENCE_SECONDS, Process, free_port, wait_for

TASKLOOM = Path(sys.executable).with_name("taskloom")
# At the default priority, training would starve beside other tests.
TEST_ENV = {"TASKLOOM_NICE": 0, "OMP_NUM_THREADS": 1}
BRIEF = {
    "augment": {"kind": "atu", "warmup": 20},
    "train": {"steps": 40, "validate_every": 20, "compile": "never"},
    "evaluate": {"episodes": 20},
}
"""With the default learner, which on a table makes a dozen fits."""
QUICK = BRIEF | {"learner": {"kind": "r2d2"}}
SINE = QUICK | {
    "data": {"builtin": "sine", "split": {"train": 9, "validation": 3}},
    "regularizers": [{"kind": "cm"}],
}
TINY = SINE | {"augment": {"kind": "none"}, "regularizers": []}
ENDLESS = TINY | {"train": {"steps": 10_000_000, "patience": None, "compile": "never"}}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status):
    """The problem document of a response that must have this status."""
    problem = ok(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert problem["status"] == status
    return problem


class Gateway(Process):
    def __init__(self, command, log, env, port):
        super().__init__(command, log, env)
        self.url = f"http://127.0.0.1:{port}"
        key = self.env.get("TASKLOOM_API_KEY")
        self.http = self.client(key)

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx2.Client(
            base_url=self.url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False
        )

    def ready(self):
        self.wait_until(lambda: self.http.get("/readyz").is_success, "the gateway")
        return self

    def get(self, path, **params):
        return ok(self.http.get(path, params=params))

    def delete(self, path):
        assert self.http.delete(path).status_code == 204
        refused(self.http.get(path), 404)

    def stored_files(self):
        return set(Path(self.env["TASKLOOM_HOME"], "files").glob("*/*"))

    def upload(self, path, **roles):
        with path.open("rb") as file:
            return ok(self.http.post("/datasets", files={"file": file}, data=roles), 201)

    def submit(self, spec):
        return ok(self.http.post("/jobs", json=spec), 202)["id"]

    def cancel(self, id):
        return ok(self.http.post(f"/jobs/{id}/cancel"))

    def wait_job(self, id, condition):
        def matching():
            response = self.http.get(f"/jobs/{id}")
            if response.status_code == 503:
                return None
            job = ok(response)
            assert condition(job) or job["state"] in ("queued", "running"), job["error"]
            return job if condition(job) else None

        return wait_for(matching, f"job {id}")

    def ended(self, id, state="succeeded"):
        return self.wait_job(id, lambda job: job["state"] == state)

    def training(self, id, past_step=0):
        def is_training(job):
            progress = job["state"] == "running" and job["progress"]
            return progress and progress["phase"] == "training" and progress["step"] > past_step

        return self.wait_job(id, is_training)

    def train(self, spec):
        return self.ended(self.submit(spec))

    def events(self, id, **headers):
        lines = self.http.get(f"/jobs/{id}/events", headers=headers).text.splitlines()
        return [json.loads(line[5:]) for line in lines if line.startswith("data:")]


class Stack:
    """The processes of one installation. Leaving the `with` block kills them all."""

    def __init__(self, folder, **env):
        self.folder = folder
        self.home = folder / "home"
        self.env = TEST_ENV | {"TASKLOOM_HOME": self.home} | env
        self.gateways, self.workers = [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (*self.gateways, *self.workers):
            process.kill_all()

    def serve(self, *flags, **env):
        """`taskloom serve`: a gateway and, unless `--no-worker` is given, a worker."""
        port = free_port()
        return self.add_gateway([TASKLOOM, "serve", "--port", port, *flags], port, env).ready()

    def add_gateway(self, command, port, env):
        log = self.folder / f"gateway-{len(self.gateways)}.log"
        self.gateways.append(Gateway(command, log, self.env | env, port))
        return self.gateways[-1]

    def add_worker(self, command=(TASKLOOM, "worker"), **env):
        log = self.folder / f"worker-{len(self.workers)}.log"
        self.workers.append(Process(command, log, self.env | env))
        return self.workers[-1]


def log_lines(process):
    return [json.loads(line) for line in process.log.read_text().splitlines() if line[:1] == "{"]
