"""`/predict`"""

from fastapi import APIRouter, Request, Response

from taskloom.service import bodies, task_bodies
from taskloom.service.gateway import Gateway, gateway_of
from taskloom.service.questions import read_question
from taskloom.spec.errors import LimitError
from taskloom.spec.resources import JSON, SAFETENSORS, PredictRequest
from taskloom.spec.results import Prediction

router = APIRouter(tags=["inference"])


@router.post("/predict", response_model=Prediction)
async def predict(request: Request) -> Response:
    """Adapt a model to a few labelled examples, and predict others in the user's units."""
    gateway = gateway_of(request)
    body = await bodies.receive(request, JSON, SAFETENSORS)
    return await gateway.lanes.inference.run(_predict, gateway, *body)


def _predict(gateway: Gateway, body: bytes, media_type: str) -> Response:
    asked, model, support_x, x = read_question(PredictRequest, gateway, body, media_type)
    settings, support_y = gateway.settings, asked.support.y
    outputs = model.problem.numbers_an_answer(support_y)
    most = settings.max_response_bytes // (outputs * task_bodies.NUMBER_BYTES[JSON])
    if len(x) > most:
        raise LimitError(f"send at most {most:,} examples in one request", "x")
    prediction = model.answer(support_x, support_y, x, asked.level)
    return Response(prediction.model_dump_json(), media_type=JSON)
