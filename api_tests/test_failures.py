"""Jobs that cannot finish say why and block no other; `taskloom serve` looks after its worker."""

import resource
import signal

import psutil
import pytest

from api_tests.processes import free_port, wait_for, wait_until_gone
from api_tests.stack import ENDLESS, TASKLOOM, TINY, Stack, log_lines

LIMITS = {
    "TASKLOOM_MAX_CRASHES": 2,
    "TASKLOOM_LEASE_SECONDS": 5,
    "TASKLOOM_JOB_MEMORY_BYTES": "1GiB",
    "TASKLOOM_MAX_MODEL_BYTES": "1MB",
}


def wide(hidden):
    return TINY | {"backbone": {"kind": "mlp", "hidden": hidden}}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("failures"), **LIMITS) as stack:
        yield stack.serve()


def worker_of(server):
    return psutil.Process([line["pid"] for line in log_lines(server) if "pid" in line][-1])


def fails_alone(server, id):
    error = server.ended(id, "failed")["error"]
    server.train(TINY)
    return error


def test_a_job_that_keeps_crashing(served):
    id, killed = served.submit(ENDLESS), []
    served.training(id)
    for _ in range(2):
        killed.append(wait_for(lambda: served.training_process(but=killed), "the next attempt"))
        killed[-1].kill()
    error = fails_alone(served, id)
    assert error["kind"] == "crashed" and "killed" in error["message"]


def test_a_job_that_runs_out_of_memory(served):
    error = fails_alone(served, served.submit(wide([2048] * 4) | {"learner": {"kind": "meta_sgd"}}))
    assert error["kind"] == "memory" and "train.batch" in error["message"]


def test_a_model_past_the_size_limit(served):
    error = fails_alone(served, served.submit(wide([512, 512, 8])))
    assert error["field"] == "backbone" and "1,000,000" in error["message"]


def test_a_job_that_fills_the_disk_can_be_resumed_once_there_is_room(served):
    served.train(TINY)
    before, worker = served.stored_files(), worker_of(served)
    # The system then refuses the worker's larger writes, as a nearly full disk does.
    worker.rlimit(psutil.RLIMIT_FSIZE, (700_000, resource.RLIM_INFINITY))
    id = served.submit(wide([450, 450, 8]))
    assert served.ended(id, "failed")["error"]["kind"] == "disk"
    assert served.stored_files() == before
    served.train(TINY)
    worker.rlimit(psutil.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    served.http.post(f"/jobs/{id}/resume")
    served.ended(id)


def test_serve_replaces_a_dead_worker(served):
    served.train(TINY)
    worker_of(served).kill()
    served.train(TINY)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_worker_hands_over_and_ends_with_serve(served, number):
    id = served.submit(ENDLESS)
    served.training(id)
    processes = served.descendants()
    assert served.stop(number) == (0 if number == signal.SIGTERM else -number)
    wait_until_gone(processes)
    assert log_lines(served)[-1].items() >= {"event": "job handed over", "job_id": id}.items()
    served.start()
    served.ready().cancel(id)


def test_serve_stops_if_its_worker_can_never_start(stack):
    port, env = free_port(), {"TASKLOOM_DEVICE": "cuda", "CUDA_VISIBLE_DEVICES": ""}
    gateway = stack.add_gateway([TASKLOOM, "serve", "--port", port], port, env)
    assert gateway.wait() == 1
    log = gateway.log.read_text()
    assert log.count("TASKLOOM_DEVICE") == 1 and "Traceback" not in log
