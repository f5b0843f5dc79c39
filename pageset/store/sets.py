"""Reading page sets whole, for export, diff and the Python API."""

import json
import string
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

import sqlalchemy as sa

from pageset.model.jsontext import storable
from pageset.model.layout import BROWSER
from pageset.model.outline import OTHER
from pageset.model.page_set import FINISHED, UNUSED, PageSet, StoredJob
from pageset.model.records import ResponseRecord
from pageset.model.urls import resolve, without_anchor
from pageset.store.bulk import select_in
from pageset.store.schema import jobs, links, page_sets, responses

_sets = page_sets.c
IN_ORDER = (_sets.depth, _sets.seed_order, _sets.via)
_AT_A_TIME = 100


def has_url_part(typed: str) -> sa.ColumnElement[bool]:
    """In a set's own or final URL, however it is encoded, and whatever anchor was copied along."""
    part = without_anchor(storable(typed)) or storable(typed)
    forms = {part, quote(part, safe=string.punctuation), resolve(None, part) if "/" in part[8:] else None}
    columns = (_sets.url, _sets.final_url)
    return sa.or_(*(each.icontains(form, autoescape=True) for form in forms if form for each in columns))


def stream(
    connection: sa.Connection,
    crawl_id: str,
    *,
    statuses: Sequence[str] = FINISHED,
    kind: str | None = None,
    layout: str | None = None,
    url_part: str = "",
    with_jobs: bool = False,
    with_links: bool = False,
    partial_rows: bool = False,
) -> Generator[PageSet, None, None]:
    """Sets level by level, in the same order in both databases and in flat memory."""
    # The concatenation keeps the planner off the status index, which would mean sorting every set's data.
    query = sa.select(page_sets).where(_sets.crawl_id == crawl_id, (_sets.status + "").in_(statuses))
    if kind is not None:
        query = query.where(_sets.kind == kind)
    if url_part:
        query = query.where(has_url_part(url_part))
    if layout is not None:
        query = query.where(sa.func.coalesce(_sets.layout, _sets.kind) == layout)
    with connection.execute(query.order_by(*IN_ORDER), execution_options={"yield_per": _AT_A_TIME}) as result:
        for rows in result.partitions():
            yield from _assemble(connection, rows, with_jobs, with_links, partial_rows)


def by_id(
    connection: sa.Connection, set_ids: Iterable[str], *, with_jobs: bool = False, with_links: bool = False
) -> list[PageSet]:
    rows = select_in(connection, sa.select(page_sets), _sets.set_id, set_ids)
    return _assemble(connection, rows, with_jobs, with_links)


class Keyed(NamedTuple):
    set_id: str
    parent_set_id: str | None
    kind: str
    key: str
    status: str
    url: str
    canonical_url: str
    context: str
    depth: int


def keyed(connection: sa.Connection, crawl_id: str) -> list[Keyed]:
    """Every set of a crawl, finished or not, parents first, without its data."""
    key = sa.func.coalesce(_sets.diff_key, _sets.canonical_url)
    query = sa.select(*(key if name == "key" else _sets[name] for name in Keyed._fields))
    return [
        Keyed(*row) for row in connection.execute(query.where(_sets.crawl_id == crawl_id).order_by(*IN_ORDER))
    ]


def response_of(connection: sa.Connection, set_id: str, job_id: str) -> ResponseRecord | None:
    query = sa.select(responses).join(jobs, jobs.c.response_id == responses.c.response_id)
    row = connection.execute(query.where(jobs.c.set_id == set_id, jobs.c.job_id == job_id)).first()
    return ResponseRecord(*row) if row else None


def _assemble(
    connection: sa.Connection,
    rows: Sequence[Any],
    with_jobs: bool,
    with_links: bool,
    partial_rows: bool = False,
) -> list[PageSet]:
    ids = [row.set_id for row in rows]
    own_jobs: dict[str, list[Any]] = defaultdict(list)
    inbound: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
    if with_jobs:
        for job in select_in(connection, sa.select(jobs).where(jobs.c.status != UNUSED), jobs.c.set_id, ids):
            own_jobs[job.set_id].append(job)
    if with_links:
        query = sa.select(links.c.to_set_id, _sets.url, links.c.via, links.c.context).where(
            links.c.held_for.is_(None)
        )
        query = query.join(page_sets, _sets.set_id == links.c.from_set_id)
        for target, url, via, context in select_in(connection, query, links.c.to_set_id, ids):
            inbound[target].append((url, via, context or "{}"))
    return [
        PageSet(
            *(
                row.url,
                row.final_url,
                row.kind,
                row.depth,
                row.status,
                row.fetched_at,
                json.loads(row.context),
            ),
            *(row.crawl_id, row.set_id, row.parent_job_id, row.root_job_id, row.parent_set_id),
            data=json.loads(row.data or "{}") | json.loads((partial_rows and row.partial_rows) or "{}"),
            errors=json.loads(row.errors or "[]"),
            jobs=_in_tree_order(row, own_jobs[row.set_id]) if with_jobs else None,
            linked_from=[
                {"url": url, "context": json.loads(context)}
                for url, _, context in sorted(inbound[row.set_id])
            ]
            if with_links
            else None,
            layout=row.layout or row.kind,
            rendered=row.ran == BROWSER,
            files=json.loads(row.files) if row.files else None,
            role=row.role or OTHER,
        )
        for row in rows
    ]


def _in_tree_order(page_set: Any, rows: Sequence[Any]) -> list[StoredJob]:
    """The page's job, and after each job those that its response named."""
    known = {row.job_id for row in rows}
    children: dict[str | None, list[Any]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row.ordinal, row.job_id), reverse=True):
        children[row.parent_job_id if row.parent_job_id in known else None].append(row)
    ordered = []
    stack = children[None]
    while stack:
        row = stack.pop()
        stack += children[row.job_id]
        # The page's parent and every job's root live on the set's row, where a better link changes them.
        parent = page_set.parent_job_id if row.job_id == page_set.set_id else row.parent_job_id
        ordered.append(
            StoredJob(
                *(row.job_id, parent, page_set.root_job_id, row.interface, row.method, row.url, row.status),
                *(row.http_status, row.attempts, row.code, row.message, row.source, row.started, row.elapsed),
                ending=row.list_end and {"how": row.list_end, "rows": row.list_rows, "total": row.list_total},
            )
        )
    return ordered
