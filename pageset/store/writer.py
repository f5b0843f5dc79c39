"""Group commits. Every write can be repeated, so one whose fate is unknown is simply made again."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from pageset.model.page_set import QUEUED, UNUSED
from pageset.model.records import (
    JobRecord,
    LinkRecord,
    Named,
    Record,
    Redirect,
    RenderRecord,
    ResponseRecord,
    SetResult,
)
from pageset.store.bulk import chunks, insert, update_sets
from pageset.store.graph import Graph
from pageset.store.schema import jobs, new_links, outlines, page_sets, renders, responses

_RESULT_COLUMNS = (
    "kind",
    "status",
    "final_url",
    "fetched_at",
    "data",
    "errors",
    "diff_key",
    "signs",
    "partial_rows",
    "files",
)


def add_responses(connection: sa.Connection, records: Iterable[Record]) -> None:
    """No other writer has their ids, so this waits for nobody."""
    insert(connection, responses, [record for record in records if type(record) is ResponseRecord])


def write(
    connection: sa.Connection, graph: Graph, records: Iterable[Record], choices: Mapping[str, str]
) -> None:
    """All but the responses. `choices` says for each site whether --follow similar chose "similar" or "all"."""
    by_type: dict[type, list[Any]] = defaultdict(list)
    for record in records:
        by_type[type(record)].append(record)
    latest_jobs = {job.job_id: job for job in by_type[JobRecord]}
    insert(connection, jobs, list(latest_jobs.values()), replace=True)
    insert(
        connection,
        renders,
        list({each.set_id: each for each in by_type[RenderRecord]}.values()),
        replace=True,
    )
    for redirect in by_type[Redirect]:
        graph.redirect(redirect)
    latest_links = {
        link[:2]: link._replace(held_for=None) if link.held_for in choices else link
        for link in by_type[LinkRecord]
        if choices.get(link.held_for) != "similar"
    }
    named = {each.leads[:2]: each.leads for each in by_type[Named] if each.leads}
    insert(connection, new_links, list(named.values()), replace=True)
    update_sets(
        connection,
        page_sets,
        [{"id": each.set_id, "surveyed": True} for each in by_type[SetResult] if each.leads],
    )
    graph.add_links(list(latest_links.values()))
    _finish(connection, graph, by_type[SetResult])


def _finish(connection: sa.Connection, graph: Graph, results: Sequence[SetResult]) -> None:
    pending = graph.still_pending(results)
    graph.forget(result.set_id for result in results if result.set_id not in pending)
    results = [result for result in results if result.set_id in pending]
    rows = [
        {"id": result.set_id, "pending_run": pending[result.set_id], "stored_ns": time.time_ns()}
        | {name: getattr(result, name) for name in _RESULT_COLUMNS}
        | {"role": result.outline and result.outline.role}
        | dict(zip(("layout", "ran", "layout_version"), result.ran or (None,) * 3, strict=False))
        for result in results
    ]
    update_sets(connection, page_sets, rows)
    latest = {result.set_id: result for result in results}.values()
    insert(connection, outlines, [each.outline for each in latest if each.outline], replace=True)
    insert(connection, new_links, [each.leads for each in latest if each.leads], replace=True)
    for result in results:
        if result.link_keys is not None:
            graph.keep_only_links(result.set_id, result.link_keys)
        if result.job_ids is not None:
            own = jobs.c.set_id == result.set_id
            stale = set(connection.scalars(sa.select(jobs.c.job_id).where(own))) - set(result.job_ids)
            for chunk in chunks(stale):
                connection.execute(jobs.update().where(own, jobs.c.job_id.in_(chunk)).values(status=UNUSED))


def requeue(connection: sa.Connection, set_ids: Iterable[str], run: int) -> None:
    """Take back the verdict on sets that a blocked crawl could not get. Their stored replies stay."""
    fresh = {"status": QUEUED, "pending_run": run, "data": None, "errors": None, "signs": None}
    update_sets(connection, page_sets, [{"id": set_id} | fresh for set_id in set_ids])


def mark_pending(connection: sa.Connection, crawl_id: str, statuses: Sequence[str], run: int) -> None:
    """Have finished sets run again. Until then they keep their data and status."""
    own = (page_sets.c.crawl_id == crawl_id, page_sets.c.status.in_(statuses))
    connection.execute(page_sets.update().where(*own).values(pending_run=run))
