"""Runs one page set to its result, afresh where a token, a session or a proxy went stale."""

import dataclasses
from typing import NamedTuple

from pageset.cascade.arriving import has_moved
from pageset.cascade.cascade import Cascade
from pageset.cascade.choices import ask_for_choices
from pageset.cascade.compiled_crawl import decode_request
from pageset.cascade.context import CrawlContext
from pageset.cascade.jobs import SetJobs
from pageset.cascade.modes import SetMode
from pageset.cascade.settling import Settling
from pageset.model import codes
from pageset.model.errors import JobError
from pageset.model.page_set import COMPLETE, PARTIAL, SUCCEEDED
from pageset.model.records import Assignment, SetResult, failure

_MOST_RENEWALS = 3


class SetRun(NamedTuple):
    #: None means that the page moved to another set's id.
    result: SetResult | None
    cascade: Cascade | None = None


class _Remedies:
    """What can be done for a set that the site has turned down. Each remedy has the whole set run again."""

    def __init__(self, crawl: CrawlContext) -> None:
        self._crawl, self._session = crawl, crawl.session
        self._renewals = 0
        self._has_moved_proxy = False

    async def apply(self, jobs: SetJobs, generation: int) -> bool:
        """Whether one was applied. The set ran under that `generation` of the session."""
        fetched = (job for job in jobs.settled if not (job.is_replayed or job.is_furniture))
        failures = {job: job.outcome.error for job in fetched if job.outcome.error}
        expired = {
            job.interface: error.code for job, error in failures.items() if error.code in codes.EXPIRIES
        }
        if generation == self._session.generation:
            served = {job.interface for job in jobs.settled if job.status == SUCCEEDED}
            self._session.note(refused=set(expired), served=served)
        # A stored page holds the token of its time, so fetching it anew is the remedy.
        if expired and (jobs.page.is_replayed or await self._renew(generation, min(expired.values()))):
            return True
        # The page's cookies belong to the old proxy's address, so a call cannot move alone.
        return self._move_proxy([error for job, error in failures.items() if job.parent])

    async def _renew(self, generation: int, code: str) -> bool:
        if code == "http_403" and self._renewals:
            self._session.forbidden_is_final = True
        is_renewed = self._renewals < _MOST_RENEWALS and await self._session.renew(generation, code)
        self._renewals += is_renewed
        return is_renewed

    def _move_proxy(self, errors: list[JobError]) -> bool:
        moves = not self._has_moved_proxy and any(map(self._crawl.fetcher.may_move, errors))
        self._has_moved_proxy |= moves
        return moves


async def _result(cascade: Cascade, mode: SetMode) -> SetResult:
    crawl, assignment, jobs, links = cascade.crawl, cascade.assignment, cascade.jobs, cascade.links
    dom = mode.recorder.rendered.dom if mode.recorder else None
    result = await Settling(crawl, assignment, cascade.chain, jobs).result(cascade.visit, dom)
    # A complete set vouches that an earlier run's other links are gone.
    vouches = assignment.jobs and result.status == COMPLETE and not links.is_surveyed
    result = result._replace(ran=mode.outcome(), link_keys=links.keys() if vouches else None)
    if result.status not in (COMPLETE, PARTIAL) or not links.is_outlined:
        return result
    from pageset.cascade.outlining import outlined

    return await outlined(crawl, assignment, jobs, links, result)


def _after(assignment: Assignment, attempt: SetJobs) -> Assignment:
    """The next attempt takes over this one's job ids, and marks the jobs that it no longer has."""
    records = [*assignment.jobs, *map(attempt.record_of, attempt.settled or [attempt.page])]
    return dataclasses.replace(assignment, jobs=list({each.job_id: each for each in records}.values()))


async def run_set(crawl: CrawlContext, assignment: Assignment) -> SetRun:
    """Fetches a page, makes its calls and has the replies handled. Raises SetupFailed.

    Most sets take one attempt. A further one fetches everything afresh: in the browser, if the plan did not hold on
    this page, or under a new session or proxy, if the site turned the set down.
    """
    chain = crawl.compiled.chain_for(assignment.url, decode_request(assignment.request))
    if chain is None:
        return SetRun(failure(assignment, JobError("no_kind", "it fits no page kind of the recipe")))
    remedies, answer, afresh, has_changed_kind = _Remedies(crawl), None, False, False
    while True:
        generation = await crawl.session.ready()
        cascade = Cascade(crawl, assignment, chain, afresh=afresh)
        page = await cascade.fetch_page()
        if page and has_moved(crawl, assignment, cascade.jobs):
            return SetRun(None, cascade)
        if page and page.url != cascade.page.url and not (assignment.request or has_changed_kind):
            # A seed may have led to a page of another kind.
            chain, has_changed_kind = crawl.compiled.chain_for(page.url) or chain, True
            if chain is not cascade.chain:
                continue
        mode = SetMode(cascade, answer)
        if await mode.run(page):
            await ask_for_choices(cascade, mode.answer.layout.name if mode.answer else None)
            if crawl.offline or not await remedies.apply(cascade.jobs, generation):
                return SetRun(await _result(cascade, mode), cascade)
            # The page that --since would reuse may be what holds the stale token.
            assignment = dataclasses.replace(assignment, earlier={})
        assignment, answer, afresh = _after(assignment, cascade.jobs), mode.answer, True
