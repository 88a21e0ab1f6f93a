"""Runs the gateway, and optionally a worker beside it."""

import ipaddress
import signal
import socket
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

import structlog
lazy import uvicorn

from taskloom.service.local_worker import LocalWorker
from taskloom.store.errors import SetupError
from taskloom.store.logs import configure_logs
from taskloom.store.settings import Settings
lazy from taskloom.service.app import create_app
lazy from taskloom.service.gateway import Gateway
lazy from taskloom.store.store import Store

log = structlog.get_logger()
SHUTDOWN_SECONDS = 10


def serve(
    host: str = "127.0.0.1", port: int = 8000, home: Path | None = None, with_worker: bool = True
) -> None:
    """Serve until SIGTERM or Ctrl-C. Other settings come from `TASKLOOM_*` variables."""
    settings = Settings.load(home)
    configure_logs(settings.log_level)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port, settings))
        refused = threading.Event()
        if with_worker:
            refused = stack.enter_context(LocalWorker(settings.folder())).refused
        _run_gateway(settings, listener, refused)
    if refused.is_set():
        raise SetupError("the worker cannot start; the log says why")


def _run_gateway(settings: Settings, listener: socket.socket, stop: threading.Event) -> None:
    # Uploads spool to nameless temporary files, which belong on the disk that was meant for data.
    tempfile.tempdir = str(settings.folder("spool"))
    app = create_app()
    server = uvicorn.Server(
        uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
    )
    app.state.gateway = gateway = Gateway(Store.open(settings), lambda: server.should_exit)
    gateway.sweeper.start()
    # Once it has stopped, uvicorn raises the signal again, which would leave the worker running.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, server.handle_exit)

    def stop_when_told() -> None:
        stop.wait()
        server.should_exit = True

    threading.Thread(target=stop_when_told, daemon=True).start()
    host, port = listener.getsockname()[:2]
    log.info("gateway started", url=f"http://{f'[{host}]' if ':' in host else host}:{port}")
    server.run([listener])
    gateway.sweeper.stop()


def _listen(host: str, port: int, settings: Settings) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        _require_keys(settings, ipaddress.ip_address(address[0]).is_loopback)
        return socket.create_server(address, family=family)
    except (OSError, OverflowError) as error:
        raise SetupError(f"cannot listen on {host} port {port}: {error}") from None


def _require_keys(settings: Settings, on_loopback: bool) -> None:
    if settings.api_key and settings.api_key == settings.serve_key:
        raise SetupError("must differ from TASKLOOM_API_KEY", "TASKLOOM_SERVE_KEY")
    reasons = {
        "to listen beyond loopback": not on_loopback,
        "beside TASKLOOM_SERVE_KEY": settings.serve_key,
        "to answer to TASKLOOM_ALLOWED_HOSTS": settings.allowed_hosts,
    }
    for reason, holds in reasons.items():
        if holds and not settings.api_key:
            remedy = "make one with `openssl rand -hex 32`"
            raise SetupError(f"a key is needed {reason}; {remedy}", "TASKLOOM_API_KEY")
