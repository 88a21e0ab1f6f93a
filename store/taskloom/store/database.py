"""Transactions, the clock and migrations, alike on SQLite and PostgreSQL."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from pydantic_core import to_json
from sqlalchemy import (
    URL,
    Connection,
    Double,
    Executable,
    RowMapping,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from taskloom.store.errors import SetupError
from taskloom.store.settings import Settings

WAIT_SECONDS = 10
ADVISORY_LOCK = int.from_bytes(b"taskloom")


class Now(FunctionElement[float]):
    """Seconds since 1970 on the database's clock, the one clock that all machines share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"


class Database:
    def __init__(self, settings: Settings) -> None:
        if settings.database_url:
            url = make_url(settings.database_url.get_secret_value())
        else:
            url = URL.create("sqlite", database=str(settings.folder() / "taskloom.db"))
        self._is_sqlite = url.get_backend_name() == "sqlite"
        sqlite = {"timeout": WAIT_SECONDS, "isolation_level": None}
        waits = {"connect_timeout": WAIT_SECONDS, "tcp_user_timeout": WAIT_SECONDS * 1000}
        postgresql = {name: value for name, value in waits.items() if name not in url.query}
        # A process that freezes inside a transaction must not keep its locks. This is set for
        # each one, since a pooler such as PgBouncer shares sessions and refuses startup options.
        idle = f"SET LOCAL idle_in_transaction_session_timeout = '{settings.lease_seconds:.0f}s'"
        # On SQLite, a deferred transaction that reads first can fail without waiting for the lock.
        self._begin = "BEGIN IMMEDIATE" if self._is_sqlite else idle
        self.engine = create_engine(
            url,
            connect_args=sqlite if self._is_sqlite else postgresql | {"prepare_threshold": None},
            pool_pre_ping=not self._is_sqlite,
            max_overflow=15,
            pool_timeout=WAIT_SECONDS,
            hide_parameters=True,
            json_serializer=lambda value: to_json(value, inf_nan_mode="null").decode(),
        )
        if self._is_sqlite:
            event.listen(self.engine, "connect", lambda db, _: db.execute("PRAGMA foreign_keys=ON"))

    def read(self, query: Executable) -> Sequence[RowMapping]:
        with self.engine.connect() as connection:
            return connection.execute(query).mappings().all()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql(self._begin)
            yield connection

    @contextmanager
    def write_alone(self) -> Iterator[Connection]:
        """A transaction that overlaps no other of its kind, so what it checks stays true."""
        with self.write() as connection:
            if not self._is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(ADVISORY_LOCK)))
            yield connection

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "taskloom.store:migrations")
        with self.write_alone() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                message = f"the database is from a newer Taskloom; upgrade this one ({error})"
                raise SetupError(message) from None
