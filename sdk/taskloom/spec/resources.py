"""The requests and resources of the HTTP API.

`/datasets`, `/jobs`, `/comparisons`, `/models`, `/upsamplers` and `/workers` each list, newest
first (`GET ?limit=&after=` gives a `Page`), show (`GET /{id}`) and delete (`DELETE /{id}`: 204, or
409 while in use). A key travels as `Authorization: Bearer <key>`. An error is a `ProblemDocument`.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from taskloom.spec.base import Strict
from taskloom.spec.comparisons import ComparisonResult, ComparisonSpec
from taskloom.spec.data import Roles, Summary
from taskloom.spec.experiment import Experiment, Queries, Seed, Shots
from taskloom.spec.results import Goal, ModelInfo, Progress, Report, Result, UpsamplerInfo

JSON = "application/json"
YAML = "application/yaml"
SAFETENSORS = "application/x-safetensors"
PROBLEM = "application/problem+json"

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE: tuple[State, ...] = ("queued", "running")
Side = Literal["train", "validation", "test"]
ID_PATTERN = r"^[A-Za-z0-9_-]{1,64}$"
Id = Annotated[str, Field(pattern=ID_PATTERN)]


class ProblemDocument(Report):
    """An RFC 9457 problem document. A 429 or 503 has a `Retry-After` header."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """The cause and the remedy."""
    field: str | None = None
    """The input at fault, as a dotted path."""


class Page[Item](Report):
    items: list[Item]
    next: str | None
    """Pass this as `after` for the next page. Null on the last."""


class Resource(Report):
    id: str
    created_at: datetime


class Reading(Report):
    """What a file holds under some roles.

    `GET /datasets/{id}/summary` takes roles as query parameters, over those given at upload.
    """

    roles: Roles
    summary: Summary
    warnings: list[str]


class DatasetResource(Reading, Resource):
    """An uploaded file. A job's `data` may add to its roles or override them.

    `POST /datasets` (201) takes multipart `file`, whose name's suffix tells its format, and any
    roles as form fields; repeat `features` and `ignore` for each column.
    """

    name: str
    size: int
    """Bytes uploaded."""


class JobError(Report):
    kind: Literal["input", "diverged", "memory", "disk", "crashed", "internal"]
    message: str
    field: str | None = None


class JobResource(Resource):
    """One run of a spec.

    `POST /jobs` (202) takes the spec as JSON or YAML. Sent again under the same `Idempotency-Key`
    header, it gives the same job. `POST /jobs/{id}/cancel` and `/resume` (200) give the job, and
    are safe to repeat. `GET /jobs?state=` filters. `GET /jobs/{id}/tasks?side=&count=&seed=` gives
    real tasks as a `TaskList`.
    """

    state: State
    spec: Experiment
    """With every default filled in."""
    warnings: list[str]
    """From reading its data under its roles."""
    progress: Progress | None
    waiting: str | None
    """Why a queued job has not started."""
    worker: str | None
    """The id of the worker that runs it, or ran it last."""
    attempts: int
    """How often a worker has started it."""
    comparison: str | None
    model: str | None
    """The id of the model it trained. It outlives the job, as the up-sampler does."""
    upsampler: str | None
    result: Result | None
    error: JobError | None
    started_at: datetime | None
    finished_at: datetime | None


class JobEvent(Report):
    """A change of state, or progress.

    `GET /jobs/{id}/events` sends each as the `data` of an unnamed server-sent event, from the first
    or after the `Last-Event-ID` header. It ends once the job is neither queued nor running; if it
    ends sooner, reconnect.
    """

    id: int
    state: State
    progress: Progress | None = None
    """Null for a change of state."""


class ComparisonResource(Resource):
    """Variants over seeds.

    `POST /comparisons` (202) takes a `ComparisonSpec` and honours `Idempotency-Key`.
    `POST /comparisons/{id}/cancel` and `/resume` (200) apply to all its jobs.
    """

    state: State
    """`succeeded` once every job has; `failed` or `cancelled` once none is left to run."""
    spec: ComparisonSpec
    jobs: dict[str, list[str]]
    """Each variant's job ids, in the order of `seeds`."""
    counts: dict[State, int]
    """How many of its jobs are in each state."""
    result: ComparisonResult | None
    error: JobError | None
    """That of its first failed job."""


class Artifact(Resource):
    job: str | None
    """Null once that job is deleted."""
    size: int
    """Bytes of its safetensors file, which `GET .../{id}/file` gives."""


class ModelResource(Artifact):
    info: ModelInfo


class UpsamplerResource(Artifact):
    info: UpsamplerInfo


class WorkerResource(Resource):
    host: str
    device: Literal["cpu", "cuda"]
    heartbeat_at: datetime
    alive: bool
    """Whether its last heartbeat is recent."""
    job: str | None
    """The job it is running."""


class ExampleRows(Strict):
    """Labelled examples, in the user's units."""

    x: list[Any] = Field(min_length=1)
    """Each is a list by position, an object by column name, or height x width x channels."""
    y: list[float | int | str] = Field(min_length=1, fail_fast=True)
    """A number or a class label for each."""


class TaskRows(Strict):
    support: ExampleRows
    query: ExampleRows


class TaskList(Report):
    """Tasks in the user's units. With `Accept: application/x-safetensors` they come as tensors."""

    tasks: list[TaskRows]


class UpsampleRequest(Strict):
    """`POST /upsample`. As safetensors, the patch is the tensors and the rest is metadata."""

    upsampler: Id
    tasks: Annotated[list[TaskRows], Field(min_length=1, fail_fast=True)] | None = None
    """The patch: real tasks for the new ones to resemble. Default: what the up-sampler learned."""
    count: int = Field(16, ge=1)
    """How many tasks to generate."""
    seed: Seed | None = None
    """The same seed gives the same tasks. Default: a random one, which the response names."""
    shots: Shots | None = None
    """Default: as in training."""
    queries: Queries | None = None
    """Default: as in training."""
    stray: float = Field(1.0, ge=0, le=2)
    """How far to stray from the patch: 0 stays, 1 is a new task."""


class UpsampleResponse(TaskList):
    """As safetensors, `upsampler` and `seed` are metadata."""

    upsampler: str
    seed: int


class SupportRows(ExampleRows):
    """With none, a regression model gives what it expects of any task, and no interval."""

    x: list[Any]
    y: list[float | int | str] = Field(fail_fast=True)


class Question(Strict):
    model: Id
    support: SupportRows
    x: list[Any] = Field(min_length=1)
    """The examples to predict or to choose from, in the form of `support.x`."""


class SuggestRequest(Question):
    """`POST /suggest` gives a `Suggestion`, always as JSON. As safetensors: like `/predict`."""

    count: int = Field(1, ge=1)
    """How many to measure at once, up to 384. Several are chosen to differ from each other."""
    goal: Goal = "maximize"
    """The highest target or the positive label; the opposite; or whatever is least sure."""


class PredictRequest(Question):
    """`POST /predict` gives a `Prediction`, always as JSON.

    As safetensors: tensors `support_x` and `x` (or, for images of mixed sizes, `support_x.0`,
    `support_x.1`, ... and `x.0`, ...), and metadata `model`, `level` and `support_y`, a JSON list.
    """

    level: float = Field(0.9, gt=0, lt=1)
    """Regression: the share of true values that the intervals should hold."""


class Health(Report):
    """`GET /healthz` and `GET /readyz`, which need no key."""

    status: Literal["ok"] = "ok"
