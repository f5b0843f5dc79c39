"""The cascade of one page set: fetch the page, discover calls, fetch them side by side, discover again."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from pageset.cascade.chain import Chain
from pageset.cascade.compiled_crawl import decode_request
from pageset.cascade.context import CrawlContext
from pageset.cascade.detection import SetDetection
from pageset.cascade.intake import Intake
from pageset.cascade.jobs import PARSES_KEPT, SetJobs
from pageset.cascade.links import SetLinks
from pageset.cascade.lists import judge_lists
from pageset.cascade.receiving import Receiver
from pageset.cascade.replay import Replay
from pageset.cascade.routing import Router
from pageset.cascade.running_job import RunningJob, settle_tree
from pageset.model import codes
from pageset.model.errors import JobError
from pageset.model.page_set import FAILED, IGNORED, QUEUED, SUCCEEDED
from pageset.model.received import Received, Surroundings
from pageset.model.records import Assignment, JobRecord
from pageset.model.requests import PageRequest, PlannedCall


class Cascade:
    """Runs the jobs of one set. Where its calls come from is for `SetMode` to say.

    page = await cascade.fetch_page()
    await cascade.take_page(reads_scripts=True)
    cascade.settle()
    """

    def __init__(self, crawl: CrawlContext, assignment: Assignment, chain: Chain, *, afresh: bool) -> None:
        self.crawl = crawl
        self.assignment = assignment
        self.chain = chain
        url = crawl.secrets.unmask(assignment.url.encode()).decode()
        self._context = json.loads(crawl.secrets.unmask(assignment.context.encode()))
        self.visit = visit = crawl.fetcher.visit(url)
        self._replay = replay = Replay(assignment, crawl.archive)
        asked = decode_request(assignment.request) or PageRequest()
        call = PlannedCall(url, method=asked.method, headers=asked.headers, json=asked.json)
        self.jobs = SetJobs(crawl, assignment, chain, replay, call)
        self.page = self.jobs.page
        self.links = SetLinks(crawl, assignment, self._context)
        self.detection = SetDetection(crawl, assignment, self.jobs, self.links, visit, replay)
        self._around = Surroundings(
            crawl.options.max_nesting,
            partial(crawl.headers.cookies_for, visit=visit),
            bool(crawl.headers.session.names),
            crawl.scope.admits,
            self.detection.paging_and_links,
            crawl.trial_pages,
        )
        self._router = Router(crawl, assignment, chain, self._context, self._around)
        self.receiver = Receiver(crawl, assignment, chain, visit, None if afresh else replay, self._router)
        self._intake = Intake(crawl, assignment, chain, self.jobs, self.links, self.detection, self._router)
        self._running: dict[RunningJob, asyncio.Task[None]] = {}
        self._reads_scripts = self._has_taken_page = False

    async def fetch_page(self) -> Received | None:
        await self._receive(self.page, self._replay.jobs.get(self.assignment.set_id))
        if (page := self.page.response) is None or self.page.status != SUCCEEDED:
            return None
        return self.open(page)

    def open(self, page: Received) -> Received:
        """From now on this is the set's page."""
        self.page.response = page
        self.visit.page_url, self.visit.loaded = page.url, True
        self.links.start(page)
        return page

    async def take_page(self, *, reads_scripts: bool) -> None:
        """Make the calls that handlers name, and with `reads_scripts` those that detection finds."""
        self._reads_scripts, self._has_taken_page = reads_scripts, True
        async with self.running():
            await self._go_on(self.page)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[asyncio.TaskGroup]:
        """Calls may be started within it. It ends when they, and all that follows from them, have."""
        async with asyncio.TaskGroup() as self._tasks:
            yield self._tasks
        while self._has_taken_page and self._intake.conclude():
            async with asyncio.TaskGroup() as self._tasks:
                self._start_waiting()

    def settle(self) -> None:
        """With no call left to make: put the jobs in order, and judge the links and the lists."""
        for handler, job, error in self._router.faults:
            self.jobs.fault(job, handler, error)
        if self.page.status == SUCCEEDED:
            self.detection.drop_made()
            self.links.decide(self.jobs)
        self.jobs.settled = settle_tree(self.page)
        self.links.finish()
        if self.page.status != SUCCEEDED or self.jobs.is_gone:
            return
        for job, error in list(judge_lists(self.jobs.settled, self.chain)):
            owner = job.maker or (job.handler if job.handler and not job.handler.is_built_in else None)
            self.jobs.note(job, job.interface, job.url, error, handler=owner, method=job.method, missing=True)

    def release(self) -> None:
        """Free the parsed pages now: jobs and responses refer to each other, so they would wait for the collector."""
        for job in self.jobs.settled:
            if job.response:
                job.response.release()
            job.named.clear()
            job.response = job.recorded = None
        vars(self.links).clear()

    def _start_waiting(self) -> None:
        for job, stored in self._intake.waiting:
            self._running[job] = self._tasks.create_task(self._run_job(job, stored))
        self._intake.waiting.clear()

    def start(self, parent: RunningJob, job: RunningJob, *, paging: bool) -> bool:
        """Run a call that the page made. False if the set has no room for it."""
        is_added = self._intake.add(parent, job, paging=paging)
        self._start_waiting()
        return is_added

    def start_again(self, job: RunningJob) -> None:
        job.status = QUEUED
        self._intake.waiting.append((job, None))
        self._start_waiting()

    async def finished(self, job: RunningJob) -> None:
        while not self._running[job].done():
            await asyncio.shield(self._running[job])

    async def _run_job(self, job: RunningJob, stored: JobRecord | None) -> None:
        if not job.interface:
            name = await self.detection.interface_name(job)
            job.interface = job.interface or name
        await self._receive(job, stored)
        await self._go_on(job)

    async def _go_on(self, job: RunningJob) -> None:
        if job.status == SUCCEEDED:
            self._intake.expand(job)
            self._start_waiting()
            if job.response and self.crawl.detector and self._reads_scripts and self.chain.kind.detect:
                self._intake.take(job, None, await self.detection.calls(job, job.response), "detection")
                self._start_waiting()
        self.jobs.store(job)
        if job.response:
            await self._lighten(job, job.response)

    async def _lighten(self, job: RunningJob, response: Received) -> None:
        """Most of a set's time goes in waiting for calls, which it need not do with trees in memory."""
        if job is self.page and self.chain.page.is_built_in and response.is_html:
            # It alone would have the page parsed again. If it fails, it does so again in its turn.
            with suppress(JobError):
                job.page_data = await self.crawl.guarded.handle(self.assignment, self.chain.page, response)
        if job is self.page:
            self.detection.evidence(response)  # What it reads of the tree is kept.
        if job is not self.page or self._reads_scripts:
            response.forget_tree()
        if job is self.page or self.jobs.calls_made <= PARSES_KEPT:
            return
        response.forget()
        is_read = job.handler and job.handler.lighten(response)
        # A plugin, detection or the browser might still look back at it.
        if is_read and self._reads_scripts and not (self.chain.has_plugins or self.crawl.detector):
            self.receiver.drop_body(job)

    async def _receive(self, job: RunningJob, stored: JobRecord | None) -> None:
        if job is self.page and not self.chain.kind.fetch:
            job.response = Received(job.request.url, job=job, context=self._context, around=self._around)
        else:
            request = job.request
            await self.receiver.receive(job, stored, repeated=self.jobs.is_repeated(job))
            if job.outcome.error and job.request is not request:
                # A handler took the call over meanwhile, and its headers may be what the site wants.
                await self.receiver.receive(job, None, repeated=False)
        error = job.outcome.error
        if error is None and _repeats_its_parent(job):
            error = JobError("paging_repeat", "this page repeats the one before, so the list ends there")
        elif error and error.code in ("http_404", "http_410") and job.call and job.call.tentative:
            error = JobError("paging_end", "there is no such page, so the list ends before it")
        elif error is None and self.detection.got_a_program(job):
            error, job.is_furniture = JobError("not_data", "it is a script"), True
        job.error = error
        if error is None:
            job.status = SUCCEEDED
        else:
            job.status = IGNORED if error.code in codes.SET_ASIDE else FAILED


def _repeats_its_parent(job: RunningJob) -> bool:
    parent = job.parent
    if not (parent and parent.interface == job.interface and parent.response and job.response):
        return False
    return bool(job.response.body) and job.response.body == parent.response.body
