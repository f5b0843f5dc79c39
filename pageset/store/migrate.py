"""Brings a database to this release's schema, or refuses it untouched."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from pageset.model.errors import StoreError
from pageset.store.locks import advisory_key, file_lock
from pageset.store.schema import HEAD_REVISION, metadata

# As Alembic makes it.
_VERSION = sa.Table(
    "alembic_version",
    sa.MetaData(),
    sa.Column("version_num", sa.String(32), nullable=False),
    sa.PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(_VERSION.name):
        return None
    return connection.scalar(_VERSION.select())


def bring_up_to_date(engine: sa.Engine, label: str, path: Path | None, *, create: bool) -> None:
    with engine.connect() as connection:
        revision = _revision(connection)
    if revision is None:
        if not create:
            raise StoreError(f"{label} holds no pageset crawls; --db or PAGESET_DB names another database")
        with _locked(engine, path) as connection:
            revision = _revision(connection) or _create(connection)
    if revision != HEAD_REVISION:
        _upgrade(engine, label, path, revision)


@contextmanager
def _locked(engine: sa.Engine, path: Path | None) -> Iterator[sa.Connection]:
    lock: AbstractContextManager[Any] = file_lock(path, "migration") if path else nullcontext()
    with lock, engine.begin() as connection:
        if path:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(advisory_key("migration"))))
        yield connection


def _create(connection: sa.Connection) -> str:
    """What all the migrations give, without the quarter of a second that Alembic takes to start."""
    for table in metadata.tables.values():
        for index in table.indexes:
            if "where" in index.info:
                index.dialect_kwargs[f"{connection.dialect.name}_where"] = index.info["where"]
    # Unchecked, so that another program's table of the same name is an error and is not taken over.
    metadata.create_all(connection, checkfirst=False)
    _VERSION.create(connection, checkfirst=True)
    connection.execute(_VERSION.insert().values(version_num=HEAD_REVISION))
    return HEAD_REVISION


def _upgrade(engine: sa.Engine, label: str, path: Path | None, revision: str) -> None:
    from importlib.resources import files

    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config()
    config.set_main_option("script_location", str(files("pageset.migrations")).replace("%", "%%"))
    if revision not in {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}:
        raise StoreError(
            f"{label} was written by a newer release of pageset, or by another program (its revision is "
            f"{revision}; this release knows up to {HEAD_REVISION}). It is untouched; upgrade pageset to open it"
        )
    with _locked(engine, path) as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
