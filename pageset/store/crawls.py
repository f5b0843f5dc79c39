"""The crawls table: create, find and change."""

import dataclasses
import json
import time
from typing import Any

import sqlalchemy as sa

from pageset.model.clock import timestamp
from pageset.model.crawl import FINISHED, CrawlRecord, CrawlState
from pageset.model.errors import NotFound
from pageset.model.jsontext import dumps, storable
from pageset.model.options import Options
from pageset.model.page_set import COMPLETE, FAILED, PARTIAL
from pageset.model.urls import site_of
from pageset.store.schema import crawls, page_sets, seed_scopes

_LOOKED_BACK = 200


def has_prefix(column: sa.ColumnElement[str], prefix: str) -> sa.ColumnElement[bool]:
    """For ids, which are hexadecimal. A range uses the index in any collation; LIKE does not."""
    return sa.and_(column >= prefix, column < prefix + "g")


def is_id(text: str) -> bool:
    return bool(text) and not text.strip("0123456789abcdef")


def _record(row: sa.Row[Any]) -> CrawlRecord:
    options, state = Options(**json.loads(row.options)), CrawlState(**json.loads(row.state))
    return CrawlRecord(
        row.crawl_id,
        row.name,
        row.status,
        row.created_at,
        row.updated_at,
        row.first_seed,
        options,
        state,
        row.run,
    )


def add(connection: sa.Connection, crawl: CrawlRecord) -> None:
    connection.execute(
        crawls.insert().values(
            crawl_id=crawl.crawl_id,
            name=crawl.name and storable(crawl.name),
            status=crawl.status,
            created_at=crawl.created_at,
            created_ns=time.time_ns(),
            updated_at=crawl.updated_at,
            run=crawl.run,
            first_seed=crawl.first_seed,
            options=dumps(crawl.options),
            state=dumps(crawl.state),
        )
    )
    scope = {"hosts": dumps(crawl.seed_hosts), "shapes": dumps(crawl.seed_shapes)}
    connection.execute(seed_scopes.insert().values(crawl_id=crawl.crawl_id, **scope))


def newest(
    connection: sa.Connection, *, name: str | None = None, limit: int | None = None, offset: int = 0
) -> list[CrawlRecord]:
    query = sa.select(crawls).order_by(crawls.c.created_ns.desc()).limit(limit).offset(offset)
    if name is not None:
        query = query.where(crawls.c.name == storable(name))
    return [_record(row) for row in connection.execute(query)]


def is_good(connection: sa.Connection, crawl: CrawlRecord) -> bool:
    """Whether a crawl ran to its end and most of its pages gave all their data."""
    own = (page_sets.c.crawl_id == crawl.crawl_id, page_sets.c.status.in_((COMPLETE, PARTIAL, FAILED)))
    query = sa.select(sa.func.count(sa.case((page_sets.c.status == COMPLETE, 1))), sa.func.count()).where(
        *own
    )
    complete, tried = connection.execute(query).one() if crawl.status == FINISHED else (0, 0)
    return bool(2 * complete > tried)


def previous(connection: sa.Connection, crawl: CrawlRecord) -> CrawlRecord | None:
    """The last good crawl before this one with its name, or like it none, and its site. Failing that, the last."""
    began = sa.select(crawls.c.created_ns).where(crawls.c.crawl_id == crawl.crawl_id).scalar_subquery()
    query = sa.select(crawls).where(crawls.c.name == crawl.name, crawls.c.created_ns < began.correlate(None))
    rows = connection.execute(query.order_by(crawls.c.created_ns.desc()).limit(_LOOKED_BACK)).all()
    alike = [_record(row) for row in rows if site_of(row.first_seed) == site_of(crawl.first_seed)]
    return next((each for each in alike if is_good(connection, each)), alike[0] if alike else None)


def baseline(connection: sa.Connection, crawl: CrawlRecord) -> CrawlRecord | None:
    """What a crawl's changes are measured from: the crawl of its `--since` while that exists, else the previous."""
    row = connection.execute(sa.select(crawls).where(crawls.c.crawl_id == crawl.options.since)).first()
    is_alike = row and site_of(row.first_seed) == site_of(crawl.first_seed)
    return _record(row) if row and is_alike else previous(connection, crawl)


def find(connection: sa.Connection, reference: str | None) -> CrawlRecord:
    """The latest crawl of a name, the one whose id starts so, or with no reference the latest of all."""
    found = newest(connection, name=reference, limit=1)
    if not found and reference and is_id(reference):
        rows = connection.execute(sa.select(crawls).where(has_prefix(crawls.c.crawl_id, reference)).limit(2))
        found = [_record(row) for row in rows]
    if len(found) > 1:
        raise NotFound(f"more than one crawl's id starts with {reference}; type more of it")
    if not found:
        if reference is None:
            raise NotFound("this database holds no crawl yet; start one with `pageset crawl URL`")
        raise NotFound(f"no crawl has the id or name {reference!r}; `pageset crawls` lists them")
    return found[0]


def find_by_id(connection: sa.Connection, crawl_id: str) -> CrawlRecord:
    row = connection.execute(sa.select(crawls).where(crawls.c.crawl_id == crawl_id)).first()
    if row is None:
        raise NotFound(f"there is no crawl {crawl_id}; `pageset crawls` lists them")
    return _record(row)


def with_seed_scope(connection: sa.Connection, crawl: CrawlRecord) -> CrawlRecord:
    """The crawl with its seeds' hosts and shapes, which may be many and which only a run needs."""
    row = connection.execute(sa.select(seed_scopes).where(seed_scopes.c.crawl_id == crawl.crawl_id)).one()
    return dataclasses.replace(crawl, seed_hosts=json.loads(row.hosts), seed_shapes=json.loads(row.shapes))


def change(connection: sa.Connection, crawl_id: str, *, in_run: int | None = None, **columns: Any) -> bool:
    """False if the crawl is gone, or a run later than `in_run` has begun. It locks the crawl's row."""
    statement = crawls.update().where(crawls.c.crawl_id == crawl_id).values(updated_at=timestamp(), **columns)
    if in_run is not None:
        statement = statement.where(crawls.c.run == in_run)
    return connection.execute(statement).rowcount == 1
