"""The cascade of one page set: fetch the page, discover calls, fetch them side by side, discover again."""

import asyncio
import json
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from pageset.cascade.arriving import has_moved
from pageset.cascade.chain import Chain
from pageset.cascade.compiled_crawl import decode_request
from pageset.cascade.context import CrawlContext
from pageset.cascade.detection import SetDetection
from pageset.cascade.intake import Intake
from pageset.cascade.jobs import SetJobs
from pageset.cascade.links import SetLinks
from pageset.cascade.receiving import Receiver
from pageset.cascade.replay import Replay
from pageset.cascade.routing import Router
from pageset.cascade.running_job import RunningJob, settle_tree
from pageset.cascade.way import SetWay
from pageset.model import codes
from pageset.model.errors import JobError
from pageset.model.layout import RULES
from pageset.model.page_set import FAILED, IGNORED, QUEUED, SUCCEEDED
from pageset.model.received import Received, Surroundings
from pageset.model.records import Assignment, JobRecord
from pageset.model.requests import PageRequest, PlannedCall

if TYPE_CHECKING:
    from pageset.cascade.layouts import Turn

# In a set of more replies than this, each is parsed again when it is handled, to keep memory flat.
PARSES_KEPT = 30


class Cascade:
    def __init__(
        self,
        crawl: CrawlContext,
        assignment: Assignment,
        chain: Chain,
        *,
        afresh: bool = False,
        turn: "Turn | None" = None,
    ) -> None:
        self.crawl = crawl
        self.assignment = assignment
        self.chain = chain
        url = crawl.secrets.unmask(assignment.url.encode()).decode()
        self.context = json.loads(crawl.secrets.unmask(assignment.context.encode()))
        self.visit = visit = crawl.fetcher.visit(url)
        self.replay = replay = Replay(assignment, crawl.archive)
        self.jobs = SetJobs(crawl, assignment, chain, replay)
        self.links = SetLinks(crawl, assignment, self.context)
        self.detection = SetDetection(crawl, assignment, self.jobs, self.links, visit, replay)
        self._around = Surroundings(
            crawl.options.max_nesting,
            partial(crawl.headers.cookies_for, visit=visit),
            bool(crawl.headers.session.names),
            crawl.scope.admits,
            self.detection.paging_and_links,
        )
        self.router = Router(crawl, assignment, chain, self.context, self._around)
        self.receiver = Receiver(crawl, assignment, chain, visit, None if afresh else replay, self.router)
        self.way = SetWay(self, turn)
        asked = decode_request(assignment.request) or PageRequest()
        self.page = self.jobs.page(
            PlannedCall(url, method=asked.method, headers=asked.headers, json=asked.json)
        )
        #: The page lives at another URL, and the set goes on under that URL's id.
        self.moved = False
        #: The set is to run again from its page, in the way that `way.turn` says.
        self.again = False
        #: Every job, in reading order, once `run` has returned.
        self.works: list[RunningJob] = []
        #: What the built-in handler makes of the page.
        self.page_data: Any = None
        self._intake = Intake(self)
        self._running: dict[RunningJob, asyncio.Task[None]] = {}
        self._detected: set[RunningJob] = set()

    async def run(self) -> None:
        self._intake.waiting.append((self.page, self.replay.jobs.get(self.assignment.set_id)))
        await self._run_to_rest()
        if self.moved or self.again:
            return
        page = self.page.response if self.page.status == SUCCEEDED else None
        if page and self.way.plays and not self.chain.kind.render:
            self._detected = {work for work in self.jobs.calls() if work.maker is None}
            async with asyncio.TaskGroup() as self._tasks:
                await self.way.play(page)
            await self._run_to_rest()
        for handler, work, error in self.router.faults:
            self.jobs.fault(work, handler, error)
        if page:
            self.detection.drop_answered()
            self.way.finish(page)
            self.links.take_dom(self.way.rendered.dom if self.way.rendered else None)
            self.links.decide(self.jobs)
        self.works = settle_tree(self.page)
        self.links.finish()
        self.again = page is not None and not await self.way.conclude()

    async def _run_to_rest(self) -> None:
        while self._intake.waiting:
            async with asyncio.TaskGroup() as self._tasks:
                self._start_waiting()
            if self.page.status == SUCCEEDED and not (self.moved or self.again):
                self._intake.conclude()

    def release(self) -> None:
        """Free the parsed pages now: jobs and responses refer to each other, so they would wait for the collector."""
        for work in self.works:
            if work.response:
                work.response.release()
            work.named.clear()
            work.response = work.recorded = None
        self.way.network = self.way.rendered = None
        # Its parts refer back to it.
        vars(self).clear()

    def _start_waiting(self) -> None:
        for work, stored in self._intake.waiting:
            self._running[work] = self._tasks.create_task(self._run_job(work, stored))
        self._intake.waiting.clear()

    def start(self, parent: RunningJob, work: RunningJob, *, paging: bool) -> bool:
        """Run a call that the page made. False if the set has no room for it."""
        is_added = self._intake.add(parent, work, paging=paging)
        self._start_waiting()
        return is_added

    def start_again(self, work: RunningJob) -> None:
        work.status = QUEUED
        self._intake.waiting.append((work, None))
        self._start_waiting()

    async def finished(self, work: RunningJob) -> None:
        while not self._running[work].done():
            await asyncio.wait([self._running[work]])

    def is_detected(self, work: RunningJob) -> bool:
        """Whether detection named it before the page was played."""
        return work in self._detected

    async def _run_job(self, work: RunningJob, stored: JobRecord | None) -> None:
        if not work.job.interface:
            name = await self.detection.interface_name(work)
            work.job.interface = work.job.interface or name
        await self._receive(work, stored)
        if work is self.page and work.status == SUCCEEDED and not await self._arrive():
            return
        if work.status == SUCCEEDED:
            self._intake.expand(work)
            self._start_waiting()
            if work.response and self.crawl.detector and (work.parent or self.way.detects):
                self._intake.take(work, None, await self.detection.calls(work, work.response), "detection")
                self._start_waiting()
        self.jobs.store(work)
        if work.response:
            await self._lighten(work, work.response)

    async def _arrive(self) -> bool:
        """Whether the set goes on, now that its page is here."""
        page = self.page.response
        assert page
        self.visit.page_url, self.visit.loaded = page.url, True
        self.links.start(page)
        self.moved = has_moved(self, page)
        if self.moved:
            return False
        self.again = not await self.way.choose(page)
        if self.chain.kind.render and self.way.plays and not self.again:
            await self.way.play(page)
            if self.way.rendered and self.way.rendered.dom:
                page.replace_text(self.way.rendered.dom)
        return not self.again

    async def _lighten(self, work: RunningJob, response: Received) -> None:
        """Most of a set's time goes in waiting for calls, which it need not do with trees in memory."""
        if work is self.page and work.status == SUCCEEDED and self.chain.page.is_built_in:
            # It alone would have the page parsed again. If it fails, it does so again in its turn.
            with suppress(JobError):
                if response.is_html:
                    self.page_data = await self.crawl.guarded.handle(
                        self.assignment, self.chain.page, response
                    )
        if work is self.page and self.way.ran is None:
            self.detection.evidence(response)  # What it reads of the tree is kept.
        if work is not self.page or self.way.ran != RULES:
            response.forget_tree()
        if work is self.page or self.jobs.calls_made <= PARSES_KEPT:
            return
        response.forget()
        is_read = work.handler and work.handler.lighten(response)
        # A plugin or detection might still look back at it through `parent`.
        if is_read and not (self.chain.has_plugins or self.crawl.detector or self.way.plays):
            self.receiver.drop_body(work)

    async def _receive(self, work: RunningJob, stored: JobRecord | None) -> None:
        if work is self.page and not self.chain.kind.fetch:
            work.response = Received(
                work.request.url, job=work.job, context=self.context, around=self._around
            )
        else:
            request = work.request
            await self.receiver.receive(work, stored, repeated=self.jobs.is_repeated(work))
            if work.outcome.error and work.request is not request:
                # A handler took the call over meanwhile, and its headers may be what the site wants.
                await self.receiver.receive(work, None, repeated=False)
        error = work.outcome.error
        if error is None and self._repeats_its_parent(work):
            error = JobError("paging_repeat", "this page repeats the one before, so the list ends there")
        elif error and error.code in ("http_404", "http_410") and work.job.call and work.job.call.tentative:
            error = JobError("paging_end", "there is no such page, so the list ends before it")
        elif error is None and self.detection.got_a_program(work):
            error, work.aside = JobError("not_data", "it is a script"), True
        work.error = error
        if error is None:
            work.status = SUCCEEDED
        else:
            work.status = IGNORED if error.code in codes.SET_ASIDE else FAILED

    def _repeats_its_parent(self, work: RunningJob) -> bool:
        parent = work.parent
        if (
            parent is None
            or parent.job.interface != work.job.interface
            or not parent.response
            or not work.response
        ):
            return False
        return bool(work.response.body) and work.response.body == parent.response.body
