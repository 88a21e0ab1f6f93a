"""Keys, and the checks on Host and Origin."""

import socket

import pytest

from api_tests.processes import Process
from api_tests.stack import QUICK, SINE, TASKLOOM, Stack, ok, refused

KEYS = {"TASKLOOM_API_KEY": "full-key-7f3a9c", "TASKLOOM_SERVE_KEY": "serve-key-1b8e2d"}
OPEN = ("/", "/healthz", "/readyz")


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    env = KEYS | {"TASKLOOM_ALLOWED_HOSTS": "loom.example", "TASKLOOM_LOG_LEVEL": "debug"}
    with Stack(tmp_path_factory.mktemp("keyed"), **env) as stack:
        yield stack.serve()


def operations(server):
    for path, methods in server.get("/openapi.json")["paths"].items():
        for method in methods:
            if path not in OPEN:
                yield method.upper(), path


@pytest.mark.parametrize("key", [None, "wrong", KEYS["TASKLOOM_API_KEY"][:-1]])
def test_every_route_but_health_needs_the_key(keyed, key):
    stranger = keyed.client(key)
    for method, path in operations(keyed):
        response = stranger.request(method, path)
        assert refused(response, 401) and response.headers["WWW-Authenticate"] == "Bearer"
    ok(stranger.get("/healthz"))
    ok(stranger.get("/readyz"))


def test_the_serve_key_only_upsamples_and_predicts(keyed):
    serving, job = keyed.client(KEYS["TASKLOOM_SERVE_KEY"]), keyed.train(SINE)
    ok(serving.post("/upsample", json={"upsampler": job["upsampler"]}))
    support = {"x": [[0], [1]], "y": [0, 1]}
    ok(serving.post("/predict", json={"model": job["model"], "support": support, "x": [[2]]}))
    for method, path in operations(keyed):
        if path not in ("/upsample", "/predict", "/suggest"):
            refused(serving.request(method, path), 403)


def test_the_serve_key_gets_nothing_from_an_upsampler_that_holds_examples(keyed, photos_zip):
    spec = QUICK | {
        "data": {"dataset": keyed.upload(photos_zip, image_size=16)["id"]},
        "episode": {"ways": 2, "shots": 1, "queries": 1},
        "learner": None,
        "augment": {"kind": "tu", "upsampler": "residual", "warmup": 2},
        "train": {"steps": 2, "batch": 2},
    }
    job = keyed.train(spec)
    assert keyed.get(f"/upsamplers/{job['upsampler']}")["info"]["holds_examples"]
    patch = keyed.get(f"/jobs/{job['id']}/tasks", count=1)["tasks"]
    request = {"upsampler": job["upsampler"], "tasks": patch, "count": 1}
    ok(keyed.http.post("/upsample", json=request))
    response = keyed.client(KEYS["TASKLOOM_SERVE_KEY"]).post("/upsample", json=request)
    assert refused(response, 403)["field"] == "upsampler"


def test_keys_are_never_logged(keyed):
    for key in KEYS.values():
        for client in (keyed.client(key), keyed.client(None), keyed.client(key + "x")):
            client.get("/jobs", params={"key": key})
            client.get(f"/jobs/{key}")
    written = keyed.log.read_text() + keyed.http.get("/metrics").text
    assert "/jobs/{id}" in written and not any(key in written for key in KEYS.values())


@pytest.mark.parametrize(
    ("arguments", "env"),
    [
        (["--host", "0.0.0.0"], {}),
        ([], {"TASKLOOM_SERVE_KEY": "alone"}),
        ([], {"TASKLOOM_ALLOWED_HOSTS": "loom.example"}),
    ],
)
def test_it_refuses_to_start_open_to_others_without_a_key(tmp_path, arguments, env):
    # The port is taken, so that even a gateway that failed to refuse could not listen.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [TASKLOOM, "serve", "--port", taken.getsockname()[1], "--home", tmp_path]
        process = Process([*command, *arguments], tmp_path / "log", env)
        assert process.wait() != 0
    assert "TASKLOOM_API_KEY" in (said := process.log.read_text()) and "Traceback" not in said


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example", "Origin": "http://127.0.0.1.rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_another_site_s_page_cannot_drive_a_local_server(server, headers):
    refused(server.http.get("/jobs", headers=headers), 403)
    refused(server.http.post("/jobs", json=SINE, headers=headers), 403)


def test_its_own_page_can(server, keyed):
    ok(server.http.get("/jobs", headers={"Origin": server.url, "Sec-Fetch-Site": "same-origin"}))
    ok(server.http.get("/jobs", headers={"Host": "localhost:8000"}))
    ok(keyed.http.get("/jobs", headers={"Host": "gateway", "Origin": "https://loom.example"}))
    refused(keyed.http.get("/jobs", headers={"Origin": "https://other.example"}), 403)
