"""Gets each job of one set its response, from the store, another set, a batch or the network, and routes it."""

import asyncio
import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pageset.cascade.chain import Chain, overrides
from pageset.cascade.context import CrawlContext
from pageset.cascade.logins import is_login_page
from pageset.cascade.replay import Replay
from pageset.cascade.revalidating import fetch_unless_same
from pageset.cascade.running_job import RunningJob, build_request
from pageset.fetch.exchange import Exchange, Outcome
from pageset.model.errors import BadReply, JobError
from pageset.model.failures import errors_in, says_no
from pageset.model.handler import Handler
from pageset.model.job import PAGE
from pageset.model.plan import Batch, SetHandler
from pageset.model.records import Assignment, JobRecord
from pageset.model.requests import Call, DetectedCall
from pageset.model.response import Response

_VERDICTS = {
    "retry": ("reply_retry", "the reply says to try again, and still did at the last attempt"),
    "fail": ("reply_failed", "the reply says that the request failed"),
    "gone": ("gone", "the reply says that the page is gone"),
    "ignore": ("ignored", "the reply is to be ignored"),
}


def is_html(response: Response) -> bool:
    if response.is_binary:
        return False
    content_type, start = response._header("content-type").lower(), response.text[:200].lstrip()[:1]
    if "html" in content_type:
        return start not in ("{", "[")
    return start == "<" and not any(kind in content_type for kind in ("xml", "json"))


class Receiver:
    def __init__(
        self,
        crawl: CrawlContext,
        assignment: Assignment,
        chain: Chain,
        url: str,
        context: Mapping[str, Any],
        *,
        afresh: bool,
    ) -> None:
        self._crawl = crawl
        self._assignment = assignment
        self._chain = chain
        self._context = context
        self._afresh = afresh
        self.visit = crawl.fetcher.visit(url)
        self.replay = Replay(assignment, crawl.archive)
        self.replayed: set[RunningJob] = set()
        #: Handlers whose `accepts` raised, and on which job.
        self.faults: list[tuple[Handler, RunningJob, JobError]] = []
        self._in_flight: dict[str, asyncio.Future[Exchange | None]] = {}

    async def receive(self, work: RunningJob, stored: JobRecord | None, *, repeated: bool) -> None:
        """Fill in the job's outcome and, unless it failed, its response and handler.

        `repeated` says that another handler of this set makes the same request.
        """
        outcome = None if self._afresh else self.replay.outcome(stored, offline=self._crawl.offline)
        if outcome is not None:
            self._judge_late(work, outcome)
            if outcome.error and outcome.error.code == "reply_retry" and not self._crawl.offline:
                outcome = None
            elif outcome.exchange:
                self.replayed.add(work)
                self.visit.jar.store(outcome.exchange.cookies)
        twin = self._in_flight.get(work.key) if outcome is None and repeated else None
        if twin and (exchange := await twin):
            outcome = self._judge_late(work, Outcome(exchange, attempts=1))
        if outcome is None:
            answer = self._in_flight[work.key] = asyncio.get_running_loop().create_future()
            outcome = await self._fetch(work)
            answer.set_result(None if outcome.error else outcome.exchange)
        if outcome.exchange:
            self._crawl.archive.keep(outcome.exchange)
        work.outcome = outcome

    def drop_body(self, work: RunningJob) -> None:
        """It is in the store, and nothing in this run will read it again."""
        self._in_flight.pop(work.key, None)
        if work.response and work.outcome.exchange:
            work.response.body = b""
            # A copy, since other sets may share the exchange.
            work.outcome.exchange = dataclasses.replace(work.outcome.exchange, body=b"", headers=[])

    async def _fetch(self, work: RunningJob) -> Outcome:
        maker, request = work.maker, work.request
        if isinstance(maker, SetHandler) and maker.batch and work.job.call:
            call = dataclasses.replace(work.job.call, url=request.url, params=None)
            send = partial(self._send_batch, work, maker, maker.batch)
            outcome, whole = await self._crawl.batcher.join(maker.batch, call, send)
            return self._judge_late(work, dataclasses.replace(outcome), whole)
        record = self._assignment.earlier.get(work.key if work.parent else PAGE)
        earlier = record and self._crawl.archive.restore(record)
        fetch = partial(
            fetch_unless_same, self._crawl.source, request, self.visit, earlier, partial(self._judge, work)
        )
        owner = maker or self._chain.claimant_of(request.url)
        shared = owner.shared if owner else None
        if work.parent is None or shared is False or (shared is None and request.method != "GET"):
            return await fetch()
        # What a page asks for in a browser may depend on its cookies, whichever reply named it.
        by_other_reply = work.source != "browser" and work.parent.job.interface not in (
            PAGE,
            work.job.interface,
        )
        outcome = await self._crawl.shared.fetch(
            work.key, fetch, always=bool(shared), is_likely=by_other_reply
        )
        if outcome.started is None and outcome.exchange and not outcome.error:
            self.visit.jar.store(outcome.exchange.cookies)
            self._judge_late(work, outcome)
        return outcome

    async def _send_batch(
        self, first: RunningJob, maker: SetHandler, batch: Batch, calls: Sequence[Call]
    ) -> tuple[Outcome, Response | None]:
        whole = None

        def judge(exchange: Exchange) -> None:
            nonlocal whole
            whole = self._whole_reply(first, maker, exchange)

        merged = batch.merge(calls)
        request = build_request(merged, merged.url)
        request.priority, request.gate = first.request.priority, first.request.gate
        return await self._crawl.source.fetch(request, self.visit, judge), whole

    def _whole_reply(self, work: RunningJob, maker: SetHandler, exchange: Exchange) -> Response:
        """A batch's reply may ask for a retry or fail. Whether a page is gone or ignored is for its row to say."""
        whole = self._response(work, exchange, exchange.body)
        self._check(maker, whole, ("retry", "fail"))
        return whole

    def _judge_late(self, work: RunningJob, outcome: Outcome, whole: Response | None = None) -> Outcome:
        """Judge a response that was not fetched for this job."""
        if outcome.exchange and not outcome.error:
            try:
                self._judge(work, outcome.exchange, whole)
            except JobError as error:
                outcome.error = error
        return outcome

    def _judge(self, work: RunningJob, exchange: Exchange, whole: Response | None = None) -> None:
        maker = work.maker
        verdicts: Sequence[str] = tuple(_VERDICTS)
        if isinstance(maker, SetHandler) and maker.batch and work.job.call:
            call = dataclasses.replace(work.job.call, url=work.request.url, params=None)
            whole = whole or self._whole_reply(work, maker, exchange)
            row = self._call(maker, "split", maker.batch.split, call, whole)
            response = self._response(work, exchange, row)
            response._decoded = ("utf-8", row.decode())
            verdicts = ("gone", "ignore")
        else:
            response = self._response(work, exchange, exchange.body)
        work.response = response
        if is_login_page(work.request.url, response):
            raise JobError(
                "login_page", f"the site sent its login page ({response.url}); is the session good?"
            )
        if work.parent is None and response.url != work.request.url:
            self._refuse_other_kind(response.url)
        self.route(work, response, verdicts)
        if work.parent:
            self._heed_errors(work, response)

    def _heed_errors(self, work: RunningJob, reply: Response) -> None:
        handler = work.handler
        if handler and not isinstance(handler, SetHandler) and overrides(handler, "check"):
            return  # The plugin has judged it.
        message, has_data = errors_in(reply) or (None, True)
        # A page that hears this asks again, with the query's text.
        if work.source == "browser" and message and "persisted" in message.lower():
            return
        if not has_data:
            raise JobError("reply_error", f"the reply holds only an error: {message}")
        work.says_no, work.errors_beside = says_no(reply), message

    def _refuse_other_kind(self, final_url: str) -> None:
        if not self._assignment.request and self._crawl.compiled.chain_for(final_url) is not self._chain:
            message = f'it redirects to {final_url}, which is no page of the kind "{self._chain.kind.name}"'
            raise JobError("redirected_away", message)

    def _response(self, work: RunningJob, exchange: Exchange, body: bytes) -> Response:
        response = Response(
            exchange.url,
            body=body,
            status=exchange.status,
            headers=exchange.headers,
            job=work.job,
            context=self._context,
            parent=work.parent.response if work.parent else None,
        )
        response._max_nesting = self._crawl.options.max_nesting
        response._cookies = partial(self._crawl.headers.cookies_for, visit=self.visit)
        response._admits = self._crawl.scope.admits
        response._in_session = bool(self._crawl.headers.session.names)
        return response

    def route(self, work: RunningJob, response: Response, verdicts: Sequence[str] = tuple(_VERDICTS)) -> None:
        """Give the response to the first handler that accepts it, and hear that handler's verdict."""
        chain = self._chain
        handler = next((h for h in chain.candidates(work.maker) if self._accepts(h, work, response)), None)
        if work.parent is None:
            if not chain.is_built_in(chain.page):
                self._check(chain.page, response, verdicts)
        elif handler:
            work.job.interface = handler.name
        else:
            if (
                isinstance(work.detected, DetectedCall)
                and work.detected.expects_json
                and response.status not in (204, 205)
            ):
                response.json()
            handler = self.decoder(response)
        work.handler = handler
        if handler:
            self._check(handler, response, verdicts)

    def decoder(self, response: Response) -> Handler:
        return next(handler for handler in self._chain.decoders if handler.accepts(response))

    def _accepts(self, handler: Handler, work: RunningJob, response: Response) -> bool:
        if handler is work.maker and not overrides(handler, "accepts"):
            return True
        try:
            return bool(self._call(handler, "accepts", handler.accepts, response))
        except BadReply:
            # It looked for JSON in a reply that is none, which therefore is not its own.
            return False
        except JobError as error:
            self.faults.append((handler, work, error))
            return False

    def _check(self, handler: Handler, response: Response, verdicts: Sequence[str]) -> None:
        if not overrides(handler, "check"):
            return
        verdict = self._call(handler, "check", handler.check, response)
        if verdict in verdicts:
            raise JobError(*_VERDICTS[verdict])
        if verdict and verdict not in tuple(_VERDICTS):
            raise JobError(
                "handler_error", f"check() gave {verdict!r}, not one of {', '.join(_VERDICTS)} or None"
            )

    def _call(self, handler: Handler, method: str, function: Any, *arguments: Any) -> Any:
        return self._crawl.guarded.call(self._assignment, f"{handler.name}.{method}", function, *arguments)
