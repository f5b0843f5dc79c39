"""Runs one page set to its result, afresh where a token, a session or a proxy went stale."""

import dataclasses

from pageset.cascade.cascade import Cascade
from pageset.cascade.compiled_crawl import decode_request
from pageset.cascade.context import CrawlContext
from pageset.cascade.running_job import RunningJob
from pageset.cascade.settling import Settling
from pageset.model import codes
from pageset.model.errors import JobError
from pageset.model.page_set import SUCCEEDED
from pageset.model.records import Assignment, SetResult, failure

_MOST_RENEWALS = 3


def _live_failures(cascade: Cascade) -> list[tuple[RunningJob, JobError]]:
    return [
        (work, work.outcome.error)
        for work in cascade.works
        if work.outcome.error
        and not work.aside
        and work not in cascade.receiver.replayed
        and not cascade.crawl.offline
    ]


async def run_set(crawl: CrawlContext, assignment: Assignment) -> tuple[SetResult | None, Cascade | None]:
    """No result means that the page moved to another set's id. Raises SetupFailed."""
    chain = crawl.compiled.chain_for(assignment.url, decode_request(assignment.request))
    if chain is None:
        return failure(assignment, JobError("no_kind", "it fits no page kind of the recipe")), None
    session, afresh, renewals, moved_proxy = crawl.session, False, 0, False
    turn = None
    while True:
        generation = await session.ready()
        cascade = Cascade(crawl, assignment, chain, afresh=afresh, turn=turn)
        await cascade.run()
        if cascade.moved:
            return None, cascade
        turn = cascade.way.turn
        failures = _live_failures(cascade)
        expiry = min((error.code for _, error in failures if error.code in codes.EXPIRIES), default=None)
        if generation == session.generation:
            session.note(
                refused={work.job.interface for work, error in failures if error.code in codes.EXPIRIES},
                served={work.job.interface for work in cascade.works if work.status == SUCCEEDED},
            )
        if expiry == "http_403" and renewals:
            session.forbidden_is_final = True
        if cascade.again:
            pass
        elif expiry and cascade.page in cascade.receiver.replayed:
            pass  # The stored page's token has gone stale.
        elif expiry and renewals < _MOST_RENEWALS and await session.renew(generation, expiry):
            renewals += 1
        elif not moved_proxy and any(
            work.parent and crawl.fetcher.may_move(error) for work, error in failures
        ):
            # The page's cookies belong to the old proxy's address, so the whole set moves.
            moved_proxy = True
        else:
            break
        afresh = True
        if not cascade.again:
            # The earlier crawl's page may be what holds the stale token.
            assignment = dataclasses.replace(assignment, earlier={})
        stored = {
            job.job_id: job
            for job in [*assignment.jobs, *map(cascade.jobs.record_of, cascade.works or [cascade.page])]
        }
        assignment = dataclasses.replace(assignment, jobs=list(stored.values()))
    return await Settling(cascade).result(), cascade
