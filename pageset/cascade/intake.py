"""Asks a set's handlers what follows from a response, and takes each call and link into the set."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pageset.cascade.chain import Chain
from pageset.cascade.context import CrawlContext
from pageset.cascade.detection import SetDetection
from pageset.cascade.jobs import SetJobs
from pageset.cascade.links import SetLinks
from pageset.cascade.routing import Router
from pageset.cascade.running_job import RunningJob
from pageset.model.contract import SetHandler
from pageset.model.errors import JobError
from pageset.model.job import PAGE
from pageset.model.page_set import FAILED, QUEUED, SUCCEEDED
from pageset.model.received import Received
from pageset.model.records import Assignment, JobRecord
from pageset.model.requests import Found, PlannedCall, PlannedLink
from pageset.model.traffic import anchors_to


@dataclass(slots=True)
class Intake:
    _crawl: CrawlContext
    _assignment: Assignment
    _chain: Chain
    _jobs: SetJobs
    _links: SetLinks
    _detection: SetDetection
    _router: Router
    #: The jobs that wait to be started, each with what an earlier run stored of it.
    waiting: list[tuple[RunningJob, JobRecord | None]] = field(default_factory=list)

    def conclude(self) -> bool:
        """Whether a handler that waited for all replies has named further calls."""
        assert self._jobs.page.response
        for handler in self._chain.concluders:
            if not self.waiting:
                self._ask(self._jobs.page, handler, "conclude", handler.conclude, self._jobs.page.response)
        return bool(self.waiting)

    def expand(self, job: RunningJob) -> None:
        """Let the handlers name what follows from a response."""
        response, handler = job.response, job.handler
        assert response
        followers = [handler] if handler else []
        interfaces = [job.interface]
        if job is self._jobs.page:
            if handler is None or not self._chain.page.is_built_in:
                followers.insert(0, self._chain.page)
            interfaces += [handler.name] if handler else []
        for follower in followers:
            self._ask(job, follower, "follow", follower.follow, response)
        for interface in interfaces:
            for listener in self._chain.listeners(interface):
                self._ask(job, listener, "discover", listener.discover, response)
        if self._finds_links and not any(follower.is_built_in for follower in followers):
            self._ask(job, self._chain.decoder(response), "follow", self._detected_links, response)

    @property
    def _finds_links(self) -> bool:
        """Whether a recipe leaves its links to detection."""
        return self._crawl.compiled.finds_pages and self._crawl.compiled.plan.follow is not None

    def _detected_links(self, response: Received) -> list[PlannedLink]:
        assert self._crawl.detector
        return self._links.detected(self._crawl.detector, response)

    def _ask(
        self,
        job: RunningJob,
        handler: SetHandler,
        method: str,
        function: Callable[[Received], Iterable[Found]],
        response: Received,
    ) -> None:
        found: list[Any] = []
        built_in = handler.is_built_in
        step = "detection" if built_in else f"{handler.name}.{method}"
        try:
            # What it yields before it raises still counts.
            self._crawl.guarded.call(
                self._assignment, step, lambda: found.extend(self._bounded(function(response)))
            )
        except JobError as error:
            if method == "follow" and job is not self._jobs.page:
                job.fail(error)
            else:
                self._jobs.fault(job, handler, error)
        self.take(job, None if built_in else handler, found, method)

    def _bounded(self, found: Iterable[Found]) -> Iterator[Found]:
        calls = 0
        for each in found:
            yield each
            calls += isinstance(each, PlannedCall)
            if calls > self._crawl.options.max_calls:
                return

    def take(self, parent: RunningJob, maker: SetHandler | None, found: Iterable[Found], method: str) -> None:
        shown = []
        for place, each in enumerate(found):
            try:
                if isinstance(each, PlannedLink) and each.safe and self._finds_links:
                    shown.append(each.url)
                elif isinstance(each, PlannedLink):
                    self._links.add(each, parent, place)
                else:
                    self._take_call(parent, maker, each, paging=method == "follow")
            except JobError as error:
                self._jobs.note(parent, "link", each.url, error)
            except (TypeError, ValueError, RecursionError) as error:
                self._jobs.fault(
                    parent,
                    maker,
                    JobError(
                        "handler_error",
                        f"it yielded a bad {type(each).__name__.removeprefix('Planned')}: {error}",
                    ),
                )
        if shown:
            self._links.add_shown(anchors_to(shown), self._jobs.page)

    def _take_call(
        self, parent: RunningJob, maker: SetHandler | None, call: PlannedCall, *, paging: bool
    ) -> None:
        assert parent.response
        interface = maker.name if maker else parent.interface if paging else ""
        if call.skipped:
            self._detection.skip(parent, maker, interface, call, JobError(call.skipped, call.detail))
            return
        url = call.url if call.is_detected else parent.response.resolve(call.url)
        if url is None:
            error = JobError("bad_url", "it is no http(s) URL")
            self._jobs.note(parent, interface or "link", call.url, error, handler=maker, missing=bool(maker))
            return
        if call.is_detected and maker is None and (refusal := self._detection.refusal(url, parent)):
            self._detection.skip(parent, None, interface, call, refusal)
            return
        if not interface and (claimant := self._chain.claimant_of(url)):
            interface = claimant.name
        job = self._jobs.propose(parent, call, url, maker, interface)
        if (same := self._jobs.same_as(job)) is None:
            self.add(parent, job, paging=paging)
        elif paging and parent.descends_from(same):
            error = JobError("paging_repeat", "the next page is one that came before, so the list ends here")
            self._jobs.note(parent, job.interface, job.url, error, handler=maker, method=job.method)
        else:
            parent.named.append(same)
            if same is not self._jobs.page:
                same.detected = same.detected or job.detected
                if maker and same.maker is None:
                    self._claim(same, job)

    def add(self, parent: RunningJob, job: RunningJob, *, paging: bool) -> bool:
        options = self._crawl.options
        job.nesting = parent.nesting + (not paging)
        if self._jobs.calls_made >= options.max_calls:
            error = JobError(
                "too_many_calls", f"the set has more than {options.max_calls:,} calls (--max-calls)"
            )
        elif job.nesting > options.max_nesting:
            error = JobError(
                "too_deep", f"calls are nested deeper than {options.max_nesting} (--max-nesting)"
            )
        else:
            self.waiting.append((job, self._jobs.add(parent, job)))
            return True
        self._jobs.note(
            parent, job.interface or PAGE, self._jobs.page.url, error, handler=job.maker, missing=True
        )
        return False

    def _claim(self, job: RunningJob, own: RunningJob) -> None:
        """Give a handler the job that makes the call which it has proposed as `own`."""
        job.maker, job.made_by, job.interface = own.maker, own.made_by, own.interface
        job.call, job.request = own.call, own.request
        if job.status == FAILED:
            # The handler's headers may be what the site wants.
            job.status = QUEUED
            self.waiting.append((job, None))
        elif job.status == SUCCEEDED and job.response and job.handler is not own.maker:
            try:
                self._router.route(job, job.response)
            except JobError as error:
                job.fail(error)
            else:
                self.expand(job)
