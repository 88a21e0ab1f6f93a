"""`/jobs`"""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import anyio
import structlog
from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from taskloom.core.tensors.size import Size
from taskloom.service import bodies, readings, task_bodies
from taskloom.service.gateway import ThisGateway
from taskloom.service.planner import Planner
from taskloom.service.routes.common import (
    PAGE_SIZE,
    After,
    IdempotencyKey,
    Limit,
    add_show_and_delete,
)
from taskloom.spec.data import SINE
from taskloom.spec.errors import ConflictError
from taskloom.spec.experiment import Experiment
from taskloom.spec.resources import (
    JSON,
    SAFETENSORS,
    YAML,
    Id,
    JobResource,
    Page,
    Side,
    State,
    TaskList,
)
from taskloom.store import jobs, tables
from taskloom.store.errors import OUTAGES
from taskloom.store.store import Store
lazy from taskloom.core.episodes.real_tasks import sample_tasks

log = structlog.get_logger()
router = APIRouter(tags=["jobs"])
add_show_and_delete(router, "/jobs", JobResource, jobs.get, jobs.remove)
POLL_SECONDS = 0.2


@router.get("/jobs")
def list_jobs(
    gateway: ThisGateway, limit: Limit = PAGE_SIZE, after: After = None, state: State | None = None
) -> Page[JobResource]:
    """Newest first."""
    return jobs.page(gateway.store, limit, after, state)


@router.post("/jobs", status_code=202)
async def submit_job(
    gateway: ThisGateway, request: Request, idempotency_key: IdempotencyKey = None
) -> JobResource:
    """A spec that cannot work on its data is refused now, with settings that would."""
    body = await bodies.receive(request, JSON, YAML)
    job = await gateway.lanes.general.run(_submit, gateway.store, idempotency_key, *body)
    gateway.sweeper.nudge()
    log.info("job accepted", job_id=job.id)
    return job


@router.post("/jobs/{id}/cancel")
def cancel_job(gateway: ThisGateway, id: Id) -> JobResource:
    """Its checkpoint is kept. A job that has already finished stays as it is."""
    jobs.cancel(gateway.store, tables.jobs.c.id == id)
    return jobs.get(gateway.store, id)


@router.post("/jobs/{id}/resume")
def resume_job(gateway: ThisGateway, id: Id) -> JobResource:
    """Queue a cancelled or failed job again. It goes on from its last checkpoint."""
    if jobs.get(gateway.store, id).state == "succeeded":
        raise ConflictError("this job has succeeded; submit its spec to run it again", "id")
    jobs.resume(gateway.store, tables.jobs.c.id == id)
    gateway.sweeper.nudge()
    return jobs.get(gateway.store, id)


def _existing_job(gateway: ThisGateway, id: Id) -> str:
    # As a dependency, so that an unknown id is refused before the stream starts.
    return jobs.get(gateway.store, id).id


@router.get("/jobs/{id}/events", response_class=EventSourceResponse)
async def follow_job(
    gateway: ThisGateway,
    job: Annotated[str, Depends(_existing_job)],
    last_event_id: Annotated[int, Header(ge=0, lt=2**63)] = 0,
) -> AsyncIterator[ServerSentEvent]:
    """Each event's data is a `JobEvent`. If the stream ends before the job does, reconnect."""
    with suppress(*OUTAGES):
        while not gateway.is_closing():
            events, more = await gateway.lanes.streams.run(
                jobs.events_after, gateway.store, job, last_event_id
            )
            for event in events:
                last_event_id = event.id
                yield ServerSentEvent(id=str(event.id), data=event)
            if not more:
                return
            await anyio.sleep(POLL_SECONDS)


@router.get("/jobs/{id}/tasks", response_model=TaskList, responses=task_bodies.AS_TENSORS)
async def sample_real_tasks(
    gateway: ThisGateway,
    request: Request,
    id: Id,
    side: Side = "train",
    count: Annotated[int, Query(ge=1)] = 16,
    seed: Annotated[int, Query(ge=0, lt=2**63)] = 0,
) -> Response:
    """Real tasks from one side of the job's split, in the user's units."""
    wanted = task_bodies.accepted_type(request)
    return await gateway.lanes.general.run(_sample, gateway.store, id, side, count, seed, wanted)


def _submit(store: Store, key: str | None, body: bytes, media_type: str) -> JobResource:
    spec = Experiment.parse(bodies.parse_spec(body, media_type))
    submission = jobs.Submission(key, spec.given())
    id = submission.precheck(store, tables.jobs, 1)
    return jobs.get(store, id or jobs.submit(store, Planner(store).plan(spec), submission))


def _sample(store: Store, id: str, side: Side, count: int, seed: int, media_type: str) -> Response:
    plan = jobs.plan_of(store, id)
    dataset = readings.load(store, plan.data_file)
    schema, episode = dataset.schema if dataset else SINE, plan.spec.episode
    size = Size.of(episode).examples
    task_bytes = size * task_bodies.example_bytes(schema, media_type)
    task_bodies.check_count(count, task_bytes, store.settings)

    test_dataset = readings.load(store, plan.test_file) if side == "test" else None
    tasks = sample_tasks(plan.spec, dataset, side, count, seed, test_dataset)
    # So that a saved file can be uploaded as it is.
    fields = {"problem": schema.problem} if media_type == SAFETENSORS else {}
    return task_bodies.respond(tasks, fields, schema, media_type)
