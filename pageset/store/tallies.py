"""Counts over a crawl, for its summary."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from pageset.model.page_set import FAILED, SUCCEEDED, UNUSED
from pageset.store.schema import jobs, links, page_sets

_sets = page_sets.c


class JobTally(NamedTuple):
    interface: str
    status: str
    code: str | None
    jobs: int
    seconds: float | None  # the mean
    example_url: str | None
    example_message: str | None
    #: Of the lists that these jobs begin: their rows, and the rows and totals of those that declare one.
    rows: int = 0
    rows_of_declared: int = 0
    declared: int = 0


def sets_by_status(connection: sa.Connection, crawl_id: str) -> dict[str, int]:
    query = sa.select(_sets.status, sa.func.count()).where(_sets.crawl_id == crawl_id).group_by(_sets.status)
    return {row[0]: row[1] for row in connection.execute(query)}


def last_stored(connection: sa.Connection, crawl_id: str) -> int:
    """When a set's result was last stored, in nanoseconds."""
    query = sa.select(sa.func.max(_sets.stored_ns)).where(
        _sets.crawl_id == crawl_id, _sets.stored_ns.is_not(None)
    )
    return connection.scalar(query) or 0


def work_between(connection: sa.Connection, crawl_id: str, after: int, until: int) -> tuple[int, int, int]:
    """The sets that were stored between two such times, their requests, and their failed jobs."""
    sums = (sa.func.sum(jobs.c.attempts), sa.func.count(sa.case((jobs.c.status == FAILED, 1))))
    query = sa.select(sa.func.count(_sets.set_id.distinct()), *sums).join(jobs, jobs.c.set_id == _sets.set_id)
    row = connection.execute(
        query.where(_sets.crawl_id == crawl_id, _sets.stored_ns.between(after + 1, until))
    ).one()
    return row[0], int(row[1] or 0), row[2]


def kinds(connection: sa.Connection, crawl_id: str) -> list[str]:
    return list(connection.scalars(sa.select(_sets.kind).where(_sets.crawl_id == crawl_id).distinct()))


def jobs_by_outcome(connection: sa.Connection, crawl_id: str) -> list[JobTally]:
    own = jobs.c.set_id.in_(sa.select(_sets.set_id).where(_sets.crawl_id == crawl_id))
    outcome = (jobs.c.interface, jobs.c.status, jobs.c.code)
    # One aggregate, so that the URL and the message are of the same job.
    example = sa.func.min(sa.case((jobs.c.status != SUCCEEDED, jobs.c.url + "\t" + jobs.c.message)))
    rows, total = jobs.c.list_rows, jobs.c.list_total
    sums = [rows, sa.case((total.is_not(None), rows)), sa.case((rows.is_not(None), total))]
    query = (
        sa.select(*outcome, sa.func.count(), sa.func.avg(jobs.c.elapsed), example, *map(sa.func.sum, sums))
        .where(own, jobs.c.status != UNUSED)
        .group_by(*outcome)
    )
    tallies = [
        JobTally._make(
            [*row[:5], *(row[5].split("\t", 1) if row[5] else (None, None)), *(int(n or 0) for n in row[6:])]
        )
        for row in connection.execute(query)
    ]
    return sorted(tallies, key=lambda tally: (-tally.jobs, tally.interface, tally.code or ""))


def posted(connection: sa.Connection, crawl_id: str) -> list[tuple[str, int, str]]:
    """For each interface and method but GET: the method, how many such requests went out, and the URL of one."""
    own = jobs.c.set_id.in_(sa.select(_sets.set_id).where(_sets.crawl_id == crawl_id))
    query = sa.select(jobs.c.method, sa.func.count(), sa.func.min(jobs.c.url))
    query = query.where(own, jobs.c.method != "GET", jobs.c.http_status.is_not(None))
    rows = connection.execute(query.group_by(jobs.c.interface, jobs.c.method))
    return sorted(((row[0], row[1], row[2]) for row in rows), key=lambda row: (-row[1], row[2]))


def pages_beyond(connection: sa.Connection, crawl_id: str, depth: int) -> Iterable[str]:
    """The URLs of the linked pages that lie one level past the depth."""
    last_level = sa.select(_sets.set_id).where(_sets.crawl_id == crawl_id, _sets.depth == depth)
    unopened = ~sa.exists().where(_sets.set_id == links.c.to_set_id)
    query = sa.select(sa.func.min(links.c.url)).where(
        links.c.from_set_id.in_(last_level), links.c.held_for.is_(None), unopened
    )
    return connection.scalars(query.group_by(links.c.to_set_id))
