"""Input past a limit, and overload, are refused by a gateway whose memory is capped."""

import socket
import time
from contextlib import ExitStack
from itertools import repeat

import psutil
import pytest

from api_tests.processes import wait_for
from api_tests.stack import TINY, Stack, ok, refused

MIB = 2**20
LIMITS = {
    "TASKLOOM_MAX_UPLOAD_BYTES": "1MiB",
    "TASKLOOM_MAX_ROWS": 100,
    "TASKLOOM_MAX_QUEUED": 3,
    "TASKLOOM_INFERENCE_BACKLOG": 2,
}
JSON, YAML = ({"Content-Type": f"application/{kind}"} for kind in ("json", "yaml"))


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("limited"), **LIMITS) as stack:
        gateway = stack.serve("--no-worker")
        process = psutil.Process(gateway.pid)
        cap = process.memory_info().data + 512 * MIB
        process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
        yield gateway
        ok(gateway.http.get("/readyz"))


def half_sent(server, path, length, headers=""):
    """A connection on which a request's headers have been sent, and none of its body."""
    connection = socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=60)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n{headers}\r\n"
    connection.sendall(head.encode())
    return connection


@pytest.mark.parametrize(
    "path", ["/jobs", "/comparisons", "/upsample", "/predict", "/suggest", "/datasets"]
)
def test_a_declared_size_is_refused_before_the_body_is_sent(limited, path):
    with half_sent(limited, path, 10**12) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_an_undeclared_size_is_refused_once_it_is_passed(limited):
    response = limited.http.post("/upsample", content=repeat(b" " * MIB, 600), headers=JSON)
    assert f"{32 * MIB:,}" in refused(response, 413)["detail"]
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    refused(limited.http.post("/datasets", content=iter([head, b"1" * 3 * MIB]), headers=form), 413)


def test_a_table_past_the_row_limit(limited, assays_csv):
    response = limited.http.post("/datasets", files={"file": ("a.csv", assays_csv.read_bytes())})
    assert "100 rows" in refused(response, 413)["detail"]


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("path", "headers", "body"),
    [
        ("/upsample", JSON, "[" * 1_000_000),
        ("/jobs", JSON, '{"data":' * 10_000),
        ("/jobs", JSON, '{"data": {"dataset": "\\ud800"}}'),
        ("/jobs", JSON, "[]"),
        ("/jobs", JSON, ""),
        ("/jobs", YAML, "[" * 100_000),
        ("/jobs", YAML, 'data: {dataset: "\\ud800"}'),
        ("/jobs", YAML, "data: !!python/name:os.getcwd"),
        ("/comparisons", YAML, ALIASES),
    ],
    ids=range(9),
)
def test_a_body_that_is_too_deep_or_not_a_document(limited, path, headers, body):
    assert refused(limited.http.post(path, content=body, headers=headers), 422)["field"] == "body"


def test_a_full_queue_says_when_to_come_back(limited):
    ids = [limited.submit(TINY) for _ in range(3)]
    assert "no worker is running" in limited.get(f"/jobs/{ids[0]}")["waiting"]
    response = limited.http.post("/jobs", json=TINY)
    assert refused(response, 429) and response.headers["Retry-After"]
    limited.cancel(ids[0])
    limited.submit(TINY)
    refused(limited.http.post(f"/jobs/{ids[0]}/resume"), 429)


def test_overload_on_one_route_gets_429_and_spares_the_others(limited):
    def upsample():
        return limited.http.post("/upsample", json={"upsampler": "nope"})

    def hold_one_more_and_try():
        # One that arrives beside our own try may itself be turned away, and hold no place.
        held.enter_context(half_sent(limited, "/upsample", 100))
        return (answer := upsample()).status_code == 429 and answer

    with ExitStack() as held:
        response = wait_for(hold_one_more_and_try, "overload")
        assert refused(response, 429) and response.headers["Retry-After"]
        limited.get("/jobs")
    wait_for(lambda: upsample().status_code == 404, "room again")


def test_tiny_images_count_at_the_size_they_are_enlarged_to(server, image_job):
    support = {"x": [[[0]], [[255]]], "y": ["a", "b"]}
    request = {"model": image_job["model"], "support": support, "x": [[[0]]] * 100_000}
    assert refused(server.http.post("/predict", json=request), 413)["field"] == "x"


def test_count_is_limited_by_the_size_of_the_answer(server, sine_job):
    request = {"upsampler": sine_job["upsampler"], "count": 10_000, "shots": 500, "queries": 500}
    assert refused(server.http.post("/upsample", json=request), 422)["field"] == "count"


def test_silent_clients_lose_their_places_and_a_slow_one_finishes(stack, other_assays_csv):
    gateway = stack.serve("--no-worker", TASKLOOM_SILENCE_SECONDS=2)
    form = "Content-Type: multipart/form-data; boundary=b\r\n"
    with ExitStack() as held:
        silent = [held.enter_context(half_sent(gateway, "/datasets", 99, form)) for _ in range(20)]
        statuses = sorted(connection.recv(12)[-3:] for connection in silent)
        assert statuses[:16] == [b"408"] * 16
        assert gateway.upload(other_assays_csv)["id"]

    def slowly(body):
        for start in range(0, len(body), 6):
            time.sleep(0.5)
            yield body[start : start + 6]

    ok(
        gateway.http.post("/jobs", content=slowly(b'{"data": {"builtin": "sine"}}'), headers=JSON),
        202,
    )
