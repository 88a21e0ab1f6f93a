"""The broker is the one that our settings name, and is who it says it is."""

import subprocess

import pytest
import redis
from kombu.exceptions import OperationalError

from api_tests.processes import free_port, program
from api_tests.servers import Redis
from taskloom.store.queue import QUEUES, Broker
from taskloom.store.settings import Settings


def test_another_program_s_broker_is_left_alone(monkeypatch, tmp_path):
    with Redis(tmp_path, free_port()) as server:
        monkeypatch.setenv("CELERY_BROKER_URL", server.url.replace("/0", "/1"))
        Broker(Settings(home=tmp_path, broker_url=server.url)).top_up({"cpu": 2})
        with redis.from_url(server.url) as ours:
            assert ours.llen(QUEUES["cpu"].name) == 2


def test_rediss_checks_the_certificate(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = [program("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=a"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    plain, secure = free_port(), free_port()
    flags = ["--port", plain, "--tls-port", secure, "--tls-auth-clients", "no", "--save", ""]
    with Redis(tmp_path, plain, [*flags, "--tls-cert-file", certificate, "--tls-key-file", key]):
        url = f"rediss://127.0.0.1:{secure}/0"
        with pytest.raises(OperationalError, match="certificate verify failed"):
            Broker(Settings(home=tmp_path, broker_url=url)).check()
        Broker(Settings(home=tmp_path, broker_url=f"{url}?ssl_ca_certs={certificate}")).check()
