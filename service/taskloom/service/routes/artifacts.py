"""`/models` and `/upsamplers`"""

from typing import Any

from fastapi import APIRouter
from starlette.responses import StreamingResponse

from taskloom.service.gateway import ThisGateway
from taskloom.service.routes.common import add_list, add_show_and_delete
from taskloom.spec.resources import SAFETENSORS, Id
from taskloom.store.artifacts import MODELS, UPSAMPLERS, ArtifactTable


class Download(StreamingResponse):
    media_type = SAFETENSORS


def _routes(artifacts: ArtifactTable[Any]) -> APIRouter:
    path, routes = f"/{artifacts.table.name}", APIRouter(tags=[artifacts.table.name])
    add_list(routes, path, artifacts.resource, artifacts.page)
    add_show_and_delete(routes, path, artifacts.resource, artifacts.get, artifacts.remove)

    @routes.get(path + "/{id}/file", name=f"download_{artifacts.noun}", response_class=Download)
    def download(gateway: ThisGateway, id: Id) -> Download:
        """One self-describing safetensors file, which works with no server."""
        key, size = artifacts.file(gateway.store, id)
        headers = {
            "Content-Length": str(size),
            "Content-Disposition": f'attachment; filename="{id}.safetensors"',
        }
        return Download(gateway.store.files.stream(key), headers=headers)

    return routes


router = APIRouter()
router.include_router(_routes(MODELS))
router.include_router(_routes(UPSAMPLERS))
