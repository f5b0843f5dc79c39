"""A fleet's tables: its crawls, the batches that are out, each host's limits, and who is who.

Postgres only, though the tables exist in both databases. Delivery and heartbeats are Procrastinate's.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from pageset.model.crawl import RUNNING
from pageset.model.jsontext import dumps
from pageset.store.locks import advisory_key
from pageset.store.schema import crawls, fleet_batches, fleet_crawls, fleet_hosts, fleet_nodes

STALLED_SECONDS = 15
# Procrastinate forgets a dead worker only when another one starts.
_LISTED_SECONDS = 300
_HOSTS_KEPT_SECONDS = 2 * 3600

_jobs = sa.table("procrastinate_jobs", sa.column("id"), sa.column("status"))
_workers = sa.table("procrastinate_workers", sa.column("id"), sa.column("last_heartbeat"))
_batches = fleet_batches.c
_NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)
_IS_CURRENT = sa.and_(
    crawls.c.crawl_id == fleet_crawls.c.crawl_id,
    crawls.c.run == fleet_crawls.c.run,
    crawls.c.status == RUNNING,
)


@dataclass(slots=True)
class FleetCrawl:
    crawl_id: str
    run: int
    mode: Any
    fills_outbox: bool
    #: The last queue that had its turn.
    cursor: str
    closed_queues: list[str]
    progress: dict[str, Any]


class Batch(NamedTuple):
    batch_id: str
    crawl_id: str
    run: int
    queue: str
    set_ids: list[str]
    job_id: int
    deaths: int


class Member(NamedTuple):
    name: str
    alive: bool
    last_seen: datetime
    #: By crawl: the sets in the batches that it holds, and why it declines.
    sets: dict[str, int]
    declined: dict[str, str]


def install_once(connection: sa.Connection, procrastinate_schema: str) -> None:
    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(advisory_key("procrastinate"))))
    if not is_installed(connection):
        # The driver itself, which takes several statements at once and leaves % alone.
        driver: Any = connection.connection.driver_connection
        driver.execute(procrastinate_schema)


def is_installed(connection: sa.Connection) -> bool:
    return connection.dialect.name == "postgresql" and sa.inspect(connection).has_table(_workers.name)


def guard_transaction(connection: sa.Connection, node: str, seconds: int = 10) -> None:
    """Should this worker freeze now, its locks must not outlast it."""
    settings = "set_config('idle_in_transaction_session_timeout', %s, true), set_config('application_name', %s, true)"
    connection.exec_driver_sql(f"SELECT {settings}", (f"{seconds}s", f"pageset {node}"))


def _entry(row: Any) -> FleetCrawl:
    return FleetCrawl(
        **row._asdict() | {name: json.loads(getattr(row, name)) for name in ("closed_queues", "progress")}
    )


def entry(connection: sa.Connection, crawl_id: str) -> FleetCrawl | None:
    row = connection.execute(sa.select(fleet_crawls).where(fleet_crawls.c.crawl_id == crawl_id)).first()
    return _entry(row) if row else None


def running(connection: sa.Connection) -> list[FleetCrawl]:
    return [_entry(row) for row in connection.execute(sa.select(fleet_crawls).where(_IS_CURRENT))]


def is_running(connection: sa.Connection, crawl_id: str) -> bool:
    query = sa.select(fleet_crawls.c.run).where(_IS_CURRENT, fleet_crawls.c.crawl_id == crawl_id)
    return connection.scalar(query) is not None


@cache
def _save_statement() -> sa.Insert:
    # Commands on SQLite use this module too, and the dialect takes a while to import.
    from sqlalchemy.dialects import postgresql

    insert = postgresql.insert(fleet_crawls)
    return insert.on_conflict_do_update(index_elements=["crawl_id"], set_=dict(insert.excluded))


def save(connection: sa.Connection, crawl: FleetCrawl) -> None:
    values = {name: getattr(crawl, name) for name in ("crawl_id", "run", "mode", "fills_outbox", "cursor")}
    connection.execute(
        _save_statement(),
        values | {"closed_queues": dumps(crawl.closed_queues), "progress": dumps(crawl.progress)},
    )


def withdraw(connection: sa.Connection, crawl_id: str) -> None:
    """Take back every batch of a crawl, and the jobs that no worker has yet."""
    _withdraw(connection, _batches.crawl_id == crawl_id)


def _withdraw(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    if job_ids := connection.scalars(fleet_batches.delete().where(which).returning(_batches.job_id)).all():
        connection.execute(
            sa.delete(_jobs).where(_jobs.c.id.in_(job_ids), sa.cast(_jobs.c.status, sa.Text) == "todo")
        )


def halt(connection: sa.Connection, crawl_id: str, status: str) -> bool:
    """Stop a crawl that a fleet is running. The new run number fences whatever is under way."""
    if not is_running(connection, crawl_id):
        return False
    connection.execute(
        crawls.update().where(crawls.c.crawl_id == crawl_id).values(status=status, run=crawls.c.run + 1)
    )
    withdraw(connection, crawl_id)
    return True


def add_batches(connection: sa.Connection, made: Sequence[Batch]) -> None:
    connection.execute(
        fleet_batches.insert(), [batch._asdict() | {"set_ids": " ".join(batch.set_ids)} for batch in made]
    )


def _batch(row: Any) -> Batch:
    return Batch(row.batch_id, row.crawl_id, row.run, row.queue, row.set_ids.split(), row.job_id, row.deaths)


def batches(connection: sa.Connection, crawl_id: str | None, *, lost: bool = False) -> list[Batch]:
    query = sa.select(fleet_batches)
    if crawl_id:
        query = query.where(_batches.crawl_id == crawl_id)
    if lost:
        query = query.where(~sa.exists().where(_jobs.c.id == _batches.job_id))
    return [_batch(row) for row in connection.execute(query)]


def claim(connection: sa.Connection, batch_id: str, run: int, node: str) -> Batch | None:
    statement = (
        fleet_batches.update().where(_batches.batch_id == batch_id, _batches.run == run).values(node=node)
    )
    row = connection.execute(statement.returning(fleet_batches)).first()
    return _batch(row) if row else None


def holds_all(connection: sa.Connection, batch_ids: Collection[str]) -> bool:
    held = sa.select(sa.func.count()).where(
        _batches.batch_id.in_(list(batch_ids)), _batches.node.is_not(None)
    )
    return connection.scalar(held) == len(batch_ids)


def remove_batches(connection: sa.Connection, batch_ids: Iterable[str]) -> None:
    if batch_ids := list(batch_ids):
        connection.execute(fleet_batches.delete().where(_batches.batch_id.in_(batch_ids)))


def condemn(connection: sa.Connection, job_ids: Sequence[int]) -> bool:
    """Take their batches from stalled workers. Not just after a restart, when no heartbeat can be fresh."""
    uptime = sa.extract("epoch", sa.func.now() - sa.func.pg_postmaster_start_time())
    if (connection.scalar(sa.select(uptime)) or 0) < STALLED_SECONDS:
        return False
    theirs = (_batches.job_id.in_(job_ids), _batches.node.is_not(None))
    names = [
        f"pageset {node}" for node in connection.scalars(sa.select(_batches.node).where(*theirs).distinct())
    ]
    # A worker that froze in the middle of a statement is not idle, so no timeout frees its locks.
    connection.exec_driver_sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE application_name = ANY(%s) AND usename = current_user AND pid <> pg_backend_pid()",
        (names,),
    )
    connection.execute(fleet_batches.update().where(*theirs).values(node=None, deaths=_batches.deaths + 1))
    return True


def tidy(connection: sa.Connection) -> None:
    """Remove what is left of crawls that are over, of workers that are gone, and of hosts long unvisited."""
    current = sa.exists().where(
        _IS_CURRENT, crawls.c.crawl_id == _batches.crawl_id, crawls.c.run == _batches.run
    )
    stale = sa.select(_batches.batch_id).where(~current).with_for_update(skip_locked=True, of=fleet_batches)
    _withdraw(connection, _batches.batch_id.in_(stale))
    connection.execute(fleet_nodes.delete().where(fleet_nodes.c.worker_id.not_in(sa.select(_workers.c.id))))
    unvisited = sa.select(fleet_hosts.c.host).where(fleet_hosts.c.used_at < _NOW - _HOSTS_KEPT_SECONDS)
    connection.execute(
        fleet_hosts.delete().where(fleet_hosts.c.host.in_(unvisited.with_for_update(skip_locked=True)))
    )


_LOCK_HOSTS = (
    "INSERT INTO fleet_hosts (host, state, used_at) SELECT unnest(%s::text[]), '{}', 0 "
    "ON CONFLICT (host) DO UPDATE SET used_at = fleet_hosts.used_at "
    "RETURNING host, state, extract(epoch FROM clock_timestamp())::float8"
)


def lock_hosts(connection: sa.Connection, hosts: list[str]) -> tuple[dict[str, Any], float]:
    """Each host's shared state, and the time by the database's clock, which all workers have in common."""
    rows = connection.exec_driver_sql(_LOCK_HOSTS, (hosts,)).all()
    return {row[0]: json.loads(row[1]) for row in rows}, max(row[2] for row in rows)


def save_hosts(connection: sa.Connection, states: dict[str, Any], now: float) -> None:
    rows = [(dumps(state), now, host) for host, state in states.items()]
    connection.exec_driver_sql("UPDATE fleet_hosts SET state = %s, used_at = %s WHERE host = %s", rows)
    # Shares hold for seconds only, so they need not wait for the disk.
    connection.exec_driver_sql("SET LOCAL synchronous_commit = off")


def introduce(
    connection: sa.Connection, node: str, worker_id: int, name: str, declined: dict[str, str]
) -> None:
    connection.execute(fleet_nodes.delete().where(fleet_nodes.c.node == node))
    connection.execute(
        fleet_nodes.insert().values(node=node, worker_id=worker_id, name=name, declined=dumps(declined))
    )


def members(connection: sa.Connection) -> list[Member]:
    if not is_installed(connection):
        return []
    sets: dict[str, dict[str, int]] = {}
    for row in connection.execute(sa.select(fleet_batches).where(_batches.node.is_not(None))):
        own = sets.setdefault(row.node, {})
        own[row.crawl_id] = own.get(row.crawl_id, 0) + len(row.set_ids.split())
    seen = _workers.c.last_heartbeat
    silence = sa.extract("epoch", sa.func.now() - seen)
    query = (
        sa.select(fleet_nodes, seen, (silence < STALLED_SECONDS).label("alive"))
        .join(_workers, _workers.c.id == fleet_nodes.c.worker_id)
        .where(silence < _LISTED_SECONDS)
    )
    return [
        Member(row.name, row.alive, row.last_heartbeat, sets.get(row.node, {}), json.loads(row.declined))
        for row in connection.execute(query.order_by(fleet_nodes.c.name))
    ]
