"""The cascade of one page set: fetch the page, discover calls, fetch them side by side, discover again."""

import asyncio
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from pageset.cascade.chain import Chain
from pageset.cascade.compiled_crawl import decode_request
from pageset.cascade.context import CrawlContext
from pageset.cascade.detection import SetDetection
from pageset.cascade.jobs import SetJobs
from pageset.cascade.links import SetLinks
from pageset.cascade.receiving import Receiver, is_html
from pageset.cascade.running_job import RunningJob, settle_tree
from pageset.cascade.way import SetWay
from pageset.model import codes
from pageset.model.errors import JobError
from pageset.model.handler import Handler
from pageset.model.identity import set_id
from pageset.model.job import PAGE
from pageset.model.layout import RULES
from pageset.model.page_set import FAILED, IGNORED, QUEUED, SUCCEEDED
from pageset.model.plan import SetHandler
from pageset.model.records import Assignment, JobRecord, Redirect
from pageset.model.requests import Call, DetectedCall, Link, PageRequest, PlannedCall
from pageset.model.response import Response
from pageset.model.urls import canonical, without_anchor, without_visit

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
        self.receiver = Receiver(crawl, assignment, chain, url, self.context, afresh=afresh)
        self.jobs = SetJobs(crawl, assignment, chain, self.receiver.replay)
        self.links = SetLinks(crawl, assignment, self.context)
        self.detection = SetDetection(crawl, assignment, self.jobs, self.links, self.receiver)
        self.way = SetWay(self, turn)
        asked = decode_request(assignment.request) or PageRequest()
        self.page = self.jobs.page(Call(url, method=asked.method, headers=asked.headers, json=asked.json))
        #: The page lives at another URL, and the set goes on under that URL's id.
        self.moved = False
        #: The set is to run again from its page, in the way that `way.turn` says.
        self.again = False
        #: Every job, in reading order, once `run` has returned.
        self.works: list[RunningJob] = []
        #: What the built-in handler makes of the page.
        self.page_data: Any = None
        self._starting: list[tuple[RunningJob, JobRecord | None]] = []
        self._running: dict[RunningJob, asyncio.Task[None]] = {}
        self._detected: set[RunningJob] = set()

    async def run(self) -> None:
        self._starting.append((self.page, self.receiver.replay.jobs.get(self.assignment.set_id)))
        await self._run_to_rest()
        if self.moved or self.again:
            return
        page = self.page.response if self.page.status == SUCCEEDED else None
        if page and self.way.plays and not self.chain.kind.render:
            self._detected = {work for work in self.jobs.calls() if work.maker is None}
            async with asyncio.TaskGroup() as self._tasks:
                await self.way.play(page)
            await self._run_to_rest()
        for handler, work, error in self.receiver.faults:
            self.jobs.fault(work, handler, error)
        if page:
            self.detection.drop_answered()
            self.way.finish(page)
            self.links.decide(self.way.rendered.dom if self.way.rendered else None, self.jobs)
        self.works = settle_tree(self.page)
        self.links.finish()
        self.again = page is not None and not await self.way.conclude()

    async def _run_to_rest(self) -> None:
        while self._starting:
            async with asyncio.TaskGroup() as self._tasks:
                self._start_waiting()
            if self.page.status == SUCCEEDED and not (self.moved or self.again):
                self._conclude()

    def release(self) -> None:
        """Free the parsed pages now: jobs and responses refer to each other, so they would wait for the collector."""
        for work in self.works:
            if response := work.response:
                response._forget()
                response._memo.clear()
                response._detect = None
            work.named.clear()
            work.recorded = None
        self._running.clear()
        self.way.network = self.way.rendered = None

    def _start_waiting(self) -> None:
        for work, stored in self._starting:
            self._running[work] = self._tasks.create_task(self._run_job(work, stored))
        self._starting.clear()

    def start(self, parent: RunningJob, work: RunningJob, *, paging: bool) -> bool:
        """Run a call that the page made. False if the set has no room for it."""
        is_added = self._add(parent, work, paging=paging)
        self._start_waiting()
        return is_added

    def start_again(self, work: RunningJob) -> None:
        work.status = QUEUED
        self._starting.append((work, None))
        self._start_waiting()

    async def finished(self, work: RunningJob) -> None:
        while not self._running[work].done():
            await asyncio.wait([self._running[work]])

    def is_detected(self, work: RunningJob) -> bool:
        """Whether detection named it before the page was played."""
        return work in self._detected

    def _conclude(self) -> None:
        assert self.page.response
        for handler in self.chain.concluders:
            self._ask(self.page, handler, "conclude", handler.conclude, self.page.response)
            if self._starting:
                return

    async def _run_job(self, work: RunningJob, stored: JobRecord | None) -> None:
        if not work.job.interface:
            name = await self.detection.interface_name(work)
            work.job.interface = work.job.interface or name
        await self._receive(work, stored)
        if work is self.page and work.status == SUCCEEDED:
            self._arrive_at_page()
            if self.moved or not await self._choose_way():
                return
        if work.status == SUCCEEDED:
            self._expand(work)
            self._start_waiting()
            if work.response and self.crawl.detector and (work.parent or self.way.detects):
                self._take(work, None, await self.detection.calls(work, work.response), "detection")
                self._start_waiting()
        self.jobs.store(work)
        if work.response:
            await self._lighten(work, work.response)

    async def _choose_way(self) -> bool:
        page = self.page.response
        assert page
        self.again = not await self.way.choose(page)
        if self.chain.kind.render and self.way.plays and not self.again:
            await self.way.play(page)
            if self.way.rendered and self.way.rendered.dom:
                page._replace_text(self.way.rendered.dom)
        return not self.again

    async def _lighten(self, work: RunningJob, response: Response) -> None:
        """Most of a set's time goes in waiting for calls, which it need not do with trees in memory."""
        if work is self.page and work.status == SUCCEEDED and self.chain.is_built_in(self.chain.page):
            # It alone would have the page parsed again. If it fails, it does so again in its turn.
            with suppress(JobError):
                if is_html(response):
                    self.page_data = await self.crawl.guarded.handle(
                        self.assignment, self.chain.page, response, own=True
                    )
        if work is not self.page or self.way.ran != RULES:
            response._forget_tree()
        if work is self.page or self.jobs.calls_made <= PARSES_KEPT:
            return
        response._forget()
        is_read = isinstance(work.handler, SetHandler) and work.handler.lighten(response)
        # A plugin or detection might still look back at it through `parent`.
        if is_read and not (self.chain.has_plugins or self.crawl.detector or self.way.plays):
            self.receiver.drop_body(work)

    async def _receive(self, work: RunningJob, stored: JobRecord | None) -> None:
        if work is self.page and not self.chain.kind.fetch:
            work.response = Response(work.request.url, job=work.job, context=self.context)
            work.response._cookies = partial(self.crawl.headers.cookies_for, visit=self.receiver.visit)
        else:
            request = work.request
            await self.receiver.receive(work, stored, repeated=self.jobs.is_repeated(work))
            if work.outcome.error and work.request is not request:
                # A handler took the call over meanwhile, and its headers may be what the site wants.
                await self.receiver.receive(work, None, repeated=False)
        error = work.outcome.error
        if error is None and self._repeats_its_parent(work):
            error = JobError("paging_repeat", "this page repeats the one before, so the list ends there")
        elif error and error.code in ("http_404", "http_410") and getattr(work.job.call, "tentative", False):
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

    def _arrive_at_page(self) -> None:
        page, assignment = self.page.response, self.assignment
        assert page
        visit = self.receiver.visit
        visit.page_url, visit.loaded = page.url, True
        self.links.start(page)
        home = without_visit(page.url)
        # Links to a seed have lost the session id or campaign tag that it may have been given with.
        if assignment.request or self.page.request.url == (page.url if assignment.parent_job_id else home):
            return
        final_url = self.crawl.secrets.mask_data(without_anchor(home))
        target = set_id(self.crawl.crawl_id, final_url)
        if assignment.parent_job_id is None:
            if canonical(final_url) != canonical(assignment.url):
                self.crawl.runner.record(Redirect(assignment.set_id, target, final_url, None))
        elif target != assignment.set_id:
            job = self.jobs.record_of(self.page)._replace(set_id=target, job_id=target)
            self.crawl.runner.record(Redirect(assignment.set_id, target, final_url, job))
            self.moved = True

    def _expand(self, work: RunningJob) -> None:
        """Let the handlers name what follows from a response."""
        response, handler = work.response, work.handler
        assert response
        response._detect = self.detection.paging_and_links
        followers = [handler] if handler else []
        interfaces = [work.job.interface]
        if work is self.page:
            if handler is None or not self.chain.is_built_in(self.chain.page):
                followers.insert(0, self.chain.page)
            interfaces += [handler.name] if handler else []
        for follower in followers:
            self._ask(work, follower, "follow", follower.follow, response)
        for interface in interfaces:
            for listener in self.chain.listeners(interface):
                self._ask(work, listener, "discover", listener.discover, response)

    def _ask(
        self,
        work: RunningJob,
        handler: Handler,
        method: str,
        function: Callable[[Response], Any],
        response: Response,
    ) -> None:
        found: list[Any] = []
        built_in = self.chain.is_built_in(handler)
        step = "detection" if built_in else f"{handler.name}.{method}"
        try:
            # What it yields before it raises still counts.
            self.crawl.guarded.call(
                self.assignment, step, lambda: found.extend(self._bounded(function(response)))
            )
        except JobError as error:
            if method == "follow" and work is not self.page:
                work.fail(error)
            else:
                self.jobs.fault(work, handler, error)
        self._take(work, None if built_in else handler, found, method)

    def _bounded(self, found: Any) -> Iterator[Call | Link]:
        calls = 0
        for each in [found] if isinstance(found, Call | Link | str) else found or ():
            if not isinstance(each, Call | Link):
                raise JobError(
                    "handler_error", f"it yielded {each!r:.80}, which is neither a Call nor a Link"
                )
            yield each
            calls += isinstance(each, Call)
            if calls > self.crawl.options.max_calls:
                return

    def _take(
        self, parent: RunningJob, maker: Handler | None, found: Iterable[Call | Link], method: str
    ) -> None:
        for place, each in enumerate(found):
            try:
                if isinstance(each, Link):
                    self.links.add(each, parent, place)
                else:
                    self._take_call(parent, maker, each, paging=method == "follow")
            except JobError as error:
                self.jobs.note(parent, "link", each.url, error, handler=None)
            except (TypeError, ValueError, RecursionError) as error:
                self.jobs.fault(
                    parent,
                    maker,
                    JobError("handler_error", f"it yielded a bad {type(each).__name__}: {error}"),
                )

    def _take_call(self, parent: RunningJob, maker: Handler | None, call: Call, *, paging: bool) -> None:
        assert parent.response
        interface = maker.name if maker else parent.job.interface if paging else ""
        if isinstance(call, PlannedCall) and call.skipped:
            self.detection.skip(parent, maker, interface, call, JobError(call.skipped, call.detail))
            return
        url = call.url if isinstance(call, DetectedCall) else parent.response._resolve(call.url)
        if url is None:
            error = JobError("bad_url", "it is no http(s) URL")
            self.jobs.note(parent, interface or "link", call.url, error, handler=maker).missing = (
                maker is not None
            )
            return
        if (
            isinstance(call, DetectedCall)
            and maker is None
            and (refusal := self.detection.refusal(url, parent))
        ):
            self.detection.skip(parent, None, interface, call, refusal)
            return
        if not interface and (claimant := self.chain.claimant_of(url)):
            interface = claimant.name
        work = self.jobs.propose(parent, call, url, maker, interface)
        if twin := self.jobs.twin(work):
            self._meet(parent, work, twin, paging=paging)
        else:
            self._add(parent, work, paging=paging)

    def _add(self, parent: RunningJob, work: RunningJob, *, paging: bool) -> bool:
        options = self.crawl.options
        work.nesting = parent.nesting + (not paging)
        if self.jobs.calls_made >= options.max_calls:
            error = JobError(
                "too_many_calls", f"the set has more than {options.max_calls:,} calls (--max-calls)"
            )
        elif work.nesting > options.max_nesting:
            error = JobError(
                "too_deep", f"calls are nested deeper than {options.max_nesting} (--max-nesting)"
            )
        else:
            self._starting.append((work, self.jobs.add(parent, work)))
            return True
        self.jobs.note(
            parent, work.job.interface or PAGE, self.page.job.url, error, handler=work.maker
        ).missing = True
        return False

    def _meet(self, parent: RunningJob, work: RunningJob, twin: RunningJob, *, paging: bool) -> None:
        """A call was named that the set already has."""
        if paging and parent.descends_from(twin):
            error = JobError("paging_repeat", "the next page is one that came before, so the list ends here")
            self.jobs.note(
                parent, work.job.interface, work.job.url, error, handler=work.maker, method=work.job.method
            )
            return
        parent.named.append(twin)
        if twin is self.page:
            return
        twin.detected = twin.detected or work.detected
        if twin.maker is not None or work.maker is None:
            return
        # The handler owns a call that detection made first.
        twin.maker, twin.request = work.maker, work.request
        twin.job.made_by, twin.job.interface = work.job.made_by, work.job.interface
        twin.job.call = work.job.call
        if twin.status == FAILED:
            twin.status = QUEUED
            self._starting.append((twin, None))
        elif twin.status == SUCCEEDED and twin.response and twin.handler is not work.maker:
            try:
                self.receiver.route(twin, twin.response)
            except JobError as error:
                twin.fail(error)
            else:
                self._expand(twin)
