"""The entry point of the SDK."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from numpy.typing import ArrayLike

from taskloom.sdk import inference
from taskloom.sdk.artifacts import Model, Upsampler
from taskloom.sdk.collection import Collection, Dataset, Worker
from taskloom.sdk.connection import Connection
from taskloom.sdk.errors import UnreachableError
from taskloom.sdk.jobs import Comparison, Job, Jobs
from taskloom.sdk.spec_files import load_spec, local_sources
from taskloom.spec import wire
from taskloom.spec.arguments import Predictions, Rows, TasksLike, as_tasks
from taskloom.spec.base import Strict
from taskloom.spec.comparisons import ComparisonSpec
from taskloom.spec.data import ProblemName, Roles, Source
from taskloom.spec.errors import InputError, TaskloomError
from taskloom.spec.experiment import Experiment, stated_roles
from taskloom.spec.resources import Health
from taskloom.spec.results import Goal, Suggestion
from taskloom.spec.tasks import Tasks

DEFAULT_URL = "http://127.0.0.1:8000"
File = str | os.PathLike[str]
Spec = Mapping[str, Any] | Strict | File


class Client:
    """A Taskloom server.

    `url` and `api_key` default to `TASKLOOM_URL` and `TASKLOOM_API_KEY`. `timeout` is the seconds
    to wait for an answer, and `retries` how often to repeat a call where that is safe.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 120.0,
        retries: int = 7,
    ) -> None:
        self.url = url or os.environ.get("TASKLOOM_URL") or DEFAULT_URL
        key = api_key or os.environ.get("TASKLOOM_API_KEY", "")
        self._connection = Connection(self.url, key.strip(), timeout, retries)
        self.datasets = Collection(self._connection, Dataset)
        self.jobs = Jobs(self._connection, Job)
        self.comparisons = Collection(self._connection, Comparison)
        self.models = Collection(self._connection, Model)
        self.upsamplers = Collection(self._connection, Upsampler)
        self.workers = Collection(self._connection, Worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def ready(self) -> bool:
        """Whether the server is up, with its database, broker and storage. Asks once."""
        try:
            self._connection.read(Health, "GET", "/readyz", deadline=0)
        except TaskloomError:
            return False
        return True

    def upload(self, path: File, **roles: Any) -> Dataset:
        """Stream a table, a zip of class folders or a tasks file; `roles` are those of `Roles`."""
        form = Roles.parse(roles).model_dump(exclude_defaults=True)
        if "types" in form:
            form["types"] = json.dumps(form["types"])
        try:
            file = Path(path).expanduser().open("rb")
        except IsADirectoryError:
            raise InputError(f"{path} is a folder; zip it first", "path") from None
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}", "path") from None
        with file:
            return self.datasets.create(files={"file": file}, data=form, patient=True)

    def upload_tasks(self, tasks: TasksLike, problem: ProblemName) -> Dataset:
        """Upload tasks held in arrays. They may differ in size."""
        file = (
            "tasks.safetensors",
            wire.to_safetensors(as_tasks(tasks, "tasks"), {"problem": problem}),
        )
        return self.datasets.create(files={"file": file}, patient=True)

    def submit(self, spec: Spec, *, idempotency_key: str | None = None) -> Job:
        """Queue an experiment: a dict, an `Experiment` or a file. Any `path` in it is uploaded."""
        given = _as_dict(spec)
        with self._uploading(given):
            return self.jobs.create(**_once(Experiment.parse(given), idempotency_key))

    def compare(self, spec: Spec, *, idempotency_key: str | None = None) -> Comparison:
        """Queue variants of an experiment over seeds. `spec` is a `ComparisonSpec` in any form."""
        given = _as_dict(spec)
        ComparisonSpec.parse(given).experiments()  # Find a mistake before a long upload.
        with self._uploading(given["base"]):
            return self.comparisons.create(**_once(ComparisonSpec.parse(given), idempotency_key))

    def upsample(
        self,
        upsampler: str | None,
        tasks: TasksLike | None = None,
        count: int = 16,
        seed: int | None = None,
        *,
        shots: int | None = None,
        queries: int | None = None,
        stray: float = 1.0,
    ) -> Tasks:
        """`count` new tasks like the patch `tasks`, or like those the up-sampler learned from."""
        fields = {"count": count, "seed": seed, "shots": shots, "queries": queries, "stray": stray}
        return inference.upsample(self._connection, _made(upsampler, "upsampler"), tasks, fields)

    def predict(
        self,
        model: str | None,
        support_x: Rows,
        support_y: ArrayLike,
        x: Rows,
        level: float = 0.9,
    ) -> Predictions:
        """Predict each of `x` from the labelled examples of its task."""
        id = _made(model, "model")
        return inference.predict(self._connection, id, support_x, support_y, x, level)

    def suggest(
        self,
        model: str | None,
        support_x: Rows,
        support_y: ArrayLike,
        x: Rows,
        count: int = 1,
        goal: Goal = "maximize",
    ) -> Suggestion:
        """Which `count` rows of `x` to measure next, to `maximize`, `minimize` or `learn`."""
        id = _made(model, "model")
        return inference.suggest(self._connection, id, support_x, support_y, x, count, goal)

    @contextmanager
    def _uploading(self, given: dict[str, Any]) -> Iterator[None]:
        """Swap each `path` in `given` for a data set, which is deleted if the spec is refused."""
        uploads = []
        try:
            for field, source in local_sources(given).items():
                experiment = Experiment.parse(given)
                parsed = experiment.data if field == "data" else Source.parse(source)
                # A role derived for one backbone would bind the variants that have another.
                uploads.append(self.upload(source["path"], **stated_roles(parsed)))
                source.update(path=None, dataset=uploads[-1].id)
            yield
        except UnreachableError:
            raise
        except TaskloomError:
            for upload in uploads:
                with suppress(TaskloomError):
                    upload.delete()
            raise


def _as_dict(spec: Spec) -> dict[str, Any]:
    if isinstance(spec, Strict):
        return spec.given()
    if not isinstance(spec, Mapping):
        return load_spec(spec)
    # A copy in plain values, so that paths and numpy numbers may stand in a spec.
    copy: dict[str, Any] = json.loads(json.dumps(dict(spec), default=wire.plain))
    return copy


def _once(spec: Strict, key: str | None) -> dict[str, Any]:
    """A request that takes effect once, however often it is sent."""
    headers = {"Idempotency-Key": key or uuid4().hex}
    return {"json": spec.given(), "headers": headers, "repeatable": True, "patient": True}


def _made(id: str | None, field: str) -> str:
    if id is None:
        raise InputError("is None: wait for the job, and check that its spec makes one", field)
    return id
