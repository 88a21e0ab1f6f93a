"""`/comparisons`"""

import structlog
from fastapi import APIRouter, Request

from taskloom.service import bodies
from taskloom.service.comparison_results import with_result
from taskloom.service.gateway import ThisGateway
from taskloom.service.planner import Planner
from taskloom.service.routes.common import IdempotencyKey, add_list, add_show_and_delete
from taskloom.spec.comparisons import ComparisonSpec
from taskloom.spec.errors import InputError
from taskloom.spec.resources import JSON, YAML, ComparisonResource, Id, Page
from taskloom.store import comparisons, jobs, tables
from taskloom.store.store import Store

log = structlog.get_logger()
router = APIRouter(tags=["comparisons"])


def get(store: Store, id: str) -> ComparisonResource:
    return with_result(store, comparisons.get(store, id))


def _page(store: Store, limit: int, after: str | None) -> Page[ComparisonResource]:
    page = comparisons.page(store, limit, after)
    return Page(items=[with_result(store, item) for item in page.items], next=page.next)


add_list(router, "/comparisons", ComparisonResource, _page)
add_show_and_delete(router, "/comparisons", ComparisonResource, get, comparisons.remove)


@router.post("/comparisons", status_code=202)
async def submit_comparison(
    gateway: ThisGateway, request: Request, idempotency_key: IdempotencyKey = None
) -> ComparisonResource:
    """One job for each variant and seed. All are accepted, or none."""
    body = await bodies.receive(request, JSON, YAML)
    comparison = await gateway.lanes.general.run(_submit, gateway.store, idempotency_key, *body)
    gateway.sweeper.nudge()
    log.info("comparison accepted", comparison_id=comparison.id, jobs=comparison.jobs)
    return comparison


@router.post("/comparisons/{id}/cancel")
def cancel_comparison(gateway: ThisGateway, id: Id) -> ComparisonResource:
    """Cancel those of its jobs that have not finished."""
    jobs.cancel(gateway.store, comparisons.members(id))
    return get(gateway.store, id)


@router.post("/comparisons/{id}/resume")
def resume_comparison(gateway: ThisGateway, id: Id) -> ComparisonResource:
    """Resume those of its jobs that were cancelled or failed."""
    jobs.resume(gateway.store, comparisons.members(id))
    gateway.sweeper.nudge()
    return get(gateway.store, id)


def _submit(store: Store, key: str | None, body: bytes, media_type: str) -> ComparisonResource:
    spec = ComparisonSpec.parse(bodies.parse_spec(body, media_type))
    # The digest ignores the order of the variants, which may decide the reference.
    submission = jobs.Submission(key, spec.given() | {"reference": spec.reference_name})
    id = submission.precheck(store, tables.comparisons, len(spec.variants) * len(spec.seeds))
    return get(store, id or comparisons.submit(store, _plans(store, spec), submission))


def _plans(store: Store, spec: ComparisonSpec) -> dict[str, list[jobs.Plan]]:
    planner, plans = Planner(store), {}
    for name, experiments in spec.experiments().items():
        try:
            plans[name] = [planner.plan(experiment) for experiment in experiments]
        except InputError as error:
            raise InputError(str(error), f"variants.{name}") from None
    return plans
