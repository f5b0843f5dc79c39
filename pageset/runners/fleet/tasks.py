"""The fleet's one Procrastinate task, and Procrastinate's own tables."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from pageset.model.errors import PagesetError, UsageError
from pageset.store import fleet
from pageset.store.database import Database, is_postgres

try:
    import procrastinate
    from procrastinate.schema import SchemaManager
except ImportError:
    raise PagesetError("a fleet needs the fleet extra: pip install '.[fleet]'") from None

TASK = "pageset.run_batch"

# It opens no connection: jobs are deferred on the connection of the transaction that makes their batches.
_deferring = procrastinate.App(connector=procrastinate.SyncPsycopgConnector())


def queue_of(crawl_id: str) -> str:
    """Each crawl has a queue of its own, so that a worker need never be handed a crawl that it declines."""
    return f"pageset.{crawl_id}"


def require_postgres(location: str) -> None:
    if not is_postgres(location):
        raise UsageError("a fleet shares a Postgres database: give --db postgresql://…")


def prepare(database: Database) -> None:
    require_postgres(database.location)
    with database.writing() as connection:
        fleet.install_once(connection, SchemaManager.get_schema())


def defer(connection: sa.Connection, crawl_id: str, batch_ids: Sequence[str], *, in_turn: bool) -> list[int]:
    """Jobs `in_turn` run one at a time over the whole fleet."""
    raw: Any = connection.connection.driver_connection
    queue = queue_of(crawl_id)
    task = _deferring.configure_task(TASK, queue=queue, lock=queue if in_turn else None, connection=raw)
    arguments: list[Any] = [{"crawl_id": crawl_id, "batch_id": batch_id} for batch_id in batch_ids]
    return task.batch_defer(*arguments)
