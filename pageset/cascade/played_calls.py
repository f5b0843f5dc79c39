"""Makes a job of each call that a played page makes, unless the set has that job already."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from pageset.cascade.recording import Asked, Recording, as_response
from pageset.cascade.running_job import RunningJob, build_request
from pageset.discover.lineage import holds_a_value_of, is_empty_page, is_next_page
from pageset.discover.listing import Listing
from pageset.discover.names import name_candidates, operation_candidates
from pageset.heuristics.parts import BROWSERS_OWN, graphql_of, operation_of
from pageset.heuristics.resources import holds_data
from pageset.heuristics.volatile import is_noise, is_signed, likeness
from pageset.model.errors import JobError
from pageset.model.options import DEFAULT_MAX_PAGING
from pageset.model.page_set import FAILED, IGNORED, SUCCEEDED
from pageset.model.received import Received
from pageset.model.rendering import Served
from pageset.model.requests import PlannedCall
from pageset.model.traffic import Sent, json_of
from pageset.model.urls import host_of

if TYPE_CHECKING:
    from pageset.cascade.cascade import Cascade

# Detection leaves these out or guesses them, and a site that answered without them does not go by them.
_INCIDENTAL = (*BROWSERS_OWN, "accept", "content-type", "x-requested-with", "hx-current-url")
_MOST_ATTEMPTS = 3
_PARENTS_TRIED = 30


def _rows(pages: Iterable[RunningJob]) -> list[Any]:
    return [row for work in pages if work.response for row in Listing(json_of(work.response)).rows or ()]


class PlayedCalls:
    def __init__(self, cascade: "Cascade", page: Received) -> None:
        self._cascade, self._crawl = cascade, cascade.crawl
        self._page = page
        #: The job of each call, with the request as the page last made it.
        self.asked: dict[RunningJob, Sent] = {}
        #: The jobs that the set would not have, or would have got wrong, without the page.
        self.added: list[RunningJob] = []
        self._attempts: dict[RunningJob, int] = {}
        self._renamed: dict[str, RunningJob] = {}
        self._length: dict[RunningJob, int] = {}

    @property
    def news(self) -> int:
        return sum(work.status == SUCCEEDED and not work.aside for work in self.added)

    async def make(self, asked: Asked, recording: Recording) -> Served | None:
        cascade, sent, mask = self._cascade, asked.sent(), self._crawl.secrets.mask
        masked = Sent(
            sent.role, sent.method, mask(sent.url), sent.headers, mask(sent.body), started=sent.started
        )
        body = sent.body.encode(errors="surrogateescape") if sent.method not in ("GET", "HEAD") else None
        call = PlannedCall(
            sent.url, method=sent.method, headers=sent.headers, body=body, likeness=likeness(masked)
        )
        call.is_signed = is_signed(sent)
        interface = "" if cascade.jobs.alike(call.likeness) else await self._name(sent)
        if work := cascade.jobs.alike(call.likeness):
            is_known = work in self.asked
            await cascade.finished(work)
            is_known = not await self._take_over(work, call, asked) and is_known
        elif (work := self._add(call, asked, interface)) is None:
            return None
        else:
            is_known = False
        self.asked[work] = sent
        if not is_known:
            self._renamed[asked.job_id], asked.job_id = work, work.job.job_id
            recording.calls.append(asked)
        await cascade.finished(work)
        self._judge(work, asked)
        exchange = work.outcome.exchange
        is_whole = exchange is not None and not 300 <= exchange.status < 400
        return Served(as_response(exchange), exchange.cookies) if exchange and is_whole else None

    async def _name(self, sent: Sent) -> str:
        if claimant := self._cascade.chain.claimant_of(sent.url):
            return claimant.name
        names = name_candidates(sent.url, self._page.url)
        # An operation in the query is part of the URL's own name.
        if (sent.method != "GET" or graphql_of(sent)) and (operation := operation_of(sent)):
            names = operation_candidates(
                operation, name_candidates(sent.url.partition("?")[0], self._page.url)
            )
        return await self._crawl.interface_name(names)

    def _add(self, call: PlannedCall, asked: Asked, interface: str) -> RunningJob | None:
        cascade, options = self._cascade, self._crawl.options
        if asked.job_id:
            parent = self._renamed.get(asked.parent_job_id, cascade.page)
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
        work.source, work.aside = "browser", asked.nature in ("token", "visitor")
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

    async def _take_over(self, work: RunningJob, call: PlannedCall, asked: Asked) -> bool:
        """Ask again as the page does, where the job that the set has lacked something or failed."""
        cascade, sent = self._cascade, asked.sent()
        had = {name.lower(): value for name, value in work.request.headers.items()}
        differing = [
            name
            for name, value in sent.headers.items()
            if had.get(name) != value
            and name not in _INCIDENTAL
            and not is_noise(("header", name), value, sent)
        ]
        if work.status == FAILED:
            # The page may have got a token or a cookie meanwhile. An outage has had its retries.
            code = work.error.code if work.error else ""
            is_worth_it = code.startswith("http_4") or code in ("bad_reply", "login_page")
        else:
            is_worth_it = work not in self.asked and work.maker is None and bool(differing or asked.written)
        if not is_worth_it or self._crawl.offline or self._attempts.get(work, 1) >= _MOST_ATTEMPTS:
            return False
        if work.status == FAILED and work in self.asked and not (differing or asked.cookies):
            return False
        self._attempts[work] = self._attempts.get(work, 1) + 1
        before, own = work.outcome.exchange, build_request(call, call.url)
        work.request = dataclasses.replace(work.request, url=own.url, headers=own.headers, body=own.body)
        if work.maker is None:
            if work.source == "paging" and work.job.call:
                call.memo = work.job.call.memo  # It keeps its place in its list.
            work.job.call, work.detected = call, None
        cascade.start_again(work)
        await cascade.finished(work)
        after = work.outcome.exchange
        if work not in self.added and not (
            before and after and (before.status, before.body) == (after.status, after.body)
        ):
            self.added.append(work)
        return True

    def lists_read_further(self) -> Iterator[tuple[list[Any], list[Any]]]:
        """For each list of which the pager got more than the page: the page's rows, and the others."""
        calls = [work for work in self._cascade.jobs.calls() if work.status == SUCCEEDED]
        further = [work for work in calls if work.source == "paging" and work not in self.asked]
        for name in sorted({work.job.interface for work in further}):
            own = [work for work in calls if work.job.interface == name and work in self.asked]
            yield _rows(own), _rows(work for work in further if work.job.interface == name)

    def set_aside(self) -> None:
        """Once the play is over."""
        for work in self._cascade.jobs.calls():
            is_guess = work not in self.asked and self._cascade.is_detected(work) and work.source != "paging"
            # Detection's guess at a call that the page never makes.
            work.aside |= is_guess and work.error is not None and work.error.code.startswith("http_4")
            if work.aside and work.status == SUCCEEDED:
                work.status, work.error = (
                    IGNORED,
                    JobError("not_data", "the page needs it, but it holds no data"),
                )

    def _judge(self, work: RunningJob, asked: Asked) -> None:
        """Whether the reply is data. What detection or a handler asked for always is."""
        if work.source != "browser" or work.maker or work.status != SUCCEEDED or not work.response:
            return
        is_claimed = work.handler is not None and not work.handler.is_built_in
        work.aside = not is_claimed and (
            work.aside or not holds_data(work.response, asked.role, asked.nature)
        )
        if asked.is_further and is_empty_page(work.response):
            work.status = IGNORED
            work.error = JobError("paging_end", "this page is empty, so the list ends before it")
