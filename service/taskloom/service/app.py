"""The FastAPI application. `serve` gives it its `state.gateway`."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from taskloom.service import dashboard, error_responses, plots
from taskloom.service.front_door import FrontDoor
from taskloom.service.openapi import complete_openapi
from taskloom.service.routes import (
    artifacts,
    comparisons,
    datasets,
    health,
    jobs,
    predict,
    suggest,
    upsample,
    workers,
)


def create_app() -> FastAPI:
    app = FastAPI(
        title="Taskloom",
        version=version("taskloom"),
        summary="Meta-learning from few tasks.",
        # FastAPI's documentation pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "operation_spans": False},
    )
    app.add_middleware(FrontDoor)
    app.add_exception_handler(HTTPException, error_responses.respond)
    app.add_exception_handler(RequestValidationError, error_responses.respond)
    # Routes are tried in order, so the ones called most often come first.
    for module in (
        upsample,
        predict,
        suggest,
        health,
        datasets,
        jobs,
        comparisons,
        artifacts,
        workers,
    ):
        app.include_router(module.router)
    app.include_router(plots.router)
    app.include_router(dashboard.router)
    complete_openapi(app)
    return app
