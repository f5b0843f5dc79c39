"""What the crawl of `--since` stored for the pages of this one."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from pageset.model.identity import set_id
from pageset.model.job import PAGE
from pageset.model.page_set import SUCCEEDED
from pageset.model.records import Assignment, ResponseRecord
from pageset.store.bulk import select_in
from pageset.store.schema import aliases, jobs, responses

_headers = responses.c.headers
_VALIDATED = (
    sa.select(jobs.c.set_id, jobs.c.job_id, jobs.c.request_key, responses)
    .join(responses, jobs.c.response_id == responses.c.response_id)
    .where(jobs.c.status == SUCCEEDED, jobs.c.method == "GET")
    .where(_headers.contains('"etag"') | _headers.contains('"last-modified"'))
)


def load(connection: sa.Connection, crawl_id: str, assignments: Sequence[Assignment]) -> None:
    """Give each assignment the responses of its page and calls that came with a validator."""
    ids = [set_id(crawl_id, each.url, each.request or "") for each in assignments]
    moved = dict(select_in(connection, sa.select(aliases), aliases.c.alias_id, ids))
    found: dict[str, dict[str, ResponseRecord]] = defaultdict(dict)
    for row in select_in(connection, _VALIDATED, jobs.c.set_id, {moved.get(each, each) for each in ids}):
        found[row.set_id][PAGE if row.job_id == row.set_id else row.request_key] = ResponseRecord(*row[3:])
    for assignment, each in zip(assignments, ids, strict=True):
        assignment.earlier = found[moved.get(each, each)]
