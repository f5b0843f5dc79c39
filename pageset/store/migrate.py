"""Brings a database to this release's schema, or refuses it untouched."""

from contextlib import AbstractContextManager, nullcontext
from importlib.resources import files
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from pageset.model.errors import StoreError
from pageset.store.locks import advisory_key, file_lock
from pageset.store.schema import HEAD_REVISION


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def bring_up_to_date(engine: sa.Engine, label: str, path: Path | None, *, create: bool) -> None:
    with engine.connect() as connection:
        revision = _revision(connection)
    if revision == HEAD_REVISION:
        return
    if revision is None and not create:
        raise StoreError(f"{label} holds no pageset crawls; --db or PAGESET_DB names another database")

    # Alembic takes a while to import, and most opens do not need it.
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config()
    config.set_main_option("script_location", str(files("pageset.migrations")).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if revision is not None and revision not in known:
        raise StoreError(
            f"{label} was written by a newer release of pageset, or by another program (its revision is "
            f"{revision}; this release knows up to {HEAD_REVISION}). It is untouched; upgrade pageset to open it"
        )
    lock: AbstractContextManager[Any] = file_lock(path, "migration") if path else nullcontext()
    with lock, engine.begin() as connection:
        if path:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(advisory_key("migration"))))
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
