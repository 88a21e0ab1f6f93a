"""Refusals that depend on what is stored, not on the form of a request."""

from obstore.exceptions import BaseError as StorageError
from sqlalchemy.exc import InterfaceError, InternalError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from taskloom.spec.errors import TaskloomError

OUTAGES = (OperationalError, InterfaceError, InternalError, PoolTimeoutError, StorageError)


class SetupError(TaskloomError):
    """Settings that a gateway or worker cannot start with."""


class LastingStorageError(TaskloomError):
    """Trying again will not help."""


class RefusedAccessError(LastingStorageError):
    def __init__(self) -> None:
        super().__init__(
            "the storage refused access; check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and "
            "what they may do at TASKLOOM_STORAGE_URL"
        )


class MissingFileError(LastingStorageError):
    """A row names a file that the storage does not have."""

    def __init__(self, key: str) -> None:
        super().__init__(
            f"the stored file {key} is missing; give every gateway and worker the same "
            "TASKLOOM_STORAGE_URL, or restore the files from a backup"
        )
