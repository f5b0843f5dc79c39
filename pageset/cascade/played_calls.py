"""Makes a job of each call that the browser or a plan asks for, unless the set has that job already."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from pageset.cascade.cascade import Cascade
from pageset.cascade.recording import Asked, Recording
from pageset.cascade.running_job import RunningJob, build_request
from pageset.discover.lineage import holds_a_value_of, is_empty_page, is_next_page
from pageset.discover.listing import Listing
from pageset.discover.names import name_candidates, operation_candidates
from pageset.fetch.exchange import Request
from pageset.heuristics.parts import graphql_of, operation_of
from pageset.heuristics.resources import holds_data
from pageset.heuristics.volatile import is_signed
from pageset.model.errors import JobError
from pageset.model.options import DEFAULT_MAX_PAGING
from pageset.model.page_set import FAILED, IGNORED, SUCCEEDED
from pageset.model.received import Received
from pageset.model.requests import PlannedCall
from pageset.model.traffic import Sent, json_of
from pageset.model.urls import host_of

_MOST_ATTEMPTS = 3
_PARENTS_TRIED = 30


def _rows(pages: Iterable[RunningJob]) -> list[Any]:
    return [row for work in pages if work.response for row in Listing(json_of(work.response)).rows or ()]


def _call_of(sent: Sent, likeness: str = "") -> PlannedCall:
    body = sent.body.encode(errors="surrogateescape") if sent.method not in ("GET", "HEAD") else None
    return PlannedCall(sent.url, method=sent.method, headers=sent.headers, body=body, likeness=likeness)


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
        return sorted({work.job.interface for work in self.asked if not work.is_furniture})

    async def make(self, asked: Asked) -> RunningJob | None:
        """Gives the job once it has finished, or None if the set has no room for it."""
        cascade, sent = self._cascade, asked.sent()
        call = _call_of(sent, cascade.jobs.likeness(sent))
        call.is_signed = is_signed(sent)
        interface = "" if cascade.jobs.alike(call.likeness) else await self.name(sent)
        if work := cascade.jobs.alike(call.likeness):
            is_known = work in self.asked
            await cascade.finished(work)
            is_known = not await self._ask_again(work, call, asked) and is_known
        elif (work := self._add(call, asked, interface)) is None:
            return None
        else:
            is_known = False
        self.asked[work] = sent
        if not is_known:
            self._by_id[asked.job_id] = self._by_id[work.job.job_id] = work
            asked.job_id = work.job.job_id
            self.recording.calls.append(asked)
        await cascade.finished(work)
        self._judge(work, asked)
        return work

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
        request = build_request(_call_of(sent), sent.url)
        request.service = None if self._crawl.scope.admits(host := host_of(sent.url)) else host
        return request

    def _add(self, call: PlannedCall, asked: Asked, interface: str) -> RunningJob | None:
        cascade, options = self._cascade, self._crawl.options
        if asked.parent_job_id:
            parent = self._by_id.get(asked.parent_job_id, cascade.page)
        else:
            parent, asked.is_further = self._parent(asked.sent(), interface, asked.cause != "load")
        asked.parent_job_id = parent.job.job_id
        call.tentative = asked.is_further
        length = self._length.get(parent, 1) + 1 if asked.is_further else 1
        if length > (cap := options.max_paging or DEFAULT_MAX_PAGING):
            error = JobError("paging_cap", f"the list has more than {cap} pages (--max-paging)")
            cascade.jobs.note(
                parent, interface, call.url, error, handler=None
            ).missing = not options.max_paging
            return None
        work = cascade.jobs.propose(parent, call, call.url, None, interface)
        work.job.job_id = asked.job_id or work.job.job_id
        work.source, work.is_furniture = asked.source, asked.nature in ("token", "visitor")
        work.request.role, work.request.cause = asked.role, asked.cause
        if not self._crawl.scope.admits(host := host_of(call.url)):
            work.request.service = host
        if not cascade.start(parent, work, paging=asked.is_further):
            return None
        self._length[work] = length
        self.added.append(work)
        return work

    def _parent(self, sent: Sent, interface: str, was_prompted: bool) -> tuple[RunningJob, bool]:
        """The job whose reply led to a call, and whether the call is its next page."""
        answered = [work for work in self.asked if work.status == SUCCEEDED and work.response][
            -_PARENTS_TRIED:
        ]
        for work in reversed(answered):
            if work.job.interface == interface and is_next_page(sent, self.asked[work], was_prompted):
                return work, True
        replies = ((work, work.response) for work in answered if work.response)
        found = (work for work, reply in replies if holds_a_value_of(reply, sent, self._page))
        return next(found, self._cascade.page), False

    async def _ask_again(self, work: RunningJob, call: PlannedCall, asked: Asked) -> bool:
        """A call that was turned down may pass now that the page has a token or a cookie. An outage had its retries."""
        code = work.error.code if work.status == FAILED and work.error else ""
        is_turned_down = code.startswith("http_4") or code in ("bad_reply", "login_page")
        if not is_turned_down or self._crawl.offline or self._attempts.get(work, 1) >= _MOST_ATTEMPTS:
            return False
        if work in self.asked and self.asked[work].headers == asked.headers and not asked.cookies:
            return False
        self._attempts[work] = self._attempts.get(work, 1) + 1
        own = build_request(call, call.url)
        work.request = dataclasses.replace(work.request, url=own.url, headers=own.headers, body=own.body)
        if work.maker is None:
            if work.source == "paging" and work.job.call:
                call.memo = work.job.call.memo  # It keeps its place in its list.
            work.job.call = call
        self._cascade.start_again(work)
        self.added += [work] * (work not in self.added)
        return True

    def lists_read_further(self) -> Iterator[tuple[list[Any], list[Any]]]:
        """For each list of which the pager got more than the page: the page's rows, and the others."""
        calls = [work for work in self._cascade.jobs.calls() if work.status == SUCCEEDED]
        further = [work for work in calls if work.source == "paging" and work not in self.asked]
        for name in sorted({work.job.interface for work in further}):
            own = [work for work in calls if work.job.interface == name and work in self.asked]
            yield _rows(own), _rows(work for work in further if work.job.interface == name)

    def set_furniture_aside(self) -> None:
        for work in self._cascade.jobs.calls():
            if work.is_furniture and work.status == SUCCEEDED:
                work.status = IGNORED
                work.error = JobError("not_data", "the page needs it, but it holds no data")

    def _judge(self, work: RunningJob, asked: Asked) -> None:
        """Whether the reply is data. What the pager or a handler asked for always is."""
        if work.source != "browser":
            # Detection guessed at a call that the page never made.
            is_guess = asked.source != "browser" and work.error is not None
            work.is_furniture |= is_guess and str(work.error and work.error.code).startswith("http_4")
            return
        if work.maker or work.status != SUCCEEDED or not work.response:
            return
        is_claimed = work.handler is not None and not work.handler.is_built_in
        is_data = not work.is_furniture and holds_data(work.response, asked.role, asked.nature)
        work.is_furniture = not (is_claimed or is_data)
        if asked.is_further and is_empty_page(work.response):
            work.status = IGNORED
            work.error = JobError("paging_end", "this page is empty, so the list ends before it")
