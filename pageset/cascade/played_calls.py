"""Makes a job of each call that the browser or a plan asks for, unless the set has that job already."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from pageset.cascade.cascade import Cascade
from pageset.cascade.recording import Asked, Recording
from pageset.cascade.running_job import RunningJob
from pageset.discover.lineage import holds_a_value_of, is_empty_page, is_next_page
from pageset.discover.listing import Listing
from pageset.discover.names import name_candidates, operation_candidates
from pageset.fetch.exchange import Request
from pageset.heuristics.gate import Verdict
from pageset.heuristics.parts import graphql_of, operation_of
from pageset.heuristics.resources import holds_data
from pageset.heuristics.volatile import is_signed
from pageset.model.errors import JobError
from pageset.model.options import DEFAULT_MAX_PAGING
from pageset.model.page_set import FAILED, IGNORED, SUCCEEDED
from pageset.model.received import Received
from pageset.model.requests import PlannedCall
from pageset.model.traffic import Sent
from pageset.model.urls import host_of

_MOST_ATTEMPTS = 3
_PARENTS_TRIED = 30


def _rows(pages: Iterable[RunningJob]) -> list[Any]:
    return [row for job in pages if job.response for row in Listing(job.response.data).rows or ()]


def _call_of(sent: Sent, stable_key: str = "") -> PlannedCall:
    body = sent.body.encode(errors="surrogateescape") if sent.method not in ("GET", "HEAD") else None
    return PlannedCall(sent.url, method=sent.method, headers=sent.headers, body=body, stable_key=stable_key)


class PlayedCalls:
    def __init__(self, cascade: Cascade, page: Received) -> None:
        self._cascade, self._crawl = cascade, cascade.crawl
        self._page = page
        self.recording = Recording()
        #: The job of each call, with the request as the page last made it.
        self.asked: dict[RunningJob, Sent] = {}
        #: The jobs that neither the pager nor a handler had asked for.
        self.added: list[RunningJob] = []
        self._attempts: dict[RunningJob, int] = {}
        self._by_id: dict[str, RunningJob] = {}
        self._length: dict[RunningJob, int] = {}

    def interfaces(self) -> list[str]:
        """Those that the page called for data."""
        return sorted({job.interface for job in self.asked if not job.is_furniture})

    async def make(self, asked: Asked, verdict: Verdict | None = None) -> RunningJob | None:
        """Gives the job once it has finished, or None if the set has no room for it."""
        cascade, sent = self._cascade, asked.sent()
        call = _call_of(sent, cascade.jobs.stable_key(sent))
        call.is_signed = is_signed(sent)
        interface = "" if cascade.jobs.by_stable_key(call.stable_key) else await self.name(sent)
        if job := cascade.jobs.by_stable_key(call.stable_key):
            is_known = job in self.asked
            await cascade.finished(job)
            is_known = not await self._ask_again(job, call, asked) and is_known
        elif (job := self._add(call, asked, interface, verdict)) is None:
            return None
        else:
            is_known = False
        self.asked[job] = sent
        if not is_known:
            self._by_id[asked.job_id] = self._by_id[job.job_id] = job
            asked.job_id = job.job_id
            self.recording.calls.append(asked)
        await cascade.finished(job)
        self._judge(job, asked)
        return job

    async def name(self, sent: Sent) -> str:
        if claimant := self._cascade.chain.claimant_of(sent.url):
            return claimant.name
        names = name_candidates(sent.url, self._page.url)
        # An operation in the query is part of the URL's own name.
        if (sent.method != "GET" or graphql_of(sent)) and (operation := operation_of(sent)):
            names = operation_candidates(
                operation, name_candidates(sent.url.partition("?")[0], self._page.url)
            )
        return await self._crawl.interface_name(names)

    def request_for(self, sent: Sent) -> Request:
        request = Request.of(_call_of(sent), sent.url)
        request.service = None if self._crawl.scope.admits(host := host_of(sent.url)) else host
        return request

    def _add(
        self, call: PlannedCall, asked: Asked, interface: str, verdict: Verdict | None
    ) -> RunningJob | None:
        cascade, options = self._cascade, self._crawl.options
        if asked.parent_job_id:
            parent = self._by_id.get(asked.parent_job_id, cascade.page)
        else:
            parent, asked.is_further = self._parent(asked.sent(), interface, asked.cause != "load")
        asked.parent_job_id = parent.job_id
        call.tentative = asked.is_further
        length = self._length.get(parent, 1) + 1 if asked.is_further else 1
        if length > (cap := options.max_paging or DEFAULT_MAX_PAGING):
            error = JobError("paging_cap", f"the list has more than {cap} pages (--max-paging)")
            cascade.jobs.note(parent, interface, call.url, error, missing=not options.max_paging)
            return None
        job = cascade.jobs.propose(parent, call, call.url, None, interface)
        job.job_id = asked.job_id or job.job_id
        job.source, job.is_furniture = asked.source, asked.nature in ("token", "visitor")
        job.request.role, job.request.cause, job.request.verdict = asked.role, asked.cause, verdict
        if not self._crawl.scope.admits(host := host_of(call.url)):
            job.request.service = host
        if not cascade.start(parent, job, paging=asked.is_further):
            return None
        self._length[job] = length
        self.added.append(job)
        return job

    def _parent(self, sent: Sent, interface: str, was_prompted: bool) -> tuple[RunningJob, bool]:
        """The job whose reply led to a call, and whether the call is its next page."""
        answered = [job for job in self.asked if job.status == SUCCEEDED and job.response][-_PARENTS_TRIED:]
        for job in reversed(answered):
            if job.interface == interface and is_next_page(sent, self.asked[job], was_prompted):
                return job, True
        replies = ((job, job.response) for job in answered if job.response)
        found = (job for job, reply in replies if holds_a_value_of(reply, sent, self._page))
        return next(found, self._cascade.page), False

    async def _ask_again(self, job: RunningJob, call: PlannedCall, asked: Asked) -> bool:
        """A call that was turned down may pass now that the page has a token or a cookie. An outage had its retries."""
        code = job.error.code if job.status == FAILED and job.error else ""
        is_turned_down = code.startswith("http_4") or code in ("bad_reply", "login_page")
        if not is_turned_down or self._crawl.offline or self._attempts.get(job, 1) >= _MOST_ATTEMPTS:
            return False
        if job in self.asked and self.asked[job].headers == asked.headers and not asked.cookies:
            return False
        self._attempts[job] = self._attempts.get(job, 1) + 1
        own = Request.of(call, call.url)
        job.request = dataclasses.replace(job.request, url=own.url, headers=own.headers, body=own.body)
        if job.maker is None:
            if job.source == "paging" and job.call:
                call.state = job.call.state  # It keeps its place in its list.
            job.call = call
        self._cascade.start_again(job)
        self.added += [job] * (job not in self.added)
        return True

    def lists_read_further(self) -> Iterator[tuple[list[Any], list[Any]]]:
        """For each list of which the pager got more than the page: the page's rows, and the others."""
        calls = [job for job in self._cascade.jobs.calls() if job.status == SUCCEEDED]
        further = [job for job in calls if job.source == "paging" and job not in self.asked]
        for name in sorted({job.interface for job in further}):
            own = [job for job in calls if job.interface == name and job in self.asked]
            yield _rows(own), _rows(job for job in further if job.interface == name)

    def set_furniture_aside(self) -> None:
        for job in self._cascade.jobs.calls():
            if job.is_furniture and job.status == SUCCEEDED:
                job.status = IGNORED
                job.error = JobError("not_data", "the page needs it, but it holds no data")

    def _judge(self, job: RunningJob, asked: Asked) -> None:
        """Whether the reply is data. It is if the pager or a handler asked for it, or detection for a read."""
        if job.source != "browser":
            # Detection guessed at a call that the page never made.
            is_guess = asked.source != "browser" and job.error is not None
            job.is_furniture |= is_guess and str(job.error and job.error.code).startswith("http_4")
            if job.source == "paging" or asked.nature != "unknown":
                return
        if job.maker or job.status != SUCCEEDED or not job.response:
            return
        is_claimed = job.handler is not None and not job.handler.is_built_in
        is_data = not job.is_furniture and holds_data(job.response, asked.role, asked.nature)
        job.is_furniture = not (is_claimed or is_data)
        if asked.is_further and is_empty_page(job.response):
            job.status = IGNORED
            job.error = JobError("paging_end", "this page is empty, so the list ends before it")
