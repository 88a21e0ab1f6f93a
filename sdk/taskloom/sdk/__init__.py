"""The Python client: `Client`, its handles and errors, and a task stream. It needs no torch."""

from taskloom.sdk.artifacts import Model, Upsampler
from taskloom.sdk.client import Client
from taskloom.sdk.collection import Dataset, Worker
from taskloom.sdk.errors import (
    AuthError,
    JobCancelledError,
    JobFailedError,
    ServerError,
    UnreachableError,
    WaitTimeoutError,
)
from taskloom.sdk.jobs import Comparison, Job
from taskloom.sdk.spec_files import load_spec
from taskloom.sdk.stream import Batch, TaskStream
from taskloom.spec.arguments import Predictions
from taskloom.spec.errors import (
    BusyError,
    ConflictError,
    InputError,
    LimitError,
    NotFoundError,
    TaskloomError,
)
from taskloom.spec.results import Suggestion
from taskloom.spec.tasks import Examples, Task, Tasks

__all__ = [
    "AuthError",
    "Batch",
    "BusyError",
    "Client",
    "Comparison",
    "ConflictError",
    "Dataset",
    "Examples",
    "InputError",
    "Job",
    "JobCancelledError",
    "JobFailedError",
    "LimitError",
    "Model",
    "NotFoundError",
    "Predictions",
    "ServerError",
    "Suggestion",
    "Task",
    "TaskStream",
    "TaskloomError",
    "Tasks",
    "UnreachableError",
    "Upsampler",
    "WaitTimeoutError",
    "Worker",
    "load_spec",
]
