"""Jobs as their users see them: submit, show, cancel, resume and delete."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    RowMapping,
    Table,
    delete,
    func,
    insert,
    select,
    update,
)

from taskloom.spec.errors import BusyError, ConflictError
from taskloom.spec.experiment import Experiment
from taskloom.spec.resources import ACTIVE, JobEvent, JobResource, Page, State
from taskloom.store import datasets, rows, workers
from taskloom.store.database import Now
from taskloom.store.store import Store
from taskloom.store.tables import events, jobs, models, upsamplers

Condition = ColumnElement[bool]
EVENTS_AT_ONCE = 1000
_WITH_ARTIFACTS = (
    select(jobs, models.c.id.label("model"), upsamplers.c.id.label("upsampler"))
    .outerjoin(models, models.c.job == jobs.c.id)
    .outerjoin(upsamplers, upsamplers.c.job == jobs.c.id)
)


@dataclass(frozen=True)
class Plan:
    """All that a worker needs: a resolved spec and the keys of its decoded data."""

    spec: Experiment
    data_file: str | None
    test_file: str | None
    warnings: list[str]

    @classmethod
    def of(cls, row: RowMapping) -> Plan:
        spec = Experiment.parse(row["spec"])
        return cls(spec, row["data_file"], row["test_file"], row["warnings"])


@dataclass(frozen=True)
class Submission:
    """A request as it was sent, so that a repeat of it can be recognised."""

    key: str | None
    body: dict[str, Any]

    def columns(self) -> dict[str, str]:
        if self.key is None:
            return {}
        return {"idempotency_key": rows.digest(self.key), "request_digest": rows.digest(self.body)}

    def earlier(self, connection: Connection, table: Table) -> str | None:
        """The id of what this request made before, if anything."""
        if self.key is None:
            return None
        same_key = select(table).filter_by(idempotency_key=rows.digest(self.key))
        row = connection.execute(same_key).first()
        if row and row.request_digest != rows.digest(self.body):
            message = f"this key was used for {row.id}, which has another spec; use a new key"
            raise ConflictError(message, "Idempotency-Key")
        return row.id if row else None

    def precheck(self, store: Store, table: Table, new_jobs: int) -> str | None:
        """Before the work of planning: find a repeat, or refuse a request that has no room."""
        with store.db.engine.connect() as connection:
            if not (earlier := self.earlier(connection, table)):
                require_room(store, connection, new_jobs)
            return earlier


def submit(store: Store, plan: Plan, submission: Submission) -> str:
    with store.db.write_alone() as connection:
        if earlier := submission.earlier(connection, jobs):
            return earlier
        require_room(store, connection, 1)
        return enqueue(connection, plan, **rows.new_row("job"), **submission.columns())


def enqueue(connection: Connection, plan: Plan, **columns: Any) -> str:
    datasets.require_files(connection, plan.data_file, plan.test_file)
    values = vars(plan) | {"spec": plan.spec.given(), "queue": plan.spec.train.device}
    connection.execute(insert(jobs).values(state="queued", **values, **columns))
    connection.execute(insert(events).values(job=columns["id"], state="queued"))
    return str(columns["id"])


def require_room(store: Store, connection: Connection, more: int) -> None:
    queued = connection.execute(select(func.count()).where(jobs.c.state == "queued")).scalar_one()
    if more and queued + more > (most := store.settings.max_queued):
        raise BusyError(
            f"{queued} jobs are queued and {more} more would pass the limit of {most}; "
            "wait for some to finish, or cancel some"
        )


def move(connection: Connection, which: Condition, state: State, **columns: Any) -> list[str]:
    """Every change of state goes through here, which records its event. Returns the jobs moved."""
    finished_at = None if state in ACTIVE else Now()
    change = update(jobs).where(which).values(state=state, finished_at=finished_at, **columns)
    moved = list(connection.scalars(change.returning(jobs.c.id)))
    if moved:
        connection.execute(insert(events), [{"job": id, "state": state} for id in moved])
    return moved


def cancel(store: Store, which: Condition) -> None:
    """A running job's worker finds its next write refused, and stops."""
    with store.db.write_alone() as connection:
        move(connection, which & jobs.c.state.in_(ACTIVE), "cancelled")


def resume(store: Store, which: Condition) -> None:
    stopped = which & jobs.c.state.in_(("cancelled", "failed"))
    with store.db.write_alone() as connection:
        found = connection.execute(select(jobs.c.data_file, jobs.c.test_file).where(stopped)).all()
        require_room(store, connection, len(found))
        datasets.require_files(connection, *{file for row in found for file in row})
        move(connection, stopped, "queued", crashes=0, error=None)


def remove(store: Store, id: str) -> None:
    if comparison := get(store, id).comparison:
        raise ConflictError(f"this job is part of comparison {comparison}; delete that", "id")
    with store.db.write_alone() as connection:
        remove_finished(store, connection, jobs.c.id == id)
    store.files.collect()


def remove_finished(store: Store, connection: Connection, which: Condition) -> None:
    if active := connection.scalar(select(jobs.c.id).where(which, jobs.c.state.in_(ACTIVE))):
        raise ConflictError(f"job {active} has not finished; cancel it first", "id")
    checkpoints = connection.scalars(delete(jobs).where(which).returning(jobs.c.checkpoint)).all()
    store.files.discard(connection, checkpoints)


def get(store: Store, id: str) -> JobResource:
    return _resources(store, [rows.find(store.db, jobs, _WITH_ARTIFACTS, id)])[0]


def page(store: Store, limit: int, after: str | None, state: State | None) -> Page[JobResource]:
    query = _WITH_ARTIFACTS.where(jobs.c.state == state) if state else _WITH_ARTIFACTS
    found, last = rows.page(store.db, jobs, query, limit, after)
    return Page(items=_resources(store, found), next=last)


def plan_of(store: Store, id: str) -> Plan:
    plan = Plan.of(rows.find(store.db, jobs, select(jobs), id))
    with store.db.engine.connect() as connection:
        datasets.require_files(connection, plan.data_file, plan.test_file)
    return plan


def events_after(store: Store, id: str, last: int) -> tuple[list[JobEvent], bool]:
    """The next events, and whether more may follow."""
    # The state is read first, so that a finished job's last event is never missed.
    active = store.db.read(select(jobs.c.id).where(jobs.c.id == id, jobs.c.state.in_(ACTIVE)))
    newer = select(events).where(events.c.job == id, events.c.id > last).order_by(events.c.id)
    found = [JobEvent.model_validate(row) for row in store.db.read(newer.limit(EVENTS_AT_ONCE))]
    return found, bool(active) or len(found) == EVENTS_AT_ONCE


def count_by(store: Store, column: ColumnElement[str], *which: Condition) -> dict[str, int]:
    query = select(column.label("value"), func.count().label("jobs")).where(*which).group_by(column)
    return {row["value"]: row["jobs"] for row in store.db.read(query)}


def _resources(store: Store, found: Sequence[RowMapping]) -> list[JobResource]:
    any_queued = any(row["state"] == "queued" for row in found)
    served = set().union(*workers.live(store, "queues")) if any_queued else set()
    return [JobResource.model_validate({**row, "waiting": _waiting(row, served)}) for row in found]


def _waiting(row: RowMapping, served: set[str]) -> str | None:
    if row["state"] != "queued":
        return None
    if row["queue"] in served:
        return "waiting for a free worker"
    if row["queue"] == "auto":
        return "no worker is running; start one with `taskloom worker`"
    return f"no worker has the device {row['queue']}; start one, or submit with train.device: auto"
