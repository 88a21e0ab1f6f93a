"""What passes between a worker and its training process."""

from dataclasses import dataclass
from pathlib import Path

from taskloom.spec.resources import JobError
from taskloom.spec.results import ModelInfo, Progress, Result, UpsamplerInfo


@dataclass(frozen=True)
class Order:
    spec: dict[str, object]
    data: Path | None
    test_data: Path | None
    checkpoint: bytes | None
    init: bytes | None
    device: str
    cache: Path
    nice: int
    checkpoint_seconds: float


@dataclass(frozen=True)
class Checkpoint:
    content: bytes


@dataclass(frozen=True)
class Paused:
    """Training stopped on request, after a checkpoint."""


@dataclass(frozen=True)
class Finished:
    result: Result
    artifacts: list[tuple[ModelInfo | UpsamplerInfo, bytes]]


Message = Progress | Checkpoint | Paused | Finished | JobError
