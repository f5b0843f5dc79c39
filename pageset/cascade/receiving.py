"""Gets each job of one set its response, from the store, another set, a batch or the network."""

import asyncio
import dataclasses
from collections.abc import Sequence
from functools import partial

from pageset.cascade.chain import Chain
from pageset.cascade.context import CrawlContext
from pageset.cascade.replay import Replay
from pageset.cascade.revalidating import fetch_unless_same
from pageset.cascade.routing import Router
from pageset.cascade.running_job import RunningJob
from pageset.fetch.exchange import Exchange, Outcome, Request, Visit
from pageset.model.contract import Batch, SetHandler
from pageset.model.job import PAGE
from pageset.model.outline import BY_SITE
from pageset.model.received import Received
from pageset.model.records import Assignment, JobRecord
from pageset.model.requests import PlannedCall


class Receiver:
    def __init__(
        self,
        crawl: CrawlContext,
        assignment: Assignment,
        chain: Chain,
        visit: Visit,
        replay: Replay | None,
        router: Router,
    ) -> None:
        """With no `replay`, everything is fetched afresh."""
        self._crawl = crawl
        self._assignment = assignment
        self._chain = chain
        self._visit = visit
        self._replay = replay
        self._router = router
        self._in_flight: dict[str, asyncio.Future[Exchange | None]] = {}

    async def receive(self, job: RunningJob, stored: JobRecord | None, *, repeated: bool) -> None:
        """Fill in the job's outcome and, unless it failed, its response and handler.

        `repeated` says that another handler of this set makes the same request.
        """
        outcome = self._replay.outcome(stored, offline=self._crawl.offline) if self._replay else None
        if outcome is not None:
            self._router.judge_late(job, outcome)
            if outcome.error and outcome.error.code == "reply_retry" and not self._crawl.offline:
                outcome = None
            elif outcome.exchange:
                job.is_replayed = True
                self._visit.jar.store(outcome.exchange.cookies)
        other = self._in_flight.get(job.key) if outcome is None and repeated else None
        if other and (exchange := await other):
            outcome = self._router.judge_late(job, Outcome(exchange, attempts=1))
        if outcome is None:
            answer = self._in_flight[job.key] = asyncio.get_running_loop().create_future()
            outcome = await self._fetch(job)
            if outcome.exchange and outcome.started and self._crawl.has_credentials:
                from pageset.cascade.guests import clear_suspects

                await clear_suspects(self._crawl, job.request, self._visit, outcome.exchange)
            answer.set_result(None if outcome.error else outcome.exchange)
        if outcome.exchange:
            self._crawl.archive.keep(outcome.exchange)
        job.outcome = outcome

    def drop_body(self, job: RunningJob) -> None:
        """It is in the store, and nothing in this run will read it again."""
        self._in_flight.pop(job.key, None)
        if job.response and job.outcome.exchange:
            job.response.body = b""
            # A copy, since other sets may share the exchange.
            job.outcome.exchange = dataclasses.replace(job.outcome.exchange, body=b"", headers=[])

    async def _fetch(self, job: RunningJob) -> Outcome:
        maker, request = job.maker, job.request
        if maker and maker.batch and job.call:
            call = dataclasses.replace(job.call, url=request.url, params=None)
            send = partial(self._send_batch, job, maker, maker.batch)
            outcome, whole = await self._crawl.batcher.join(maker.batch, call, send)
            return self._router.judge_late(job, dataclasses.replace(outcome), whole)
        if job.parent is None and self._crawl.has_credentials and self._assignment.named_by == BY_SITE:
            from pageset.cascade.guests import look_as_guest

            found = await look_as_guest(self._crawl, request, self._visit)
            if isinstance(found, Outcome):
                return self._router.judge_late(job, found)
            request = dataclasses.replace(request, url=found)
        record = self._assignment.earlier.get(job.key if job.parent else PAGE)
        earlier = record and self._crawl.archive.restore(record)
        fetch = partial(
            fetch_unless_same,
            self._crawl.fetcher,
            request,
            self._visit,
            earlier,
            partial(self._router.judge, job),
        )
        owner = maker or self._chain.claimant_of(request.url)
        shared = owner.shared if owner else None
        if (
            job.parent is None
            or self._visit.is_guest
            or shared is False
            or (shared is None and request.method != "GET")
        ):
            return await fetch()
        # What a page asks for in a browser may depend on its cookies, whichever reply named it.
        by_other_reply = job.source != "browser" and job.parent.interface not in (
            PAGE,
            job.interface,
        )
        outcome = await self._crawl.shared.fetch(
            job.key, fetch, always=bool(shared), is_likely=by_other_reply
        )
        if outcome.started is None and outcome.exchange and not outcome.error:
            self._visit.jar.store(outcome.exchange.cookies)
            self._router.judge_late(job, outcome)
        return outcome

    async def _send_batch(
        self, first: RunningJob, maker: SetHandler, batch: Batch, calls: Sequence[PlannedCall]
    ) -> tuple[Outcome, Received | None]:
        whole = None

        def judge(exchange: Exchange) -> None:
            nonlocal whole
            whole = self._router.whole_reply(first, maker, exchange)

        merged = batch.merge(calls)
        request = Request.of(merged, merged.url)
        request.priority, request.rate, request.is_users = first.request.priority, first.request.rate, True
        return await self._crawl.fetcher.fetch(request, self._visit, judge), whole
