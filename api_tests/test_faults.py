"""After each fault, a job finishes exactly once, with the result of an undisturbed run."""

import signal
import sqlite3
import time
from contextlib import ExitStack, closing
from functools import cache

import pytest

from api_tests.compose import SECRETS, compose_up, new_secrets, render
from api_tests.processes import wait_for, wait_until_gone
from api_tests.stack import BRIEF, SINE, TINY, Stack, log_lines, ok, refused
from taskloom.core.run import Run
from taskloom.core.training.crew import HELPER
from taskloom.spec.experiment import Experiment

HASTY = {"TASKLOOM_LEASE_SECONDS": 3, "TASKLOOM_CHECKPOINT_SECONDS": 0.2}
JOB_SECONDS = 3


def sine_spec(steps):
    return SINE | {
        "train": SINE["train"] | {"steps": steps, "validate_every": 50, "patience": None}
    }


@cache
def long_job():
    """Long enough to be caught in the middle, however fast this machine is."""
    reports = Run(Experiment.parse(sine_spec(150))).train()
    marks = {each.step: time.thread_time() for each in reports if each.validation is not None}
    return sine_spec(round(JOB_SECONDS * 100 / (marks[150] - marks[50])))


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("embedded"), **HASTY) as stack:
        stack.add_worker()
        stack.add_worker()
        stack.serve("--no-worker")
        yield stack


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    with compose_up(tmp_path_factory.mktemp("full"), **HASTY) as stack:
        yield stack


@pytest.fixture(params=["embedded", "full"])
def cluster(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def undisturbed(embedded):
    gateway = settled(embedded)
    return outputs(gateway, gateway.train(long_job()))


@pytest.fixture
def survives(undisturbed):
    def check(cluster, id, *, resumed=True):
        gateway = cluster.gateways[-1].ready()
        job = gateway.ended(id)
        assert outputs(gateway, job) == undisturbed
        assert [event["state"] for event in gateway.events(id)].count("succeeded") == 1
        for kind in ("models", "upsamplers"):
            assert [item["job"] for item in gateway.get(f"/{kind}")["items"]].count(id) == 1
        if resumed:
            assert logged(cluster.workers, "job started", job_id=id, resumed=True)

    return check


def outputs(gateway, job):
    paths = (f"/{kind}s/{job[kind]}/file" for kind in ("model", "upsampler"))
    return job["result"], [gateway.http.get(path).content for path in paths]


def logged(processes, event, **facts):
    lines = (line for process in processes for line in log_lines(process))
    return [line for line in lines if line["event"] == event and facts.items() <= line.items()]


def settled(cluster):
    """The first gateway, once every process is up."""
    for process in (*cluster.gateways, *cluster.workers):
        if not process.running:
            process.start()
    for worker in cluster.workers:
        worker.wait_until(lambda w=worker: logged([w], "worker started", pid=w.pid), "a worker")
    for gateway in cluster.gateways:
        gateway.ready()
    return cluster.gateways[0]


def under_way(cluster):
    """A job that has a checkpoint, and the worker that is training it."""
    gateway = settled(cluster)
    id = gateway.submit(long_job())
    job = gateway.training(id, past_step=long_job()["train"]["steps"] // 6)
    [worker] = [
        w for w in cluster.workers if logged([w], "worker started", worker_id=job["worker"])
    ]
    return id, worker


def test_the_training_process_is_killed(cluster, survives):
    id, worker = under_way(cluster)
    worker.training_process().kill()
    survives(cluster, id)


def test_the_worker_is_killed(cluster, survives):
    id, worker = under_way(cluster)
    orphans = worker.descendants()
    worker.stop(signal.SIGKILL)
    survives(cluster, id)
    wait_until_gone(orphans)


def test_the_gateway_is_killed(cluster, survives):
    id, _ = under_way(cluster)
    cluster.gateways[0].kill_all()
    cluster.gateways[0].start()
    survives(cluster, id, resumed=False)


def test_everything_is_killed(cluster, survives):
    id, _ = under_way(cluster)
    for process in (*cluster.workers, *cluster.gateways):
        process.kill_all()
    settled(cluster)
    survives(cluster, id)


def test_a_terminated_worker_hands_its_job_over(cluster, survives):
    id, worker = under_way(cluster)
    assert worker.stop(signal.SIGTERM) == 0
    assert logged([worker], "job handed over", job_id=id)
    survives(cluster, id)


def test_a_worker_frozen_past_its_lease_changes_nothing_when_it_wakes(cluster, survives):
    id, worker = under_way(cluster)
    with ExitStack() as locks:
        # A process frozen in mid-write would keep SQLite's lock, and all others would wait for it.
        for path in cluster.home.glob("*.db"):
            locks.enter_context(closing(sqlite3.connect(path, timeout=60))).execute(
                "BEGIN EXCLUSIVE"
            )
        worker.signal_all(signal.SIGSTOP)
    try:
        cluster.gateways[0].wait_job(id, lambda job: job["attempts"] > 1)
    finally:
        worker.signal_all(signal.SIGCONT)
    survives(cluster, id)
    assert logged([worker], "job was cancelled or taken over", job_id=id)


def test_a_cancelled_job_stops_and_can_be_resumed(cluster, survives):
    id, worker = under_way(cluster)
    training, gateway = worker.training_process(), cluster.gateways[-1]
    assert gateway.cancel(id)["state"] == "cancelled"
    wait_until_gone([training])
    job = gateway.get(f"/jobs/{id}")
    assert job["state"] == "cancelled" and job["progress"]["step"] < job["progress"]["steps"]
    ok(gateway.http.post(f"/jobs/{id}/resume"))
    survives(cluster, id)


def test_a_worker_is_killed_amid_the_folds_and_leaves_no_helper(stack, other_assays_csv):
    """Two cores give the job a helper process, and the worker that takes over has none."""
    worker = stack.add_worker(OMP_NUM_THREADS=2, **HASTY)
    gateway = stack.serve("--no-worker", **HASTY)
    dataset = gateway.upload(other_assays_csv, task="assay", target="response")
    train = BRIEF["train"] | {"steps": 100, "folds": 2, "patience": None}
    spec = BRIEF | {"data": {"dataset": dataset["id"]}, "train": train}
    id = gateway.submit(spec)

    def has_a_fit(job):
        return (at := job["progress"]) and at["phase"] == "folds" and at["step"] > 0

    gateway.wait_job(id, has_a_fit)
    orphans = worker.descendants()
    assert any(HELPER[-1] in each.cmdline() for each in orphans)
    worker.stop(signal.SIGKILL)
    wait_until_gone(orphans)
    heir = stack.add_worker(**HASTY)
    resumed = outputs(gateway, gateway.ended(id))
    assert logged([heir], "job started", job_id=id, resumed=True)
    assert resumed == outputs(gateway, gateway.train(spec))


def test_redis_restarts_empty(full, survives):
    id, _ = under_way(full)
    full.redis.kill_all()
    gateway = full.gateways[0]
    assert "broker" in refused(gateway.http.get("/readyz"), 503)["detail"]
    accepted_meanwhile = gateway.submit(TINY)
    full.redis.start()
    survives(full, id, resumed=False)
    gateway.ended(accepted_meanwhile)
    gateway.train(TINY)


def test_postgresql_restarts(full, survives):
    id, _ = under_way(full)
    full.postgres.stop(signal.SIGQUIT)
    gateway = full.gateways[0]
    assert "database" in refused(gateway.http.get("/readyz"), 503)["detail"]
    response = gateway.http.post("/jobs", json=TINY)
    assert refused(response, 503) and response.headers["Retry-After"]
    wait_for(lambda: logged(full.workers, "could not renew the lease", job_id=id), "the outage")
    full.postgres.start()
    survives(full, id, resumed=False)


def test_a_comparison_on_uploaded_data_spreads_over_workers_that_share_no_disk(full, assays_csv):
    first, second = settled(full), full.gateways[1]
    bucket = full.storage.bucket()
    before = {item["path"] for item in bucket.list().collect()}
    dataset = first.upload(assays_csv)["id"]
    data = {"dataset": dataset, "task": "assay", "target": "response"}
    base = TINY | {"data": data, "train": TINY["train"] | {"steps": 200}}
    spec = {"base": base, "variants": {"ridge": {}, "maml": {"learner": {"kind": "maml"}}}}
    comparison = ok(second.http.post("/comparisons", json=spec), 202)
    jobs = [first.ended(id) for ids in comparison["jobs"].values() for id in ids]
    assert len({job["worker"] for job in jobs}) == 2
    assert first.get(f"/comparisons/{comparison['id']}")["result"]["differences"]["maml"]

    for path in (f"/datasets/{dataset}", *(f"/models/{job['model']}" for job in jobs)):
        second.delete(path)
    second.delete(f"/comparisons/{comparison['id']}")
    assert {item["path"] for item in bucket.list().collect()} <= before


@pytest.mark.parametrize("service", ["gateway", "worker", "postgres", "redis"])
def test_the_compose_file_s_health_checks_pass(full, service):
    settled(full)
    assert full.is_healthy(service)


@pytest.mark.parametrize("secret", SECRETS)
def test_the_compose_file_has_no_default_secret(secret):
    rendered = render(new_secrets() | {secret: ""})
    assert rendered.returncode and secret in rendered.stderr
