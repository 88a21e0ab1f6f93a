"""Uploaded files, and their readings under each set of roles."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, insert, or_, select

from taskloom.spec.data import Roles
from taskloom.spec.errors import ConflictError
from taskloom.spec.resources import ACTIVE, DatasetResource, Page, Reading
from taskloom.store import rows
from taskloom.store.store import Store
from taskloom.store.tables import datasets, jobs, readings

_AS_UPLOADED = select(datasets, readings.c.roles, readings.c.summary, readings.c.warnings).join(
    readings,
    (readings.c.dataset == datasets.c.id) & (readings.c.roles_digest == datasets.c.roles_digest),
)


@dataclass(frozen=True)
class StoredReading:
    reading: Reading
    file: str | None
    """The decoded examples. None for a table whose roles do not make tasks yet."""


def create(store: Store, name: str, original: Path, first: StoredReading) -> DatasetResource:
    row: dict[str, Any] = rows.new_row("data") | {
        "name": name,
        "size": original.stat().st_size,
        "file": store.files.put(original.name, original),
        "roles_digest": _digest(first.reading.roles),
    }
    try:
        with store.db.write() as connection:
            connection.execute(insert(datasets).values(row))
            _insert_reading(store, connection, row["id"], first)
            store.files.keep(connection, [row["file"]])
    finally:
        store.files.abandon([row["file"]])
    return get(store, row["id"])


def get(store: Store, id: str, field: str = "id") -> DatasetResource:
    return DatasetResource.model_validate(rows.find(store.db, datasets, _AS_UPLOADED, id, field))


def page(store: Store, limit: int, after: str | None) -> Page[DatasetResource]:
    found, last = rows.page(store.db, datasets, _AS_UPLOADED, limit, after)
    return Page(items=[DatasetResource.model_validate(row) for row in found], next=last)


def original(store: Store, id: str) -> str:
    return str(rows.find(store.db, datasets, select(datasets), id)["file"])


def find_reading(store: Store, id: str, roles: Roles) -> StoredReading | None:
    with store.db.engine.connect() as connection:
        return _find_reading(connection, id, roles)


def add_reading(store: Store, id: str, new: StoredReading) -> StoredReading:
    """Record a reading, unless another request was first. Returns the one that counts."""
    with store.db.write_alone() as connection:
        if not connection.scalar(select(datasets.c.id).where(datasets.c.id == id)):
            raise rows.missing(datasets, id)
        if earlier := _find_reading(connection, id, new.reading.roles):
            return earlier
        _insert_reading(store, connection, id, new)
    return new


def remove(store: Store, id: str) -> None:
    decoded = select(readings.c.file).where(readings.c.dataset == id)
    reads_it = or_(jobs.c.data_file.in_(decoded), jobs.c.test_file.in_(decoded))
    with store.db.write_alone() as connection:
        if job := connection.scalar(select(jobs.c.id).where(reads_it, jobs.c.state.in_(ACTIVE))):
            raise ConflictError(f"job {job} uses this data set; cancel it or let it finish", "id")
        files = list(connection.scalars(decoded))
        file = connection.scalar(delete(datasets).filter_by(id=id).returning(datasets.c.file))
        if file is None:
            raise rows.missing(datasets, id)
        store.files.discard(connection, [file, *files])
    store.files.collect()


def require_files(connection: Connection, *files: str | None) -> None:
    """Raise unless a job's decoded examples are still stored."""
    for file in filter(None, files):
        if not connection.scalar(select(readings.c.dataset).where(readings.c.file == file)):
            message = "the job's data set was deleted; upload it and submit the spec again"
            raise ConflictError(message, "data.dataset")


def _digest(roles: Roles) -> str:
    return rows.digest(roles.model_dump(exclude_defaults=True))


def _find_reading(connection: Connection, id: str, roles: Roles) -> StoredReading | None:
    query = select(readings).filter_by(dataset=id, roles_digest=_digest(roles))
    row = connection.execute(query).mappings().first()
    return StoredReading(Reading.model_validate(row), row["file"]) if row else None


def _insert_reading(store: Store, connection: Connection, id: str, new: StoredReading) -> None:
    key = {"dataset": id, "roles_digest": _digest(new.reading.roles)}
    connection.execute(insert(readings).values(**key, **new.reading.model_dump(), file=new.file))
    store.files.keep(connection, [new.file])
