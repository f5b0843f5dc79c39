"""Finding a node and walking the tree of sets, a screenful at a time."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from pageset.model.errors import NotFound
from pageset.model.identity import SET_ID_LENGTH, set_id
from pageset.model.layout import BROWSER
from pageset.model.urls import resolve
from pageset.store import crawls
from pageset.store.bulk import select_in
from pageset.store.schema import aliases, jobs, page_sets
from pageset.store.sets import IN_ORDER, has_url_part

_sets = page_sets.c
_CRAWLS_SEARCHED = 50


class Node(NamedTuple):
    set_id: str
    crawl_id: str
    parent_set_id: str | None
    url: str
    kind: str
    depth: int
    status: str
    errors: str | None


_NODES = sa.select(*(_sets[name] for name in Node._fields))


def nodes(connection: sa.Connection, set_ids: Iterable[str]) -> list[Node]:
    return [Node(*row) for row in select_in(connection, _NODES, _sets.set_id, set_ids)]


def set_at(connection: sa.Connection, crawl_id: str, url: str) -> str | None:
    wanted = set_id(crawl_id, url)
    wanted = connection.scalar(sa.select(aliases.c.set_id).where(aliases.c.alias_id == wanted)) or wanted
    return wanted if nodes(connection, [wanted]) else None


def path_to(connection: sa.Connection, set_id: str) -> list[Node]:
    """From its seed down to a set."""
    path: dict[str, Node] = {}
    above: str | None = set_id
    while above and above not in path and (found := nodes(connection, [above])):
        path[above] = found[0]
        above = found[0].parent_set_id
    return list(reversed(path.values()))


def find(connection: sa.Connection, reference: str, crawl: str | None) -> tuple[Node, str]:
    """The set and the job that an id, a unique id prefix or a URL picks."""
    if crawls.is_id(reference):
        return _find_id(connection, reference)
    url = resolve(None, reference if "://" in reference else f"https://{reference}")
    searched = (
        [crawls.find(connection, crawl)] if crawl else crawls.newest(connection, limit=_CRAWLS_SEARCHED)
    )
    if url is not None and searched:
        for record in searched:
            if wanted := set_at(connection, record.crawl_id, url):
                return nodes(connection, [wanted])[0], wanted
        # A call, or a page that is no plain GET. Neither is indexed by URL, so only one crawl is searched.
        own = sa.select(_sets.set_id).where(_sets.crawl_id == searched[0].crawl_id)
        query = sa.select(jobs.c.set_id, jobs.c.job_id).where(jobs.c.set_id.in_(own), jobs.c.url == url)
        if job := connection.execute(query.limit(1)).first():
            return nodes(connection, [job.set_id])[0], job.job_id
    raise NotFound(f"no page set or job has the id or URL {reference!r}; `pageset tree` lists them")


def _find_id(connection: sa.Connection, prefix: str) -> tuple[Node, str]:
    # A call's id begins with its set's.
    of_set = crawls.has_prefix(_sets.set_id, prefix[:SET_ID_LENGTH])
    found = [Node(*row) for row in connection.execute(_NODES.where(of_set).limit(2))]
    ids = [node.set_id for node in found]
    if found and len(prefix) > SET_ID_LENGTH:
        query = sa.select(jobs.c.job_id).where(
            jobs.c.set_id == ids[0], crawls.has_prefix(jobs.c.job_id, prefix)
        )
        ids = list(connection.scalars(query.limit(2)))
    if len(ids) > 1:
        raise NotFound(f"{prefix} is ambiguous: both {ids[0]} and {ids[1]} start with it; type more of it")
    if not ids:
        raise NotFound(f"no page set or job has an id that starts with {prefix}; `pageset tree` lists them")
    return found[0], ids[0]


def _below(crawl_id: str, parent: str | None) -> list[sa.ColumnElement[bool]]:
    return (
        [_sets.parent_set_id == parent]
        if parent
        else [_sets.crawl_id == crawl_id, _sets.depth == 1, _sets.parent_set_id.is_(None)]
    )


def children(
    connection: sa.Connection, crawl_id: str, parent: str | None, limit: int, offset: int = 0
) -> list[Node]:
    """The sets directly below a set, or with no parent the seeds."""
    query = _NODES.where(*_below(crawl_id, parent)).order_by(*IN_ORDER).limit(limit).offset(offset)
    return [Node(*row) for row in connection.execute(query)]


def seed_count(connection: sa.Connection, crawl_id: str) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(*_below(crawl_id, None))) or 0


def child_counts(connection: sa.Connection, set_ids: Iterable[str]) -> dict[str, int]:
    query = sa.select(_sets.parent_set_id, sa.func.count()).group_by(_sets.parent_set_id)
    return {row[0]: row[1] for row in select_in(connection, query, _sets.parent_set_id, set_ids)}


def matching(
    connection: sa.Connection,
    crawl_id: str,
    *,
    statuses: Sequence[str] = (),
    url_part: str = "",
    layout: str | None = None,
    rendered: bool = False,
    below: str | None = None,
    max_depth: int | None = None,
    limit: int,
    offset: int = 0,
) -> tuple[list[Node], int]:
    """Some of the sets that pass the filters, and how many do."""
    conditions: list[Any] = [_sets.crawl_id == crawl_id]
    if statuses:
        conditions.append(_sets.status.in_(statuses))
    if url_part:
        conditions.append(has_url_part(url_part))
    if layout:
        conditions.append(sa.func.coalesce(_sets.layout, _sets.kind) == layout)
    if rendered:
        conditions.append(_sets.ran == BROWSER)
    if max_depth is not None:
        conditions.append(_sets.depth <= max_depth)
    if below:
        family = sa.select(_sets.set_id).where(_sets.set_id == below).cte(recursive=True)
        family = family.union(sa.select(_sets.set_id).where(_sets.parent_set_id == family.c.set_id))
        conditions.append(_sets.set_id.in_(sa.select(family.c.set_id)))
    rows = connection.execute(_NODES.where(*conditions).order_by(*IN_ORDER).limit(limit).offset(offset))
    found = [Node(*row) for row in rows]
    return found, connection.scalar(sa.select(sa.func.count()).where(*conditions)) or 0


def first_error(connection: sa.Connection, crawl_id: str) -> str | None:
    """Of the crawl's first seed."""
    for node in children(connection, crawl_id, None, 1):
        for error in json.loads(node.errors or "[]"):
            return f"{node.url}: {error['message']}"
    return None
