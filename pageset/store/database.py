"""Opening a database, and its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from pageset.model.errors import StoreError, UsageError
from pageset.store.migrate import bring_up_to_date

_BUSY_SECONDS = 60


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://", "postgresql+psycopg://"))


@cache
def _any_sqlite() -> sa.Engine:
    """Its copies share its compiled statements. Compiling them anew is a third of a small crawl's time."""
    engine = sa.create_engine("sqlite://", poolclass=sa.NullPool)
    # The dialect learns the library's version from its first connection.
    engine.connect().close()
    return engine


class Unavailable(StoreError):
    """The database may come back: a restart, a lost connection, a long lock."""


class Database:
    def __init__(self, location: str | PathLike[str], *, create: bool = False) -> None:
        self.location = str(location)
        self.path: Path | None = None
        if is_postgres(self.location):
            self.engine = self._postgres()
        else:
            self.engine = self._sqlite(create)
        try:
            with self._translated():
                bring_up_to_date(self.engine, self.label, self.path, create=create)
        except BaseException:
            self.close()
            raise

    def _postgres(self) -> sa.Engine:
        try:
            url = sa.make_url(self.location)
        except (sa.exc.ArgumentError, ValueError):
            raise UsageError("--db is not like postgresql://user:password@host:port/database") from None
        self.label = url.difference_update_query(["password"]).render_as_string(hide_password=True)
        # Without prepared statements, which PgBouncer would leave behind on another client's connection.
        settings = {"connect_timeout": 10, "client_encoding": "utf8", "prepare_threshold": None}
        try:
            engine = sa.create_engine(
                url.set(drivername="postgresql+psycopg"),
                pool_pre_ping=True,
                max_overflow=-1,
                connect_args=settings,
            )
        except ImportError:
            raise StoreError("Postgres needs the postgres extra: pip install '.[postgres]'") from None
        #: For a library that makes its own connections. Not a URL, which libpq would read by other rules.
        self.connect_arguments = {**engine.dialect.create_connect_args(engine.url)[1], **settings}
        return engine

    def _sqlite(self, create: bool) -> sa.Engine:
        self.label = self.location.removeprefix("sqlite:///")
        if "://" in self.label or self.label in ("", ":memory:"):
            raise UsageError("--db takes the path of a SQLite file or a postgresql:// URL")
        path = self.path = Path(self.label).expanduser().resolve()
        if not create and not path.exists():
            raise StoreError(f"there is no database at {self.label}; --db or PAGESET_DB names another")
        if path.is_dir() or not path.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else f"the folder {path.parent} does not exist"
            raise StoreError(f"cannot open {self.label}: {cause}")

        def connect() -> Any:
            # With isolation_level=None the driver leaves BEGIN to us.
            connection = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            # Ids are hashes, so each commit touches index pages all over; rarer checkpoints copy each once.
            connection.execute("PRAGMA wal_autocheckpoint = 16000")
            return connection

        engine = copy(_any_sqlite())
        engine.pool = sa.QueuePool(connect, max_overflow=-1, dialect=engine.dialect)
        return engine

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            state: Any = getattr(error.orig, "sqlstate", None) or "08"
            if self.path:
                passing = "locked" in cause
            else:
                # Classes 08, 40 and 57: connection lost, deadlock, server shutting down.
                lost = isinstance(error, sa.exc.OperationalError) and state.startswith(("08", "40", "57"))
                passing = lost or error.connection_invalidated
            raise (Unavailable if passing else StoreError)(f"database {self.label}: {cause}") from None

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One snapshot, whatever a crawl writes meanwhile."""
        with self._translated(), self.engine.connect() as connection:
            snapshot = "BEGIN" if self.path else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            connection.exec_driver_sql(snapshot)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._translated(), self.engine.begin() as connection:
            if self.path:
                # A deferred transaction that turns to writing fails at once if another got there first.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
