"""Stored files, in a folder or a bucket, kept in step with the rows that refer to them.

A file is written once, under a fresh key, and is listed as garbage before its first byte. The
transaction that first refers to it takes it off that list, and the one that drops the reference
puts it back. So a crash at any point neither loses a file that is needed nor leaks one.
"""

import fcntl
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import obstore
from obstore.exceptions import PermissionDeniedError, UnauthenticatedError
from obstore.store import LocalStore, S3Store
from sqlalchemy import Connection, delete, insert, select

from taskloom.store.database import Database, Now
from taskloom.store.errors import OUTAGES, MissingFileError, RefusedAccessError
from taskloom.store.rows import new_id
from taskloom.store.settings import MIB, Settings
from taskloom.store.tables import garbage

ABANDONED_SECONDS = 24 * 3600
UNLOCKED_SECONDS = 5
"""A new scratch folder is locked well within this time."""


class Files:
    def __init__(self, settings: Settings, db: Database) -> None:
        self._db = db
        self._scratch = settings.folder("scratch")
        url = settings.storage_url or str(settings.folder("files"))
        self._folder = None if url.startswith("s3://") else Path(url).expanduser().resolve()
        self._objects = LocalStore(self._folder, mkdir=True) if self._folder else _bucket(url)

    def put(self, name: str, content: bytes | Path) -> str:
        """Store a file atomically and return its key. It is garbage until `keep` is committed."""
        key = f"{new_id('file')}/{name}"
        with self._db.write() as connection:
            connection.execute(insert(garbage).values(file=key, due_at=Now() + ABANDONED_SECONDS))
        try:
            with _naming_refusals():
                obstore.put(self._objects, key, content)
            if self._folder:
                _flush(self._folder / key)
        except BaseException:
            self.abandon([key])
            raise
        return key

    def keep(self, connection: Connection, keys: Iterable[str | None]) -> None:
        connection.execute(delete(garbage).where(garbage.c.file.in_(list(filter(None, keys)))))

    def discard(self, connection: Connection, keys: Iterable[str | None]) -> None:
        for key in filter(None, keys):
            connection.execute(insert(garbage).values(file=key, due_at=0))

    def abandon(self, keys: Iterable[str | None]) -> None:
        """Remove now those of these files that were put but not kept."""
        with suppress(*OUTAGES):
            unkept = select(garbage).where(garbage.c.file.in_(list(filter(None, keys))))
            for row in self._db.read(unkept):
                self._remove(row["file"])

    def collect(self) -> None:
        """Remove the garbage that is due. What an outage leaves, a later call removes."""
        with suppress(*OUTAGES):
            for row in self._db.read(select(garbage).where(garbage.c.due_at <= Now())):
                self._remove(row["file"])

    def _remove(self, key: str) -> None:
        with suppress(FileNotFoundError):
            if self._folder:
                # The whole folder, because a killed writer leaves a partial file beside the key.
                shutil.rmtree((self._folder / key).parent)
            else:
                obstore.delete(self._objects, key)
        with self._db.write() as connection:
            self.keep(connection, [key])

    def stream(self, key: str) -> Iterator[memoryview]:
        return map(memoryview, self._get(key).stream(min_chunk_size=MIB))

    def read(self, key: str) -> bytes:
        return bytes(self._get(key).bytes())

    def _get(self, key: str) -> obstore.GetResult:
        try:
            with _naming_refusals():
                return obstore.get(self._objects, key)
        except FileNotFoundError:
            raise MissingFileError(key) from None

    @contextmanager
    def local(self, key: str) -> Iterator[Path]:
        """The file on this machine, to be read only."""
        if self._folder:
            if not (path := self._folder / key).exists():
                raise MissingFileError(key)
            yield path
            return
        with self.scratch() as folder:
            path = folder / Path(key).name
            with path.open("wb") as copy:
                copy.writelines(self.stream(key))
            yield path

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self._scratch) as folder, _locked(Path(folder), fcntl.LOCK_SH):
            yield Path(folder)

    def clear_scratch(self) -> None:
        """Remove what killed processes left behind."""
        for folder in self._scratch.iterdir():
            with suppress(FileNotFoundError, BlockingIOError):
                if folder.stat().st_mtime < time.time() - UNLOCKED_SECONDS:
                    with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                        shutil.rmtree(folder)

    def check(self) -> None:
        """Raise unless the storage takes a write."""
        obstore.put(self._objects, "ready", b"")


@contextmanager
def _naming_refusals() -> Iterator[None]:
    try:
        yield
    except (PermissionDeniedError, UnauthenticatedError) as error:
        raise RefusedAccessError from error


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    """The system frees the lock when its process dies."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def _bucket(url: str) -> S3Store:
    """Its endpoint and credentials come from the `AWS_*` variables. An endpoint may be `http:`."""
    return S3Store.from_url(
        url,
        client_options={"allow_http": True, "timeout": "1h", "read_timeout": "30s"},
        retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=30)},
    )


def _flush(file: Path) -> None:
    """obstore does not sync, and after a power cut a committed row must still find its file."""
    for path in (file, *file.parents[:2]):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
