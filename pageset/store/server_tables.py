"""What `pageset serve` remembers: the crawls that it runs, and the sets that it has yet to publish."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from pageset.model.page_set import FINISHED, QUEUED
from pageset.model.records import Record, SetResult
from pageset.store import bulk
from pageset.store.schema import crawls, outbox, page_sets, served_crawls

_served = served_crawls.c
#: The source of a crawl that no server has run.
COMMAND = "command"


class Served(NamedTuple):
    crawl_id: str
    source: str
    #: Whether a server is to run it, now or after a restart.
    due: bool
    mode: str
    #: The number of the run that a server last asked for. Any later run is the command line's.
    run: int
    #: Seconds since the epoch. Until then no other server takes it up.
    not_before: float
    problem: str | None


def put(connection: sa.Connection, entry: Served) -> None:
    bulk.insert(connection, served_crawls, [entry], replace=True)


def change(connection: sa.Connection, crawl_id: str, **columns: Any) -> None:
    connection.execute(served_crawls.update().where(_served.crawl_id == crawl_id).values(**columns))


def find(connection: sa.Connection, crawl_id: str) -> Served | None:
    row = connection.execute(sa.select(served_crawls).where(_served.crawl_id == crawl_id)).first()
    return Served(*row) if row else None


def _due(*columns: Any) -> Any:
    own = sa.select(*columns).join_from(served_crawls, crawls, crawls.c.crawl_id == _served.crawl_id)
    return own.where(_served.due == sa.true(), crawls.c.run <= _served.run)


def due(connection: sa.Connection) -> list[Served]:
    """Oldest first, and none that the command line has run since."""
    return [Served(*row) for row in connection.execute(_due(served_crawls).order_by(crawls.c.created_ns))]


def backlog(connection: sa.Connection, source: str) -> int:
    """How many sets of a source's due crawls are not finished."""
    own = page_sets.c.crawl_id.in_(_due(_served.crawl_id).where(_served.source == source))
    return connection.scalar(sa.select(sa.func.count()).where(own, page_sets.c.status == QUEUED)) or 0


def newest_ids(
    connection: sa.Connection, sources: Sequence[str], name: str | None, limit: int, offset: int = 0
) -> tuple[list[str], int]:
    """Some of the crawls of these sources, or with none of any, and how many there are."""
    query = sa.select(crawls.c.crawl_id)
    if sources:
        query = query.outerjoin(served_crawls, crawls.c.crawl_id == _served.crawl_id)
        query = query.where(sa.func.coalesce(_served.source, COMMAND).in_(sources))
    if name is not None:
        query = query.where(crawls.c.name == name)
    ids = list(connection.scalars(query.order_by(crawls.c.created_ns.desc()).limit(limit).offset(offset)))
    return ids, connection.scalar(sa.select(sa.func.count()).select_from(query.subquery())) or 0


def add_to_outbox(connection: sa.Connection, records: Iterable[Record]) -> None:
    finished = (each for each in records if isinstance(each, SetResult) and each.status in FINISHED)
    if rows := [{"set_id": result.set_id} for result in finished]:
        connection.execute(outbox.insert(), rows)


def outbox_head(connection: sa.Connection, limit: int) -> dict[int, str]:
    """The set's id for each of the oldest entries."""
    rows = connection.execute(sa.select(outbox).order_by(outbox.c.entry_id).limit(limit))
    return {row.entry_id: row.set_id for row in rows}


def outbox_size(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(outbox)) or 0


def remove_from_outbox(connection: sa.Connection, entry_ids: Iterable[int]) -> None:
    connection.execute(outbox.delete().where(outbox.c.entry_id.in_(list(entry_ids))))


def run_elsewhere(connection: sa.Connection, since: str) -> list[str]:
    """The crawls that have changed since a time, in a run that no server began."""
    is_served = sa.exists().where(
        served_crawls.c.crawl_id == crawls.c.crawl_id, served_crawls.c.run >= crawls.c.run
    )
    return list(
        connection.scalars(sa.select(crawls.c.crawl_id).where(crawls.c.updated_at >= since, ~is_served))
    )
