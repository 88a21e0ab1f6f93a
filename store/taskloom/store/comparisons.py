"""Comparisons: groups of jobs that are accepted, cancelled and deleted together."""

from collections import Counter
from collections.abc import Mapping, Sequence

from sqlalchemy import RowMapping, delete, exists, insert, select, update

from taskloom.spec.comparisons import ComparisonResult
from taskloom.spec.resources import ComparisonResource, Page, State
from taskloom.spec.results import Result
from taskloom.store import jobs, rows, tables
from taskloom.store.store import Store
from taskloom.store.tables import comparisons


def members(id: str) -> jobs.Condition:
    return tables.jobs.c.comparison == id


def submit(
    store: Store, plans: Mapping[str, Sequence[jobs.Plan]], submission: jobs.Submission
) -> str:
    row = rows.new_row("comparison") | submission.columns()
    job_rows = {name: [rows.new_row("job") for _ in seeds] for name, seeds in plans.items()}
    ids = {name: [job["id"] for job in seeds] for name, seeds in job_rows.items()}
    with store.db.write_alone() as connection:
        if earlier := submission.earlier(connection, comparisons):
            return earlier
        jobs.require_room(store, connection, sum(map(len, plans.values())))
        connection.execute(insert(comparisons).values(spec=submission.body, jobs=ids, **row))
        for name in plans:
            for plan, job in zip(plans[name], job_rows[name], strict=True):
                jobs.enqueue(connection, plan, comparison=row["id"], **job)
    return str(row["id"])


def get(store: Store, id: str) -> ComparisonResource:
    return _resource(store, rows.find(store.db, comparisons, select(comparisons), id))


def page(store: Store, limit: int, after: str | None) -> Page[ComparisonResource]:
    found, last = rows.page(store.db, comparisons, select(comparisons), limit, after)
    return Page(items=[_resource(store, row) for row in found], next=last)


def job_results(store: Store, comparison: ComparisonResource) -> dict[str, list[Result]]:
    found = store.db.read(select(*tables.jobs.c["id", "result"]).where(members(comparison.id)))
    if not found:
        raise rows.missing(comparisons, comparison.id)
    results = {row["id"]: Result.model_validate(row["result"]) for row in found}
    return {name: [results[id] for id in ids] for name, ids in comparison.jobs.items()}


def awaiting_result(store: Store) -> list[str]:
    """Those whose jobs have all succeeded."""
    job = tables.jobs.c
    unfinished = exists().where(job.comparison == comparisons.c.id, job.state != "succeeded")
    query = select(comparisons.c.id).where(comparisons.c.result.is_(None), ~unfinished)
    return [row["id"] for row in store.db.read(query)]


def save_result(store: Store, id: str, result: ComparisonResult) -> None:
    with store.db.write() as connection:
        connection.execute(update(comparisons).filter_by(id=id).values(result=result))


def remove(store: Store, id: str) -> None:
    with store.db.write_alone() as connection:
        jobs.remove_finished(store, connection, members(id))
        if not connection.execute(delete(comparisons).filter_by(id=id)).rowcount:
            raise rows.missing(comparisons, id)
    store.files.collect()


def _resource(store: Store, row: RowMapping) -> ComparisonResource:
    query = select(*tables.jobs.c["state", "error"]).where(members(row["id"]))
    found = store.db.read(query.order_by(tables.jobs.c.id))
    counts = Counter(job["state"] for job in found)
    error = next((job["error"] for job in found if job["error"]), None)
    derived = {"state": _state(counts), "counts": counts, "error": error}
    return ComparisonResource.model_validate({**row, **derived})


def _state(counts: Counter[State]) -> State:
    if counts["queued"] == counts.total():
        return "queued"
    if counts["queued"] or counts["running"]:
        return "running"
    return "failed" if counts["failed"] else "cancelled" if counts["cancelled"] else "succeeded"
