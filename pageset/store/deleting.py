"""Deleting a crawl: it vanishes in one short transaction, and what it stored goes in many."""

import time
from collections.abc import Callable

import sqlalchemy as sa

from pageset.store import fleet
from pageset.store.crawls import has_prefix
from pageset.store.database import Database
from pageset.store.locks import Busy, CrawlLock
from pageset.store.schema import (
    aliases,
    crawls,
    derived_rows,
    fleet_crawls,
    jobs,
    layouts,
    leads,
    links,
    new_links,
    outbox,
    outlines,
    page_sets,
    renders,
    responses,
    seed_lists,
    seed_scopes,
    served_crawls,
    surveys,
)
from pageset.store.sets import IN_ORDER

_ROWS_PER_STEP = 1000
# A writer that waits for SQLite's lock looks every 0.1 s, and would miss a shorter gap.
_GAP_SECONDS = 0.11


def forget(database: Database, crawl_id: str) -> None:
    """Raises Busy for one that runs. Its row in seed_scopes stays, and tells `purge` that there is more."""
    lock = CrawlLock(database.engine, database.path, crawl_id)
    try:
        with database.writing() as connection:
            lock.acquire()
            if fleet.is_running(connection, crawl_id):
                raise Busy(f"the fleet is running crawl {crawl_id}; `pageset stop` it first")
            _forget(connection, crawl_id)
    finally:
        lock.release()


def _forget(connection: sa.Connection, crawl_id: str) -> None:
    is_own = sa.exists().where(page_sets.c.set_id == outbox.c.set_id, page_sets.c.crawl_id == crawl_id)
    connection.execute(outbox.delete().where(is_own))
    connection.execute(derived_rows.delete().where(derived_rows.c.set_id == crawl_id))
    for table in (layouts, surveys, seed_lists, fleet_crawls, served_crawls, crawls):
        connection.execute(table.delete().where(table.c.crawl_id == crawl_id))


def purge(database: Database) -> None:
    """Remove what forgotten crawls stored, leaving other writers their turns."""
    forgotten = seed_scopes.c.crawl_id.not_in(sa.select(crawls.c.crawl_id))
    with database.reading() as connection:
        crawl_ids = connection.scalars(sa.select(seed_scopes.c.crawl_id).where(forgotten)).all()
    for crawl_id in crawl_ids:
        _in_steps(database, _remove_sets, crawl_id)
        _in_steps(database, _remove_leads, crawl_id)
        _in_steps(database, _remove_responses, crawl_id)
        with database.writing() as connection:
            connection.execute(seed_scopes.delete().where(seed_scopes.c.crawl_id == crawl_id))


def _in_steps(database: Database, remove: Callable[[sa.Connection, str], int], crawl_id: str) -> None:
    while True:
        with database.writing() as connection:
            if remove(connection, crawl_id) < _ROWS_PER_STEP:
                return
        if database.path:
            time.sleep(_GAP_SECONDS)


def _remove_sets(connection: sa.Connection, crawl_id: str) -> int:
    own = sa.select(page_sets.c.set_id).where(page_sets.c.crawl_id == crawl_id)
    set_ids = connection.scalars(own.order_by(*IN_ORDER).limit(_ROWS_PER_STEP)).all()
    for column in (
        jobs.c.set_id,
        links.c.from_set_id,
        aliases.c.set_id,
        renders.c.set_id,
        outlines.c.set_id,
        new_links.c.set_id,
        derived_rows.c.set_id,
        page_sets.c.set_id,
    ):
        connection.execute(sa.delete(column.table).where(column.in_(set_ids)))
    return len(set_ids)


def _remove_leads(connection: sa.Connection, crawl_id: str) -> int:
    own = sa.select(leads.c.lead_id).where(leads.c.crawl_id == crawl_id).limit(_ROWS_PER_STEP)
    return connection.execute(leads.delete().where(leads.c.lead_id.in_(own))).rowcount


def _remove_responses(connection: sa.Connection, crawl_id: str) -> int:
    key = responses.c.response_id
    own = sa.select(key).where(has_prefix(key, crawl_id))
    response_ids = connection.scalars(own.order_by(key).limit(_ROWS_PER_STEP)).all()
    connection.execute(responses.delete().where(key.in_(response_ids)))
    return len(response_ids)
