"""Trained models and up-samplers. They outlive the job that made them."""

import re
from dataclasses import dataclass

from sqlalchemy import Connection, Table, delete, insert, select

from taskloom.spec.errors import InputError
from taskloom.spec.resources import ID_PATTERN, Artifact, ModelResource, Page, UpsamplerResource
from taskloom.spec.results import ModelInfo, UpsamplerInfo
from taskloom.store import rows, tables
from taskloom.store.store import Store


@dataclass(frozen=True)
class NewArtifact:
    info: ModelInfo | UpsamplerInfo
    size: int
    file: str


@dataclass(frozen=True)
class ArtifactTable[Shown: Artifact]:
    """The artifacts of one kind."""

    noun: str
    table: Table
    resource: type[Shown]

    def get(self, store: Store, id: str) -> Shown:
        return self.resource.model_validate(rows.find(store.db, self.table, select(self.table), id))

    def page(self, store: Store, limit: int, after: str | None) -> Page[Shown]:
        found, last = rows.page(store.db, self.table, select(self.table), limit, after)
        return Page(items=[self.resource.model_validate(row) for row in found], next=last)

    def file(self, store: Store, id: str, field: str = "id") -> tuple[str, int]:
        """The key and size of its file."""
        row = rows.find(store.db, self.table, select(*self.table.c["file", "size"]), id, field)
        return row["file"], row["size"]

    def remove(self, store: Store, id: str) -> None:
        removal = delete(self.table).filter_by(id=id).returning(self.table.c.file)
        with store.db.write() as connection:
            if (file := connection.scalar(removal)) is None:
                raise rows.missing(self.table, id)
            store.files.discard(connection, [file])
        store.files.collect()


MODELS = ArtifactTable("model", tables.models, ModelResource)
UPSAMPLERS = ArtifactTable("upsampler", tables.upsamplers, UpsamplerResource)


def initial_file(store: Store, id: str) -> bytes:
    """The content of the model that a spec's `train.init` names."""
    if not re.fullmatch(ID_PATTERN, id):
        raise InputError("the server opens no paths; give the id of a stored model", "train.init")
    return store.files.read(MODELS.file(store, id, "train.init")[0])


def add(store: Store, connection: Connection, job: str, new: NewArtifact) -> None:
    artifacts = MODELS if isinstance(new.info, ModelInfo) else UPSAMPLERS
    connection.execute(
        insert(artifacts.table).values(job=job, **rows.new_row(artifacts.noun), **vars(new))
    )
    store.files.keep(connection, [new.file])
