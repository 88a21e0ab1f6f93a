"""Pictures of jobs, up-samplers and comparisons."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from taskloom.service import readings
from taskloom.service.gateway import Gateway, ThisGateway
from taskloom.service.routes import comparisons
from taskloom.spec.errors import ConflictError, InputError
from taskloom.spec.resources import Id, JobResource
from taskloom.spec.results import CurvePoint
from taskloom.store import jobs
from taskloom.store.artifacts import UPSAMPLERS
from taskloom.store.store import Store
lazy from taskloom.core import plots

router = APIRouter(tags=["plots"])
Seed = Annotated[int, Query(ge=0, lt=2**63, description="Which tasks are drawn.")]
Stray = Annotated[float, Query(ge=0, le=2, description="As in `/upsample`.")]


class Picture(Response):
    media_type = "image/png"


@router.get("/jobs/{id}/plots/{name}", response_class=Picture)
async def plot_job(
    gateway: ThisGateway, id: Id, name: Literal["learning", "tasks", "map", "fit"], seed: Seed = 0
) -> Picture:
    """`learning` is drawn while the job runs too; the others once it has succeeded."""
    return Picture(await gateway.lanes.pictures.run(_of_job, gateway, id, name, seed))


@router.get("/upsamplers/{id}/plots/{name}", response_class=Picture)
async def plot_upsampler(
    gateway: ThisGateway, id: Id, name: Literal["tasks", "map"], seed: Seed = 0, stray: Stray = 1
) -> Picture:
    """Generated tasks beside real ones, which come from its job's data."""
    return Picture(await gateway.lanes.pictures.run(_of_upsampler, gateway, id, name, seed, stray))


@router.get("/comparisons/{id}/plots/differences", response_class=Picture)
async def plot_comparison(gateway: ThisGateway, id: Id) -> Picture:
    """Each variant's paired difference from the reference, with its interval."""
    return Picture(await gateway.lanes.pictures.run(_of_comparison, gateway.store, id))


def _of_job(gateway: Gateway, id: str, name: str, seed: int, stray: float = 1.0) -> bytes:
    store, loaded = gateway.store, gateway.loaded
    job = jobs.get(store, id)
    if name == "learning" and job.result is None:
        return _learning_so_far(store, job)
    if name == "learning":
        subject = plots.Subject(job.spec, result=job.result)
    else:
        subject = plots.Subject(
            job.spec,
            readings.load(store, jobs.plan_of(store, id).data_file),
            job.result,
            loaded.model(job.model) if job.model and name == "fit" else None,
            loaded.upsampler(job.upsampler) if job.upsampler and name != "fit" else None,
        )
    try:
        return plots.draw(name, subject, seed, stray)
    except InputError as error:
        raise ConflictError(error.message, "name") from None


def _learning_so_far(store: Store, job: JobResource) -> bytes:
    points: dict[int, CurvePoint] = {}  # By step, since a resumed job repeats some.
    last = 0
    while events := jobs.events_after(store, job.id, last)[0]:
        last = events[-1].id
        for now in (event.progress for event in events):
            if now and now.phase == "training" and now.validation is not None:
                points[now.step] = CurvePoint.model_validate(now, from_attributes=True)
    if len(points) < 2:
        raise ConflictError(
            "the curve appears after the first few checks on validation tasks", "name"
        )
    curve = [points[step] for step in sorted(points)]
    dataset = readings.load(store, jobs.plan_of(store, job.id).data_file)
    return plots.learning_picture(curve, plots.Subject(job.spec, dataset).problem.metric)


def _of_upsampler(gateway: Gateway, id: str, name: str, seed: int, stray: float) -> bytes:
    if (job := UPSAMPLERS.get(gateway.store, id).job) is None:
        raise ConflictError("its job was deleted, so there are no real tasks to draw", "id")
    return _of_job(gateway, job, name, seed, stray)


def _of_comparison(store: Store, id: str) -> bytes:
    if (result := comparisons.get(store, id).result) is None:
        raise ConflictError("there is no result until every job has succeeded", "id")
    return plots.comparison_picture(result)
