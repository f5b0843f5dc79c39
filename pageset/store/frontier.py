"""The sets that wait to be run, in their order, and what is stored for replaying them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from pageset.model.layout import PLAN
from pageset.model.outline import BY_SITE, BY_USER
from pageset.model.page_set import QUEUED, SUCCEEDED
from pageset.model.records import Assignment, JobRecord, Ran, ResponseRecord
from pageset.store.bulk import select_in
from pageset.store.layouts import plans_of, renders_of
from pageset.store.schema import jobs, page_sets, responses

_sets = page_sets.c
_ASSIGNMENTS = sa.select(
    *(_sets.set_id, _sets.url, _sets.depth, _sets.kind, _sets.status, _sets.queue, _sets.request),
    *(_sets.context, _sets.parent_job_id, _sets.root_job_id, _sets.via),
    sa.func.coalesce(_sets.named_by, sa.case((_sets.parent_job_id.is_(None), BY_USER), else_=BY_SITE)),
    sa.func.coalesce(_sets.surveyed, sa.false()),
    *(_sets.layout, _sets.ran, _sets.layout_version),
)


def _assignment(row: Sequence[Any]) -> Assignment:
    assignment = Assignment(*row[:-3])
    assignment.ran = Ran(*row[-3:]) if any(row[-3:]) else None
    return assignment


@dataclass(frozen=True, slots=True)
class Frontier:
    crawl_id: str
    #: Only sets that this run made pending, as for `retry` and `reparse`.
    only_run: int | None = None

    def _pending(self, unvisited: bool) -> list[sa.ColumnElement[bool]]:
        conditions = [_sets.crawl_id == self.crawl_id, _sets.pending_run.is_not(None)]
        if self.only_run is not None:
            conditions.append(_sets.pending_run == self.only_run)
        if not unvisited:
            conditions.append(_sets.status != QUEUED)
        return conditions

    def queue_sizes(self, connection: sa.Connection, *, unvisited: bool = True) -> dict[str, int]:
        query = sa.select(_sets.queue, sa.func.count()).where(*self._pending(unvisited)).group_by(_sets.queue)
        return {queue: size for queue, size in connection.execute(query)}  # noqa: C416

    def queues_after(self, connection: sa.Connection, name: str, limit: int) -> list[str]:
        """One index look-up for each, however many sets wait in them."""
        found = [name]
        while len(found) <= limit:
            query = (
                sa.select(_sets.queue)
                .where(*self._pending(True), _sets.queue > found[-1])
                .order_by(_sets.queue)
            )
            if (following := connection.scalar(query.limit(1))) is None:
                break
            found.append(following)
        return found[1:]

    def peek(
        self, connection: sa.Connection, queue: str, limit: int, held: Collection[str], *, unvisited: bool
    ) -> list[Assignment]:
        """The next sets of a queue, apart from those `held`. Nothing is marked: a killed run holds none."""
        query = (
            _ASSIGNMENTS.where(*self._pending(unvisited), _sets.queue == queue)
            .order_by(_sets.precedence, _sets.depth, _sets.seed_order, _sets.via)
            .limit(limit + len(held))
        )
        return [_assignment(row) for row in connection.execute(query).all() if row[0] not in held][:limit]


def pending_among(connection: sa.Connection, set_ids: Iterable[str]) -> list[Assignment]:
    query = _ASSIGNMENTS.add_columns(_sets.pending_run)
    return [
        _assignment(row[:-1])
        for row in select_in(connection, query, _sets.set_id, set_ids)
        if row[-1] is not None
    ]


def visited(connection: sa.Connection, crawl_id: str, limit: int) -> list[Assignment]:
    query = _ASSIGNMENTS.where(_sets.crawl_id == crawl_id, _sets.status != QUEUED)
    rows = connection.execute(query.order_by(_sets.depth, _sets.seed_order, _sets.via).limit(limit))
    return [_assignment(row) for row in rows]


def load_replay(connection: sa.Connection, assignments: Sequence[Assignment]) -> None:
    """Give each assignment the jobs and responses that earlier runs of its set stored."""
    by_id = {assignment.set_id: assignment for assignment in assignments}
    for assignment in assignments:
        assignment.jobs = []
    stored = [JobRecord(*row) for row in select_in(connection, sa.select(jobs), jobs.c.set_id, by_id)]
    wanted = {job.response_id for job in stored if job.response_id}
    rows = select_in(connection, sa.select(responses), responses.c.response_id, wanted)
    bodies = {row.response_id: ResponseRecord(*row) for row in rows}
    for record in renders_of(connection, [each.set_id for each in assignments if each.ran]):
        by_id[record.set_id].render = record
    for key, plan in plans_of(
        connection, [each.set_id for each in assignments if each.ran and each.ran.mode == PLAN]
    ).items():
        by_id[key].plan = plan
    for job in stored:
        by_id[job.set_id].jobs.append(job)
        if job.response_id and job.response_id in bodies:
            by_id[job.set_id].responses[job.response_id] = bodies[job.response_id]


def stored_sets(connection: sa.Connection, set_ids: Sequence[str]) -> list[Assignment]:
    """With all that is stored of them, in the order given."""
    found = [_assignment(row) for row in select_in(connection, _ASSIGNMENTS, _sets.set_id, set_ids)]
    load_replay(connection, found)
    return sorted(found, key=lambda each: set_ids.index(each.set_id))


def load_resource(connection: sa.Connection, key: str) -> ResponseRecord | None:
    query = sa.select(responses).where(responses.c.resource == key).order_by(responses.c.fetched_at.desc())
    row = connection.execute(query.limit(1)).first()
    return ResponseRecord(*row) if row else None


def seed_urls(connection: sa.Connection, crawl_id: str, limit: int) -> list[str]:
    query = sa.select(_sets.url).where(_sets.crawl_id == crawl_id, _sets.parent_job_id.is_(None))
    return list(connection.scalars(query.order_by(_sets.seed_order).limit(limit)))


def seed_problem(connection: sa.Connection, crawl_id: str) -> str | None:
    """Why a seed's own page could not be had."""
    query = sa.select(jobs.c.message).join(page_sets, _sets.set_id == jobs.c.job_id)
    query = query.where(_sets.crawl_id == crawl_id, _sets.parent_job_id.is_(None), jobs.c.status != SUCCEEDED)
    return connection.scalars(query.limit(1)).first()
