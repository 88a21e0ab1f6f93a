"""`/datasets`"""

import re
import shutil
from typing import Annotated

from fastapi import APIRouter, Form, Query, UploadFile
from pydantic import field_validator

from taskloom.service import readings
from taskloom.service.gateway import ThisGateway
from taskloom.service.routes.common import add_list, add_show_and_delete
from taskloom.spec.data import Roles
from taskloom.spec.resources import DatasetResource, Id, Reading
from taskloom.store import datasets
from taskloom.store.store import Store

SUFFIXES = re.compile(r"(?i)(?:\.[a-z]+(?=\.(?:gz|bz2|xz)\Z))?\.[a-z0-9]+\Z", re.ASCII)
router = APIRouter(tags=["datasets"])
add_list(router, "/datasets", DatasetResource, datasets.page)
add_show_and_delete(router, "/datasets", DatasetResource, datasets.get, datasets.remove)


class UploadForm(Roles):
    """A file, and how to read it. A table sent with no roles shows its header."""

    file: UploadFile
    """A table, a zip of class folders, or ready-made tasks. Its name's suffix tells which."""

    @field_validator("file", mode="before")
    @classmethod
    def _is_not_text(cls, given: object) -> object:
        if isinstance(given, str):
            raise ValueError("must be a file, not text; with curl, write -F file=@NAME")
        return given


@router.post("/datasets", status_code=201)
async def upload_dataset(
    gateway: ThisGateway, form: Annotated[UploadForm, Form(media_type="multipart/form-data")]
) -> DatasetResource:
    """The upload streams to disk. Its summary and warnings list whatever was left out."""
    return await gateway.lanes.uploads.run(_accept, gateway.store, form)


@router.get("/datasets/{id}/summary")
async def summarize_dataset(
    gateway: ThisGateway, id: Id, roles: Annotated[Roles, Query()]
) -> Reading:
    """What the file holds under these roles, laid over those given at upload."""
    return await gateway.lanes.uploads.run(_summarize, gateway.store, id, roles)


def _accept(store: Store, form: UploadForm) -> DatasetResource:
    name = (form.file.filename or "")[-200:]
    roles = Roles.parse(form.model_dump(exclude={"file"}))
    with store.files.scratch() as folder:
        # The name is the user's text; on disk only its suffixes matter, as in `.csv.gz`.
        original = folder / ("upload" + "".join(SUFFIXES.findall(name)))
        with original.open("wb") as copy:
            shutil.copyfileobj(form.file.file, copy)
        first = readings.read(store, original, roles)
        try:
            return datasets.create(store, name, original, first)
        finally:
            store.files.abandon([first.file])


def _summarize(store: Store, id: str, changes: Roles) -> Reading:
    uploaded = datasets.get(store, id).roles
    roles = uploaded.model_copy(update=changes.model_dump(exclude_defaults=True))
    return readings.find_or_read(store, id, roles).reading
