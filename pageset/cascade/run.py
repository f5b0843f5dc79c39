"""Runs one page set to its result, afresh where a token, a session or a proxy went stale."""

import dataclasses
from typing import Literal, NamedTuple

from pageset.cascade.arriving import has_moved
from pageset.cascade.cascade import Cascade
from pageset.cascade.compiled_crawl import decode_request
from pageset.cascade.context import CrawlContext
from pageset.cascade.modes import SetMode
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
        and not work.is_furniture
        and work not in cascade.receiver.replayed
        and not cascade.crawl.offline
    ]


class SetRun(NamedTuple):
    #: None means that the page moved to another set's id.
    result: SetResult | None
    cascade: Cascade | None = None
    mode: SetMode | None = None


async def _attempt(cascade: Cascade, mode: SetMode) -> Literal["done", "moved", "again"]:
    page = await cascade.fetch_page()
    if page and has_moved(cascade, page):
        return "moved"
    if page and not await mode.choose(page):
        return "again"
    if page:
        await mode.run(page)
    cascade.settle()
    return "done" if page is None or await mode.holds() else "again"


async def run_set(crawl: CrawlContext, assignment: Assignment) -> SetRun:
    """Raises SetupFailed."""
    chain = crawl.compiled.chain_for(assignment.url, decode_request(assignment.request))
    if chain is None:
        return SetRun(failure(assignment, JobError("no_kind", "it fits no page kind of the recipe")))
    session, afresh, renewals, moved_proxy = crawl.session, False, 0, False
    turn = None
    while True:
        generation = await session.ready()
        cascade = Cascade(crawl, assignment, chain, afresh=afresh)
        mode = SetMode(cascade, turn)
        if (end := await _attempt(cascade, mode)) == "moved":
            return SetRun(None, cascade, mode)
        turn = mode.turn
        failures = _live_failures(cascade)
        expiry = min((error.code for _, error in failures if error.code in codes.EXPIRIES), default=None)
        if generation == session.generation:
            session.note(
                refused={work.job.interface for work, error in failures if error.code in codes.EXPIRIES},
                served={work.job.interface for work in cascade.works if work.status == SUCCEEDED},
            )
        if expiry == "http_403" and renewals:
            session.forbidden_is_final = True
        if end == "again":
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
        if end != "again":
            # The earlier crawl's page may be what holds the stale token.
            assignment = dataclasses.replace(assignment, earlier={})
        stored = {
            job.job_id: job
            for job in [*assignment.jobs, *map(cascade.jobs.record_of, cascade.works or [cascade.page])]
        }
        assignment = dataclasses.replace(assignment, jobs=list(stored.values()))
    return SetRun(await Settling(cascade, mode).result(), cascade, mode)
