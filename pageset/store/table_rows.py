"""What tables are derived from, and the cache of what was derived."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from pageset.model.jsontext import dumps
from pageset.model.page_set import PRESENT
from pageset.store.bulk import insert, select_in
from pageset.store.schema import crawls, derived_rows, jobs, outlines, page_sets, renders, responses
from pageset.store.sets import IN_ORDER

_sets = page_sets.c
_AT_A_TIME = 500
_HEADS = sa.select(
    *(_sets.set_id, _sets.url, _sets.final_url, _sets.kind, _sets.status, _sets.fetched_at, _sets.ran),
    _sets.stored_ns,
    sa.func.coalesce(_sets.layout, _sets.kind).label("layout"),
    *(_sets.role, _sets.counted, outlines.c.identity, outlines.c.lists),
).outerjoin(outlines, outlines.c.set_id == _sets.set_id)


class Head(NamedTuple):
    """A set without its data."""

    set_id: str
    url: str
    final_url: str | None
    kind: str
    status: str
    fetched_at: str | None
    ran: str | None
    stored_ns: int | None
    layout: str
    role: str | None
    counted: bool | None
    identity: str | None
    lists: bool | None


class Derived(NamedTuple):
    #: For a layout's reader, it is the crawl's id.
    set_id: str
    part: str
    #: Stands for all that it was made from.
    stamp: str
    made: str


def heads(connection: sa.Connection, crawl_id: str, statuses: Sequence[str]) -> Generator[Head, None, None]:
    """The sets in the order of an export."""
    query = _HEADS.where(_sets.crawl_id == crawl_id, (_sets.status + "").in_(statuses)).order_by(*IN_ORDER)
    with connection.execute(query, execution_options={"yield_per": _AT_A_TIME}) as result:
        yield from map(Head._make, result)


def head_at(connection: sa.Connection, crawl_id: str, url: str) -> Head | None:
    """The first set whose page names this URL as its canonical one."""
    is_it = _sets.data.contains(dumps({"canonical": url})[1:-1], autoescape=True)
    query = _HEADS.where(_sets.crawl_id == crawl_id, _sets.status.in_(PRESENT), is_it)
    return next(map(Head._make, connection.execute(query.order_by(*IN_ORDER).limit(1)).all()), None)


def data(connection: sa.Connection, set_ids: Iterable[str]) -> dict[str, str | None]:
    return dict(select_in(connection, sa.select(_sets.set_id, _sets.data), _sets.set_id, set_ids))


def cached(connection: sa.Connection, part: str, stamps: Mapping[str, str]) -> dict[str, str]:
    """What was made of each set that still has its stamp."""
    query = sa.select(derived_rows).where(derived_rows.c.part == part)
    found = select_in(connection, query, derived_rows.c.set_id, stamps)
    return {row.set_id: row.made for row in found if row.stamp == stamps[row.set_id]}


def kept(connection: sa.Connection, crawl_id: str | None, part: str, most: int) -> list[str]:
    """What was made for a whole crawl, whatever its stamp, with that of this part first."""
    rows = derived_rows.c
    query = sa.select(rows.made).where(rows.set_id == crawl_id).order_by(rows.part != part, rows.part)
    return list(connection.scalars(query.limit(most)))


def cache(connection: sa.Connection, crawl_id: str, rows: Sequence[Derived]) -> None:
    # Nothing would remove the rows of a crawl that was deleted meanwhile.
    if connection.scalar(sa.select(crawls.c.crawl_id).where(crawls.c.crawl_id == crawl_id)):
        insert(connection, derived_rows, sorted(rows), replace=True)


def pages(connection: sa.Connection, set_ids: Iterable[str]) -> dict[str, tuple[str, bytes]]:
    """The headers and the body of each set's page."""
    query = sa.select(jobs.c.set_id, responses.c.headers, responses.c.body)
    query = query.join(responses, jobs.c.response_id == responses.c.response_id).where(
        jobs.c.job_id == jobs.c.set_id
    )
    return {row[0]: (row[1], row[2]) for row in select_in(connection, query, jobs.c.set_id, set_ids)}


def doms(connection: sa.Connection, set_ids: Iterable[str]) -> dict[str, bytes]:
    return dict(select_in(connection, sa.select(renders.c.set_id, renders.c.dom), renders.c.set_id, set_ids))
