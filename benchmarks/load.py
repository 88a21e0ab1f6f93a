"""The service's latency, and a bounded load run, against a `taskloom serve` of its own on loopback.

python -m benchmarks.load [latency] [load]
"""

import http.client
import json
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from api_tests.stack import ENDLESS, TINY, Stack, log_lines
from taskloom.spec.resources import SAFETENSORS
from taskloom.spec.wire import from_safetensors, to_safetensors

TENSORS = {"Content-Type": SAFETENSORS, "Accept": SAFETENSORS}
SINE = {"data": {"builtin": "sine", "tasks": 12}, "learner": {"kind": "r2d2"}}
PATCH, COUNT = 16, 512
CALLS = 1000
CLIENTS, JOBS, LONGEST_SECONDS = 32, 200, 900
PAUSE_SECONDS = 0.25


def upsample_body(server):
    job = server.train(SINE | {"train": {"steps": 100}, "evaluate": {"episodes": 20}})
    real = server.http.get(f"/jobs/{job['id']}/tasks", params={"count": PATCH}, headers=TENSORS)
    fields = {"upsampler": job["upsampler"], "count": COUNT, "seed": 0}
    return to_safetensors(from_safetensors(real.content)[0], fields)


def bare_client(server):
    """The standard library's client adds almost nothing, so it shows the server's own time."""
    connection = http.client.HTTPConnection("127.0.0.1", server.http.base_url.port, timeout=60)

    def call(method, path, body=None):
        connection.request(method, path, body, TENSORS)
        response = connection.getresponse()
        return response.status, response.read()

    return call


def sdk_client(server):
    def call(method, path, body=None):
        response = server.http.request(method, path, content=body, headers=TENSORS)
        return response.status_code, response.content

    return call


def milliseconds(call, *request):
    times = []
    for _ in range(CALLS + 50):
        started = time.perf_counter()
        status, _ = call(*request)
        times.append(1000 * (time.perf_counter() - started))
        assert status == 200
    return np.percentile(times[50:], [50, 99])


def seconds_to_first_step(server):
    started = time.perf_counter()
    id = server.submit(SINE)
    server.wait_job(id, lambda job: job["progress"] and job["progress"]["step"])
    seconds = time.perf_counter() - started
    server.cancel(id)
    return seconds


def latency(server, body):
    print(f"/upsample: a patch of {PATCH} sine tasks in, {COUNT} out, as safetensors")
    for name, client in {"httpx2, as in the SDK": sdk_client, "http.client": bare_client}.items():
        health, _ = milliseconds(client(server), "GET", "/healthz")
        median, _ = milliseconds(client(server), "POST", "/upsample", body)
        print(
            f"  {name}: median {median:.2f} ms, {median / health:.1f}x /healthz ({health:.2f} ms)"
        )
    job = server.training(server.submit(ENDLESS))
    median, p99 = milliseconds(sdk_client(server), "POST", "/upsample", body)
    server.cancel(job["id"])
    print(f"  while a job trains: median {median:.2f} ms, p99 {p99:.2f} ms")
    waits = [seconds_to_first_step(server) for _ in range(5)]
    print(f"submit to first step: median {np.median(waits):.1f} s, longest {max(waits):.1f} s")


def load(server, body):
    expected = from_safetensors(bare_client(server)("POST", "/upsample", body)[1])[0].query_y
    done, deadline = threading.Event(), time.monotonic() + LONGEST_SECONDS

    def client(_):
        call, answers = bare_client(server), Counter()
        while not done.wait(PAUSE_SECONDS) and time.monotonic() < deadline:
            status, content = call("POST", "/upsample", body)
            wrong = status == 200 and (from_safetensors(content)[0].query_y != expected).any()
            answers["wrong" if wrong else status] += 1
        return answers

    def unfinished():
        return any(server.get("/jobs", state=s, limit=1)["items"] for s in ("queued", "running"))

    [worker] = (line["pid"] for line in log_lines(server) if line["event"] == "worker started")
    memory, started = [], time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = pool.map(client, range(CLIENTS))
        try:
            ids = [server.submit(TINY | {"seed": seed}) for seed in range(JOBS)]
            while unfinished() and time.monotonic() < deadline:
                memory.append(
                    [psutil.Process(p).memory_info().rss >> 20 for p in (server.pid, worker)]
                )
                time.sleep(1)
        finally:
            done.set()
    answers = sum(clients, Counter())
    jobs = Counter(
        (job["state"], job["attempts"]) for job in (server.get(f"/jobs/{i}") for i in ids)
    )

    print(f"{CLIENTS} clients and {JOBS} queued jobs, {time.monotonic() - started:.0f} s")
    print(f"  /upsample answers by status: {json.dumps(answers)}")
    print(f"  jobs by state and attempts: {dict(jobs)}")
    quarters = np.array([part.max(0) for part in np.array_split(np.array(memory), 4)]).T
    for name, peaks in zip(("gateway", "worker"), quarters, strict=True):
        print(f"  {name}: peak MiB in each quarter of the run {peaks.tolist()}")
    assert set(answers) == {200} and jobs == {("succeeded", 1): JOBS}


def main(parts):
    # An empty value leaves a setting at its default.
    defaults = {"TASKLOOM_NICE": "", "OMP_NUM_THREADS": psutil.cpu_count()}
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), **defaults) as stack:
        server = stack.serve()
        body = upsample_body(server)
        for part in (latency, load):
            if not parts or part.__name__ in parts:
                part(server, body)


if __name__ == "__main__":
    main(sys.argv[1:])
