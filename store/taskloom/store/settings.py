"""Settings of gateways and workers. Each is read from the variable `TASKLOOM_<NAME>`."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from taskloom.spec.data import ENCODER
from taskloom.spec.errors import InputError
from taskloom.store.errors import SetupError

MIB = 2**20


def _split(value: str | list[str]) -> list[str]:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _folder_or_bucket(url: str) -> str:
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:/", url) and not url.startswith("s3://"):
        raise ValueError("give a folder's path, such as /data/files, or s3://bucket/prefix")
    return url


Names = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    """See docs/operations.md for what each one does."""

    model_config = SettingsConfigDict(env_prefix="TASKLOOM_", env_ignore_empty=True, frozen=True)

    home: Path = Path(".taskloom")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    storage_url: Annotated[str, AfterValidator(_folder_or_bucket)] | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    api_key: SecretStr | None = None
    serve_key: SecretStr | None = None
    allowed_hosts: Names = Field(default_factory=list)
    pretrained_models: Names = Field(default_factory=lambda: ["facebook/dinov2-small", ENCODER])

    max_upload_bytes: ByteSize | None = None
    max_unpacked_bytes: ByteSize | None = None
    max_pixels: PositiveInt | None = None
    max_rows: PositiveInt | None = None
    max_columns: PositiveInt | None = None
    max_cells: PositiveInt | None = None
    max_json_bytes: ByteSize = ByteSize(32 * MIB)
    max_tensor_bytes: ByteSize = ByteSize(256 * MIB)
    max_response_bytes: ByteSize = ByteSize(256 * MIB)
    max_count: PositiveInt = 10_000
    max_model_bytes: ByteSize = ByteSize(512 * MIB)
    max_queued: PositiveInt = 1000
    silence_seconds: PositiveFloat = 30
    inference_threads: PositiveInt = 2
    inference_backlog: PositiveInt = 128
    model_cache_bytes: ByteSize = ByteSize(1024 * MIB)

    device: Literal["auto", "cpu", "cuda"] = "auto"
    nice: int = Field(10, ge=0, le=19)
    job_memory_bytes: ByteSize | None = None
    lease_seconds: float = Field(15, ge=2)
    checkpoint_seconds: PositiveFloat = 5
    max_crashes: PositiveInt = 5

    @classmethod
    def load(cls, home: Path | None = None) -> Self:
        try:
            return cls() if home is None else cls(home=home)
        except ValidationError as error:
            cause = InputError.from_validation(error)
            raise SetupError(cause.message, f"TASKLOOM_{cause.field}".upper()) from None

    def folder(self, name: str = "") -> Path:
        """A folder under `home`, which only this user may enter."""
        home = self.home.expanduser().resolve()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / name).mkdir(exist_ok=True)
        return home / name
