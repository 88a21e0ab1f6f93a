"""`/suggest`"""

from fastapi import APIRouter, Request, Response

from taskloom.service import bodies
from taskloom.service.gateway import Gateway, gateway_of
from taskloom.service.questions import read_question
from taskloom.spec.resources import JSON, SAFETENSORS, SuggestRequest
from taskloom.spec.results import Suggestion

router = APIRouter(tags=["inference"])


@router.post("/suggest", response_model=Suggestion)
async def suggest(request: Request) -> Response:
    """From a few measured examples, which of the candidates to measure next."""
    gateway = gateway_of(request)
    body = await bodies.receive(request, JSON, SAFETENSORS)
    return await gateway.lanes.inference.run(_suggest, gateway, *body)


def _suggest(gateway: Gateway, body: bytes, media_type: str) -> Response:
    asked, model, support_x, x = read_question(SuggestRequest, gateway, body, media_type)
    suggestion = model.suggest(support_x, asked.support.y, x, asked.count, asked.goal)
    return Response(suggestion.model_dump_json(), media_type=JSON)
