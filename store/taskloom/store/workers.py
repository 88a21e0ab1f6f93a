"""Which workers exist, and when each was last heard from."""

import socket
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from taskloom.spec.errors import ConflictError
from taskloom.spec.resources import Page, WorkerResource
from taskloom.store import rows
from taskloom.store.database import Now
from taskloom.store.store import Store
from taskloom.store.tables import jobs, workers

FORGOTTEN_SECONDS = 24 * 3600


def heartbeat(store: Store, id: str, device: str, queues: Sequence[str]) -> None:
    with store.db.write() as connection:
        if connection.execute(update(workers).filter_by(id=id).values(heartbeat_at=Now())).rowcount:
            return
        about = {"host": socket.gethostname(), "device": device, "queues": queues}
        connection.execute(
            insert(workers).values(id=id, created_at=Now(), heartbeat_at=Now(), **about)
        )
        connection.execute(
            delete(workers).where(workers.c.heartbeat_at < Now() - FORGOTTEN_SECONDS)
        )


def leave(store: Store, id: str) -> None:
    with store.db.write() as connection:
        connection.execute(delete(workers).filter_by(id=id))


def remove(store: Store, id: str) -> None:
    if get(store, id).alive:
        raise ConflictError("this worker is running; stop its process instead", "id")
    leave(store, id)


def get(store: Store, id: str) -> WorkerResource:
    return WorkerResource.model_validate(rows.find(store.db, workers, _described(store), id))


def page(store: Store, limit: int, after: str | None) -> Page[WorkerResource]:
    found, last = rows.page(store.db, workers, _described(store), limit, after)
    return Page(items=[WorkerResource.model_validate(row) for row in found], next=last)


def live(store: Store, column: str) -> list[Any]:
    """That column, for each worker that is alive."""
    return [row[column] for row in store.db.read(select(workers).where(_alive(store)))]


def has_idle(store: Store, device: str) -> bool:
    found = store.db.read(_described(store).where(_alive(store), workers.c.device == device))
    return any(row["job"] is None for row in found)


def _alive(store: Store) -> ColumnElement[bool]:
    return workers.c.heartbeat_at > Now() - store.settings.lease_seconds


def _described(store: Store) -> rows.Query:
    job = select(func.max(jobs.c.id)).where(
        jobs.c.worker == workers.c.id, jobs.c.state == "running"
    )
    return select(workers, _alive(store).label("alive"), job.scalar_subquery().label("job"))
