"""What tables are derived from."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from pageset.store.bulk import select_in
from pageset.store.schema import jobs, page_sets, responses
from pageset.store.sets import IN_ORDER

_sets = page_sets.c
_AT_A_TIME = 50
_HEADS = sa.select(_sets.set_id, _sets.url, _sets.final_url, _sets.kind, _sets.status, _sets.fetched_at)


def heads(
    connection: sa.Connection, crawl_id: str, statuses: Sequence[str], *, with_data: bool = False
) -> Generator[Any, None, None]:
    """The sets in the order of an export, without their bodies."""
    query = _HEADS.add_columns(_sets.data) if with_data else _HEADS
    query = query.where(_sets.crawl_id == crawl_id, (_sets.status + "").in_(statuses)).order_by(*IN_ORDER)
    with connection.execute(query, execution_options={"yield_per": _AT_A_TIME}) as result:
        yield from result


def with_data(connection: sa.Connection, set_ids: Sequence[str]) -> list[Any]:
    found = {
        row.set_id: row
        for row in select_in(connection, _HEADS.add_columns(_sets.data), _sets.set_id, set_ids)
    }
    return [found[set_id] for set_id in set_ids]


def pages(connection: sa.Connection, set_ids: Iterable[str]) -> dict[str, tuple[str, bytes]]:
    """The headers and the body of each set's page."""
    query = sa.select(jobs.c.set_id, responses.c.headers, responses.c.body)
    query = query.join(responses, jobs.c.response_id == responses.c.response_id).where(
        jobs.c.job_id == jobs.c.set_id
    )
    return {row[0]: (row[1], row[2]) for row in select_in(connection, query, jobs.c.set_id, set_ids)}
