"""The Celery queues. A message names no job: it only wakes a worker, which claims a row."""

import os
import ssl
from collections.abc import Mapping
from typing import Any

from celery import Celery
from kombu import Connection, Exchange, Queue
from sqlalchemy import NullPool

from taskloom.store.settings import Settings

WAKE = "taskloom.wake"
# A job's queue is its `train.device`.
QUEUES = {
    device: Queue(f"taskloom.{device}", Exchange("taskloom"), routing_key=device)
    for device in ("auto", "cpu", "cuda")
}


class Broker:
    def __init__(self, settings: Settings) -> None:
        # Celery lets these override its arguments, but they are meant for another program.
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]
        self.is_embedded = settings.broker_url is None
        options: dict[str, Any]
        if settings.broker_url:
            url = settings.broker_url.get_secret_value()
            options = {"socket_timeout": 5, "socket_connect_timeout": 5}
        else:
            url = f"sqla+sqlite:///{settings.folder() / 'broker.db'}"
            options = {"poolclass": NullPool}
        self.app = Celery("taskloom", broker=url, set_as_current=False)
        self.app.conf.update(
            broker_transport_options=options,
            # kombu's default is not to check the certificate.
            broker_use_ssl=url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            task_queues=list(QUEUES.values()),
            task_default_queue=QUEUES["auto"].name,
            task_ignore_result=True,
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=1,
        )

    def top_up(self, waiting: Mapping[str, int]) -> None:
        """Leave each queue with at least as many messages as it has waiting jobs."""
        with self._connect() as connection:
            for device, jobs in waiting.items():
                queue = QUEUES[device]
                for _ in range(jobs - queue(connection).queue_declare().message_count):
                    self.app.send_task(WAKE, queue=queue, connection=connection, retry=False)

    def check(self) -> None:
        """Raise unless the broker answers. This also creates the queues."""
        self.top_up(dict.fromkeys(QUEUES, 0))

    def _connect(self) -> Connection:
        return self.app.connection_for_write().ensure_connection(max_retries=0)
